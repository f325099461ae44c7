"""A robot that clips were made for, from its bare URDF or MJCF. It is good for kinematics, not for physics."""

from pathlib import Path

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.feet import find_feet, limbs_hang_along_y
from legged_amp.robots.loading import load_robot
from legged_amp.robots.model import Robot
from legged_amp.robots.model_files import read_xml, strip_mjcf, strip_urdf
from legged_amp.robots.spec import built_in_robots

Y_UP = (0.5, 0.5, 0.5, 0.5)
"""A model's frame that has Y up and Z forward."""


def load_source_robot(name_or_path: str) -> Robot:
    """From a built-in name, a spec, a URDF or an MJCF file."""
    from legged_amp.robots.body_tree import read_body_tree  # the plug-in for rsl_rl imports without MuJoCo

    path = Path(name_or_path)
    if name_or_path in built_in_robots() or path.suffix.lower() in (".yaml", ".yml", ""):
        return load_robot(name_or_path)
    document = read_xml(path)
    if document.tag == "robot":
        strip_urdf(document)
        for inertia in document.findall("link/inertial/inertia"):  # unused here, and often impossible
            inertia.attrib.update(ixx="1", iyy="1", izz="1", ixy="0", ixz="0", iyz="0")
    elif document.tag == "mujoco":
        strip_mjcf(document, path)
    else:
        raise LeggedAmpError(f"{path}: starts with <{document.tag}>. Give a URDF or an MJCF file, or a robot spec.")
    robot = read_body_tree(document, path)
    if limbs_hang_along_y(robot):
        robot = read_body_tree(document, path, Y_UP)
    return robot.model_copy(update={"feet": find_feet(robot)})
