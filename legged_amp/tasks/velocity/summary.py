"""The velocity exam's figures, for people."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from legged_amp.tasks.exam import Figures, Summary, Table, shown
from legged_amp.tasks.velocity.course import COURSE_SPEED_ERROR, COURSE_YAW_RATE_ERROR, MAX_TILT_DEGREES
from legged_amp.tasks.velocity.posture import POSTURE
from legged_amp.tasks.velocity.trials import CHANGE_OF_STYLE_S, MAX_SPEED_ERROR, MAX_YAW_RATE_ERROR, UP_WITHIN_S
from legged_amp.tasks.velocity.verdict import describe_command, describe_row

_CADENCE_MARGIN, _LEAST_PHASE_COSINE = 0.15, 0.7
_MOST_NAMED = 3


class _Column(NamedTuple):
    heading: str
    form: str
    meaning: str
    overall: str = "mean"


_COLUMNS = {
    "success_rate": _Column("success", ".0%", "the share of episodes that keep within the limits, with no fall"),
    "fall_rate": _Column("falls", ".0%", "the share in which the root sinks to half its height or tilts 60 degrees"),
    "speed_error": _Column("speed error, m/s", ".2f", "how far the mean velocity is from the command"),
    "yaw_rate_error": _Column("turn error, rad/s", ".2f", "how far the mean turning rate is from the command"),
    "foot_lift_m": _Column("lift, m", ".3f", "how high the lowest-stepping foot rises", "worst"),
    "landings_per_stride": _Column(
        "landings a stride", ".2f", "1 for a clean gait, more for a foot that taps", "worst"
    ),
    "cadence_hz": _Column("cadence, Hz", ".2f", "strides a second"),
    "reference_cadence_hz": _Column("clips', Hz", ".2f", "the cadence of the clip that is nearest in velocity"),
    "cadence_ratio": _Column("cadence ratio", ".2f", "the cadence over that of the nearest clip"),
    "phase_cosine": _Column("phase cosine", ".2f", "1 if the feet land in that clip's order, and 0.7 is still alike"),
    "pose_error_rad": _Column("pose error, rad", ".3f", "how far the joints are from the nearest frame of any clip"),
    "cost_of_transport": _Column("cost of transport", ".2f", "the motors' power over weight times speed"),
    "stance_knee_rad": _Column("stance knee, rad", ".2f", "the bend of a knee whose foot is planted"),
    "reference_stance_knee_rad": _Column("clips' knee", ".2f", "the same of the clips"),
    "pelvis_height_m": _Column("pelvis, m", ".3f", "the root's mean height"),
    "reference_pelvis_height_m": _Column("clips' pelvis", ".3f", "the same of the clips"),
    "arm_swing_m": _Column("arm swing, m", ".2f", "how far a hand goes fore and aft"),
    "reference_arm_swing_m": _Column("clips' swing", ".2f", "the same of the clips"),
    "tilt_degrees": _Column("tilt, degrees", ".0f", "the most that the root leans"),
    "seconds": _Column("seconds", ".1f", "how long the slowest trial takes"),
    "air_seconds": _Column("in the air, s", ".2f", "the longest that the robot is off the floor on its way up"),
    "course_success_rate": _Column("course", ".0%", "the share of the course's trials that succeed"),
}
_OUTCOME = ("success_rate", "fall_rate", "speed_error", "yaw_rate_error")
_STEADY, _COURSE = (*_OUTCOME, "foot_lift_m", "landings_per_stride"), (*_OUTCOME, "tilt_degrees")
_STYLE = ("cadence_hz", "reference_cadence_hz", "phase_cosine", "pose_error_rad", "cost_of_transport")
_POSTURE = tuple(whose + key for key in POSTURE for whose in ("", "reference_"))
_CHANGE, _GET_UP = (*_COURSE, "seconds"), ("success_rate", "seconds", "speed_error", "air_seconds")
_EACH_STYLE = (*_OUTCOME[:2], "phase_cosine", "pose_error_rad", "cadence_ratio", "course_success_rate")
_OF_EVERY_TRIAL = {"success_rate": 1, "fall_rate": 0}
_ON_THE_COURSE = _OF_EVERY_TRIAL | {"speed_error": COURSE_SPEED_ERROR, "yaw_rate_error": COURSE_YAW_RATE_ERROR}
_ON_THE_COURSE |= {"tilt_degrees": MAX_TILT_DEGREES}


class VelocitySummary(Summary):
    headline: Mapping[str, str] = {
        "success_rate": "Success",
        "fall_rate": "Falls",
        "speed_error": "Speed error, m/s",
        "yaw_rate_error": "Turn error, rad/s",
        "cost_of_transport": "Cost of transport",
        "pose_error_rad": "Pose error, rad",
        "phase_cosine": "Phase cosine",
        "cadence_ratio": "Cadence ratio",
        "course_success_rate": "Course",
        "jitter_rad": "Jitter, rad",
    }
    rules = (
        "A steady episode starts at rest and holds one command for 8 s. It succeeds with no fall, a speed within "
        "0.15 m/s and a turning rate within 0.2 rad/s. On the course the command changes at once, at four points of "
        "the stride. To pass, a policy needs both, smooth joint targets, and feet that lift and land once a stride. "
        "A biped also needs its clips' stance knee, pelvis height and arm swing, at the speeds that they show. "
        "Commands are written as (forward m/s, left m/s, turn rad/s)."
    )

    def verdict(self, figures: Figures) -> list[str]:
        success, falls = figures["success_rate"], figures["fall_rate"]
        opening = {
            True: "passes the exam",
            False: "does not pass the exam yet",
            None: "was evaluated by an earlier release, on steady commands alone",
        }[figures.get("passed")]
        sentences = [
            f"The policy {opening}. It succeeds in {success:.0%} of {figures['episodes']} steady episodes, and "
            f"falls in {f'{falls:.0%}' if falls else 'none'}. "
            f"On average its speed is off by {figures['speed_error']:.2f} m/s."
        ]
        if "course" in figures:
            trials = sum(row["trials"] for row in figures["course"])
            course = (
                f"It passes {round((figures['course_success_rate'] or 0) * trials)} of the course's {trials} trials. "
            )
            jitter = f"Its joint targets jitter by {shown(figures['jitter_rad'], '.3f')} rad."
            sentences += filter(None, [(course * bool(trials) + jitter * (figures["jitter_rad"] is not None)).strip()])
        if changes := figures.get("style_changes"):
            made = sum(row["success_rate"] == 1 for row in changes)
            sentences.append(
                f"It makes {made} of the {len(changes)} changes between its {len(figures['styles'])} styles."
            )
        if rising := figures.get("get_up"):
            trials = sum(row["trials"] for row in rising)
            sentences.append(
                f"It gets up and goes on in {round(figures['get_up_success_rate'] * trials)} of {trials} trials."
            )
        return sentences + _on_gaits(figures) + _on_style(figures["per_command"]) + figures["problems"]

    def tables(self, figures: Figures) -> list[Table]:
        rows = [*((describe_row(row), row) for row in figures["per_command"]), ("all", figures)]
        limits = _OF_EVERY_TRIAL | {"speed_error": MAX_SPEED_ERROR, "yaw_rate_error": MAX_YAW_RATE_ERROR}
        limits |= figures.get("limits", {})
        heading = "forward, left, turn"
        tables = [
            _table(f"From rest: {figures['episodes']} steady episodes", heading, _STEADY, [*rows, ("limit", limits)]),
            _table("The gait beside the nearest clip", heading, _STYLE, [r for r in rows if r[1]["cadence_hz"]]),
        ]
        if judged := [row for row in rows if "reference_stance_knee_rad" in row[1]]:
            tables.append(_table("Posture beside the clips at that speed", heading, _POSTURE, judged))
        if manoeuvres := [(describe_row(row), row) for row in figures.get("course", ())]:
            tables.append(
                _table(
                    "The course: sudden changes of command",
                    "manoeuvre",
                    _COURSE,
                    [*manoeuvres, ("limit", _ON_THE_COURSE)],
                )
            )
        if changes := figures.get("style_changes"):
            tables.append(_table("Styles", "style", _EACH_STYLE, [(row["style"], row) for row in figures["styles"]]))
            title = f"Changes of style at {describe_command(changes[0]['command'])}"
            tables.append(
                _table(
                    title,
                    "change",
                    _CHANGE,
                    [
                        *((row["name"], row) for row in changes),
                        ("limit", _ON_THE_COURSE | {"seconds": CHANGE_OF_STYLE_S}),
                    ],
                )
            )
        if rising := figures.get("get_up"):
            tables.append(
                _table(
                    "Getting up",
                    "from",
                    _GET_UP,
                    [*((row["name"], row) for row in rising), ("limit", limits | {"seconds": UP_WITHIN_S})],
                )
            )
        return tables


def _on_gaits(figures: Figures) -> list[str]:
    """An evaluation of an earlier release names none."""
    straight = [
        row for row in figures["per_command"] if row.get("gait") and row["command"][0] and not any(row["command"][1:])
    ]
    phrases = []
    for (style, gait), rows in groupby(straight, lambda row: (row.get("style"), row["gait"])):
        first, *others = (f"{row['command'][0]:g}" for row in rows)
        speeds = f"from {first} to {others[-1]}" if others else f"at {first}"
        phrases.append(f"{gait} {speeds} m/s" + (f" in the style '{style}'" if style else ""))
    sentences = [f"Its gait: {'; '.join(phrases)}."] * bool(phrases)
    if names := figures.get("unreached_clips"):
        more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
        sentences.append(
            f"No command reaches the velocity of {', '.join(names[:_MOST_NAMED])}{more}. Widen commands.* to use that."
        )
    return sentences


def _on_style(per_command: list[Figures]) -> list[str]:
    straight = [row for row in per_command if row["phase_cosine"] is not None and not any(row["command"][1:])]
    unlike = [
        describe_row(row)
        for row in straight
        if abs(row["cadence_ratio"] - 1) > _CADENCE_MARGIN or row["phase_cosine"] < _LEAST_PHASE_COSINE
    ]
    if unlike:
        return [f"Its cadence or its order of footfalls is not the clips' at {', '.join(unlike)}."]
    return ["In a straight line, it has the clips' cadence and order of footfalls."] * bool(straight)


def _table(title: str, first: str, keys: Sequence[str], rows: list[tuple[str, Figures]]) -> Table:
    cells = [
        [
            label,
            *(shown(row.get(key), _COLUMNS[key].form) + f" {_COLUMNS[key].overall}" * (label == "all") for key in keys),
        ]
        for label, row in rows
    ]
    notes = [f"{_COLUMNS[key].heading.capitalize()}: {_COLUMNS[key].meaning}." for key in keys]
    return Table(title, [first, *(_COLUMNS[key].heading for key in keys)], cells, notes)
