"""Where the settings are shared out: each part is built here from its own sections."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.environment import Environment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.randomization import draw_physics
from legged_amp.envs.reward_terms import Body, RewardTerms
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.actuators import Motors, motor_table
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.model import Robot
from legged_amp.sim.engines import make_simulator, options_for
from legged_amp.sim.options import RandomizedPhysics, SimOptions
from legged_amp.sim.protocol import Simulator
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.registry import task_of


def build_task(
    experiment: Experiment, robot: Robot, read_clips: Callable[[], Sequence[Clip]], device: torch.device = CPU
) -> Task:
    dt, styles = experiment.env.control_dt, experiment.style_names
    motion = ExpertMotion(robot, read_clips, experiment.amp, dt, experiment.mirror, device, styles)
    return task_of(experiment).of(experiment, motion)


def build_simulator(experiment: Experiment, robot: Robot, rank: int = 0) -> Simulator:
    return make_simulator(experiment.sim, robot, _options(experiment, rank))


def build_environment(experiment: Experiment, task: Task, simulator: Simulator, rank: int = 0) -> Environment:
    physics = _physics(experiment, rank) or RandomizedPhysics.nominal(experiment.env.num_envs)
    motors = Motors(motor_table(task.robot, experiment.actuators.realistic, physics.motor_factors), task.device)
    terms = RewardTerms(experiment.reward.weights, Body(task.motion.kinematics, motors, experiment.env.control_dt))
    sections = (experiment.env, experiment.randomization, experiment.terrain)
    return Environment(task, simulator, *sections, terms, experiment.cuda_graphs and task.device.type == "cuda")


def _options(experiment: Experiment, rank: int) -> SimOptions:
    return replace(
        options_for(experiment.engine, experiment.env.num_envs, experiment.engine.training_dt),
        all_colliders=experiment.physics.all_colliders,
        solver=experiment.physics.solver,
        randomized=_physics(experiment, rank),
        terrain_levels=experiment.terrain.levels,
    )


def _physics(experiment: Experiment, rank: int) -> RandomizedPhysics | None:
    """The same for every call."""
    random = np.random.default_rng([experiment.seed, rank])
    return draw_physics(experiment.randomization, experiment.env.num_envs, random)
