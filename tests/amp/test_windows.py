import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from legged_amp import FrameWindows, rotations
from legged_amp.amp.features import Features
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

ALL_FEATURES = ["height", "gravity", "lin_vel", "ang_vel", "joint_pos", "joint_vel", "feet", "clearance"]


@given(st.integers(1, 5), st.integers(1, 4), st.integers(1, 3))
def test_windows_are_evenly_spaced_and_never_span_a_reset(frames, spacing, envs):
    windows = FrameWindows(envs, 2, frames, spacing)
    episode, clock = torch.zeros(envs), torch.zeros(envs)
    ended = torch.ones(envs, dtype=torch.bool)
    for _ in range(30):
        episode, clock = episode + ended, clock * ~ended
        past = torch.arange(1 - windows.span, 1.0)
        windows.reset(ended, torch.stack(torch.broadcast_tensors(episode[:, None], past), -1))
        clock = clock + 1
        windows.push(torch.stack([episode, clock], -1))
        current = windows.current()
        assert (current[..., 0] == episode[:, None]).all()
        assert torch.equal(current[..., 1], clock[:, None] + spacing * torch.arange(1 - frames, 1))
        ended = torch.rand(envs) < 0.2


def test_a_single_frame_is_held_and_earlier_windows_are_left_alone():
    windows = FrameWindows(2, 1, frames=3)
    windows.push(torch.ones(2, 1))
    before = windows.current()
    windows.reset(torch.tensor([True, False]), torch.full((2, 1), 7.0))
    assert windows.current()[..., 0].tolist() == [[7, 7, 7], [0, 0, 1]]
    assert before[..., 0].tolist() == [[0, 0, 1]] * 2


def test_features_ignore_heading_and_place(robot, kinematics, trot):
    state = RobotState(trot.states().packed.float())
    turn = rotations.from_yaw(torch.tensor(2.0))
    moved = RobotState.of(
        rotations.rotate(turn, state.root_pos_w) + torch.tensor([5.0, -3, 0]),
        rotations.multiply(turn, state.root_quat_w),
        rotations.rotate(turn, state.lin_vel_w),
        state.ang_vel_b,
        state.joint_pos,
        state.joint_vel,
    )
    features = Features(robot, ALL_FEATURES)
    assert torch.allclose(features(Posture(state, kinematics)), features(Posture(moved, kinematics)), atol=1e-5)


def test_features_are_selectable_and_labelled(robot, kinematics):
    features = Features(robot, ["joint_pos", "height"])
    values = features(Posture(kinematics.at_rest(kinematics.default_joint_pos), kinematics))
    by_label = dict(zip(features.labels, values.tolist(), strict=True))
    assert len(by_label) == 13
    assert (by_label["height"], round(by_label["joint_pos RL_calf_joint"], 3)) == pytest.approx(
        (kinematics.standing_height, -1.6)
    )


@pytest.mark.parametrize("dones", [[1, 0], [[1], [0]], [2.0, 0.0]])
def test_any_kind_of_dones_resets(dones):
    windows = FrameWindows(2, 1, frames=2)
    windows.reset(torch.tensor(dones), torch.ones(2, 1))
    assert windows.current()[..., 0].tolist() == [[1, 1], [0, 0]]
