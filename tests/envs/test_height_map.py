"""The input ``heights``, and what the actor makes of it."""

import numpy as np
import pytest
import torch

from legged_amp import rotations
from legged_amp.configs.experiment import RandomizationSettings
from legged_amp.envs.height_map import GroundAtTheFeet, true_heights
from legged_amp.envs.terrain import MapSensor
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.sim.terrain.ground import Ground
from legged_amp.sim.terrain.kinds import Landscape


@pytest.fixture(scope="module")
def eyes(robot):
    return GroundAtTheFeet(robot)


def on(kind, kinematics, x, heading=0.0, count=1):
    state = kinematics.at_rest(kinematics.default_joint_pos.repeat(count, 1)).turned(torch.tensor([heading] * count))
    return Posture(state.moved(torch.tensor([x, 0, 0])), kinematics, Ground(Landscape().terrain([kind], [5]), CPU))


def seen(eyes, posture, heights=None):
    heights = true_heights(posture, eyes.points) if heights is None else heights
    return eyes(heights, posture.gravity_b, posture.state.joint_pos)


def test_heights_are_below_the_root_and_turn_with_its_heading_alone(eyes, kinematics):
    posture, (ahead, left) = on("kerbs", kinematics, 0.6, heading=torch.pi / 2), eyes.points.T
    state = posture.state
    state.root_quat_w[:] = rotations.multiply(state.root_quat_w, rotations.from_pitch(torch.tensor([0.4])))
    expected = 0.1 * (left < -0.2) - kinematics.standing_height
    assert torch.allclose(true_heights(posture, eyes.points)[0], expected, atol=1e-5) and ahead.max() > 0.6


def test_each_foot_sees_the_step_ahead_of_it(eyes, kinematics):
    feet = kinematics.feet_b(kinematics.default_joint_pos)[:, 0]
    around = seen(eyes, on("kerbs", kinematics, 0.8 - 0.2 - float(feet.max())))[0]
    front, hind = (around[:36].view(4, -1)[which] for which in (feet > 0, feet < 0))
    assert (
        front[:, :4].abs().max() < 0.01 and front[:, 5:7].min() > 0.09 and hind.abs().max() < 0.01 and around[-1] == 1
    )


def test_holes_are_filled_and_a_lost_map_is_level_ground(eyes, kinematics):
    posture = on("stairs up", kinematics, 0.5)
    whole = true_heights(posture, eyes.points)
    holed = whole.clone()
    holed[0, ::3], holed[0, 1] = torch.nan, torch.inf
    assert (seen(eyes, posture, holed) - seen(eyes, posture))[0, :-1].abs().max() < 0.025 < whole.std()
    assert seen(eyes, posture, whole * torch.nan).abs().max() < 1e-4


def test_the_mirror_image_of_a_robot_sees_the_mirror_image(eyes, robot, kinematics):
    posture, mirror = on("stairs up", kinematics, 0.6, heading=0.5), Mirror(robot)
    posture.state.joint_pos.add_(0.2 * torch.randn(12, generator=torch.Generator().manual_seed(0)))
    image = Posture(RobotState(mirror.state(posture.state.packed)), kinematics, posture.ground)
    assert torch.allclose(eyes.reflection(mirror)(seen(eyes, posture)), seen(eyes, image), atol=1e-4)
    assert not torch.allclose(seen(eyes, posture), seen(eyes, image), atol=0.02)


@pytest.mark.parametrize("fault", ["noise", "delay", "shift", "holes", "lost_share"])
def test_each_fault_of_a_map_has_its_own_effect(eyes, kinematics, fault):
    torch.manual_seed(0)
    posture = on("slope up", kinematics, 1.5, count=200)
    posture.state.lin_vel_w[:, 0] = 1.0
    sensor = MapSensor(RandomizationSettings(**{f"map_{fault}": 0.2}), eyes.points, 200)
    error = sensor(posture) - true_heights(posture, eyes.points)
    unknown, slope = error.isnan().float().mean(1), np.tan(np.radians(18.75))
    if fault == "noise":
        assert error.std(1).mean() == pytest.approx(0.2, abs=0.01)
    elif fault == "delay":
        assert error.max() < 1e-5 and error.min() == pytest.approx(-0.2 * slope, abs=0.003)
    elif fault == "shift":
        assert error.std(1).max() < 1e-4 and error.abs().max() > 0.2
    elif fault == "holes":
        assert unknown.mean() == pytest.approx(0.1, abs=0.02) and unknown.max() < 0.4
    else:
        assert unknown.mean() == pytest.approx(0.2, abs=0.08) and set(unknown.tolist()) == {0, 1}
