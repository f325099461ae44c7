"""Where the settings are shared out: each part is built here from its own sections."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import SYNTHETIC_PREFIX
from legged_amp.configs.motion_sources import parse_source
from legged_amp.envs.environment import Environment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.randomization import draw_physics
from legged_amp.envs.reward_terms import Body, RewardTerms
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.motion_data.clip import Clip
from legged_amp.retargeting.sources import load_clips
from legged_amp.robots.actuators import Motors, motor_table
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.model import Robot
from legged_amp.sim.engines import make_simulator, options_for
from legged_amp.sim.options import RandomizedPhysics
from legged_amp.sim.protocol import Simulator
from legged_amp.sim.terrain.kinds import Landscape
from legged_amp.sim.terrain.tiles import Relief
from legged_amp.tasks.protocol import Task
from legged_amp.tasks.registry import task_of

log = logging.getLogger(__name__)


def build_task(
    experiment: Experiment,
    robot: Robot,
    read_clips: Callable[[], Sequence[Clip]],
    device: torch.device = CPU,
    own_terrain: Relief | None = None,
) -> Task:
    dt, styles = experiment.env.control_dt, experiment.style_names
    motion = ExpertMotion(robot, read_clips, experiment.amp, dt, experiment.mirror, device, styles)
    task = task_of(experiment).of(experiment, motion)
    task.landscape = Landscape(experiment.terrain, own_terrain)
    return task


def build_simulator(experiment: Experiment, task: Task, rank: int = 0) -> Simulator:
    options = replace(
        options_for(experiment.engine, experiment.env.num_envs, experiment.engine.training_dt),
        all_colliders=experiment.physics.all_colliders,
        solver=experiment.physics.solver,
        randomized=_physics(experiment, rank),
        terrain=task.landscape.for_training,
        may_lie=experiment.get_up or task.family != "velocity",
    )
    return make_simulator(experiment.sim, task.robot, options)


def build_environment(experiment: Experiment, task: Task, simulator: Simulator, rank: int = 0) -> Environment:
    physics = _physics(experiment, rank) or RandomizedPhysics.nominal(experiment.env.num_envs)
    motors = Motors(motor_table(task.robot, experiment.actuators.realistic, physics.motor_factors), task.device)
    body, reward = Body(task.motion.kinematics, motors, experiment.env.control_dt), experiment.reward
    terms = RewardTerms(reward.weights, body, reward.late_terms, experiment.noise.iterations)
    with_graphs = experiment.cuda_graphs and task.device.type == "cuda"
    return Environment(task, simulator, experiment.env, experiment.randomization, terms, physics, with_graphs)


def _physics(experiment: Experiment, rank: int) -> RandomizedPhysics | None:
    """The same for every call."""
    random = np.random.default_rng([experiment.seed, rank])
    return draw_physics(experiment.randomization, experiment.env.num_envs, random)


def experiment_clips(
    experiment: Experiment, robot: Robot, held: Mapping[str, Clip] | None = None, captured: list[Clip] | None = None
) -> list[Clip]:
    """``held`` are clips in memory, by name. ``captured`` stand in for all sources but the synthetic ones."""
    flags = experiment.read
    if flags.source_robot == experiment.robot:
        flags = flags.model_copy(update={"source_robot": None})
    synthesize = partial(task_of(experiment).synthetic_clips, experiment, robot)
    # Paths are absolute by now, so nothing in the present folder is meant.
    sources = [
        parse_source(text, lambda name: name[:1] == os.sep and os.access(name, os.F_OK)) for text in experiment.motions
    ]
    sources = [entry for entry in sources if captured is None or entry.source.startswith(SYNTHETIC_PREFIX)]
    clips = (captured or []) + load_clips(sources, robot, flags, experiment.retarget, synthesize, held)
    clips = _of_styles(clips, experiment.style_names) if experiment.style_names else clips
    return clips + task_of(experiment).added_clips(experiment, robot, clips)


def _of_styles(clips: list[Clip], styles: Sequence[str]) -> list[Clip]:
    labels = sorted({clip.label for clip in clips if clip.label and clip.weight})
    for style in styles:
        if style not in labels:
            known = suggest(style, labels) if labels else "`legged-amp motions convert --by-gait` labels clips."
            raise LeggedAmpError(f"'styles': no clip with a weight above 0 is labelled '{style}'. {known}")
    kept = [clip for clip in clips if clip.label in (None, *styles)]
    if others := [label for label in labels if label not in styles]:
        log.info(
            "%d clip(s) are left out, since no style is called %.200s.", len(clips) - len(kept), " or ".join(others)
        )
    if len(styles) > 1 and (shared := sum(clip.label is None for clip in kept)):
        log.info("%d clip(s) have no style, and serve every one.", shared)
    return kept
