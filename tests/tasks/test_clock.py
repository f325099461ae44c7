from dataclasses import replace

import pytest
import torch

from legged_amp.motion_data.synthetic import quadruped
from legged_amp.motion_data.synthetic.gaits import generate_gait
from tests.support import tiny_task


def ticks(clock, command, steps=50):
    phase, signals = torch.zeros(1, 1), []
    for _ in range(steps):
        signal, phase = clock(torch.tensor([command]).float(), phase)
        signals.append(torch.complex(*signal[0].chunk(2)))
    return torch.stack(signals)


def cadence(signals):
    return float((signals[1:] / signals[:-1]).angle().mean()) / (2 * torch.pi * 0.02)


@pytest.fixture(scope="module")
def clips(robot):
    gaits = (("bound", 0.2, 2.5), ("pace", 0.9, 1.6), ("trot", 1.6, 3.0))
    return [generate_gait(robot, gait, (speed, 0, 0), cadence_hz=hz) for gait, speed, hz in gaits]


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize("mirror", [True, False])
def test_the_clock_has_the_nearest_clips_cadence_and_footfalls(robot, clips, copies, mirror):
    many = [replace(clip, root_pos=clip.root_pos * (1 + copy / 1000)) for clip in clips for copy in range(copies)]
    clock = tiny_task(robot, [*many, generate_gait(robot, "stand")], mirror=mirror).goal.clock
    for speed, hz, with_first_foot in (
        (0.2, 2.5, [1, 1, -1, -1]),
        (0.9, 1.6, [1, -1, 1, -1]),
        (1.6, 3, [1, -1, -1, 1]),
    ):
        signals = ticks(clock, [speed, 0, 0])
        assert cadence(signals) == pytest.approx(hz, rel=0.02)
        assert (signals / signals[:, :1]).real.mean(0).tolist() == pytest.approx(with_first_foot, abs=0.02)
    assert cadence(ticks(clock, [2.2, 0, 0])) > 3.2
    assert not ticks(clock, [0, 0, 0]).abs().any()


@pytest.mark.parametrize(("trot_weight", "hz", "twin"), [(0.5, 2.5, 1), (1, 2.5, 1), (2, 1.6, -1)])
def test_of_two_gaits_at_one_speed_the_weightier_sets_the_clock(robot, trot_weight, hz, twin):
    bound = generate_gait(robot, "bound", (0.8, 0, 0), cadence_hz=2.5)
    trot = replace(generate_gait(robot, "trot", (0.78, 0, 0), cadence_hz=1.6), weight=trot_weight)
    signals = ticks(tiny_task(robot, [bound, trot]).goal.clock, [0.8, 0, 0])
    assert (cadence(signals), float((signals[0, 1] / signals[0, 0]).real)) == pytest.approx((hz, twin), abs=0.03)


def test_a_start_in_a_clip_has_the_clock_in_step_with_its_feet(robot, clips):
    task = tiny_task(robot, clips)
    commands = torch.tensor([[0.2, 0, 0], [0.9, 0, 0], [1.6, 0, 0]]).repeat(300, 1)
    moments = task.motion.library.sample_near(commands)
    cosines = task.goal.clock(commands, moments.phase[:, None])[0][:, :4]
    lifts = task.motion.postures(moments, torch.zeros(1)).sole_heights[:, 0]
    for gait in range(3):
        assert torch.cosine_similarity(cosines[gait::3], lifts[gait::3] - lifts[gait::3].mean(0), dim=0).min() > 0.85


@pytest.mark.parametrize("options", [{"policy__clock": False}, {"amp__task_weight": 1}])
def test_the_clock_can_be_off(robot, clips, options):
    assert not ticks(tiny_task(robot, clips, **options).goal.clock, [0.9, 0, 0]).abs().any()


def test_a_gallop_and_its_mirror_image_do_not_blend_into_a_bound(robot, monkeypatch):
    monkeypatch.setitem(quadruped._PATTERNS, "gallop", quadruped._Pattern((0, 0.15, 0.5, 0.65), 0.35, 0.42))
    monkeypatch.setattr(quadruped.QuadrupedGait, "names", ("gallop",))
    signals = ticks(tiny_task(robot, [generate_gait(robot, "gallop", (1.5, 0, 0))]).goal.clock, [1.5, 0, 0])
    assert abs(float((signals[0, 1] / signals[0, 0]).angle())) / (2 * torch.pi) == pytest.approx(0.15, abs=0.02)
