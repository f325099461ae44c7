from dataclasses import replace

import numpy as np
import pytest
import torch

from legged_amp.configs.experiment import CommandSettings
from legged_amp.motion_data.analysis import rhythm
from legged_amp.motion_data.analysis.coverage import describe_uncovered, narrow_to_clips
from legged_amp.motion_data.analysis.segments import split_into_segments
from legged_amp.motion_data.library import Moments, MotionLibrary
from legged_amp.motion_data.synthetic.gaits import cover_commands, generate_gait
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.posture import Posture


def test_clips_are_drawn_by_weight_and_times_uniformly(robot, kinematics, trot):
    short = generate_gait(robot, "pace", (0.5, 0, 0), seconds=0.5)
    clips = [replace(trot, weight=1), replace(short, weight=3), replace(short, weight=0)]
    moments = MotionLibrary(clips, kinematics, Mirror(robot)).sample(40_000, after=0.2)
    assert (moments.clip.bincount() / 40_000).tolist() == pytest.approx([0.25, 0.75], abs=0.01)
    assert moments.mirrored.float().mean() == pytest.approx(0.5, abs=0.01)
    quantiles = moments.time[moments.clip == 0].quantile(torch.tensor([0, 0.25, 0.5, 1]).double())
    assert quantiles.tolist() == pytest.approx([0.2, 0.9, 1.6, 3.0], abs=0.04)


def test_sampling_is_by_time_whatever_the_frame_rate_or_quaternion_sign(kinematics, trot):
    signs = np.where(np.arange(101) % 2, -1, 1)[:, None]
    sparse = replace(
        trot,
        fps=trot.fps / 3,
        root_pos=trot.root_pos[::3],
        root_quat_wxyz=trot.root_quat_wxyz[::3] * signs,
        joint_pos=trot.joint_pos[::3],
    )
    library = MotionLibrary([trot, sparse], kinematics, None)
    moments = Moments(torch.tensor([0, 1]), torch.tensor([1.0, 1.0]), torch.tensor([False, False]), *torch.zeros(2, 2))
    states = library.states(moments, torch.linspace(-0.5, 0.5, 37))
    assert torch.allclose(states.packed[0, :, :13], states.packed[1, :, :13], atol=2e-3)
    assert (states.joint_pos[0] - states.joint_pos[1]).abs().mean() < 0.01


def test_mirroring_stores_nothing_twice(robot, kinematics, trot):
    library = MotionLibrary([trot], kinematics, Mirror(robot))
    moments = library.sample(100)
    twists = Posture(library.states(moments, torch.zeros(1)), kinematics).twist_b[:, 0]
    assert torch.allclose(twists[:, 2], torch.where(moments.mirrored, -0.3, 0.3), atol=1e-3)
    assert len(library._frames) == len(trot.root_pos)


def test_commands_draw_the_clips_nearest_in_velocity(robot, kinematics):
    clips = [generate_gait(robot, "trot", (speed, 0, 0)) for speed in (0.3, 1.0, 1.6)]
    commands = torch.tensor([[1.8, 0, 0], [0.1, 0, 0], [0.9, 0.1, 0.2]]).repeat(50, 1)
    assert MotionLibrary(clips, kinematics, None).sample_near(commands).clip.tolist() == [2, 0, 1] * 50


def test_commands_are_compared_with_and_narrowed_to_the_clips(robot, kinematics, trot):
    segments, wide = split_into_segments([trot], kinematics, Mirror(robot)), CommandSettings()
    assert [phrase.split()[0] for phrase in describe_uncovered(wide, segments)] == ["forward", "sideways", "yaw_rate"]
    narrow = narrow_to_clips(wide, segments)
    assert list(narrow.ranges.values()) == [(0.7, 0.9), (-0.15, 0.15), (-0.5, 0.5)]
    assert describe_uncovered(narrow, segments) == []
    assert narrow_to_clips(narrow, segments) == narrow
    assert narrow_to_clips(CommandSettings(forward=(0, 0.3)), segments).forward == (0.7, 0.9)


def test_the_synthetic_default_covers_its_commands_and_a_gap_is_named(robot, kinematics):
    commands = CommandSettings()
    clips = cover_commands(robot, "trot", commands, lift=0.23)
    assert describe_uncovered(commands, split_into_segments(clips, kinematics, None)) == []
    (gap,) = describe_uncovered(commands, split_into_segments(clips[:9] + clips[-9:], kinematics, None))
    assert "and 1.80 m/s" in gap


def test_of_very_many_segments_a_spread_is_studied_and_starts_use_those(robot, kinematics, monkeypatch):
    monkeypatch.setattr(rhythm, "_MOST_STUDIED", 2)
    library = MotionLibrary([generate_gait(robot, "trot", (0.5, 0, 0), seconds=10)], kinematics, Mirror(robot))
    assert [bool(found.cadence_hz) for found in library.rhythms[0]] == [True, False, False, False, True] * 2
    times = library.sample_near(torch.zeros(200, 3), steady=True).time
    assert ((times <= 2) | (times >= 8)).all() and (library.sample(200).time - 5).abs().min() < 1
