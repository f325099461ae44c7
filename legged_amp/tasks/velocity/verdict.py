"""Whether a velocity policy passes, and what is wrong with it, in plain words."""

import math
from collections.abc import Sequence

from legged_amp.tasks.exam import Figures
from legged_amp.tasks.velocity.course import MAX_TILT_DEGREES
from legged_amp.tasks.velocity.posture import POSTURE, unlike_the_clips
from legged_amp.tasks.velocity.trials import (
    CHANGE_OF_STYLE_S,
    MAX_SPEED_ERROR,
    MAX_YAW_RATE_ERROR,
    MOST_AIR_S,
    UP_WITHIN_S,
)

_MOST_PLACES = 4


def judged(figures: Figures) -> tuple[Figures, list[float]]:
    """The figures with their verdict, and the score."""
    met = _criteria_met(figures)
    rows = [row | {"passed": not _problem(row, figures["limits"])} for row in figures["per_command"]]
    figures = figures | {
        "per_command": rows,
        "passed": all(met.values()),
        "criteria": met,
        "problems": _find_problems(figures),
    }
    success = sum(figures.get(f"{part}success_rate") or 0 for part in ("", "course_", "style_change_", "get_up_"))
    score = [success, sum(met.values()), -figures["fall_rate"], -figures["speed_error"]]
    return figures, [*map(float, score)]


def _criteria_met(figures: Figures) -> dict[str, bool]:
    rows, limits = figures["per_command"], figures["limits"]
    # What could not be measured, for a fall, has not been met.
    walks = all(row["fall_rate"] < 1 for row in rows)
    styles = {"styles": figures["style_change_success_rate"] == 1} if "styles" in figures else {}
    rising = {"get_up": figures["get_up_success_rate"] == 1} if "get_up" in figures else {}
    posture = {"posture": walks and not any(map(unlike_the_clips, rows))} if len(figures["feet"]) == 2 else {}
    return (
        styles
        | rising
        | posture
        | {
            "steady": figures["success_rate"] == 1 and not any(_steps_at_rest(row, limits) for row in rows),
            "course": all(row["success_rate"] == 1 for row in figures["course"]),
            "jitter": figures["jitter_rad"] is not None and figures["jitter_rad"] <= limits["jitter_rad"],
            "lift": walks and not any(_shuffles(row) for row in rows),
            "landings": walks and not any(_taps(row, limits) for row in rows),
        }
    )


def _find_problems(figures: Figures) -> list[str]:
    """Falls first, and flaws of the gait last. None for a policy that passes."""
    found: dict[str, list[str]] = {}
    limits = figures["limits"]
    for row in figures["per_command"]:
        if problem := _problem(row, limits):
            found.setdefault(problem, []).append(describe_row(row) + _what_failed(row, limits))
    for row in figures["course"]:
        if row["success_rate"] < 1:
            found.setdefault(_course_problem(row), []).append(describe_row(row))
    for row in figures.get("style_changes", ()):
        if row["success_rate"] < 1:
            found.setdefault(_style_problem(row), []).append(row["name"])
    for row in figures.get("get_up", ()):
        if row["success_rate"] < 1:
            found.setdefault(_get_up_problem(row), []).append(row["name"])
    in_order = sorted(found, key=lambda problem: (" falls " not in problem, not problem.startswith("The policy")))
    problems = [problem.format(_listed(found[problem])) for problem in in_order]
    if figures["jitter_rad"] is None:
        problems += ["The policy falls at two thirds of its top speed. Train for longer."] * (not problems)
    elif figures["jitter_rad"] > limits["jitter_rad"]:
        problems.append(
            f"The joint targets jitter by {figures['jitter_rad']:.4f} rad, where {limits['jitter_rad']:g} is allowed. "
            "Train for longer, or raise reward.smoothness_weight."
        )
    return problems


def _listed(places: list[str]) -> str:
    more = len(places) - _MOST_PLACES
    return ", ".join(places[:_MOST_PLACES]) + f" and {more} more" * (more > 0)


def _problem(row: Figures, limits: Figures) -> str | None:
    return _steady_problem(row, limits) or _gait_problem(row, limits)


