"""``legged-amp motions``"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from legged_amp.errors import LeggedAmpError

if TYPE_CHECKING:
    from legged_amp.motion_data.clip import Clip


def add_parser(commands: Any) -> None:
    summary = "convert and generate clips"
    actions = commands.add_parser("motions", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    convert = actions.add_parser("convert", help="read a motion file and save it as a clip", allow_abbrev=False)
    convert.add_argument("file", metavar="FILE", type=Path)
    convert.set_defaults(run=_convert)

    generate = actions.add_parser("generate", help="make a synthetic gait for a quadruped", allow_abbrev=False)
    generate.add_argument("--gait", default="trot", help="stand, walk, trot (the default), pace or bound")
    generate.add_argument("--speed", type=_finite, default=0.0, help="forward, m/s")
    generate.add_argument("--sideways", type=_finite, default=0.0, help="leftward, m/s")
    generate.add_argument("--yaw-rate", type=_finite, default=0.0, help="to the left, rad/s")
    generate.add_argument("--cadence", type=_positive, help="strides a second; by default it follows size and speed")
    generate.add_argument("--seconds", type=_positive, default=4.0, help="length of the clip; 4 by default")
    generate.set_defaults(run=_generate)

    for parser in (convert, generate):
        parser.add_argument("--robot", required=True, help="a built-in name or a spec file")
        parser.add_argument("--out", required=True, metavar="CLIP.npz", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")


def _convert(arguments: argparse.Namespace) -> int:
    from legged_amp.motion_data.sources import read_clip
    from legged_amp.robots.kinematics import Kinematics
    from legged_amp.robots.loading import load_robot

    return _save(read_clip(arguments.file, Kinematics(load_robot(arguments.robot))), arguments)


def _generate(arguments: argparse.Namespace) -> int:
    from legged_amp.motion_data.synthetic import generate_gait
    from legged_amp.robots.loading import load_robot

    twist = (arguments.speed, arguments.sideways, arguments.yaw_rate)
    robot = load_robot(arguments.robot)
    return _save(generate_gait(robot, arguments.gait, twist, arguments.seconds, arguments.cadence), arguments)


def _save(clip: "Clip", arguments: argparse.Namespace) -> int:
    from legged_amp.motion_data.formats import native

    if arguments.out.exists() and not arguments.overwrite:
        raise LeggedAmpError(f"{arguments.out}: already exists. Choose another --out, or add --overwrite.")
    native.write(clip, arguments.out)
    print(f"{arguments.out}: {len(clip.root_pos)} frames, {clip.duration:.2f} s")
    return 0


def _finite(text: str) -> float:
    try:
        if abs(value := float(text)) < 1e6:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of a sensible size")


def _positive(text: str) -> float:
    if (value := _finite(text)) <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not above 0")
    return value
