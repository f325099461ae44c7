"""``legged-amp export``"""

import argparse
from pathlib import Path
from typing import Any

from legged_amp.cli.options import add_policy_options, printable
from legged_amp.errors import LeggedAmpError


def add_parser(commands: Any) -> None:
    summary = "write policy.onnx from a run's latest checkpoint, or a folder for a robot"
    parser = commands.add_parser("export", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("folder", metavar="RUN", type=Path, help="a run folder, or pretrained:go2")
    parser.add_argument("--target", choices=["unitree"], help="write a folder that runs it on a Go2 or a G1")
    parser.add_argument("--out", metavar="FOLDER", type=Path, help="for --target")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export in --out")
    parser.add_argument(
        "--allow-unsafe", action="store_true", help="for --target: take a policy that failed its exam or is not robust"
    )
    add_policy_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if bool(arguments.target) != bool(arguments.out):
        raise LeggedAmpError("command line: --target and --out go together. Give both, or neither.")

    from legged_amp.api.runs import load_run

    trained = load_run(arguments.folder)
    if arguments.target:
        folder = trained.export_for_unitree(arguments.out, arguments.best, arguments.overwrite, arguments.allow_unsafe)
        print(printable(f"Folder: {folder}\nCopy it to the robot's computer, and read its README.md."))
    else:
        print(f"Policy: {trained.export(arguments.best)}")
    return 0
