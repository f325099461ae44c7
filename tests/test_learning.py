import json

import numpy as np
import pytest

from benchmarks.clip_sets import settings_for
from benchmarks.plain_mujoco import PlainMujoco
from legged_amp.cli.main import main
from legged_amp.configs.loading import load_experiment
from legged_amp.deploy.export import export_policy
from legged_amp.envs.worlds import training_simulator
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.training.preparation import prepare_new
from legged_amp.training.trainer import Trainer


def test_ppo_turns_the_cloned_gait_into_a_trot_that_follows_commands(tmp_path):
    narrow = {"commands.forward": [0.4, 1.2], "commands.sideways": [0, 0], "commands.yaw_rate": [-0.8, 0.8]}
    prepared = prepare_new(load_experiment("a1", narrow | {"noise.iterations": 120}))
    task = prepared.task
    trainer, evaluator = Trainer(task, training_simulator(task)), Evaluator(task.experiment, task.robot, prepared.clips)
    trainer.warm_start(lambda: False)
    before = evaluator.evaluate(trainer.controller(), 1).figures
    rewards = [trainer.iterate(iteration)["reward/task"] for iteration in range(120)]
    after = evaluator.evaluate(trainer.controller(), 1).figures

    assert np.mean(rewards[-20:]) > np.mean(rewards[:20]) + 0.1
    assert after["success_rate"] >= 0.8 and after["speed_error"] < before["speed_error"] / 2
    assert after["fall_rate"] == 0 and after["phase_cosine"] > 0.7 and abs(after["cadence_ratio"] - 1) < 0.15
    export_policy(trainer.controller(), task.robot, 0.02, tmp_path / "policy.onnx")
    episode = PlainMujoco(tmp_path / "policy.onnx").run((0.8, 0, 0))
    assert not episode.fell and episode.velocity == pytest.approx([0.8, 0, 0], abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("clips", ["synthetic", "dog"])
def test_a_full_run_meets_its_targets(tmp_path, request, clips):
    motions = (
        ["--motions", *settings_for(clips)["motions"]] if clips == "dog" and request.getfixturevalue("corpus") else []
    )
    assert main(["train", "a1", "--out", str(tmp_path), "--max-iterations", "1000", *motions]) == 0
    figures, world = json.loads((tmp_path / "eval.json").read_text()), PlainMujoco(tmp_path / "policy.onnx")
    standing, *moving = figures["per_command"]
    assert figures["fall_rate"] <= 0.02 and not standing["stepping"]
    assert max(row["yaw_rate_error"] for row in moving) <= 0.15
    for row in moving[:4]:
        episode = world.run(row["command"])
        assert row["speed_error"] <= 0.1
        assert not episode.fell and episode.velocity == pytest.approx(row["command"], abs=0.15)
