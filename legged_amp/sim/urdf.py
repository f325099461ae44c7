"""The robot model as URDF text, for engines that load nothing else."""

import warnings
from collections.abc import Iterable
from itertools import combinations_with_replacement
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scipy.spatial.transform import Rotation

from legged_amp.robots.frames import as_matrix
from legged_amp.robots.model import NO_TURN, Body, Collider, Quaternion, Robot, Vector


def write_urdf(robot: Robot, all_colliders: bool, plain: bool = False) -> str:
    """Links are named by index and joints by their place in the spec's order.

    ``plain`` keeps to what every loader reads: cylinders for capsules, and inertia in the link's own axes.
    """
    root = Element("robot", name="robot")
    colliders = (robot if all_colliders else robot.with_colliders([])).all_colliders
    for index, body in enumerate(robot.bodies):
        link = SubElement(root, "link", name=str(index))
        _add_inertial(link, body, plain)
        for collider in (collider for owner, collider in colliders if owner == index):
            as_cylinder = plain and collider.shape == "capsule"
            _add_collision(link, collider.model_copy(update={"shape": "cylinder"}) if as_cylinder else collider)
    for index, joint in enumerate(robot.joints):
        body = robot.bodies[joint.body]
        element = SubElement(root, "joint", name=str(index), type="revolute")
        _add_origin(element, body.pos, body.quat)
        SubElement(element, "parent", link=str(body.parent))
        SubElement(element, "child", link=str(joint.body))
        SubElement(element, "axis", xyz=_numbers(joint.axis))
        limits = {"lower": joint.lower, "upper": joint.upper, "effort": joint.effort_limit, "velocity": 1000}
        SubElement(element, "limit", {key: str(value) for key, value in limits.items()})
    indent(root)  # Bullet breaks a long line wherever its buffer ends
    return tostring(root, encoding="unicode")


def _add_inertial(link: Element, body: Body, in_link_axes: bool) -> None:
    inertial = SubElement(link, "inertial")
    _add_origin(inertial, body.centre_of_mass, NO_TURN if in_link_axes else body.inertia_quat)
    SubElement(inertial, "mass", value=str(body.mass))
    turn = as_matrix(body.inertia_quat if in_link_axes else NO_TURN)
    tensor, pairs = turn * body.inertia @ turn.T, combinations_with_replacement(range(3), 2)
    SubElement(inertial, "inertia", {f"i{'xyz'[i]}{'xyz'[j]}": str(tensor[i, j]) for i, j in pairs})


def _add_collision(link: Element, collider: Collider) -> None:
    collision = SubElement(link, "collision")
    _add_origin(collision, collider.pos, collider.quat)
    geometry = SubElement(collision, "geometry")
    if collider.shape == "box":
        SubElement(geometry, "box", size=_numbers(2 * half for half in collider.size))
    else:
        length = {} if collider.shape == "sphere" else {"length": str(2 * collider.size[1])}
        SubElement(geometry, collider.shape, length, radius=str(collider.size[0]))


def _add_origin(parent: Element, pos: Vector, quat: Quaternion) -> None:
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock the angles are still a right answer
        angles = Rotation.from_quat(quat, scalar_first=True).as_euler("xyz")
    SubElement(parent, "origin", xyz=_numbers(pos), rpy=_numbers(angles))


def _numbers(values: Iterable[float]) -> str:
    return " ".join(str(float(value)) for value in values)
