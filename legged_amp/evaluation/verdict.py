"""What is wrong with a policy, in plain words."""

import math
from collections.abc import Sequence
from typing import Any

from legged_amp.evaluation.commands import MAX_SPEED_ERROR, MAX_YAW_RATE_ERROR, follows


def find_problems(per_command: Sequence[dict[str, Any]]) -> list[str]:
    found: dict[str, list[str]] = {}
    for row in per_command:
        if problem := _problem(row):
            found.setdefault(problem, []).append(describe_command(row["command"]))
    return [problem.format(", ".join(commands)) for problem, commands in found.items()]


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
