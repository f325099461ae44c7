"""What is wrong with a policy, in plain words."""

import math
from collections.abc import Sequence
from typing import Any

from legged_amp.evaluation.commands import MAX_SPEED_ERROR, MAX_YAW_RATE_ERROR, follows

_CADENCE_MARGIN, _LEAST_PHASE_COSINE = 0.15, 0.7


def find_problems(per_command: Sequence[dict[str, Any]]) -> list[str]:
    found: dict[str, list[str]] = {}
    for row in per_command:
        if problem := _problem(row):
            found.setdefault(problem, []).append(describe_command(row["command"]))
    return [problem.format(", ".join(commands)) for problem, commands in found.items()]


def in_plain_words(figures: dict[str, Any]) -> list[str]:
    """A whole evaluation, in a few sentences."""
    success, falls = figures["success_rate"], figures["fall_rate"]
    opening = "works" if success >= 0.95 and not falls else "partly works" if success >= 0.5 else "does not work yet"
    sentences = [
        f"The policy {opening}: it succeeds in {success:.0%} of {figures['episodes']} episodes, and falls in "
        f"{f'{falls:.0%}' if falls else 'none'}. On average its speed is off by {figures['speed_error']:.2f} m/s."
    ]
    straight = [
        row for row in figures["per_command"] if row["phase_cosine"] is not None and not any(row["command"][1:])
    ]
    unlike = [
        row
        for row in straight
        if abs(row["cadence_ratio"] - 1) > _CADENCE_MARGIN or row["phase_cosine"] < _LEAST_PHASE_COSINE
    ]
    if unlike:
        commands = ", ".join(describe_command(row["command"]) for row in unlike)
        sentences.append(f"Its cadence or its order of footfalls is not the clips' at {commands}.")
    elif straight:
        sentences.append("In a straight line, it has the clips' cadence and order of footfalls.")
    return sentences + figures["problems"]


def describe_command(command: Sequence[float]) -> str:
    return "({:g}, {:g}, {:g})".format(*command)


def _problem(row: dict[str, Any]) -> str | None:
    if row["fall_rate"] > 0:
        return "The policy falls at {}. Train for longer, or narrow the commands."
    if not any(row["command"]) and row["stepping"]:
        return "The policy keeps stepping at {}. Train for longer, or raise commands.stand_share."
    if follows(row["speed_error"], row["yaw_rate_error"]):
        return None
    if not row["stepping"]:
        return "The policy stands still at {}. Train for longer, or lower env.clip_start_share to start more from rest."
    *speeds, yaw_rate = row["command"]
    ignores_speed = row["speed_error"] > max(MAX_SPEED_ERROR, math.hypot(*speeds) / 3)
    ignores_turning = row["yaw_rate_error"] > max(MAX_YAW_RATE_ERROR, abs(yaw_rate) / 3)
    verb = "ignores" if ignores_speed or ignores_turning else "misses"
    return f"The policy {verb} the command at {{}}. Train for longer, raise amp.task_weight, or narrow the commands."
