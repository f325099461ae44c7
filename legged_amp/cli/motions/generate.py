"""``legged-amp motions generate``"""

import argparse
from pathlib import Path
from typing import Any

from legged_amp.cli.options import finite, positive, printable
from legged_amp.files import write_bytes
from legged_amp.paths import Inputs, check_free, check_path, make_folder


def add_parser(actions: Any) -> None:
    parser = actions.add_parser("generate", help="make a synthetic gait", allow_abbrev=False)
    parser.add_argument("--robot", required=True, help="a built-in name or a spec file")
    parser.add_argument("--out", required=True, metavar="CLIP.npz", type=Path)
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    parser.add_argument(
        "--gait",
        help="stand, walk; on four legs trot (the default), pace, bound; on two run, walk-run (the default)",
    )
    parser.add_argument("--speed", type=finite, default=0.0, help="forward, m/s")
    parser.add_argument("--sideways", type=finite, default=0.0, help="leftward, m/s")
    parser.add_argument("--yaw-rate", type=finite, default=0.0, help="to the left, rad/s")
    parser.add_argument("--cadence", type=positive, help="strides a second; by default it follows size and speed")
    parser.add_argument("--seconds", type=positive, default=4.0, help="length of the clip; 4 by default")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from legged_amp.motion_data.formats.writing import choose_format, encode
    from legged_amp.motion_data.synthetic.gaits import gaits_of, generate_gait
    from legged_amp.robots.loading import load_robot

    Inputs([arguments.robot]).check_spared(out := check_path(arguments.out))
    check_free(out, arguments.overwrite)
    twist = (arguments.speed, arguments.sideways, arguments.yaw_rate)
    robot = load_robot(arguments.robot)
    clip = generate_gait(robot, arguments.gait or gaits_of(robot).usual, twist, arguments.seconds, arguments.cadence)
    clip, content = encode(clip, robot, choose_format(None, out))
    make_folder(out.parent)
    write_bytes(out, content)
    print(printable(f"{out}: {clip.summary}"))
    return 0
