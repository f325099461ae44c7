"""Time and steps until the whole exam is passed with the clips' gait, side by side.

The time is that of training, with any warm start and without evaluations. The clips' gait means that every straight
line has a phase cosine of 0.7 or more, and is within 15% of their cadence. The cadence is not compared above the
fastest clip's speed, or where a biped's clip has less than the least cadence of a reference gait.
"""

import logging
import sys
from collections import Counter
from contextlib import redirect_stdout
from statistics import median
from typing import Any, NamedTuple

import torch

from benchmarks.cores import on_own_cores
from benchmarks.entrants import Entrant, entrants_of
from benchmarks.tables import markdown_table
from benchmarks.timing import time_calls
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.learning.hardware import torch_threads
from legged_amp.motion_data.steering import least_cadence
from legged_amp.tasks.velocity.trials import MAX_SPEED_ERROR

_FIRST_EXAM_S = 12.0
_NEAR, _WAIT_IF_NEAR, _WAIT_IF_FAR = 0.6, 1.1, 1.4  # exams cost more time than they measure, so a poor policy sits few


class Finish(NamedTuple):
    """The cap came first if any criterion is unmet."""

    seconds: float
    steps: float
    steps_a_second: float
    unmet: list[str]
    followed: float
    """The mean of the shares of steady commands and of the course's manoeuvres that the last exam passed."""
    speed_error: float


def unmet_criteria(figures: dict[str, Any], clips: ReferenceGaits) -> list[str]:
    fastest = float(clips.twists[:, 0].max()) + MAX_SPEED_ERROR
    least = least_cadence(clips.kinematics.standing_height) if len(clips.kinematics.robot.feet) == 2 else 0
    straight = [row for row in figures["per_command"] if row["command"][0] and not any(row["command"][1:])]
    shown = [
        row for row in straight if row["command"][0] <= fastest and (row["reference_cadence_hz"] or least) >= least
    ]
    has_gait = all((row["phase_cosine"] or 0) >= 0.7 for row in straight) and all(
        abs((row["cadence_ratio"] or 0) - 1) <= 0.15 for row in shown
    )
    return [name for name, is_met in (figures["criteria"] | {"gait": has_gait}).items() if not is_met]


def race(entrant: Entrant, seed: int, cap_seconds: float, first_exam_seconds: float = _FIRST_EXAM_S) -> Finish:
    logging.getLogger("legged_amp").setLevel(logging.ERROR)
    torch.manual_seed(seed)
    with redirect_stdout(sys.stderr):  # the peer describes its networks
        prepared, learner, steps_a_rollout = entrant.build(seed)
    experiment, seconds = prepared.experiment, Counter[str]()
    evaluator = Evaluator(prepared.task, experiment.engine)
    clips = prepared.task.motion.gaits[0]
    for name in ("warm_start", "iterate"):
        time_calls(learner, name, seconds)
    learner.warm_start(lambda: False)
    iteration, due = 0, first_exam_seconds
    while True:
        learner.iterate(iteration)
        iteration, spent = iteration + 1, seconds.total()
        if spent < min(due, cap_seconds):
            continue
        with torch_threads(1):
            figures = evaluator.evaluate(learner.controller(), 1).figures
            if not unmet_criteria(figures, clips):
                figures = evaluator.evaluate(learner.controller(), experiment.eval.episodes).figures
        unmet = unmet_criteria(figures, clips)
        followed = (figures["success_rate"] + figures["course_success_rate"]) / 2
        print(f"{entrant.name} {seed}: {spent:.0f} s, iteration {iteration}, {followed:.0%}, {unmet}", file=sys.stderr)
        if not unmet or spent >= cap_seconds:
            steps = iteration * learner.env.num_envs * steps_a_rollout
            return Finish(spent, steps, steps / seconds["iterate"], unmet, followed, figures["speed_error"])
        due = spent * (_WAIT_IF_NEAR if followed >= _NEAR else _WAIT_IF_FAR)


def table(name: str, chosen: list[str] | None, sim: str, seeds: list[int], cap_seconds: float, jobs: int) -> str:
    """An entrant that the cap stops on its first seed runs no other."""

    def time_of(finish: Finish) -> str:
        if not finish.unmet:
            return f"{finish.seconds:.0f}"
        return f"over {cap_seconds:.0f} (followed {finish.followed:.0%}; unmet: {', '.join(finish.unmet)})"

    field = [entrant for entrant in entrants_of(name, sim) if chosen is None or entrant.name in chosen]
    firsts = on_own_cores(race, [(entrant, seeds[0], cap_seconds) for entrant in field], jobs)
    finishes = {entrant.name: [first] for entrant, first in zip(field, firsts, strict=True)}
    heats = [(one, seed, cap_seconds) for one in field if not finishes[one.name][0].unmet for seed in seeds[1:]]
    for (entrant, *_), finish in zip(heats, on_own_cores(race, heats, jobs), strict=True):
        finishes[entrant.name].append(finish)
    rows = [
        {
            name: entrant,
            "steps/s": f"{median(finish.steps_a_second for finish in own):,.0f}",
            "seconds to the exam, by seed": "; ".join(map(time_of, own)),
            "million steps": ", ".join(f"{finish.steps / 1e6:.2f}" for finish in own),
        }
        for entrant, own in finishes.items()
    ]
    return markdown_table(rows)
