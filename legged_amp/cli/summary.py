"""An evaluation, for people."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from legged_amp.evaluation.verdict import describe_command

_COLUMNS = {
    "success_rate": ("success", ".0%"),
    "fall_rate": ("falls", ".0%"),
    "speed_error": ("speed\nerror", ".2f"),
    "yaw_rate_error": ("yaw\nerror", ".2f"),
    "cadence_hz": ("cadence\nHz", ".2f"),
    "reference_cadence_hz": ("clips'\nHz", ".2f"),
    "phase_cosine": ("phase\ncos", ".2f"),
    "pose_error_rad": ("pose\nerror", ".3f"),
    "cost_of_transport": ("CoT", ".2f"),
}


def print_evaluation(figures: dict[str, Any]) -> None:
    title = f"From rest, in {figures['sim']} at {figures['physics_dt'] * 1000:g} ms: {figures['episodes']} episodes"
    table = Table(title=title, box=box.SIMPLE_HEAD, padding=0, title_justify="left", show_edge=False)
    table.add_column("forward, left m/s\nand yaw rad/s", no_wrap=True)
    for heading, _ in _COLUMNS.values():
        table.add_column(heading, justify="right")
    rows = [(describe_command(row["command"]), row) for row in figures["per_command"]]
    for label, row in [*rows, ("all", figures)]:
        table.add_row(label, *("-" if row[key] is None else format(row[key], f) for key, (_, f) in _COLUMNS.items()))
    Console(highlight=False).print(table)
    for problem in figures["problems"]:
        print(problem)
    if "stress" in figures:
        _print_stress(figures["stress"])
    if count := figures["training"]["non_finite_resets"]:
        print(f"In training, physics blew up {count} time(s). Those environments were reset.")


def _print_stress(rows: list[dict[str, Any]]) -> None:
    table = Table(
        "hardship", "how much", title="\nUnder stress", box=box.SIMPLE_HEAD, title_justify="left", show_edge=False
    )
    for heading in ("episodes", "success", "falls", "speed error"):
        table.add_column(heading, justify="right")
    for row in rows:
        outcome = f"{row['episodes']} {row['success_rate']:.0%} {row['fall_rate']:.0%} {row['speed_error']:.2f}"
        table.add_row(row["factor"], row["label"], *outcome.split())
    Console(highlight=False).print(table)
