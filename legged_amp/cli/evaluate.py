"""``legged-amp eval``"""

import argparse
import json
from pathlib import Path
from typing import Any

from legged_amp.cli.options import add_policy_options, check_run
from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.layers import FOR_EVALUATION


def add_parser(commands: Any) -> None:
    summary = "evaluate a run's policy from rest"
    parser = commands.add_parser("eval", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("folder", metavar="RUN", type=Path, help="a run folder, or pretrained:go2. It is left as it is")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON, and nothing else")
    parser.add_argument(
        "--stress", action="store_true", help="also try low friction, payloads, delays, pushes, real motors and terrain"
    )
    add_setting_flags(parser, only=FOR_EVALUATION)
    add_policy_options(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    check_run(arguments.folder, read_overrides(arguments))

    from legged_amp.api.runs import evaluate, load_run
    from legged_amp.cli.summary import print_evaluation
    from legged_amp.tasks.registry import find_task

    trained = load_run(arguments.folder)
    figures = evaluate(
        trained, best=arguments.best, latest=arguments.latest, stress=arguments.stress, **read_overrides(arguments)
    )
    if arguments.json:
        print(json.dumps(figures, indent=1, allow_nan=False))
    else:
        print_evaluation(figures, find_task(trained.settings()["task"]).summary)
    return 0
