"""The tracking exam's figures, for people."""

from collections.abc import Mapping

from legged_amp.tasks.exam import Figures, Summary, Table, shown

_COLUMNS = {
    "completion_rate": ("still on", ".0%"),
    "joint_error_rad": ("joint error, rad", ".3f"),
    "body_error_m": ("body error, m", ".3f"),
}
_OF_A_CLIP = {
    "clip_seconds": ("seconds", ".1f"),
    "success_rate": ("success", ".0%"),
    "strays_at_seconds": ("strays at, s", ".1f"),
    "standing_rate": ("stands", ".0%"),
    "joint_error_rad": _COLUMNS["joint_error_rad"],
}


class TrackingSummary(Summary):
    headline: Mapping[str, str] = {
        "success_rate": "Success",
        "fall_rate": "Falls",
        "completion_rate": "Completion",
        "joint_error_rad": "Joint error, rad",
        "body_error_m": "Body error, m",
    }
    rules = (
        "An episode starts at rest, moves into the clip, performs it, and must stand 2 s after its end. It succeeds if "
        "it never strays, its joints stay close to the clip's, and it leaves the floor if the clip jumps. The body "
        "error is the mean distance of the links from the clip's, relative to the root."
    )

    def verdict(self, figures: Figures) -> list[str]:
        opening = "passes the exam" if figures["passed"] else "does not pass the exam yet"
        return [
            f"The policy {opening}. It completes {figures['completion_rate']:.0%} of {figures['episodes']} "
            f"performances from rest, and stands after {figures['standing_rate']:.0%}.",
            f"Its joints are {figures['joint_error_rad']:.3f} rad from the clip's, where a statue in the mean pose "
            f"would be {figures['statue_error_rad']:.3f} rad.",
            *figures["problems"],
        ]

    def tables(self, figures: Figures) -> list[Table]:
        rows: list[Figures] = [*figures["along_the_clip"], figures | {"name": "the clip"}]
        cells = [[row["name"], *(shown(row[key], form) for key, (_, form) in _COLUMNS.items())] for row in rows]
        headings = ["part", *(heading for heading, _ in _COLUMNS.values())]
        if len(clips := figures.get("clips", ())) < 2:
            return [Table(f"Along the clip: {figures['episodes']} episodes from rest", headings, cells)]
        each = [[row["clip"], *(shown(row[key], form) for key, (_, form) in _OF_A_CLIP.items())] for row in clips]
        return [
            Table("Each clip, from rest", ["clip", *(heading for heading, _ in _OF_A_CLIP.values())], each),
            Table(f"Along {figures['clip']}, which did worst", headings, cells[:-1]),
        ]


def find_problems(figures: Figures) -> list[str]:
    if figures["success_rate"] == 1:
        return []
    limits, when = figures["limits"], figures["strays_at_seconds"]
    if when is not None and when < 0:
        return ["The policy strays in the lead-in. Train for longer, or start the clip at a calmer moment."]
    if when is not None and when > figures["clip_seconds"]:
        return ["The policy strays in the ending. Train for longer, or end the clip at a calmer moment."]
    if when is not None:
        return [f"The policy strays from the clip at {when:.1f} s. Train for longer, or cut that part out."]
    problems = ["The policy does not come to stand. Train for longer."] * (figures["standing_rate"] < 1)
    if figures["flight_seconds"] < limits["flight_seconds"]:
        problems.append(
            f"The policy is in the air for {figures['flight_seconds']:.2f} s, and the clip for "
            f"{figures['reference_flight_seconds']:.2f} s. Train for longer, or raise reward.flight_weight."
        )
    if figures["joint_error_rad"] > limits["joint_error_rad"]:
        worst = max(figures["along_the_clip"][1:-1], key=lambda row: row["joint_error_rad"])
        problems.append(
            f"The joints are {figures['joint_error_rad']:.3f} rad off where {limits['joint_error_rad']:.3f} is "
            f"allowed, and most from {worst['name']}. Train for longer, or raise eval.max_joint_error."
        )
    return problems or ["Some episodes are too far from the clip, or jump too low. Train for longer."]
