"""The velocity exam's figures, for people."""

from collections.abc import Mapping

from legged_amp.tasks.exam import Figures, Summary, Table, shown
from legged_amp.tasks.velocity.verdict import describe_command, describe_row

_CADENCE_MARGIN, _LEAST_PHASE_COSINE = 0.15, 0.7
_OUTCOME = {
    "success_rate": ("success", ".0%"),
    "fall_rate": ("falls", ".0%"),
    "speed_error": ("speed error", ".2f"),
    "yaw_rate_error": ("yaw error", ".2f"),
}
_STEADY = _OUTCOME | {"foot_lift_m": ("lift m", ".3f"), "landings_per_stride": ("landings a stride", ".2f")}
_STYLE = {
    "cadence_hz": ("cadence Hz", ".2f"),
    "reference_cadence_hz": ("clips' Hz", ".2f"),
    "phase_cosine": ("phase cosine", ".2f"),
    "pose_error_rad": ("pose error", ".3f"),
    "cost_of_transport": ("cost of transport", ".2f"),
}
_POSTURE = {
    "stance_knee_rad": ("stance knee rad", ".2f"),
    "reference_stance_knee_rad": ("clips' knee", ".2f"),
    "pelvis_height_m": ("pelvis m", ".3f"),
    "reference_pelvis_height_m": ("clips' pelvis", ".3f"),
    "arm_swing_m": ("arm swing m", ".2f"),
    "reference_arm_swing_m": ("clips' swing", ".2f"),
}
_COURSE = _OUTCOME | {"tilt_degrees": ("tilt deg", ".0f")}
_CHANGE = _COURSE | {"seconds": ("seconds", ".1f")}
_GET_UP = {key: _CHANGE[key] for key in ("success_rate", "seconds", "speed_error")} | {
    "air_seconds": ("in the air, s", ".2f")
}
_EACH_STYLE = {key: (_OUTCOME | _STYLE)[key] for key in ("success_rate", "fall_rate", "phase_cosine", "pose_error_rad")}
_EACH_STYLE |= {"cadence_ratio": ("cadence ratio", ".2f"), "course_success_rate": ("course", ".0%")}


class VelocitySummary(Summary):
    headline: Mapping[str, str] = {
        "success_rate": "Success",
        "fall_rate": "Falls",
        "speed_error": "Speed error, m/s",
        "yaw_rate_error": "Turn error, rad/s",
        "cost_of_transport": "Cost of transport",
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
        return sentences + _on_style(figures["per_command"]) + figures["problems"]

    def tables(self, figures: Figures) -> list[Table]:
        rows = [*((describe_row(row), row) for row in figures["per_command"]), ("all", figures)]
        heading = "forward, left, turn"
        tables = [
            _table(f"From rest: {figures['episodes']} steady episodes", heading, _STEADY, rows),
            _table("The gait beside the nearest clip", heading, _STYLE, [r for r in rows if r[1]["cadence_hz"]]),
        ]
        if judged := [row for row in rows if "reference_stance_knee_rad" in row[1]]:
            tables.append(_table("Posture beside the clips at that speed", heading, _POSTURE, judged))
        if manoeuvres := [(describe_row(row), row) for row in figures.get("course", ())]:
            tables.append(_table("The course: sudden changes of command", "manoeuvre", _COURSE, manoeuvres))
        if changes := figures.get("style_changes"):
            tables.append(_table("Styles", "style", _EACH_STYLE, [(row["style"], row) for row in figures["styles"]]))
            title = f"Changes of style at {describe_command(changes[0]['command'])}"
            tables.append(_table(title, "change", _CHANGE, [(row["name"], row) for row in changes]))
        if rising := figures.get("get_up"):
            tables.append(_table("Getting up", "from", _GET_UP, [(row["name"], row) for row in rising]))
        return tables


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


def _table(title: str, first: str, columns: Mapping[str, tuple[str, str]], rows: list[tuple[str, Figures]]) -> Table:
    cells = [[label, *(shown(row.get(key), form) for key, (_, form) in columns.items())] for label, row in rows]
    return Table(title, [first, *(heading for heading, _ in columns.values())], cells)
