"""From a spec and its URDF or MJCF to the robot model."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.frames import as_matrix, as_quat
from legged_amp.robots.model import Body, Collider, Foot, Joint, Link, Robot
from legged_amp.robots.roles import ROLES
from legged_amp.robots.spec import (
    DOWNLOAD_PREFIX,
    ColliderSpec,
    FootSpec,
    JointSpec,
    RobotSpec,
    built_in_robots,
    built_in_spec,
    find_model,
    find_spec,
    read_spec,
    refer_to_model,
    robots_to_guess,
)

log = logging.getLogger(__name__)

_SAME_SPHERE_M = 1e-3


def load_robot(name_or_path: str) -> Robot:
    from legged_amp.robots.makers_model import read_makers_model  # the plug-in for rsl_rl imports without MuJoCo

    spec_path = find_spec(name_or_path)
    spec = read_spec(spec_path)
    model_path = find_model(spec.model, spec_path.parent)
    model = read_makers_model(model_path, spec.fixed)
    if model.meshed and spec.colliders is None:
        log.warning("%s: mesh colliders are left out, on: %s.", model_path, ", ".join(model.meshed))
    bare = model.robot
    _check_names(spec, bare, spec_path)
    hinges = dict(zip(bare.joint_names, bare.joints, strict=True))
    feet = tuple(_foot(bare.links[foot.link], foot) for foot in spec.feet)
    return Robot(
        name=spec.name,
        bodies=tuple(_body(bare, index, spec, feet) for index in range(len(bare.bodies))),
        joints=tuple(_joint(hinges[joint.name], joint, spec_path) for joint in spec.joints),
        feet=feet,
        links=bare.links,
        roles=spec.roles,
        model_file=spec.model if spec.model.startswith(DOWNLOAD_PREFIX) else refer_to_model(model_path),
        spec_file=None if name_or_path in built_in_robots() else name_or_path,
    )


def load_source_robot(name_or_path: str) -> Robot:
    """A robot that clips were made for: a built-in name, a spec, or a bare URDF or MJCF."""
    from legged_amp.robots.makers_model import read_for_kinematics

    is_spec = name_or_path in built_in_robots() or Path(name_or_path).suffix.lower() in (".yaml", ".yml", "")
    return load_robot(name_or_path) if is_spec else read_for_kinematics(Path(name_or_path))


@cache
def built_in_robot(name: str) -> Robot:
    return load_robot(name)


def whole_robot_of(robot: Robot) -> Robot | None:
    """The built-in robot that this one is made from, by fixing some of its joints."""
    for name in robots_to_guess():
        spec = built_in_spec(name)
        if spec.model == robot.model_file and {*robot.joint_names} < {joint.name for joint in spec.joints}:
            return built_in_robot(name)
    return None


def _check_names(spec: RobotSpec, bare: Robot, spec_path: Path) -> None:
    moving, links, listed = bare.joint_names, list(bare.links), [joint.name for joint in spec.joints]
    _check_listed(listed, moving, "moving joint", spec_path)
    _check_listed([foot.link for foot in spec.feet], links, "link", spec_path)
    others = {*(collider.link for collider in spec.colliders or ()), *spec.without_colliders, *spec.roles.values()}
    _check_listed(sorted(others), links, "link", spec_path)
    if missing := [name for name in moving if name not in listed]:
        raise LeggedAmpError(f"{spec_path}: 'joints' lacks the model's {', '.join(missing)}. List every moving joint.")
    twins = {joint.name: joint.mirror for joint in spec.joints}
    for name, twin in twins.items() if any(twins.values()) else ():
        if not twin or twins.get(twin.removeprefix("-")) != "-" * twin.startswith("-") + name:
            raise LeggedAmpError(
                f"{spec_path}: the 'mirror' of '{name}' is {twin}. Twins must name each other, with the same sign; "
                "give every joint a mirror, or none."
            )
    for role in spec.roles.keys() - set(ROLES):
        raise LeggedAmpError(f"{spec_path}: there is no role '{role}'. {suggest(role, ROLES)}")


def _check_listed(names: list[str], known: Iterable[str], kind: str, spec_path: Path) -> None:
    for name in names:
        if name not in known:
            raise LeggedAmpError(f"{spec_path}: the model has no {kind} '{name}'. {suggest(name, known)}")
        if names.count(name) > 1:
            raise LeggedAmpError(f"{spec_path}: the {kind} '{name}' is listed twice. Remove one.")


def _body(bare: Robot, index: int, spec: RobotSpec, feet: tuple[Foot, ...]) -> Body:
    colliders = list(bare.bodies[index].colliders)
    if spec.colliders is not None:
        colliders = [_collider(bare.links[c.link], c) for c in spec.colliders if bare.links[c.link].body == index]
    if any(bare.links[link].body == index for link in spec.without_colliders):
        colliders = []
    for foot in feet:
        if foot.body == index:  # the spec's spheres stand in for any that the model has there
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
    if not spec.effort_limit and hinge.effort_limit <= 0:
        raise LeggedAmpError(
            f"{spec_path}: the model gives '{spec.name}' no effort limit. Give it an effort_limit here."
        )
    return hinge.model_copy(update=spec.model_dump(exclude_none=True))


def _foot(link: Link, spec: FootSpec) -> Foot:
    spheres = np.array(spec.corners or [spec.pos]) @ as_matrix(link.quat).T + link.pos
    corners = tuple(spheres.tolist()) if spec.corners else ()
    return Foot(name=spec.name, body=link.body, pos=spheres.mean(0), radius=spec.radius, corners=corners)
