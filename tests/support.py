"""Small experiments, and files to feed them."""

import json
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from legged_amp.configs.loading import load_experiment, read_layers
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.envs.reward_terms import PENALTIES
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.learning.hardware import learner_device
from legged_amp.learning.registry import find_learner
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.clip_files import read_clip_file
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.retargeting.pipeline import retarget_file
from legged_amp.runs.checkpoints import load_latest_checkpoint
from legged_amp.runs.metrics import read_metrics
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.options import SimOptions
from legged_amp.training.assembly import build_environment, build_simulator, build_task
from legged_amp.training.ranks import hash_of
from legged_amp.training.settings import resolve

COMMAND = [sys.executable, "-m", "legged_amp"]
REPOSITORY = Path(__file__).parent.parent
TINY = {
    "env.num_envs": 8,
    "env.schedule_envs": None,
    "warm_start.steps": 5,
    "amp.replay_size": 500,
    "amp.batch_size": 64,
    "amp.stretch_clips": False,
    "model.batch_size": 16,
    "model.horizon": 3,
    "eval.episodes": 1,
    "eval.physics_dt": 0.0035,
    "eval.commands": [[0, 0, 0], [0.8, 0, 0]],
    "threads.physics": 1,
    "threads.learner": 1,
}
TINY_FLAGS = [word for key, value in TINY.items() for word in (f"--{key}", json.dumps(value))]
# For a process of its own, which would otherwise spend seconds on synthetic clips for every command.
FEW_CLIPS = ["--commands.forward", "0.4", "0.4", "--commands.sideways", "0", "0"]
EVERY_KIND_OF_ITERATION = [
    {},
    {"task": "track", "learner": "ppo", "track__reward": "adversarial", "mirror": False, "amp__frames": 1},
    {"get_up": True},
    {"motions": ["a=synthetic:trot", "b=synthetic:pace"]},
    {
        "robust": True,
        "trust_region__enabled": True,
        "noise__kind": "learned",
        "terrain__levels": 1,
        "policy__sees_ground": True,
        "randomization__map_holes": 0.3,
        "policy__estimates_velocity": True,
        "reward__miss_weight": 0.5,
        "reward__terms": dict.fromkeys(PENALTIES, -0.01),
    },
]


def _tiny(overrides):
    """Keys have two underscores for each dot."""
    return TINY | {key.replace("__", "."): value for key, value in overrides.items()}


def tiny_layers(preset="a1", **overrides):
    return read_layers(preset, _tiny(overrides))


def tiny_experiment(**overrides):
    """Without the recipes."""
    return load_experiment("a1", _tiny(overrides))


def with_recipes(given, clips=(), **options):
    """The experiment that a new run would have, with ``clips`` in place of the motions that it names."""
    return resolve(given, lambda *_: list(clips), **options).settings.experiment


def task_of(experiment, robot, clips, device=None):
    task = build_task(experiment, robot, lambda: clips, device or learner_device(experiment.engine))
    task.prepare_training()
    return task


def tiny_task(robot, clips, **overrides):
    return task_of(tiny_experiment(**overrides), robot, clips)


def tiny_env(robot, clips, wrap=lambda simulator: simulator, **overrides):
    experiment = tiny_experiment(**overrides)
    task = task_of(experiment, robot, clips)
    return build_environment(experiment, task, wrap(build_simulator(experiment, task)))


def tiny_learner(robot, clips, wrap=lambda simulator: simulator, **overrides):
    experiment = tiny_experiment(**overrides)
    return find_learner(experiment.learner)(tiny_env(robot, clips, wrap, **overrides), experiment)


def tiny_evaluator(robot, clips, **overrides):
    return Evaluator(tiny_task(robot, clips, **overrides), tiny_experiment(**overrides).engine)


def settle(engine, robot, start, steps, **options):
    """The states on the way, as the motors hold the first pose."""
    with closing(make_simulator(engine, robot, SimOptions(len(start.packed), 0.02, 0.005, **options))) as simulator:
        simulator.set_state(torch.ones(len(start.packed), dtype=torch.bool), start)
        return [simulator.step(start.joint_pos) or simulator.state() for _ in range(steps)]


def logged_iterations(run):
    return [row["iteration"] for row in read_metrics(run / "metrics.jsonl")]


def checkpoint_hash(run):
    """Of every tensor in the latest checkpoint: weights, optimisers, replay, generators and simulator."""
    return hash_of(tensors_in(load_latest_checkpoint(run / "checkpoints")))


def wait_for(condition, process=None, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline and (process is None or process.poll() is None)
        time.sleep(0.05)


def read_path(path, robot, **flags):
    return read_clip_file(MotionFile(path), robot, ReadSettings(**flags)).clip


def retarget_path(path, robot, source_robot=None, **settings):
    flags = ReadSettings(source_robot=source_robot and str(source_robot))
    return retarget_file(MotionFile(path), robot, flags, RetargetSettings(**settings))


def assert_same_motion(read, clip, tolerance=1e-5):
    assert read.joint_names == clip.joint_names and np.isclose(read.fps, clip.fps, rtol=1e-4)
    np.testing.assert_allclose(read.joint_pos, clip.joint_pos, atol=tolerance)
    np.testing.assert_allclose(read.root_pos, clip.root_pos, atol=tolerance)
    assert (read.root_turn * clip.root_turn.inv()).magnitude().max() < tolerance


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


def quadruped_mjcf(trunk='<geom type="box" size="0.2 0.06 0.04" mass="6"/>', assets=""):
    legs = {f"{x}{y}": (0.2 if x == "f" else -0.2, 0.12 if y == "l" else -0.12) for x in "fh" for y in "lr"}
    limb = '<geom type="capsule" fromto="0 0 0 0 0 -0.18" size="0.012" mass="0.3"/>'
    bodies = "".join(
        f'<body name="{n}0" pos="{x} {y} 0"><joint name="{n}0" axis="1 0 0"/><geom size="0.02" mass="0.3"/>'
        f'<body name="{n}1"><joint name="{n}1" axis="0 1 0"/>{limb}<body name="{n}2" pos="0 0 -0.2">'
        f'<joint name="{n}2" axis="0 1 0" range="-150 -30"/>{limb}<geom size="0.02" pos="0 0 -0.2" mass="0.01"/>'
        "</body></body></body>"
        for n, (x, y) in legs.items()
    )
    motors = "".join(f'<motor joint="{n}{i}" gear="10" ctrlrange="-2.5 2.5"/>' for n in legs for i in range(3))
    world = f'<worldbody><body name="trunk"><freejoint/>{trunk}{bodies}</body></worldbody>'
    return f"<mujoco>{assets}{world}<actuator>{motors}</actuator></mujoco>"


def rolling_over(robot):
    """It lies on its back for a second, and rolls onto its feet in another."""
    clip = generate_gait(robot, "stand", seconds=3)
    roll = np.interp(np.arange(len(clip.root_pos)) / clip.fps, [1, 2], [np.pi, 0])
    quat = np.column_stack([np.cos(roll / 2), np.sin(roll / 2), 0 * roll, 0 * roll])
    return replace(
        clip, origin="rolling over", root_quat_wxyz=quat, root_pos=clip.root_pos * (1 - 0.25 * roll[:, None])
    )


def dry_run(run, *words):
    code, printed, said = run("train", *words, "--dry-run", "--json")
    assert code == 0, said
    return {key: row["value"] for key, row in json.loads(printed).items()}, said
