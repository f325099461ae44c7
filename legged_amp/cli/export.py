"""``legged-amp export``"""

import argparse
from pathlib import Path
from typing import Any

from legged_amp.cli.options import add_policy_options, add_skill_option, check_run, printable, skills_of
from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.layers import FOR_CLIPS
from legged_amp.errors import LeggedAmpError


def add_parser(commands: Any) -> None:
    summary = "write a run's policy as ONNX, as TorchScript, or as a folder for a robot"
    parser = commands.add_parser("export", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("folder", metavar="RUN", type=Path, help="a run folder, or pretrained:go2")
    parser.add_argument(
        "--target", choices=["unitree", "torchscript"], help="a folder that runs it on a Go2 or a G1, or a .pt file"
    )
    parser.add_argument("--out", type=Path, help="the file or folder; by default the run's own policy.onnx")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export in --out")
    parser.add_argument(
        "--allow-unsafe", action="store_true", help="for --target: take a policy that failed its exam or is not robust"
    )
    add_skill_option(parser, "for --target")
    add_policy_options(parser)
    add_setting_flags(parser, only=FOR_CLIPS)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    if arguments.target and not arguments.out:
        raise LeggedAmpError("command line: --target needs a place to write. Give it as --out.")
    if (skills := skills_of(arguments)) and arguments.target != "unitree":
        raise LeggedAmpError("command line: --skill is for a robot's folder. Add --target unitree, or leave it out.")
    check_run(arguments.folder, read_overrides(arguments))

    from legged_amp.api.runs import load_run

    trained, options = load_run(arguments.folder), {"latest": arguments.latest, **read_overrides(arguments)}
    if arguments.target == "torchscript":
        path = trained.export_torchscript(arguments.out, arguments.best, arguments.overwrite, **options)
        print(printable(f"Policy: {path}"))
    elif arguments.target:
        folder = trained.export_for_unitree(
            arguments.out, arguments.best, arguments.overwrite, arguments.allow_unsafe, skills=skills, **options
        )
        print(printable(f"Folder: {folder}\nCopy it to the robot's computer, and read its README.md."))
    else:
        path = trained.export(arguments.best, out=arguments.out, overwrite=arguments.overwrite, **options)
        print(printable(f"Policy: {path}"))
    return 0
