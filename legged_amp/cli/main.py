"""The ``legged-amp`` command. Heavy libraries are imported only once a command runs, so that help is quick."""

import argparse
import logging
import sys
from collections.abc import Sequence

from legged_amp import __version__
from legged_amp.cli import doctor, evaluate, export, motions, retarget, robots, train
from legged_amp.cli.options import printable
from legged_amp.errors import EngineError, LeggedAmpError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, such as ``["train", "a1"]``, and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="legged-amp", description="Teach legged robots to move like motion capture.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in (train, evaluate, export, motions, retarget, robots, doctor):
        module.add_parser(commands)
    arguments, unknown = parser.parse_known_args(argv)
    log = logging.getLogger("legged_amp")
    handler = _StderrHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        if unknown:
            getattr(arguments, "explain_unknown", lambda _: None)(unknown)
            parser.error(f"unrecognized arguments: {' '.join(unknown)}")
        return arguments.run(arguments)
    except LeggedAmpError as error:
        log.error("%s", error)
        return 1 if isinstance(error, EngineError) else 2
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(handler)


class _StderrHandler(logging.Handler):
    """Looks up stderr each time, since a live progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(label + printable(record.getMessage()), file=sys.stderr, flush=True)
