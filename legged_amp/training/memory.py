"""How much memory a run will take, worked out before any of it is asked for."""

import logging
from typing import TYPE_CHECKING

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError
from legged_amp.learning.registry import find_learner
from legged_amp.resources import available_bytes, ranks_on_this_node
from legged_amp.sim.engines import engine_device
from legged_amp.tasks.protocol import Task

if TYPE_CHECKING:
    from legged_amp.learning.protocol import Floats

log = logging.getLogger(__name__)

_GIB = 2**30
_FIXED_BYTES = 250e6  # evaluation, export and plots, beyond what is loaded by now
_ENGINE_BYTES_PER_BODY = {"mujoco": 300, "warp": 6_000, "pybullet": 60_000, "isaacgym": 40_000}

_ENVS = "env.num_envs"
_EPISODE_COPIES = 8  # of what the actor sees: the critic's too, those of the next starts, and all once more in the file


def check_memory(experiment: Experiment, task: Task) -> None:
    learner = {keys: 4 * n for keys, n in find_learner(experiment.learner).estimate_floats(experiment, task).items()}
    engine = experiment.env.num_envs * len(task.robot.bodies) * _ENGINE_BYTES_PER_BODY[experiment.sim]
    needs: dict[str, Floats] = {"cpu": {}} | {str(task.device): learner}
    if task.device.type != "cpu":  # a checkpoint is copied to the host: the networks and the episodes
        needs["cpu"] = {keys: size for keys, size in learner.items() if keys == (_ENVS,) or keys[0].endswith("hidden")}
        needs["cpu"][_ENVS,] += _EPISODE_COPIES * 4 * experiment.env.num_envs * task.interface.groups.size
    if torch.cuda.is_available() or engine_device(experiment.engine) == "cpu":
        parts = needs.setdefault(engine_device(experiment.engine), {})
        parts[_ENVS,] = parts.get((_ENVS,), 0) + engine
    for device, parts in needs.items():
        needed, copies = sum(parts.values()), 1
        if device == "cpu":
            copies = ranks_on_this_node()
            needed, free, place = (needed + _FIXED_BYTES) * copies, available_bytes(), "memory"
        else:
            free, place = torch.cuda.mem_get_info(device)[0], f"memory on {device}"
        estimate = f"about {needed / _GIB:.1f} GiB more {place}, and {free / _GIB:.1f} GiB is free"
        if needed > free:
            raise LeggedAmpError(f"The run needs {estimate}. {_advice(parts, (needed - free) / copies)}")
        log.info("The run needs %s.", estimate)


def _advice(parts: "Floats", excess: float) -> str:
    """Names only settings that can save the excess: each alone if it can, and else the fewest together."""
    if sum(parts.values()) <= excess:
        return "No setting saves that much, so give the job more memory."

    def saving(*keys: str) -> float:
        return sum(size for settings, size in parts.items() if set(keys) & set(settings))

    keys = list(dict.fromkeys(key for settings in parts for key in settings))
    chosen = [key for key in keys if saving(key) > excess]
    conjunction = " or " if chosen else " and "
    while saving(*chosen) <= excess:
        chosen.append(max(keys, key=lambda key: saving(*chosen, key)))
    changes = conjunction.join(f"{'raise' if key.endswith('mini_batches') else 'lower'} {key}" for key in chosen)
    return f"{changes.capitalize()}, or give the job more memory."
