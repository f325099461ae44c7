"""From a spec and its URDF to the robot model."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.distance import cdist

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.body_tree import MASSLESS_KG, read_body_tree
from legged_amp.robots.frames import as_matrix, as_quat
from legged_amp.robots.model import Body, Collider, Foot, Joint, Link, Robot
from legged_amp.robots.model_files import read_xml, strip_urdf
from legged_amp.robots.roles import ROLES
from legged_amp.robots.spec import ColliderSpec, FootSpec, JointSpec, RobotSpec, find_spec, find_urdf, read_spec

log = logging.getLogger(__name__)

_SAME_SPHERE_M = 1e-3


def load_robot(name_or_path: str) -> Robot:
    spec_path = find_spec(name_or_path)
    spec = read_spec(spec_path)
    urdf_path = find_urdf(spec, spec_path)
    urdf = read_xml(urdf_path)
    if urdf.tag != "robot":
        raise LeggedAmpError(f"{urdf_path}: starts with <{urdf.tag}>, not <robot>. Point 'urdf' at a URDF file.")
    meshed = strip_urdf(urdf)
    if meshed and spec.colliders is None:
        log.warning("%s: mesh colliders are left out, on: %s.", urdf_path, ", ".join(meshed))
    _check_names(spec, urdf, spec_path)
    bare = read_body_tree(urdf, urdf_path)
    for body in bare.bodies:
        if body.mass < MASSLESS_KG:
            raise LeggedAmpError(f"{urdf_path}: the moving link '{body.name}' has no mass. Give it an <inertial>.")
    hinges = dict(zip(bare.joint_names, bare.joints, strict=True))
    feet = tuple(_foot(bare.links[foot.link], foot) for foot in spec.feet)
    return Robot(
        name=spec.name,
        bodies=tuple(_body(bare, index, spec, feet) for index in range(len(bare.bodies))),
        joints=tuple(_joint(hinges[joint.name], joint, spec_path) for joint in spec.joints),
        feet=feet,
        links=bare.links,
        roles=spec.roles,
    )


@cache
def built_in_robot(name: str) -> Robot:
    return load_robot(name)


def _check_names(spec: RobotSpec, urdf: ElementTree.Element, spec_path: Path) -> None:
    moving = {j.get("name", ""): j.get("type") for j in urdf.findall("joint") if j.get("type") != "fixed"}
    for name, kind in moving.items():
        if kind not in ("revolute", "continuous"):
            raise LeggedAmpError(f"{spec_path}: the URDF's joint '{name}' is {kind}. Only hinges work; make it fixed.")
    listed = [joint.name for joint in spec.joints]
    _check_listed(listed, moving, "moving joint", spec_path)
    links = [link.get("name", "") for link in urdf.findall("link")]
    _check_listed([foot.link for foot in spec.feet], links, "link", spec_path)
    others = {*(collider.link for collider in spec.colliders or ()), *spec.roles.values()}
    _check_listed(sorted(others), links, "link", spec_path)
    if missing := [name for name in moving if name not in listed]:
        raise LeggedAmpError(f"{spec_path}: 'joints' lacks the URDF's {', '.join(missing)}. List every moving joint.")
    for role in spec.roles.keys() - set(ROLES):
        raise LeggedAmpError(f"{spec_path}: there is no role '{role}'. {suggest(role, ROLES)}")


def _check_listed(names: list[str], known: Iterable[str], kind: str, spec_path: Path) -> None:
    for name in names:
        if name not in known:
            raise LeggedAmpError(f"{spec_path}: the URDF has no {kind} '{name}'. {suggest(name, known)}")
        if names.count(name) > 1:
            raise LeggedAmpError(f"{spec_path}: the {kind} '{name}' is listed twice. Remove one.")


def _body(bare: Robot, index: int, spec: RobotSpec, feet: tuple[Foot, ...]) -> Body:
    colliders = list(bare.bodies[index].colliders)
    if spec.colliders is not None:
        colliders = [_collider(bare.links[c.link], c) for c in spec.colliders if bare.links[c.link].body == index]
    for foot in feet:
        if foot.body == index:  # the spec's spheres stand in for any that the URDF has there
            colliders = [
                c for c in colliders if c.shape != "sphere" or cdist([c.pos], foot.spheres).min() > _SAME_SPHERE_M
            ]
    return bare.bodies[index].model_copy(update={"colliders": tuple(colliders)})


def _collider(link: Link, spec: ColliderSpec) -> Collider:
    turn = as_matrix(link.quat)
    pos, quat = turn @ spec.pos + link.pos, as_quat(turn @ as_matrix(spec.quat))
    return Collider(shape=spec.shape, size=spec.size, pos=tuple(pos), quat=tuple(quat))


def _joint(hinge: Joint, spec: JointSpec, spec_path: Path) -> Joint:
    if not hinge.lower <= spec.default <= hinge.upper:
        raise LeggedAmpError(
            f"{spec_path}: the default of '{spec.name}' is {spec.default}. "
            f"Give it in radians, within the joint's range of {hinge.lower:.2f} to {hinge.upper:.2f}."
        )
    if hinge.effort_limit <= 0:
        raise LeggedAmpError(f"{spec_path}: the URDF gives '{spec.name}' no effort limit. Add <limit effort=...>.")
    return hinge.model_copy(update=spec.model_dump())


def _foot(link: Link, spec: FootSpec) -> Foot:
    spheres = np.array(spec.corners or [(0, 0, 0)]) @ as_matrix(link.quat).T + link.pos
    corners = tuple(spheres.tolist()) if spec.corners else ()
    return Foot(name=spec.name, body=link.body, pos=spheres.mean(0), radius=spec.radius, corners=corners)
