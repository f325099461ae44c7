"""A robot that clips were made for, from its bare URDF or MJCF. It is good for kinematics, not for physics."""

from itertools import product
from pathlib import Path

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.body_tree import read_body_tree
from legged_amp.robots.frames import Frames, as_matrix
from legged_amp.robots.loading import load_robot
from legged_amp.robots.model import Collider, Foot, Robot
from legged_amp.robots.model_files import read_xml, strip_mjcf, strip_urdf
from legged_amp.robots.spec import built_in_robots

Y_UP = (0.5, 0.5, 0.5, 0.5)
"""A model's frame that has Y up and Z forward."""
_SOLE_THICKNESS_M = 0.01


def load_source_robot(name_or_path: str) -> Robot:
    """From a built-in name, a spec, a URDF or an MJCF file."""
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
    hanging = np.mean([points[:, :3].mean(0) for points in _limb_ends(robot).values()], 0)
    if -hanging[1] > abs(hanging[2]):
        robot = read_body_tree(document, path, Y_UP)
    return robot.model_copy(update={"feet": _find_feet(robot)})


def _at_zero(robot: Robot) -> Frames:
    return Frames.of(robot, np.zeros((1, len(robot.joints))))


def _limb_ends(robot: Robot) -> dict[int, np.ndarray]:
    """For the last body of each limb, with every joint at zero: (x, y, z, radius) of what might touch the floor."""
    pose, ends = _at_zero(robot), {}
    for index in sorted(set(range(len(robot.bodies))) - {body.parent for body in robot.bodies}):
        body = robot.bodies[index]
        known = [point for collider in body.colliders for point in _extremes(collider)]
        known += [(*link.pos, 0) for link in robot.links.values() if link.body == index and any(link.pos)]
        points = np.array(known or [(*np.multiply(body.centre_of_mass, 2), 0)], dtype=float)
        points[:, :3] = pose.origins[0, index] + points[:, :3] @ pose.turns[0, index].T
        ends[index] = points
    return ends


def _extremes(collider: Collider) -> list[tuple[float, ...]]:
    if collider.shape == "box":
        points, radius = np.array(list(product((-1, 1), repeat=3))) * collider.size, 0.0
    else:
        points, radius = (
            np.outer((0,) if collider.shape == "sphere" else (-1, 1), (0, 0, collider.size[1])),
            collider.size[0],
        )
    return [(*point, radius) for point in points @ as_matrix(collider.quat).T + collider.pos]


def _find_feet(robot: Robot) -> tuple[Foot, ...]:
    pose, ends = _at_zero(robot), _limb_ends(robot)
    bottoms = {body: points[:, 2] - points[:, 3] for body, points in ends.items()}
    floor, feet = min(bottom.min() for bottom in bottoms.values()), []
    for body, bottom in bottoms.items():
        if bottom.min() > floor + 0.2 * abs(floor):
            continue
        sole = ends[body][bottom < bottom.min() + _SOLE_THICKNESS_M]
        sole = sole[sole[:, 3] == sole[:, 3].max()]
        local = (sole[:, :3] - pose.origins[0, body]) @ pose.turns[0, body]
        is_flat = len(sole) > 1 and len(robot.chain(body)) > 3  # without an ankle, a leg stands on a point
        corners = tuple(local[:8].tolist()) if is_flat else ()
        name = robot.bodies[body].name
        feet.append(Foot(name=name, body=body, pos=local.mean(0), radius=sole[0, 3], corners=corners))
    return tuple(feet)
