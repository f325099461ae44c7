"""Steps a second and time to gait, side by side.

Time to gait is the training time, warm start included and evaluations left out, until the first evaluation with at
most 2% falls in which every straight line is within 0.10 m/s, and within 15% of the clips' cadence.
"""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from statistics import median
from typing import Any

import torch

from benchmarks.set_up import trainer_of
from benchmarks.tables import markdown_table
from benchmarks.timing import time_calls
from legged_amp.configs.loading import load_experiment
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.learning.hardware import torch_threads
from legged_amp.training.preparation import Prepared, prepare_new

LARGE, LARGE_DISCRIMINATOR = [512, 256, 128], [1024, 512]
PUBLISHED_SIZES = {
    "policy.hidden": LARGE,
    "policy.critic_hidden": LARGE,
    "policy.activation": "elu",
    "amp.hidden": LARGE_DISCRIMINATOR,
    "amp.updates": 16,  # one step, of the same size, for each of PPO's mini-batches
    "amp.batch_size": 768,
    "precision": "fp32",
    "physics.dt": 0.005,
}
_WORTH_REPEATING_S = 600

Contender = Callable[[dict[str, Any]], tuple[Prepared, Any]]


def ours(extra: dict[str, Any]) -> Contender:
    def build(settings: dict[str, Any]) -> tuple[Prepared, Any]:
        prepared = prepare_new(load_experiment("a1", settings | extra))
        return prepared, trainer_of(prepared)

    return build


def peer(large: bool) -> Contender:
    def build(settings: dict[str, Any]) -> tuple[Prepared, Any]:
        from benchmarks.peer import ENVIRONMENT, PeerTrainer

        prepared = prepare_new(load_experiment("a1", settings | ENVIRONMENT))
        experiment = prepared.experiment
        sizes = (LARGE, LARGE_DISCRIMINATOR) if large else (experiment.policy.hidden, experiment.amp.hidden)
        return prepared, PeerTrainer(prepared, *sizes)

    return build


CONTENDERS = {
    "ours": ours({}),
    "peer": peer(large=True),
    "peer-our-sizes": peer(large=False),
    "ours-published-sizes": ours(PUBLISHED_SIZES),
}


def has_gait(figures: dict[str, Any]) -> bool:
    straight = [row for row in figures["per_command"] if row["command"][0] and not any(row["command"][1:])]
    on_target = (row["speed_error"] <= 0.1 and abs(row["cadence_ratio"] - 1) <= 0.15 for row in straight)
    return figures["fall_rate"] <= 0.02 and all(on_target)


def race(contender: Contender, settings: dict[str, Any], cap_seconds: float) -> tuple[float, float, float]:
    """Steps a second of training and of its engine, and seconds to gait: infinite if the cap came first."""
    torch.manual_seed(settings["seed"])
    with redirect_stdout(sys.stderr):  # the peer describes its networks
        prepared, trainer = contender(settings)
    experiment, seconds = prepared.experiment, Counter()
    evaluator = Evaluator(prepared.task, experiment.engine)
    for owner, name in ((trainer, "warm_start"), (trainer, "iterate"), (trainer.env.simulator, "step")):
        time_calls(owner, name, seconds)
    trainer.warm_start(lambda: False)
    iteration, spent, due, reached = 0, 0.0, 0.0, False
    while spent < cap_seconds and not reached:
        trainer.iterate(iteration)
        iteration, spent = iteration + 1, seconds["warm_start"] + seconds["iterate"]
        if spent >= due:
            due = spent + max(2.0, 0.05 * spent)
            with torch_threads(1):
                figures = evaluator.evaluate(trainer.controller(), 1).figures
                reached = has_gait(figures) and has_gait(evaluator.evaluate(trainer.controller(), 6).figures)
            print(
                f"{spent:.0f} s: falls {figures['fall_rate']:.0%}, speed error {figures['speed_error']:.2f} m/s, "
                f"cadence ratio {figures['cadence_ratio']:.2f}",
                file=sys.stderr,
            )
    steps = iteration * experiment.env.num_envs * experiment.ppo.steps
    return steps / seconds["iterate"], steps / seconds["step"], spent if reached else float("inf")


def table(names: list[str], settings: dict[str, Any], seeds: list[int], cap_seconds: float) -> str:
    """A learner that needs more than ten minutes runs one seed."""

    def in_words(seconds: float) -> str:
        return f"{seconds:.0f} s" if seconds < float("inf") else f"more than {cap_seconds:.0f} s"

    rows, engine_rates = [], []
    for name in names:
        results = []
        for seed in seeds:
            results.append(race(CONTENDERS[name], settings | {"seed": seed}, cap_seconds))
            print(f"{name}, seed {seed}: {results[-1][0]:.0f} steps/s, {in_words(results[-1][2])}", file=sys.stderr)
            if min(results[0][2], cap_seconds) > _WORTH_REPEATING_S:
                break
        rates, engine, times = zip(*results, strict=True)
        engine_rates.append(median(engine))
        rows.append([name, f"{median(rates):,.0f}", in_words(median(times)), ", ".join(map(in_words, times))])
    rows.append([f"the bare engine, timed within {names[0]}", f"{engine_rates[0]:,.0f}", "", ""])
    return markdown_table([dict(zip(("learner", "steps/s", "time to gait", "by seed"), r, strict=True)) for r in rows])
