"""``legged-amp train``"""

import argparse
import glob
import logging
import os
import time
from pathlib import Path
from typing import Any

from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.loading import load_experiment, preset_names
from legged_amp.errors import LeggedAmpError

log = logging.getLogger(__name__)

_RUNS = Path("runs")


def add_parser(commands: Any) -> None:
    summary = "train a policy, evaluate it and export it"
    usage = "%(prog)s EXPERIMENT [--motions SOURCE...] [--out RUN] [--resume] [--section.key VALUE ...]"
    parser = commands.add_parser("train", help=summary, description=summary, usage=usage, allow_abbrev=False)
    parser.add_argument(
        "experiment",
        metavar="EXPERIMENT",
        help=f"a YAML file, a quadruped's spec, or a preset: {', '.join(preset_names())}",
    )
    parser.add_argument("--out", metavar="RUN", type=Path, help="the run folder; by default a new one under runs/")
    parser.add_argument("--resume", action="store_true", help="go on with --out, or with the newest under runs/")
    add_setting_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    overrides = read_overrides(arguments)
    experiment = None if arguments.resume else load_experiment(arguments.experiment, overrides)

    from legged_amp.cli.progress import progress_display
    from legged_amp.cli.summary import print_evaluation
    from legged_amp.runs.folder import RunFolder
    from legged_amp.training.job import InterruptedBySignal, train
    from legged_amp.training.preparation import prepare_new, prepare_resumed

    name = Path(arguments.experiment).stem
    if experiment is None:
        folder = RunFolder(arguments.out or _newest_run(name))
        prepared = prepare_resumed(folder, arguments.experiment, overrides)
    else:
        folder = RunFolder(arguments.out or _new_run(name))
        folder.check_unused()
        prepared = prepare_new(experiment)
    log.info("Training %s on %d clip(s), in %s", prepared.task.robot.name, len(prepared.clips), folder.path)
    try:
        with progress_display() as report:
            figures = train(prepared, folder, arguments.resume, report)
    except InterruptedBySignal as interruption:
        log.info("Stopped, with a checkpoint in %s. Add --resume to go on.", folder.path)
        return 128 + interruption.number
    print_evaluation(figures)
    print(f"Curves and footfalls: {folder.curves}\nPolicy: {folder.policy}")
    return 0


def _new_run(name: str) -> Path:
    """The process id keeps apart jobs that start in the same second."""
    return _RUNS / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"


def _newest_run(name: str) -> Path:
    runs = [config.parent for config in _RUNS.glob(f"{glob.escape(name)}-{'[0-9]' * 8}-*/config.yaml")]
    if not runs:
        raise LeggedAmpError(f"{_RUNS}: holds no run of '{name}' to resume. Name the run folder with --out.")
    return max(runs)
