import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from legged_amp import PolicyRunner
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Recording
from tests.support import tiny_learner, tiny_task

STYLES = {"motions": ["pace=synthetic:pace", "trot=synthetic:trot"], "commands__forward": [0.8, 0.8]}
STYLES |= {"commands__sideways": [0, 0], "commands__yaw_rate": [0, 0]}
SENSED = ([0, 0, 0], [0, 0, -1], [0.8, 0, 0], np.full(12, 0.1), np.zeros(12))


@pytest.fixture(scope="module")
def clips(robot):
    return [replace(generate_gait(robot, gait, (0.8, 0, 0), 8.1), label=gait) for gait in ("pace", "trot")]


def paces(task, windows):
    """Whether the legs of a side lift together."""
    front, hind = (windows[..., task.window_labels.index(f"clearance {name}")] for name in ("FL", "RL"))
    return (front - hind).abs().amax(1) < 1e-3


@pytest.mark.parametrize("conditioned", [True, False])
def test_real_windows_show_their_style_and_mislabelled_ones_another(robot, clips, conditioned):
    task = tiny_task(robot, clips, **STYLES, amp__conditioned=conditioned)
    real, wrong = task.sample_expert_windows(200), task.sample_mislabelled_windows(200)
    assert task.window_labels[-2:] == ["style pace", "style trot"] and 60 < real[:, 0, -2].sum() < 140
    assert torch.equal(paces(task, real), real[:, 0, -2] == 1) and torch.equal(paces(task, wrong), wrong[:, 0, -2] == 0)


def test_the_style_changes_within_an_episode_and_the_clock_follows(robot, clips):
    task = tiny_task(robot, clips, **STYLES, commands__hold_seconds=0.1)
    before = task.draw_commands(500)
    after = task.next_command(before, task.draw_commands(500))
    assert 50 < (before[:, 3] != after[:, 3]).sum() < 150 and (after[:, 3:].sum(1) == 1).all()
    commands = torch.tensor([[0.8, 0, 0, 1, 0], [0.8, 0, 0, 0, 1]])
    seen, _ = task.goal(commands, task.goal.state_of(torch.full((2, 1), 0.1), commands))
    signal = task.goal.groups.get(seen, "clock")
    front, hind = ([foot.name for foot in robot.feet].index(f"{name}") for name in ("FL", "RL"))
    assert (signal[:, front] * signal[:, hind]).sign().tolist() == [1, -1]


@pytest.mark.parametrize(("lag_steps", "passes"), [(25, True), (150, False), (400, False)])
def test_a_change_of_style_must_show_within_two_seconds(robot, clips, whole_exam, lag_steps, passes):
    exam = tiny_task(robot, clips, **STYLES, eval__commands=[[0.8, 0, 0]], commands__stand_share=0).exam()
    trials = exam.trials(1)
    played = torch.stack([clip.states().packed.float()[::2][:400] for clip in clips])
    shown = trials.commands[..., 3:].argmax(-1)[:, (torch.arange(400) - lag_steps).clamp(min=0)]
    states, nothing = RobotState(played[shown, torch.arange(400)]), torch.zeros(shown.shape)
    figures = exam.grade(trials, Recording(states, states.joint_pos, nothing, nothing.bool())).figures
    assert [row["name"] for row in figures["style_changes"]] == ["pace to trot", "trot to pace"]
    assert figures["criteria"]["styles"] == passes and all(row["phase_cosine"] > 0.9 for row in figures["styles"])


def test_the_runner_and_the_video_choose_by_name(styled_run, finished_run, tmp_path, run):
    figures = json.loads((styled_run / "eval.json").read_text())
    assert [row["style"] for row in figures["styles"]] == ["pace", "trot"] and len(figures["style_changes"]) == 2
    first, named, one_hot = (
        PolicyRunner(styled_run / "policy.onnx").step(*SENSED, style=style) for style in (None, "trot", [0, 1])
    )
    assert np.array_equal(named, one_hot) and not np.allclose(first, named)
    for folder in (styled_run, finished_run):
        with pytest.raises(ValueError, match="no style 'hop'"):
            PolicyRunner(folder / "policy.onnx").step(*SENSED, style="hop")
        code, _, said = run("play", folder, "--video", tmp_path / "a.gif", "--style", "hop")
        assert code == 2 and "no style 'hop'" in said


def test_without_a_discriminator_the_clock_and_the_warm_start_stay(robot, trot):
    learner = tiny_learner(robot, [trot], amp__discriminator=False)
    before = [weights.clone() for weights in learner.style.prior.parameters()]
    learner.warm_start(lambda: False)
    row = learner.iterate(0)
    assert row["reward/total"] == pytest.approx(row["reward/task"]) and "reward/style" not in row
    assert all(map(torch.equal, before, learner.style.prior.parameters()))
    assert "warm_start" in learner.stateful_parts and learner.env.task.goal.clock.table.any()
