"""``legged-amp motions``"""

from typing import Any

from legged_amp.cli.motions import catalogue, convert, generate, inspection


def add_parser(commands: Any) -> None:
    summary = "convert, inspect, generate and download clips"
    parser = commands.add_parser("motions", help=summary, description=summary)
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for module in (convert, inspection, generate, catalogue):
        module.add_parser(actions)
