"""Time and steps until the whole exam is passed with the clips' gait, side by side.

The time is that of training, with any warm start and without evaluations. The clips' gait means that every straight
line is within 15% of their cadence, and has a phase cosine of 0.7 or more.
"""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from statistics import median
from typing import Any, NamedTuple

import torch

from benchmarks.learning import VARIANTS
from benchmarks.set_up import learner_of, prepare
from benchmarks.tables import markdown_table
from benchmarks.timing import time_calls
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.learning.hardware import torch_threads
from legged_amp.training.preparation import Prepared

_FIRST_EXAM_S, _BETWEEN_EXAMS = 12.0, 1.12

Entrant = Callable[[dict[str, Any]], tuple[Prepared, Any, int]]
"""From settings to the run, its learner, and the steps of a rollout."""


class Finish(NamedTuple):
    """The cap came first if any criterion is unmet."""

    seconds: float
    steps: float
    steps_a_second: float
    engine_steps_a_second: float
    unmet: list[str]


def ours(extra: dict[str, Any]) -> Entrant:
    def build(settings: dict[str, Any]) -> tuple[Prepared, Any, int]:
        prepared = prepare("a1", settings | extra)
        return prepared, learner_of(prepared), prepared.experiment.ppo.steps

    return build


def peer(tuned: bool) -> Entrant:
    def build(settings: dict[str, Any]) -> tuple[Prepared, Any, int]:
        from benchmarks.peer import ENVIRONMENT, PeerTrainer, as_documented, as_tuned

        prepared = prepare("a1", settings | ENVIRONMENT)
        recipe = as_tuned(prepared.experiment) if tuned else as_documented()
        return prepared, PeerTrainer(prepared, recipe), recipe.steps

    return build


ENTRANTS = {
    "ours": ours({}),
    "prior-alone": ours(VARIANTS["discriminator-alone"]),
    "peer": peer(tuned=False),
    "peer-tuned": peer(tuned=True),
}


def unmet_criteria(figures: dict[str, Any]) -> list[str]:
    straight = [row for row in figures["per_command"] if row["command"][0] and not any(row["command"][1:])]
    has_gait = all(abs(row["cadence_ratio"] - 1) <= 0.15 and (row["phase_cosine"] or 0) >= 0.7 for row in straight)
    return [name for name, is_met in (figures["criteria"] | {"gait": has_gait}).items() if not is_met]


def race(entrant: Entrant, settings: dict[str, Any], cap_seconds: float) -> Finish:
    torch.manual_seed(settings["seed"])
    with redirect_stdout(sys.stderr):  # the peer describes its networks
        prepared, learner, steps_a_rollout = entrant(settings)
    experiment, seconds = prepared.experiment, Counter[str]()
    evaluator = Evaluator(prepared.task, experiment.engine)
    for owner, name in ((learner, "warm_start"), (learner, "iterate"), (learner.env.simulator, "step")):
        time_calls(owner, name, seconds)
    learner.warm_start(lambda: False)
    iteration, spent, due, unmet = 0, 0.0, _FIRST_EXAM_S, ["no exam"]
    while spent < cap_seconds and unmet:
        learner.iterate(iteration)
        iteration, spent = iteration + 1, seconds["warm_start"] + seconds["iterate"]
        if spent >= min(due, cap_seconds):
            due = _BETWEEN_EXAMS * spent
            with torch_threads(1):
                figures = evaluator.evaluate(learner.controller(), 1).figures
                unmet = unmet_criteria(figures) or unmet_criteria(
                    evaluator.evaluate(learner.controller(), experiment.eval.episodes).figures
                )
            rates = f"steady {figures['success_rate']:.0%}, course {figures['course_success_rate']:.0%}"
            print(f"{spent:.0f} s, iteration {iteration}: {rates}, unmet {unmet}", file=sys.stderr)
    steps = iteration * learner.env.num_envs * steps_a_rollout
    return Finish(spent, steps, steps / seconds["iterate"], steps / seconds["step"], unmet)


def table(names: list[str], settings: dict[str, Any], seeds: list[int], cap_seconds: float) -> str:
    """The peer as documented runs one seed, if that does not pass."""

    def time_of(finish: Finish) -> str:
        return f"over {cap_seconds:.0f} (unmet: {', '.join(finish.unmet)})" if finish.unmet else f"{finish.seconds:.0f}"

    rows, engine_rates = [], []
    for name in names:
        finishes: list[Finish] = []
        for seed in seeds:
            finishes.append(race(ENTRANTS[name], settings | {"seed": seed}, cap_seconds))
            print(f"{name}, seed {seed}: {time_of(finishes[-1])} s", file=sys.stderr)
            if name == "peer" and finishes[0].unmet:
                break
        engine_rates.append(median(finish.engine_steps_a_second for finish in finishes))
        steps = ", ".join(f"{finish.steps / 1e6:.2f}" for finish in finishes if not finish.unmet)
        rate = median(finish.steps_a_second for finish in finishes)
        rows.append([name, f"{rate:,.0f}", "; ".join(map(time_of, finishes)), steps])
    rows.append([f"the bare engine, timed within {names[0]}", f"{engine_rates[0]:,.0f}", "", ""])
    columns = ("entrant", "steps/s", "seconds to the exam, by seed", "million steps")
    return markdown_table([dict(zip(columns, row, strict=True)) for row in rows])
