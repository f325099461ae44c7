"""Small experiments, and files to feed them."""

import json
from pathlib import Path

import numpy as np
import torch

from legged_amp.configs.loading import load_experiment
from legged_amp.envs.task import Task
from legged_amp.training.trainer import Trainer, training_simulator

REPOSITORY = Path(__file__).parent.parent
TINY = {
    "env.num_envs": 8,
    "warm_start.steps": 5,
    "amp.replay_size": 500,
    "amp.batch_size": 64,
    "eval.episodes": 1,
    "eval.commands": [[0, 0, 0], [0.8, 0, 0]],
    "threads.physics": 1,
    "threads.learner": 1,
}
TINY_FLAGS = [word for key, value in TINY.items() for word in (f"--{key}", json.dumps(value))]


def tiny_experiment(**overrides):
    """Keys have two underscores for each dot."""
    return load_experiment("a1", TINY | {key.replace("__", "."): value for key, value in overrides.items()})


def tiny_task(robot, clips, **overrides):
    experiment = tiny_experiment(**overrides)
    return Task(experiment, robot, clips, torch.device(experiment.device))


def tiny_trainer(robot, clips, wrap=lambda simulator: simulator, **overrides):
    task = tiny_task(robot, clips, **overrides)
    return Trainer(task, wrap(training_simulator(task)))


class Wrapped:
    """A simulator with some behaviour replaced."""

    def __init__(self, simulator):
        self.inner = simulator

    def __getattr__(self, name):
        return getattr(self.inner, name)


def amp_for_hardware_document(clip, kinematics, legs=(0, 1, 2, 3), feet_in_world=False):
    states = clip.states()
    states = type(states)(states.packed.float())
    feet = (
        kinematics.feet_w(states)
        if feet_in_world
        else kinematics.feet_b(states.joint_pos) - torch.tensor([0.013, 0, 0])
    )
    by_leg = [part[:, list(legs)].reshape(-1, 12) for part in (clip.joint_pos.reshape(-1, 4, 3), feet.numpy())]
    frames = np.hstack([clip.root_pos, np.roll(clip.root_quat_wxyz, -1, 1), *by_leg, np.zeros((len(feet), 30))])
    return {"LoopMode": "Wrap", "FrameDuration": 1 / clip.fps, "MotionWeight": 0.5, "Frames": frames.tolist()}
