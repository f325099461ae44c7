"""``legged-amp robots``"""

import argparse
import logging
import shlex
from pathlib import Path
from typing import Any

from legged_amp.cli.options import printable
from legged_amp.errors import LeggedAmpError
from legged_amp.files import check_exists, write_text
from legged_amp.paths import check_free, make_folder
from legged_amp.robots.spec import find_model, refer_to_model

log = logging.getLogger(__name__)


def add_parser(commands: Any) -> None:
    summary = "list the built-in robots, and add your own"
    actions = commands.add_parser("robots", help=summary, description=summary).add_subparsers(
        required=True, metavar="ACTION"
    )
    actions.add_parser("list", help="the built-in robots and their spec files").set_defaults(run=_list)
    add = actions.add_parser("add", help="write a spec for a URDF or MJCF, and make it stand", allow_abbrev=False)
    add.add_argument("model", metavar="MODEL", help="a URDF or MJCF file")
    add.add_argument("--out", metavar="SPEC.yaml", type=Path, help="by default NAME.yaml, here")
    add.add_argument("--name", help="the robot's name in clips and policies; by default the file's")
    add.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    add.set_defaults(run=_add)
    check = actions.add_parser("check", help="load a spec and make the robot stand", allow_abbrev=False)
    check.add_argument("robot", metavar="ROBOT", help="a spec file or a built-in name")
    check.set_defaults(run=lambda arguments: _check(arguments.robot))


def _list(arguments: argparse.Namespace) -> int:
    from legged_amp.robots.spec import built_in_robots, find_spec, read_spec

    for name in built_in_robots():
        spec = read_spec(find_spec(name))
        print(f"{name:16} {len(spec.joints)} joints, {len(spec.feet)} feet  {find_spec(name)}")
    return 0


def _add(arguments: argparse.Namespace) -> int:
    check_exists(path := find_model(arguments.model, Path()))
    name = arguments.name or path.stem
    out = arguments.out or Path(f"{Path(name).name}.yaml")
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise LeggedAmpError(f"{out}: a spec is YAML. Give --out a name that ends in .yaml.")
    check_free(out, arguments.overwrite)

    from legged_amp.robots.adding.inference import infer_spec

    inferred = infer_spec(path, name, refer_to_model(path, out.parent))
    for remark in inferred.remarks:
        log.warning("%s: %s", path.name, remark)
    make_folder(out.parent)
    write_text(out, inferred.as_yaml())
    _check(str(out))
    print(printable(f"Next: legged-amp train {shlex.quote(str(out))}"))
    return 0


def _check(name_or_path: str) -> int:
    from legged_amp.robots.collisions import Collisions
    from legged_amp.robots.loading import load_robot
    from legged_amp.sim.standing import try_standing

    robot = load_robot(name_or_path)
    for first, second in Collisions(robot).stuck_together()[:1]:
        log.warning(
            "%s: %s and %s touch in the standing pose, so they will pass through each other. "
            "Part them, by the joints' 'default' or their 'colliders'.",
            *(name_or_path, first, second),
        )
    size = f"{robot.mass:.1f} kg, {len(robot.joints)} joints, {len(robot.feet)} feet"
    if len(robot.feet) == 2 and not any(foot.corners for foot in robot.feet):
        untried = "It is a biped on point feet, which cannot stand without a policy, so its pose is not tried."
        print(printable(f"{name_or_path}: {robot.name}, {size}. {untried}"))
        return 0
    standing = try_standing(robot)
    if not standing.stands:
        raise LeggedAmpError(
            f"{name_or_path}: the robot does not stand: {standing.description}. Correct the feet, the default pose, "
            "kp or effort_limit in that file, and try it with `legged-amp robots check`."
        )
    print(printable(f"{name_or_path}: {robot.name}, {size}. It stands: {standing.description}."))
    return 0
