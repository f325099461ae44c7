"""``legged-amp summarise``"""

import argparse
import logging
from pathlib import Path
from typing import Any

from legged_amp.cli.options import add_plugin_option, printable
from legged_amp.paths import make_folder

log = logging.getLogger(__name__)


def add_parser(commands: Any) -> None:
    summary = "curves and a final table of several runs, with their spread over seeds"
    parser = commands.add_parser(
        "summarise", aliases=["summarize"], help=summary, description=summary, allow_abbrev=False
    )
    parser.add_argument("folders", metavar="RUN", type=Path, nargs="+", help="run folders, or folders of them")
    parser.add_argument("--out", type=Path, help="the folder for the results; by default the one given, or this one")
    add_plugin_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from legged_amp.files import write_picture, write_text
    from legged_amp.runs.comparison import final_figures, group_over_seeds, read_runs
    from legged_amp.viewing.curves import curves_as_csv, draw_learning_curves, final_as_csv

    runs = read_runs(arguments.folders)
    groups, out = (
        group_over_seeds(runs),
        arguments.out or (arguments.folders[0] if len(arguments.folders) == 1 else Path()),
    )
    if unfinished := [run.name for run in runs if not run.figures]:
        log.warning("Unfinished, so in the curves and not in the final table: %s.", ", ".join(unfinished))
    make_folder(out)
    picture, curves, final = (out / name for name in ("summary.png", "summary_curves.csv", "summary_final.csv"))
    write_picture(picture, draw_learning_curves(groups))
    write_text(curves, curves_as_csv(groups))
    write_text(final, final_as_csv(groups))
    for label, members in groups.items():
        print(
            printable(label)
            + f"\n  {'':20}{'runs':>5}"
            + "".join(f"{word:>8}" for word in ("mean", "std", "min", "max"))
        )
        for key, row in final_figures(members).items():
            count, *values = row.values()
            print(f"  {key:20}{count:5}" + "".join(f"{'-':>8}" if x is None else f"{x:8.3f}" for x in values))
    print(printable(f"Picture: {picture}\nData: {curves}, {final}"))
    return 0
