"""Options that several commands share."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legged_amp.cli.settings import add_setting_flags, read_overrides
from legged_amp.configs.catalogue import CATALOGUE
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.layers import merge
from legged_amp.configs.loading import UNNAMED, flags_layer, with_overrides
from legged_amp.errors import LeggedAmpError
from legged_amp.files import check_exists
from legged_amp.paths import check_path
from legged_amp.robots.spec import find_spec
from legged_amp.runs.location import find_run
from legged_amp.training.early_checks import check_motions

if TYPE_CHECKING:
    from legged_amp.robots.model import Robot

_FILE_SETTINGS = ("read.source_robot", "read.body_model", "retarget.profile")


def add_reading_options(parser: argparse.ArgumentParser, robot_help: str, retargets: bool = False) -> None:
    parser.add_argument("--robot", required=retargets, help=f"a built-in name or a spec file{robot_help}")
    add_setting_flags(parser, only=("read.", "retarget.") if retargets else ("read.",))


def reading_settings(arguments: argparse.Namespace) -> Experiment:
    """Only ``read`` and ``retarget`` mean anything in it."""
    overrides = read_overrides(arguments)
    for name in filter(None, [arguments.robot, *map(overrides.get, _FILE_SETTINGS)]):
        check_path(str(name))
    if arguments.robot:
        find_spec(arguments.robot)
    return with_overrides(Experiment(robot="", motions=("",)), overrides)


def check_sources(sources: list[str], errors_as_json: bool = False) -> None:
    """Before torch loads, which takes seconds. Among several, a bad file does not stop the others."""
    if len(sources) == 1 and sources[0] not in CATALOGUE:
        check_exists(path := check_path(sources[0]))
        from legged_amp.motion_data.source_files import glance_at

        glance_at([] if errors_as_json else [path])


def check_run(given: Path, overrides: dict[str, Any]) -> None:
    """A run and any other clips for it, before torch loads."""
    find_run(check_path(given))
    check_motions(merge([UNNAMED, flags_layer(overrides)]).experiment.motions if "motions" in overrides else ())


def robot_of_files(arguments: argparse.Namespace, settings: Experiment) -> "Robot | None":
    """The robot that the files are read for. None leaves it to them."""
    from legged_amp.robots.loading import load_robot, load_source_robot

    asked = load_robot(arguments.robot) if arguments.robot else None
    return load_source_robot(settings.read.source_robot) if settings.read.source_robot else asked


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="run this first, to register your own tasks, rewards, observations, features or formats",
    )


def next_command(arguments: argparse.Namespace, *words: object) -> str:
    """For the user to paste, with the plug-ins that this command was given."""
    plugins = [word for path in arguments.plugin for word in ("--plugin", path)]
    return printable(shlex.join(map(str, ["legged-amp", *words, *plugins])))


def add_skill_option(parser: argparse.ArgumentParser, when: str) -> None:
    parser.add_argument(
        "--skill",
        action="append",
        default=[],
        metavar="NAME=CLIP_OR_RUN",
        help=f"{when}: what a walker performs on a button; repeat it for several",
    )


def skills_of(arguments: argparse.Namespace) -> dict[str, str]:
    skills = {name: source for name, _, source in (given.partition("=") for given in arguments.skill)}
    if len(skills) < len(arguments.skill) or not all(skills.values()):
        raise LeggedAmpError(
            "command line: each --skill is NAME=CLIP_OR_RUN, with a name of its own, as in wave=a.bvh."
        )
    return skills


def add_policy_options(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--best", action="store_true", help="take the policy that did best in the exam")
    choice.add_argument("--latest", action="store_true", help="take the policy as training left it")
    add_plugin_option(parser)


def files_in_folder(sources: list[Path], folder: Path, suffix: str) -> list[Path]:
    """A result for each source, under its name."""
    if folder.suffix.lower() in (".npz", ".txt", ".json", ".csv", ".pkl") and not folder.is_dir():
        raise LeggedAmpError(f"{folder}: one file cannot hold several clips. Give a folder as --out.")
    paths: dict[str, Path] = {}
    for source in sources:
        name = source.stem
        while name.lower() in paths:  # walk.bvh and walk.amc, or one name in two folders
            name += "_" + (source.suffix[1:] or "again")
        paths[name.lower()] = folder / f"{name}{suffix}"
    return list(paths.values())


def printable(text: str) -> str:
    """A file's name or content must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def finite(text: str) -> float:
    try:
        if abs(value := float(text)) < 1e6:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of a sensible size")


def positive(text: str) -> float:
    if (value := finite(text)) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0")
    return value


def count(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 1e6):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
