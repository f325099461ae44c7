"""``legged-amp report``"""

import argparse
import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legged_amp.cli.options import add_plugin_option, printable
from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.errors import LeggedAmpError
from legged_amp.paths import make_folder
from legged_amp.runs.location import find_runs

if TYPE_CHECKING:
    from legged_amp.runs.comparison import LoggedRun
    from legged_amp.viewing.report import CloseLook

log = logging.getLogger(__name__)

_MOST_CLOSE_LOOKS = 3
_VIDEO_WIDTH = 640


def add_parser(commands: Any) -> None:
    summary = "write one HTML file about one or several runs"
    parser = commands.add_parser("report", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("folders", metavar="RUN", type=Path, nargs="+", help="run folders, or folders of them")
    parser.add_argument(
        "--out", metavar="FILE.html", type=Path, help="by default report.html in the folder given, or here"
    )
    parser.add_argument("--no-video", action="store_true", help="leave the videos out, which is much quicker")
    add_plugin_option(parser)
    add_setting_flags(parser, only=("sim",))
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    folders = [found for path in arguments.folders for found in find_runs(path)]

    from legged_amp.files import write_text
    from legged_amp.runs.comparison import group_over_seeds, read_runs
    from legged_amp.viewing.report import SIGNATURE, render_report

    runs = read_runs(folders)
    out = arguments.out or (arguments.folders[0] if len(arguments.folders) == 1 else Path()) / "report.html"
    if out.is_dir() or (out.is_file() and not _starts_with(out, SIGNATURE)):
        raise LeggedAmpError(f"{out}: exists, and is not an earlier report. Choose another --out.")
    make_folder(out.parent)
    # One of each group comes before a second seed of any.
    ranked = sorted(
        ((seed, run) for members in group_over_seeds(runs).values() for seed, run in enumerate(members)),
        key=lambda pair: pair[0],
    )
    trained = [(seed, run) for seed, run in ranked if any(run.folder.checkpoints.glob("iteration_*.pt"))]
    engine = read_overrides(arguments).get("sim") or runs[0].evaluated_in
    looks = {
        run.name: _look_at(run, engine, not arguments.no_video and not seed)
        for seed, run in trained[:_MOST_CLOSE_LOOKS]
    }
    write_text(out, render_report([_in_engine(run, engine) for run in runs], looks, engine))
    print(printable(f"Report: {out}"))
    return 0


def _in_engine(run: "LoggedRun", engine: str) -> "LoggedRun":
    """With its final evaluation made again, if that was in another engine."""
    from legged_amp.training.saved_run import SavedRun

    if not run.figures or run.evaluated_in == engine:
        return run
    log.info("%s: was evaluated in %s, so it sits the exam again in %s.", run.name, run.evaluated_in, engine)
    return replace(run, figures=SavedRun(run.folder, overrides={"sim": engine}).evaluate())


def _look_at(run: "LoggedRun", engine: str, with_video: bool) -> "CloseLook":
    from legged_amp.learning.style import diagnose
    from legged_amp.training.saved_run import SavedRun
    from legged_amp.viewing.report import CloseLook
    from legged_amp.viewing.staging import take_of_policy
    from legged_amp.viewing.video import write_video

    log.info("%s: evaluating%s.", run.name, " and recording a video" * with_video)
    saved, video = SavedRun(run.folder, overrides={"sim": engine}), None
    evaluation = saved.evaluation(episodes=1)
    if with_video:
        take = take_of_policy(saved.controller, saved.task, saved.engine, None, tile=saved.task.landscape.usual_tile())
        with tempfile.TemporaryDirectory() as folder:
            write_video(take, path := Path(folder) / "video.mp4", _VIDEO_WIDTH)
            video = path.read_bytes()
    diagnosis = diagnose(saved.task, saved.experiment.amp, saved.checkpoint.get("prior", {}), evaluation)
    return CloseLook(evaluation, *diagnosis, video)


def _starts_with(path: Path, signature: str) -> bool:
    with path.open("rb") as file:
        head = file.read(400)
    return not head or signature.encode() in head
