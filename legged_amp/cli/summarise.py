"""``legged-amp summarise``"""

import argparse
import logging
from pathlib import Path
from typing import Any

from legged_amp.cli.options import add_plugin_option, printable
from legged_amp.paths import make_folder
from legged_amp.runs.location import find_runs

log = logging.getLogger(__name__)


def add_parser(commands: Any) -> None:
    summary = "curves and a final table of several runs, with their spread over seeds"
    parser = commands.add_parser(
        "summarise", aliases=["summarize"], help=summary, description=summary, allow_abbrev=False
    )
    parser.add_argument("folders", metavar="RUN", type=Path, nargs="+", help="run folders, or folders of them")
    parser.add_argument("--out", type=Path, help="the folder for the results; by default the one given, or this one")
    parser.add_argument("--minutes", action="store_true", help="draw the curves over minutes of training, not steps")
    add_plugin_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    folders = [found for path in arguments.folders for found in find_runs(path)]

    from legged_amp.cli.summary import print_table
    from legged_amp.files import write_picture, write_text
    from legged_amp.runs.comparison import final_figures, group_over_seeds, read_runs
    from legged_amp.tasks.exam import Table
    from legged_amp.viewing.curves import curves_as_csv, draw_learning_curves, final_as_csv

    runs = read_runs(folders)
    groups, out = (
        group_over_seeds(runs),
        arguments.out or (arguments.folders[0] if len(arguments.folders) == 1 else Path()),
    )
    if unfinished := [run.name for run in runs if not run.figures]:
        log.warning("Unfinished, so in the curves and not in the final table: %s.", ", ".join(unfinished))
    make_folder(out)
    picture, curves, final = (out / name for name in ("summary.png", "summary_curves.csv", "summary_final.csv"))
    write_picture(picture, draw_learning_curves(groups, over := "seconds" if arguments.minutes else "steps"))
    write_text(curves, curves_as_csv(groups, over))
    write_text(final, final_as_csv(groups))
    names = [f"group {number}" for number in range(1, 1 + len(groups))]
    for name, (label, members) in zip(names, groups.items(), strict=True):
        print(printable(f"{name}: {label} ({sum(bool(run.figures) for run in members)} finished)"))
    finals = [final_figures(members) for members in groups.values()]
    headings = {key: text for members in groups.values() for key, text in members[0].summary.headline.items()}
    rows = [[heading, *(_spread(own.get(key)) for own in finals)] for key, heading in headings.items()]
    print_table(Table("The exam: the mean over seeds, and its standard deviation", ["", *names], rows))
    print(printable(f"Picture: {picture}\nData: {curves}, {final}"))
    return 0


def _spread(row: dict[str, Any] | None) -> str:
    if not row or row["mean"] is None:
        return "-"
    return f"{row['mean']:.3f}" + ("" if row["std"] is None else f" +- {row['std']:.3f}")
