"""Where an iteration's time goes, as ratios from one run."""

import multiprocessing
import resource
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import torch

from benchmarks.set_up import trainer_of
from benchmarks.tables import markdown_table
from benchmarks.timing import time_calls
from legged_amp.configs.loading import load_experiment
from legged_amp.training.preparation import prepare_new

_STEPS = 250_000


def measure(num_envs: int, sim: str) -> dict[str, str]:
    """The engine is timed inside the rollout, so that both rates are of the very same steps."""
    torch.manual_seed(0)
    prepared = prepare_new(load_experiment("a1", {"sim": sim, "env.num_envs": num_envs, "trust_region.enabled": True}))
    trainer = trainer_of(prepared)
    trainer.warm_start(lambda: False)
    trainer.iterate(0)
    seconds: Counter[str] = Counter()
    time_calls(trainer.env.simulator, "step", seconds)
    time_calls(trainer.ppo, "_ratio_bounds", seconds)
    per_iteration = num_envs * prepared.experiment.ppo.steps
    iterations = max(3, _STEPS // per_iteration)
    for iteration in range(iterations):
        seconds.update(trainer.iterate(prepared.experiment.warm_start.fade_iterations + iteration))
    steps, whole = iterations * per_iteration, seconds["time/rollout"] + seconds["time/update"]
    return {
        "environments": f"{num_envs:,}",
        "bare engine, steps/s": f"{steps / seconds['step']:,.0f}",
        "rollout, steps/s": f"{steps / seconds['time/rollout']:,.0f}",
        "rollout over engine": f"{seconds['step'] / seconds['time/rollout']:.0%}",
        "training, steps/s": f"{steps / whole:,.0f}",
        "trust region's share": f"{seconds['_ratio_bounds'] / whole:.1%}",
        "peak MB": f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024:,}",
    }


def table(sizes: list[int], sim: str) -> str:
    # A process each, so that each peak of memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        return markdown_table(list(pool.map(measure, sizes, [sim] * len(sizes))))
