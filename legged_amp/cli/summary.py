"""An evaluation, for people."""

import rich.table
from rich import box
from rich.console import Console

from legged_amp.tasks.exam import Figures, Summary, Table, shown, terrain_sentences, terrain_tables

_MOST_PROBLEMS = 3
_STRESS_HEADINGS = {"success_rate": "success", "fall_rate": "falls"}


def print_evaluation(figures: Figures, summary: Summary) -> None:
    hardships = [", with the actuator model"] * figures["actuator_model"]
    hardships += [f", with {1000 * figures['delay_seconds']:g} ms of delay"] * bool(figures["delay_seconds"])
    print(f"In {figures['sim']} at {figures['physics_dt'] * 1000:g} ms{''.join(hardships)}.")
    for table in (
        summary.tables(figures)
        + terrain_tables(figures)
        + ([_stress_table(figures["stress"])] if "stress" in figures else [])
    ):
        print_table(table)
    print("", *summary.verdict(figures), sep="\n")
    _tell_of_blow_ups(figures)


def print_outcome(figures: Figures, summary: Summary) -> None:
    """The end of a run, in a few lines."""
    problems = figures["problems"]
    print(
        "", *(line for line in summary.verdict(figures) if line not in problems), *terrain_sentences(figures), sep="\n"
    )
    if problems:
        print(f"Its most important problems, of {len(problems)}:" if len(problems) > _MOST_PROBLEMS else "To mend:")
        print(*(f"  {number}. {problem}" for number, problem in enumerate(problems[:_MOST_PROBLEMS], 1)), sep="\n")
    _tell_of_blow_ups(figures)


def _tell_of_blow_ups(figures: Figures) -> None:
    if count := figures["training"]["non_finite_resets"]:
        print(f"In training, physics blew up {count} time(s). Those environments were reset.")


def _stress_table(rows: list[Figures]) -> Table:
    keys = [key for key in rows[0] if key not in ("factor", "value", "label", "episodes")]
    headings = ["hardship", "how much", "episodes", *(_STRESS_HEADINGS.get(key, key.replace("_", " ")) for key in keys)]
    forms = {key: ".0%" if key in _STRESS_HEADINGS else ".2f" for key in keys}
    cells = [[r["factor"], r["label"], str(r["episodes"]), *(shown(r[key], forms[key]) for key in keys)] for r in rows]
    return Table("Under stress", headings, cells)


def print_table(table: Table) -> None:
    print(f"\n{table.title}")
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), show_edge=False)
    drawn.add_column(table.headings[0], no_wrap=True)
    for heading in table.headings[1:]:
        drawn.add_column("\n".join(heading.split(" ", 1)), justify="right")
    for row in table.rows:
        drawn.add_row(*row)
    Console(highlight=False, markup=False).print(drawn)
