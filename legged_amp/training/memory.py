"""How much memory a run will take, worked out before any of it is asked for."""

import logging
from itertools import pairwise

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError
from legged_amp.resources import available_bytes, ranks_on_this_node
from legged_amp.sim.engines import engine_device
from legged_amp.tasks.protocol import Task

log = logging.getLogger(__name__)

_GIB = 2**30
_FIXED_BYTES = 250e6  # evaluation, export and plots, beyond what is loaded by now
_ENGINE_BYTES_PER_BODY = {"mujoco": 300, "warp": 6_000, "pybullet": 60_000, "isaacgym": 40_000}


Parts = dict[tuple[str, ...], float]
_ENVS, _STEPS, _MINI_BATCHES = "env.num_envs", "ppo.steps", "ppo.mini_batches"


def estimate_bytes(experiment: Experiment, task: Task) -> Parts:
    """By the settings that each part depends on. The factors count the copies that are alive at the peak."""
    observed = task.interface.size
    policy, amp, ppo, envs = experiment.policy, experiment.amp, experiment.ppo, experiment.env.num_envs
    window, samples = amp.frames * len(task.window_labels), envs * ppo.steps
    floats = {
        (_ENVS,): envs * amp.span * 12 * len(task.window_labels),
        (_ENVS, _STEPS): samples * (9 * observed + 4 * window),
        (_ENVS, _STEPS, _MINI_BATCHES): samples
        / ppo.mini_batches
        * 3
        * (sum(policy.hidden) + sum(policy.critic_hidden)),
        ("amp.replay_size",): 3 * amp.replay_size * window,
        ("amp.batch_size",): amp.batch_size * (12 * amp.updates * window + 8 * sum(amp.hidden)),
        ("policy.hidden",): 14 * _weights(observed, *policy.hidden),
        ("policy.critic_hidden",): 12 * _weights(observed, *policy.critic_hidden),
        ("amp.hidden",): 10 * _weights(window, *amp.hidden),
    }
    return {key: 4.0 * count for key, count in floats.items()}


def check_memory(experiment: Experiment, task: Task) -> None:
    learner = estimate_bytes(experiment, task)
    engine = experiment.env.num_envs * len(task.robot.bodies) * _ENGINE_BYTES_PER_BODY[experiment.sim]
    needs: dict[str, Parts] = {"cpu": {}} | {str(task.device): learner}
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


def _advice(parts: Parts, excess: float) -> str:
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
    changes = conjunction.join(f"{'raise' if key == _MINI_BATCHES else 'lower'} {key}" for key in chosen)
    return f"{changes.capitalize()}, or give the job more memory."


def _weights(*widths: int) -> int:
    return sum(before * after for before, after in pairwise(widths))
