"""``legged-amp replay``"""

import argparse
from pathlib import Path
from typing import Any

from legged_amp.cli.options import printable
from legged_amp.errors import LeggedAmpError
from legged_amp.files import check_exists
from legged_amp.paths import check_free, check_path, make_folder


def add_parser(commands: Any) -> None:
    summary = "send a real robot's logged targets to its model, and plot both"
    parser = commands.add_parser("replay", help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("log", metavar="LOG", type=Path, help="a file that run_policy.py wrote")
    parser.add_argument("--hung", action="store_true", help="the robot hung in a harness, with its feet off the floor")
    parser.add_argument("--robot", help="a spec file, in place of the built-in robot that the log names")
    parser.add_argument("--out", metavar="FILE.png", type=Path, help="by default beside the log")
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    check_exists(check_path(arguments.log))

    from legged_amp.deploy.unitree.logs import read_log
    from legged_amp.evaluation.replay import replay
    from legged_amp.files import write_picture
    from legged_amp.robots.loading import load_robot
    from legged_amp.robots.spec import built_in_robots
    from legged_amp.viewing.replay_plot import draw_replay

    log = read_log(check_path(arguments.log))
    out = arguments.out or log.path.with_suffix(".png")
    if out.suffix.lower() != ".png":
        raise LeggedAmpError(f"{out}: the picture is a PNG. Give --out a name that ends in .png.")
    check_free(out, arguments.overwrite)
    if not arguments.robot and log.robot not in built_in_robots():
        raise LeggedAmpError(f"{log.path}: is of the robot '{log.robot:.80}'. Give its spec as --robot.")
    result = replay(log, load_robot(arguments.robot or log.robot), arguments.hung)
    make_folder(out.parent)
    write_picture(out, draw_replay(result))
    print("The robot's joints differ from the model's by, RMS:")
    for name, difference in result.differences.items():
        print(printable(f"  {name:28}{difference:.3f} rad"))
    print("A wrong zero or sign does not show here. Look for it on the robot, in its standing pose.")
    print(printable(f"Picture: {out}"))
    return 0