def _what_failed(row: Figures, limits: Figures) -> str:
    """The measure, where the problem's own words leave it open."""
    if row["fall_rate"] or not row["stepping"] or _steps_at_rest(row, limits):
        return ""
    if row["success_rate"] < 1:
        if row["speed_error"] / MAX_SPEED_ERROR > row["yaw_rate_error"] / MAX_YAW_RATE_ERROR:
            return f" with a speed error of {row['speed_error']:.2f} m/s"
        return f" with a turning error of {row['yaw_rate_error']:.2f} rad/s"
    if _shuffles(row):
        return f" with {100 * row['foot_lift_m']:.1f} cm"
    return f" with {row['landings_per_stride']:.2f} landings" if _taps(row, limits) else ""


def describe_command(command: Sequence[float]) -> str:
    return "({:g}, {:g}, {:g})".format(*command)


def describe_row(row: Figures) -> str:
    """Of a steady command or a manoeuvre."""
    return f"{row.get('style', '')} {row.get('name') or describe_command(row['command'])}".strip()


def _steps_at_rest(row: Figures, limits: Figures) -> bool:
    return not any(row["command"]) and row["stepping"] and not limits.get("steps_on_the_spot")


def _shuffles(row: Figures) -> bool:
    return row["foot_lift_m"] is not None and row["foot_lift_m"] < row["least_foot_lift_m"]


def _taps(row: Figures, limits: Figures) -> bool:
    return row["landings_per_stride"] is not None and row["landings_per_stride"] > limits["landings_per_stride"]


def _gait_problem(row: Figures, limits: Figures) -> str | None:
    is_biped = "stance_knee_rad" in row
    cures = ("raise gait.lift", "gait.weight") if is_biped else ("lower amp.task_weight", "reward.tapping_weight")
    if _shuffles(row):
        lift = f"{100 * row['least_foot_lift_m']:.2g} cm"
        return f"A foot lifts less than {lift} at {{}}. Train for longer, or {cures[0]}."
    if _taps(row, limits):
        return f"A foot lands more than once a stride at {{}}. Train for longer, or raise {cures[1]}."
    if unlike := unlike_the_clips(row):
        return f"The {POSTURE[unlike[0]]} is not the clips' at {{}}. Train for longer, or raise gait.weight."
    return None


def _course_problem(row: Figures) -> str:
    if row["fall_rate"]:
        return "The policy falls on the course, at: {}. Train for longer, or lower commands.acceleration."
    if row["tilt_degrees"] > MAX_TILT_DEGREES:
        return "The policy tips too far on the course, at: {}. Train for longer, or lower commands.acceleration."
    return "The policy does not settle on the new command, at: {}. Train for longer, or raise commands.acceleration."


def _style_problem(row: Figures) -> str:
    if row["fall_rate"]:
        return "The policy falls as it changes style: {}. Train for longer, or lower commands.hold_seconds."
    if row["seconds"] is None or row["seconds"] > CHANGE_OF_STYLE_S:
        return "The policy does not show the change of style: {}. Train for longer, or give styles that differ more."
    return "The policy loses the command as it changes style: {}. Train for longer, or change eval.style_speed."


def _get_up_problem(row: Figures) -> str:
    if row["seconds"] is None or row["seconds"] > UP_WITHIN_S:
        return (
            f"The policy is not up within {UP_WITHIN_S:g} s from: {{}}. Train for longer, or add a clip of getting up."
        )
    if row["air_seconds"] > MOST_AIR_S and row["speed_error"] <= MAX_SPEED_ERROR:
        return "The policy throws itself into the air to rise from: {}. Train for longer, or raise reward.haste_weight."
    return "The policy misses the command once it is up from: {}. Train for longer."


def _steady_problem(row: Figures, limits: Figures) -> str | None:
    if row["fall_rate"] > 0:
        return "The policy falls at {}. Train for longer, or narrow the commands."
    if _steps_at_rest(row, limits):
        return "The policy keeps stepping at {}. Train for longer, or raise commands.stand_share."
    if row["success_rate"] == 1:
        return None
    if not row["stepping"]:
        return "The policy stands still at {}. Train for longer, or lower env.reference_state_init."
    *speeds, yaw_rate = row["command"]
    ignores_speed = row["speed_error"] > max(MAX_SPEED_ERROR, math.hypot(*speeds) / 3)
    ignores_turning = row["yaw_rate_error"] > max(MAX_YAW_RATE_ERROR, abs(yaw_rate) / 3)
    verb = "ignores" if ignores_speed or ignores_turning else "misses"
    return f"The policy {verb} the command at {{}}. Train for longer, raise amp.task_weight, or narrow the commands."
