"""The simulator that an experiment trains in."""

from dataclasses import replace

import numpy as np

from legged_amp.configs.experiment import WorldSettings
from legged_amp.envs.task import Task
from legged_amp.sim.engines import make_simulator, options_for
from legged_amp.sim.options import Worlds
from legged_amp.sim.protocol import Simulator

_RANGES = ("friction", "payload", "stiffness", "damping", "strength")


def training_simulator(task: Task, rank: int = 0) -> Simulator:
    experiment = task.experiment
    count, random = experiment.env.num_envs, np.random.default_rng([experiment.seed, rank])
    options = replace(
        options_for(experiment, count, experiment.physics.dt),
        all_colliders=experiment.physics.all_colliders,
        worlds=_draw_worlds(experiment.worlds, count, random),
        terrain_levels=experiment.terrain.levels,
    )
    return make_simulator(experiment.sim, task.robot, options)


def _draw_worlds(settings: WorldSettings, count: int, random: np.random.Generator) -> Worlds | None:
    if all(getattr(settings, name) == getattr(WorldSettings(), name) for name in (*_RANGES, "centre_of_mass")):
        return None
    ranges = {name: getattr(settings, name) for name in _RANGES}
    draws = {name: random.uniform(low, high, count) for name, (low, high) in ranges.items()}
    return Worlds(**draws, centre_shift=settings.centre_of_mass * random.uniform(-1, 1, (count, 3)))
