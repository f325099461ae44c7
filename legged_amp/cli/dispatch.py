"""From a command line to its command. Heavy libraries are imported only once a command runs, so that help is quick."""

import argparse
import logging
import os
import runpy
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from legged_amp import __version__
from legged_amp.cli import (
    doctor,
    evaluate,
    export,
    motions,
    play,
    replay,
    report,
    retarget,
    robots,
    submit,
    summarise,
    train,
)
from legged_amp.cli.options import printable
from legged_amp.errors import JobError, LeggedAmpError
from legged_amp.files import file_error


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="legged-amp", description="Teach legged robots to move like motion capture.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for module in (train, evaluate, export, replay, play, report, motions, retarget, robots, submit, summarise, doctor):
        module.add_parser(commands)
    return parser


def dispatch(argv: Sequence[str] | None) -> int:
    parser = build_parser()
    arguments, unknown = parser.parse_known_args(argv)
    log = logging.getLogger("legged_amp")
    handler = _StderrHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        if unknown:
            getattr(arguments, "explain_unknown", lambda _: None)(unknown)
            parser.error(f"unrecognized arguments: {' '.join(unknown)}")
        _refuse_unusable_paths(arguments)
        if argv is None:
            _import_mujoco_without_opengl()
        for path in getattr(arguments, "plugin", ()):
            _run_plugin(path)
        return arguments.run(arguments)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (LeggedAmpError, OSError) as error:
        if isinstance(error, OSError) and error.errno is None:
            raise
        told = (
            error
            if isinstance(error, LeggedAmpError)
            else file_error(error.filename or "A file", "cannot be used", error)
        )
        log.error("%s", told)
        return 1 if isinstance(told, JobError) else 2
    finally:
        log.removeHandler(handler)


def _refuse_unusable_paths(arguments: argparse.Namespace) -> None:
    """From Python 3.14, ``exists`` takes a forbidden or overlong path for one that is free."""
    for value in vars(arguments).values():
        for path in value if isinstance(value, list) else [value]:
            if isinstance(path, Path):
                with suppress(FileNotFoundError, NotADirectoryError, ValueError):
                    path.stat()


def _import_mujoco_without_opengl() -> None:
    """MuJoCo loads the library that MUJOCO_GL names as it is imported. Only a video's own process needs one."""
    asked = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "disable"
    import_module("mujoco")
    del os.environ["MUJOCO_GL"]
    os.environ.update({} if asked is None else {"MUJOCO_GL": asked})


def _run_plugin(path: Path) -> None:
    if not path.is_file():
        raise LeggedAmpError(f"{path}: no such file. Give --plugin a Python file.")
    runpy.run_path(str(path), run_name="legged_amp_plugin")


class _StderrHandler(logging.Handler):
    """Looks up stderr each time, since a live progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(label + printable(record.getMessage()), file=sys.stderr, flush=True)
