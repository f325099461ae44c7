"""``legged-amp train``"""

import argparse
import glob
import logging
import shlex
from pathlib import Path
from typing import Any

from legged_amp.cli.options import RUNS, add_plugin_option, new_run_path
from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.loading import load_experiment, preset_names
from legged_amp.errors import LeggedAmpError

log = logging.getLogger(__name__)


def add_parser(commands: Any) -> None:
    summary = "train a policy, evaluate it and export it"
    usage = "%(prog)s EXPERIMENT [--motions SOURCE...] [--init RUN] [--out RUN] [--resume] [--section.key VALUE ...]"
    parser = commands.add_parser("train", help=summary, description=summary, usage=usage, allow_abbrev=False)
    parser.add_argument(
        "experiment",
        metavar="EXPERIMENT",
        help=f"a YAML file, a quadruped's spec, or a preset: {', '.join(preset_names())}",
    )
    parser.add_argument("--out", metavar="RUN", type=Path, help="the run folder; by default a new one under runs/")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or with the newest under runs/")
    add_plugin_option(parser)
    add_setting_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    overrides, name = read_overrides(arguments), Path(arguments.experiment).stem
    path = arguments.out or (_newest_run(name) if arguments.resume else new_run_path(name))
    # So that one command line serves a job's first start and each of its requeues.
    resumes = arguments.resume and (path / "config.yaml").exists()
    experiment = None if resumes else load_experiment(arguments.experiment, overrides)

    from legged_amp.cli.progress import progress_display
    from legged_amp.cli.summary import print_evaluation
    from legged_amp.runs.folder import RunFolder
    from legged_amp.training.job import InterruptedBySignal, train
    from legged_amp.training.preparation import Prepared, prepare_new, prepare_resumed
    from legged_amp.training.ranks import Ranks

    def prepare() -> tuple[RunFolder, bool, Prepared]:
        folder = RunFolder(path)
        if experiment is None:
            return folder, True, prepare_resumed(folder, arguments.experiment, overrides)
        folder.check_unused()
        if arguments.resume:
            log.info("%s holds no run to resume, so a new one starts there.", path)
        return folder, False, prepare_new(experiment)

    ranks = Ranks()
    with ranks.joined():
        folder, resumes, prepared = ranks.from_first(prepare)
        on_ranks = f" with {ranks.size} ranks" * (ranks.size > 1)
        log.info(
            "Training %s on %d clip(s)%s, in %s", prepared.task.robot.name, len(prepared.clips), on_ranks, folder.path
        )
        try:
            with progress_display(ranks.is_first) as report:
                figures = train(prepared, folder, resumes, ranks, report)
        except InterruptedBySignal as interruption:
            log.info("Stopped, with a checkpoint in %s. Add --resume to go on.", folder.path)
            return 128 + interruption.number
    if figures:
        print_evaluation(figures, prepared.task.summary)
        if not figures["passed"]:
            way_on = ["legged-amp", "train", arguments.experiment, "--out", str(folder.path), "--resume"]
            way_on += [word for path in arguments.plugin for word in ("--plugin", str(path))]
            print(f"Training ended before the exam was passed. To go on: {shlex.join(way_on)} --max-minutes 10")
        print(f"Curves and footfalls: {folder.curves}\nPolicy: {folder.policy}")
        print(f"To see it move: legged-amp play {shlex.quote(str(folder.path))}")
    return 0


def _newest_run(name: str) -> Path:
    runs = [config.parent for config in RUNS.glob(f"{glob.escape(name)}-{'[0-9]' * 8}-*/config.yaml")]
    if not runs:
        raise LeggedAmpError(f"{RUNS}: holds no run of '{name}' to resume. Name the run folder with --out.")
    return max(runs)
