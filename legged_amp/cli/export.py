"""``legged-amp export``"""

import argparse
from pathlib import Path
from typing import Any

from legged_amp.cli.options import add_policy_options


def add_parser(commands: Any) -> None:
    summary = "write policy.onnx from a run's latest checkpoint"
    parser = commands.add_parser("export", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("folder", metavar="RUN", type=Path, help="a run folder")
    add_policy_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from legged_amp.api.runs import load_run

    print(f"Policy: {load_run(arguments.folder).export(arguments.best)}")
    return 0
