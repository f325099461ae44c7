from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from legged_amp.motion_data.analysis.gait import measure_gait, phase_cosine
from legged_amp.motion_data.stretching import stretch_gait
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import Kinematics
from tests.support import tiny_task


@settings(max_examples=12)
@given(forward=st.floats(-0.6, 1.4), leftward=st.floats(-0.2, 0.2), yaw_rate=st.floats(-1, 1))
def test_a_stretched_gait_keeps_its_footfalls_and_does_not_slide(robot, kinematics, trot, forward, leftward, yaw_rate):
    twist = (forward, leftward, yaw_rate)
    clip = stretch_gait("trot", trot.states(), trot.fps, twist, Kinematics(robot, dtype=torch.float64))
    old, new = (measure_gait(c.posture(kinematics).state, c.fps, kinematics) for c in (trot, clip))
    assert clip.posture(kinematics).twist_b.mean(0).tolist() == pytest.approx(twist, abs=0.02)
    assert new.foot_slip < 0.02 and phase_cosine(replace(new, travels=False), old) > 0.95


def test_low_steps_are_raised_and_sunken_feet_meet_the_floor(robot, kinematics):
    low = generate_gait(robot, "trot", (0.6, 0, 0), lift=0.08)
    sunken = replace(low, root_pos=low.root_pos - (0, 0, 0.04))
    clip = stretch_gait("low", sunken.states(), low.fps, (0.3, 0, 0), Kinematics(robot, dtype=torch.float64))
    soles = clip.posture(kinematics).sole_heights
    assert soles.min().abs() < 1e-3 and soles.amax(0).min() > 0.05


def test_every_command_has_a_clip_and_evaluation_sees_only_the_real_one(robot, trot):
    motion = tiny_task(robot, [trot], amp__stretch_clips=True, commands__sideways=[0, 0]).motion
    commands = torch.tensor([[0.3, 0, 0], [1.7, 0, 0]]).repeat_interleave(200, 0)
    speeds = motion.postures(motion.library.sample_near(commands), torch.zeros(1)).twist_b[:, 0, 0]
    assert speeds.reshape(2, -1).mean(1).tolist() == pytest.approx([0.3, 1.7], abs=0.1)
    assert motion.gaits[0].twists[:, 0].tolist() == pytest.approx([0.8] * 4, abs=0.01)


def skating(clip):
    """Its legs take strides for two thirds of its speed. Its rate is numpy's number, as after retargeting."""
    return replace(clip, root_pos=clip.root_pos * (1.5, 1.5, 1), fps=np.float64(clip.fps))


def test_mending_stops_the_skate_and_keeps_the_body_low(robot, kinematics, trot):
    sunken = skating(replace(trot, root_pos=trot.root_pos - (0, 0, 0.02)))
    fine = Kinematics(robot, dtype=torch.float64)
    clips = [stretch_gait("trot", sunken.states(), trot.fps, (1.2, 0.15, 0.3), fine, mend) for mend in (False, True)]
    plain, mended = (measure_gait(c.posture(kinematics).state, c.fps, kinematics) for c in clips)
    assert plain.foot_slip > 0.3 and mended.foot_slip < 0.06 and phase_cosine(plain, mended) > 0.95
    assert clips[1].root_pos[:, 2].mean() <= kinematics.standing_height + 1e-6


def test_only_a_faulty_gait_gets_a_mended_copy(robot, trot):
    settings = {"commands__forward": [0, 0], "commands__sideways": [0, 0], "commands__yaw_rate": [0, 0]}
    clean, faulty = (
        tiny_task(robot, [clip], amp__stretch_clips=True, **settings).motion.derive_clips()
        for clip in (trot, skating(trot))
    )
    assert not any("to 0.80" in clip.origin for clip in clean)
    assert sum(clip.weight for clip in faulty if "to 1.20" in clip.origin) == pytest.approx(3 * trot.weight)


def test_the_speeds_on_the_way_from_rest_have_real_windows(robot, trot):
    task = tiny_task(
        robot,
        [trot],
        amp__stretch_clips=True,
        amp__features=["lin_vel"],
        commands__forward=[1.2, 1.2],
        commands__sideways=[0, 0],
        commands__yaw_rate=[0, 0],
    )
    shown, commanded = task.sample_expert_windows(500).mean(1)[:, [0, 3]].T
    assert (commanded < 0.6).sum() > 30 and (shown - commanded)[commanded < 0.6].abs().mean() < 0.2
    assert task.draw_commands(200)[:, 0].unique().tolist() == pytest.approx([0, 1.2])
