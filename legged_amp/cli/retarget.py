"""``legged-amp retarget``"""

import argparse
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legged_amp.cli import options
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.remarks import Doubt, tell_remarks
from legged_amp.paths import check_path, make_folder
from legged_amp.resources import usable_cores

if TYPE_CHECKING:
    from legged_amp.motion_data.source_files import Listed
    from legged_amp.retargeting.pipeline import Retargeted

log = logging.getLogger(__name__)


def add_parser(commands: Any) -> None:
    summary = "carry raw mocap, or another robot's clips, over to a robot"
    parser = commands.add_parser("retarget", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="a file, a folder or a name from the catalogue")
    options.add_reading_options(parser, "", retargets=True)
    parser.add_argument("--out", required=True, type=Path, help="CLIP.npz for one file, or a folder; plots go beside")
    parser.add_argument("--overwrite", action="store_true", help="replace results that exist")
    parser.add_argument("--no-plot", action="store_true", help="draw no picture")
    parser.add_argument("--jobs", type=int, help="files at once; by default one for each core")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON, and nothing else")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    settings = options.reading_settings(arguments)
    options.check_sources(arguments.sources, arguments.json)

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from legged_amp.motion_data.source_files import list_source, nothing_found
    from legged_amp.retargeting.batch import RetargetJob, run_jobs
    from legged_amp.robots.loading import load_robot

    robot, plot = load_robot(arguments.robot), None if arguments.no_plot else _draw
    files = [listed for source in arguments.sources for listed in list_source(source)]
    jobs = [
        RetargetJob(listed, out, robot, settings.read, settings.retarget, plot, arguments.overwrite)
        for listed, out in zip(files, _destinations(files, check_path(arguments.out)), strict=True)
    ]
    clips, errors, console = [], [], Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=len(jobs) < 2 or not console.is_terminal) as bar:
        outcomes = run_jobs(jobs, arguments.jobs or usable_cores())
        for done, outcome in enumerate(bar.track(outcomes, len(jobs), description="Retargeting"), 1):
            count = f"[{done}/{len(jobs)}] " * (len(jobs) > 1)
            if outcome.error:
                log.error("%s%s", count, outcome.error)
                errors.append(outcome.error)
            elif outcome.metrics:
                file, remarks = count + outcome.metrics["file"], outcome.metrics["remarks"]
                doubts = [remark for remark in remarks if isinstance(remark, Doubt)]
                tell_remarks(file, ["; ".join(remark for remark in remarks if remark not in doubts), *doubts])
                clips.append(outcome.metrics)
                if not arguments.json:
                    print(options.printable(outcome.line), flush=True)
                if outcome.is_poor:
                    log.warning(
                        "%s: the robot cannot follow all of this motion. Look at the plot.", outcome.metrics["out"]
                    )
    if not clips and not errors:
        raise nothing_found(" ".join(arguments.sources))
    if arguments.json:
        print(
            json.dumps(
                {"format_version": 1, "clips": sorted(clips, key=lambda c: c["file"]), "errors": errors}, indent=1
            )
        )
    if errors and len(jobs) > 1:
        log.error("%d file(s) were retargeted, and %d were not.", len(clips), len(errors))
    return 2 if errors else 0


def _draw(result: "Retargeted", path: Path) -> None:
    from legged_amp.viewing.retargeting_plot import draw_comparison

    draw_comparison(result, path)


def _destinations(files: list["Listed"], out: Path) -> list[Path]:
    if out.suffix and not out.is_dir() and len(files) == 1 and not files[0].in_folder:
        if out.suffix.lower() != ".npz":
            raise LeggedAmpError(
                f"{out}: a clip is saved as .npz. `legged-amp motions convert` makes other formats of it."
            )
        make_folder(out.parent)
        return [out]
    paths = options.files_in_folder([listed.path for listed in files], out, ".npz")
    make_folder(out)
    return paths
