"""Where an iteration's time goes, as ratios from one run."""

import argparse
import logging
from collections import Counter
from typing import Any

import torch

from benchmarks.cores import on_own_cores
from benchmarks.set_up import learner_of, prepare
from benchmarks.tables import markdown_table
from benchmarks.timing import time_calls
from legged_amp.resources import resident_bytes

_WARM_UP_ITERATIONS, _LEAST_ITERATIONS = 5, 3


def measure(preset: str, num_envs: int, settings: dict[str, Any], seconds_each: float) -> dict[str, str]:
    """A GPU must be waited for around each timed step, so there the engine is timed in further iterations."""
    logging.getLogger("legged_amp").setLevel(logging.ERROR)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="a1")
    parser.add_argument("--sim", default="mujoco")
    parser.add_argument("--envs", nargs="+", type=int, default=[512, 5120])
    parser.add_argument("--seconds", type=float, default=10, help="of training at each of those sizes")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--cuda-graphs", action="store_true")
    given = parser.parse_args()
    settings = {"sim": given.sim, "precision": given.precision, "cuda_graphs": given.cuda_graphs}
    sizes = [(given.preset, size, settings, given.seconds) for size in given.envs]
    print(markdown_table(on_own_cores(measure, sizes, 1)))


if __name__ == "__main__":
    main()
