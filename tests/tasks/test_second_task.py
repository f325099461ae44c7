"""A task that is written through the protocol alone. Nothing outside this file knows of it."""

import json

import numpy as np
import pytest
import torch

from legged_amp import PolicyRunner
from legged_amp.envs.mdp import Outcome
from legged_amp.envs.observations import Goal, Groups
from legged_amp.envs.starts import Starts, exam_starts, history_at_rest
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Reflection
from legged_amp.tasks import registry
from legged_amp.tasks.exam import Exam, Trials
from legged_amp.tasks.names import ADDED_TASKS
from legged_amp.tasks.protocol import Task
from legged_amp.training import saved_run
from legged_amp.viewing import viewer
from tests.support import TINY_FLAGS, checkpoint_hash, tiny_env

DEEPEST_M = 0.08


class DepthGoal(Goal):
    """It has an input of its own, counts time in its state, and bends the knees for the actor."""

    size, state_size = 2, 1

    def __init__(self, dt):
        super().__init__()
        self.inputs, self.dt = Groups(command=3, depth=1), dt
        self.register_buffer("bend", torch.tensor([0, 1.0, -2.0]).repeat(4))

    def forward(self, command, state):
        seconds = (state + self.dt).clamp(max=1)
        return torch.cat([command[:, 3:] * seconds, seconds], 1), seconds

    def reflection(self, mirror):
        return Reflection.of([1, 1])

    def pose_offset(self, observation):
        return observation[:, :1] * self.bend

    @property
    def facts(self):
        return {"task": "crouch"}


class CrouchExam(Exam):
    def __init__(self, kinematics):
        self.kinematics = kinematics

    def trials(self, episodes):
        commands = torch.tensor([[0, 0, 0, 0], [0, 0, 0, DEEPEST_M]]).repeat_interleave(episodes, 0)
        return Trials(exam_starts(self.kinematics, 2, episodes), commands[:, None].expand(-1, 75, -1))

    def outcomes(self, trials, recording):
        wanted = self.kinematics.standing_height - trials.commands[:, -1, 3]
        error, fell = (recording.states.root_pos_w[:, -1, 2] - wanted).abs(), recording.fallen.any(1)
        return {"success_rate": (error < 0.015) & ~fell, "fall_rate": fell, "height_error": error}


class Crouch(Task):
    @classmethod
    def of(cls, experiment, motion):
        return cls(motion, experiment.policy, DepthGoal(motion.control_dt))

    def draw_starts(self, count):
        frames = torch.zeros(count, self.interface.history, self.interface.frame.size)
        history, zeros = history_at_rest(self.motion, count), torch.zeros(count, 1)
        return Starts(history, frames, self.draw_commands(count), zeros, {"steps_on_target": zeros})

    def draw_commands(self, count):
        return torch.rand(count, 1) * torch.tensor([0, 0, 0, DEEPEST_M])

    def outcome(self, command, goal, posture, memory):
        error = (self.motion.kinematics.standing_height - goal[:, 0] - posture.height).abs()
        steps, always = (
            memory["steps_on_target"] + (error[:, None] < 0.01),
            torch.ones_like(error),
        )  # a fall ends nothing
        return Outcome(
            (-error / 0.03).exp(), always, always.bool(), goal[:, :0], {"steps_on_target": steps}, steps[:, 0] >= 100
        )

    def exam(self):
        return CrouchExam(Kinematics(self.robot))


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(ADDED_TASKS, "crouch", None)  # so that it is forgotten afterwards
    registry.add_task("crouch", Crouch)


def test_it_learns_resumes_evaluates_exports_and_is_shown(tmp_path, run, monkeypatch):
    words = ["train", "a1", "--task", "crouch", "--motions", "synthetic:stand", *TINY_FLAGS, "--resume"]
    words += ["--env.num_envs", 64, "--env.episode_seconds", 1.5, "--amp.task_weight", 0.9, "--physics.decimation", 2]
    folder = tmp_path / "run"
    with monkeypatch.context() as quick:
        quick.setattr(saved_run, "export_policy", lambda *arguments: None)
        assert run(*words, "--out", folder, "--max-iterations", 1)[0] == 0
    before, untrained = json.loads((folder / "eval.json").read_text()), checkpoint_hash(folder)
    assert run(*words, "--out", folder, "--max-iterations", 80)[0] == 0 and checkpoint_hash(folder) != untrained
    code, printed, _ = run("eval", folder, "--json", "--stress", "--stress.terrain", 1, "--stress.push", "[]")
    figures = json.loads(printed)
    assert code == 0 and figures["height_error"] < before["height_error"] / 2 and "height_error" in figures["stress"][0]

    policy, pose = PolicyRunner(folder / "policy.onnx"), np.array([0, 0.8, -1.6] * 4)
    sensed = ([[0, 0, 0]] * 2, [[0, 0, -1]] * 2, [[0, 0, 0]] * 2, [pose] * 2, np.zeros((2, 12)))
    high, low = [policy.step(*sensed, depth=[[0], [DEEPEST_M]]) for _ in range(50)][-1]
    assert policy.metadata["task"] == "crouch" and (high - low)[2::3].mean() > 0.1
    with pytest.raises(ValueError, match="depth"):
        policy.step(*sensed)

    monkeypatch.setenv("MUJOCO_GL", "disable")
    monkeypatch.setattr(viewer, "play", lambda stage, panels, _: [panel.advance() for panel in panels])
    for words in (["play"], ["play", "--video", tmp_path / "a.gif", "--seconds", 0.2], ["report", "--no-video"]):
        assert run(words[0], folder, *words[1:])[0] == 0


def test_its_own_endings_are_the_only_ones(robot, kinematics, trot):
    env = tiny_env(robot, [trot], task="crouch", env__episode_seconds=1e4)
    on_its_back = kinematics.at_rest(kinematics.default_joint_pos.repeat(8, 1))
    on_its_back.root_quat_w[:] = torch.tensor([0.0, 1, 0, 0])
    env.simulator.set_state(torch.ones(8, dtype=torch.bool), on_its_back)
    env.tensors["memory"]["steps_on_target"][0] = 100
    step = env.step(torch.zeros(8, 12))
    assert not step.terminated.any() and step.truncated.tolist() == [True] + [False] * 7
    assert env.tensors["memory"]["steps_on_target"][0] == 0
