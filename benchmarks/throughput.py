"""Where an iteration's time goes, as ratios from one run."""

import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from benchmarks.set_up import learner_of, prepare
from benchmarks.tables import markdown_table
from benchmarks.timing import time_calls
from legged_amp.resources import resident_bytes

_WARM_UP_ITERATIONS, _LEAST_ITERATIONS = 5, 3


def measure(preset: str, num_envs: int, settings: dict[str, Any], seconds_each: float) -> dict[str, str]:
    """A GPU must be waited for around each timed step, so there the engine is timed in further iterations."""
    torch.manual_seed(0)
    prepared = prepare(preset, settings | {"env.num_envs": num_envs})
    learner, first = learner_of(prepared), prepared.experiment.warm_start.fade_iterations
    learner.warm_start(lambda: False)
    for _ in range(_WARM_UP_ITERATIONS):
        learner.iterate(first)
    seconds: Counter[str] = Counter()
    iterations, on_gpu = 0, torch.cuda.is_initialized()
    if not on_gpu:
        time_calls(learner.env.simulator, "step", seconds)
    while iterations < _LEAST_ITERATIONS or seconds["time/rollout"] + seconds["time/update"] < seconds_each:
        seconds.update(learner.iterate(first + iterations))
        iterations += 1
    if on_gpu:
        time_calls(learner.env.simulator, "step", seconds)
        for iteration in range(iterations):
            learner.iterate(first + iterations + iteration)
    steps = iterations * num_envs * learner.steps_per_iteration(prepared.experiment)
    whole = seconds["time/rollout"] + seconds["time/update"]
    return {
        "environments": f"{num_envs:,}",
        "bare engine, steps/s": f"{steps / seconds['step']:,.0f}",
        "rollout, steps/s": f"{steps / seconds['time/rollout']:,.0f}",
        "training, steps/s": f"{steps / whole:,.0f}",
        "training over engine": f"{seconds['step'] / whole:.0%}",
        "resident MB": f"{resident_bytes() // 2**20:,}",
    }


def table(preset: str, sizes: list[int], settings: dict[str, Any], seconds_each: float = 10) -> str:
    # A process each, so that the memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        return markdown_table([pool.submit(measure, preset, size, settings, seconds_each).result() for size in sizes])
