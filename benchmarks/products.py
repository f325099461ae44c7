"""The world-model learner's rate of matrix products beside the processor's own, on one core and on all.

    python -m benchmarks.products

It trains a G1 tracker. The processor's rate is that of products as large as the model's hidden layers make.
"""

import argparse
import logging
import os
from collections import Counter
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.cores import on_own_cores
from benchmarks.set_up import learner_of, prepare
from benchmarks.tables import markdown_table
from benchmarks.timing import now, time_calls
from legged_amp.learning.hardware import cpu_has_bf16, torch_threads

_TRACKER = {"task": "track", "motions": ["synthetic:walk"]}
_ROUNDS, _ITERATIONS, _PRODUCTS = 5, 4, 100


def processors_rate(rows: int, width: int, dtype: torch.dtype) -> float:
    """Floating-point operations a second, on one core."""
    inputs, weights = torch.randn(rows, width, dtype=dtype), torch.randn(width, width, dtype=dtype)
    with torch_threads(1):
        started = now()
        for _ in range(_PRODUCTS):
            torch.nn.functional.linear(inputs, weights)
    return 2 * _PRODUCTS * rows * width**2 / (now() - started)


def measure(settings: dict[str, Any]) -> dict[str, float]:
    """Training and bare products take turns, since a shared machine's speed drifts."""
    logging.getLogger("legged_amp").setLevel(logging.ERROR)
    learner = learner_of(prepare("g1", _TRACKER | settings))
    learner.warm_start(lambda: False)
    with FlopCounterMode(display=False) as counter:  # it sees only this thread, which does all on one core
        learner.iterate(0)
    experiment, seconds, rates = learner.experiment, Counter[str](), []
    time_calls(learner, "iterate", seconds)
    time_calls(learner.env.simulator, "step", seconds)
    for _ in range(_ROUNDS):
        for _ in range(_ITERATIONS):
            learner.iterate(1)
        dtype = torch.bfloat16 if learner.bf16 else torch.float32
        rates.append(processors_rate(experiment.env.num_envs, max(experiment.model.hidden), dtype))
    each = {name: spent / (_ROUNDS * _ITERATIONS) for name, spent in seconds.items()}
    return each | {"operations": counter.get_total_flops(), "rate": max(rates)}


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    rows, cores = [], len(os.sched_getaffinity(0))
    for precision in ("bf16", "fp32")[not cpu_has_bf16() :]:
        one, every = (on_own_cores(measure, [({"precision": precision},)], shares)[0] for shares in (cores, 1))
        rows.append(
            {
                "precision": precision,
                "GFLOP an iteration": f"{one['operations'] / 1e9:.1f}",
                "a core's GFLOP/s": f"{one['rate'] / 1e9:.0f}",
                "iterations/s on one core": f"{1 / one['iterate']:.2f}",
                "share of the core's rate": f"{one['operations'] / one['iterate'] / one['rate']:.0%}",
                "time in the engine": f"{one['step'] / one['iterate']:.0%}",
                f"gain from {cores} cores": f"{one['iterate'] / every['iterate']:.2f}",
            }
        )
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
