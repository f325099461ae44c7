import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from benchmarks.clip_sets import settings_for
from benchmarks.plain_mujoco import PlainMujoco, plain_scene
from legged_amp.cli.main import main
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import read_metrics
from legged_amp.training.saved_run import SavedRun
from tests.support import REPOSITORY


def test_ppo_turns_the_cloned_gait_into_a_trot_that_follows_commands(walking_run):
    rewards = [row["reward/task"] for row in read_metrics(walking_run / "metrics.jsonl")]
    figures = json.loads((walking_run / "eval.json").read_text())
    assert np.mean(rewards[-20:]) > np.mean(rewards[:20]) + 0.1
    assert figures["success_rate"] >= 0.8 and figures["fall_rate"] == 0
    assert figures["phase_cosine"] > 0.7 and abs(figures["cadence_ratio"] - 1) < 0.15
    episode = PlainMujoco(walking_run / "policy.onnx").run((0.8, 0, 0))
    assert not episode.fell and episode.velocity == pytest.approx([0.8, 0, 0], abs=0.2)


class FallsOnStopping:
    """The trained policy, until it is told to stop on the move. Then its legs fold."""

    def __init__(self, controller):
        self.controller, self.state_size = controller, controller.state_size + 1

    def __call__(self, *inputs):
        *sensed, state = inputs
        moves, has_moved = sensed[2].any(1, keepdim=True), state[:, -1:]
        targets, state = self.controller(*sensed, state[:, :-1])
        folded = torch.tensor([0, 1.3, -2.7]).repeat(4)
        return torch.where(has_moved.bool() & ~moves, folded, targets), torch.cat([state, has_moved + moves], 1)


def test_a_controller_that_falls_only_on_stopping_fails_the_exam(walking_run, whole_exam):
    saved = SavedRun(
        RunFolder(walking_run), overrides={"eval.commands": [[0, 0, 0], [0.8, 0, 0]], "eval.max_jitter": 1}
    )
    evaluator = Evaluator(saved.task, saved.experiment.engine)
    sound, faulty = (evaluator.evaluate(c, 1) for c in (saved.controller, FallsOnStopping(saved.controller)))
    assert sound.figures["passed"] and not sound.figures["problems"] and sound.score > faulty.score
    assert faulty.figures["criteria"] == sound.figures["criteria"] | {"course": False} and not faulty.figures["passed"]
    assert "falls on the course, at: stop, stop turning" in faulty.figures["problems"][0]
    assert saved.task.steering().tour()[-2:] == [(1.2, 0, 0), (0, 0, 0)]


def test_the_manuals_control_loop_drives_it(walking_run, tmp_path):
    (tmp_path / "scene.xml").write_text(plain_scene(json.loads((walking_run / "robot.json").read_text())).to_xml())
    words = [
        sys.executable,
        REPOSITORY / "examples" / "control_loop.py",
        walking_run / "policy.onnx",
        tmp_path / "scene.xml",
    ]
    outcome, metres, *_ = subprocess.check_output(words, text=True).split()
    assert outcome == "Upright," and float(metres) == pytest.approx(0.8 * 8, abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize("clips", ["synthetic", "dog"])
def test_a_full_run_meets_its_targets(tmp_path, request, clips, whole_exam):
    motions = (
        ["--motions", *settings_for(clips)["motions"]] if clips == "dog" and request.getfixturevalue("corpus") else []
    )
    assert main(["train", "a1", "--out", str(tmp_path), *motions]) == 0
    figures, world = json.loads((tmp_path / "eval.json").read_text()), PlainMujoco(tmp_path / "policy.onnx")
    standing, *moving = figures["per_command"]
    assert figures["fall_rate"] <= 0.02 and not standing["stepping"] and (figures["passed"] or clips == "dog")
    assert max(row["yaw_rate_error"] for row in moving) <= 0.15
    for row in moving[:4]:
        episode = world.run(row["command"])
        assert row["speed_error"] <= 0.1
        assert not episode.fell and episode.velocity == pytest.approx(row["command"], abs=0.15)


@pytest.mark.slow
def test_a_policy_that_gets_up_still_turns_on_the_spot_and_side_steps(tmp_path, whole_exam):
    flags = ["--seed=1", "--threads.physics=1", "--threads.learner=1", "--until_passed.max_iterations=2400"]
    assert main(["train", "a1", "--get-up", "--out", str(tmp_path), *flags]) == 0
    assert json.loads((tmp_path / "eval.json").read_text())["passed"]
    world = PlainMujoco(tmp_path / "policy.onnx")
    for command in ((0, 0.3, 0), (0, 0, 1)):
        assert world.run(command).velocity == pytest.approx(command, abs=0.2)
