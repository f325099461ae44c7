"""Everything in a spec, worked out from the model."""

import math
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from legged_amp.configs.yaml_files import format_yaml
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.adding.shapes import colliders_for, rounded, with_mesh_colliders
from legged_amp.robots.adding.stance import Leg, standing_pose, with_arms_clear
from legged_amp.robots.feet import find_feet, is_wheel, limbs_hang_along_y
from legged_amp.robots.frames import as_matrix, as_quat
from legged_amp.robots.makers_model import read_makers_model
from legged_amp.robots.meshes import read_meshes
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import GRAVITY, Collider, Foot, Joint, Robot
from legged_amp.robots.roles import feet_by_leg, find_roles
from legged_amp.robots.spec import SPEC_FORMAT_VERSION, ColliderSpec, FootSpec, JointSpec, RobotSpec

# Torques are in units of weight times leg length, where the A1's proportions are the model.
_KP, _EFFORT, _ABSURD_EFFORT, _ARMATURE_PER_M = 1.1, 0.6, 10.0, 4.6e-4
_KD_SECONDS_PER_ROOT_M = 0.04
_MOST_KP_PER_EFFORT = {2: 1.2, 4: 3.0}  # by the number of legs: stiffer, and small errors would saturate the motors
_COMMENTS = {
    "model": "The URDF or MJCF, relative to this file.",
    "joints": "Joint arrays follow this order. default is the standing pose, rad. Torque is kp (target - q) - kd dq. "
    "The gains and the armature (rotor inertia, kg m^2) follow from weight and leg length: put in the real ones before "
    "you deploy. mirror is the joint's twin on the other side, with a minus where it turns the other way.",
    "feet": "A sphere at pos on the link, or one at each corner of a flat sole.",
    "colliders": "Capsules fitted to the meshes, or without meshes a box and some rods. "
    "Delete this list to use the model's own primitives.",
    "roles": "The legs, and any arms, for retargeting: the link whose origin plays each role.",
}


@dataclass(frozen=True)
class Inferred:
    spec: RobotSpec
    remarks: list[str]

    def as_yaml(self) -> str:
        lines = _comment(
            "A robot spec, inferred from the model. Edit it freely; `legged-amp robots check FILE` tries it."
        )
        for remark in self.remarks:
            lines += _comment(remark)
        for key, value in self.spec.model_dump(mode="json", exclude_unset=True, exclude_none=True).items():
            lines += ["", *_comment(_COMMENTS[key])] if key in _COMMENTS else []
            if isinstance(value, list) and value:
                lines += [f"{key}:", *(f"  - {format_yaml(item, inline=True).strip()}" for item in value)]
            else:
                lines.append(format_yaml({key: value}).strip())
        return "\n".join(lines) + "\n"


def infer_spec(path: Path, name: str, reference: str) -> Inferred:
    """``reference`` is how the spec is to name the model's file."""
    model = read_makers_model(path)
    remarks = list(model.remarks)
    meshes, missing = read_meshes(model.robot, path, "collision")
    visuals, missing_visuals = read_meshes(model.robot, path, "visual")
    # Of a set with gaps, what is left may be a sensor's little box, and not the body that it sits on.
    surfaces = [] if missing_visuals else visuals
    surfaces += [] if missing else [mesh for mesh in meshes if mesh.body not in {each.body for each in surfaces}]
    if missing := list(dict.fromkeys(missing + missing_visuals)):
        remarks.append(
            f"{len(missing)} mesh file(s) are missing or unreadable, such as {missing[0]}. "
            "Without them the colliders are a box and some rods, and videos draw simple shapes."
        )
    robot, legs = _with_feet(with_mesh_colliders(model.robot, meshes), path, remarks)
    length = float(np.mean([leg.length for leg in legs]))
    twins = _mirror_map(robot, remarks)
    robot = _posed(robot, standing_pose(robot, legs), twins)
    colliders = colliders_for(robot, surfaces, length)
    robot = _posed(robot, with_arms_clear(robot.with_colliders(colliders)), twins)
    joints = _with_equal_gains([_joint(joint, robot, length, twins.get(joint.name)) for joint in robot.joints])
    if guessed := [joint.name for joint in joints if joint.effort_limit]:
        remarks.append(
            f"{len(guessed)} joint(s), such as {guessed[0]}, have no effort limit or a placeholder. "
            "The spec's effort_limit is a guess from the robot's weight: put in the motors' own."
        )
    roles = {role: robot.bodies[link.body].name for role, link in find_roles(robot).items() if not any(link.pos)}
    spec = RobotSpec(
        format_version=SPEC_FORMAT_VERSION,
        name=name,
        model=reference,
        joints=joints,
        feet=[_foot(robot, robot.feet[index], leg) for leg, index in feet_by_leg(robot).items()],
        colliders=[collider_spec(robot, *pair) for pair in colliders],
        roles=roles,
    )
    return Inferred(spec, remarks)


def _with_feet(robot: Robot, path: Path, remarks: list[str]) -> tuple[Robot, list[Leg]]:
    if limbs_hang_along_y(robot):
        raise LeggedAmpError(f"{path}: the model has Y up. Add a root link that has Z up and X forward.")
    feet = find_feet(robot)
    robot = robot.model_copy(update={"feet": feet})
    legs = [Leg(robot, foot) for foot in feet]
    if len(legs) not in (2, 4) or any(len(leg.hinges) < 2 for leg in legs):
        raise LeggedAmpError(
            f"{path}: with its joints at zero, the lowest limbs end in {', '.join(foot.name for foot in feet)}. "
            "Those are not two or four legs, each with a hip and a knee about Y. Check that X is forward and Z up, or "
            "write the spec by hand, from one that `legged-amp robots list` names."
        )
    if not all(foot.radius or foot.corners for foot in feet):
        remarks.append("The feet have no collider, so their size and place are guesses. Check 'feet' in the spec.")
    if wheels := [foot.name for foot in feet if is_wheel(robot, foot)]:
        remarks.append(
            f"The feet are wheels: {', '.join(wheels)}. A policy holds each at an angle, so it can step but not roll. "
            "Make their joints fixed in the model."
        )
    robot = robot.model_copy(update={"feet": tuple(rounded(leg.foot, leg.level, leg.length) for leg in legs)})
    return robot, [Leg(robot, foot) for foot in robot.feet]


def _posed(robot: Robot, pose: np.ndarray, twins: dict[str, str]) -> Robot:
    """Each leg is solved by itself, so twins are given their mean."""
    angles, joints = dict(zip(robot.joint_names, pose, strict=True)), []
    for joint in robot.joints:
        twin = twins.get(joint.name, joint.name)
        image = -angles[twin[1:]] if twin.startswith("-") else angles[twin]
        default = float(np.clip(round((angles[joint.name] + image) / 2, 3) + 0.0, joint.lower, joint.upper))
        joints.append(joint.model_copy(update={"default": default}))
    return robot.model_copy(update={"joints": tuple(joints)})


def _with_equal_gains(joints: list[JointSpec]) -> list[JointSpec]:
    """Makers' limits sometimes differ between left and right. Twins get the weaker one's gains."""
    by_name = {joint.name: joint for joint in joints}
    weaker = [min(j, by_name[(j.mirror or j.name).removeprefix("-")], key=lambda j: (j.kp, j.name)) for j in joints]
    return [
        j.model_copy(update={"kp": w.kp, "kd": w.kd, "armature": w.armature})
        for j, w in zip(joints, weaker, strict=True)
    ]


def _mirror_map(robot: Robot, remarks: list[str]) -> dict[str, str]:
    with suppress(LeggedAmpError):
        joints, names = Mirror(robot).joints, robot.joint_names
        return {
            name: "-" * bool(s < 0) + names[twin]
            for name, twin, s in zip(names, joints.order, joints.sign, strict=True)
        }
    remarks.append("The robot is not left-right symmetric. Give each joint a 'mirror', or train with --mirror false.")
    return {}


def _joint(joint: Joint, robot: Robot, length: float, mirror: str | None) -> JointSpec:
    unit = robot.mass * GRAVITY * length
    guess = None if 0 < joint.effort_limit < _ABSURD_EFFORT * unit else _figures(_EFFORT * unit)
    kp = min(_KP * unit, _MOST_KP_PER_EFFORT[len(robot.feet)] * (guess or joint.effort_limit))
    return JointSpec(
        name=joint.name,
        default=joint.default,
        kp=_figures(kp),
        kd=_figures(kp * _KD_SECONDS_PER_ROOT_M * math.sqrt(length)),
        armature=_figures(joint.armature or _ARMATURE_PER_M * kp * length),
        effort_limit=guess,
        mirror=mirror,
        friction=joint.friction,
    )


def _foot(robot: Robot, foot: Foot, name: str) -> FootSpec:
    link = robot.bodies[foot.body].name
    points = [_in_link(robot, link, point) for point in foot.spheres]
    place = {"corners": points} if foot.corners else {"pos": points[0]}
    return FootSpec.model_validate({"name": name, "link": link, "radius": round(foot.radius, 4), **place})


def collider_spec(robot: Robot, body: int, collider: Collider) -> ColliderSpec:
    link = robot.bodies[body].name
    quat = as_quat(as_matrix(robot.links[link].quat).T @ as_matrix(collider.quat))
    pose = {"pos": _in_link(robot, link, collider.pos), "quat": (quat.round(4) + 0.0).tolist()}
    return ColliderSpec.model_validate(
        {"link": link, "shape": collider.shape, "size": np.round(collider.size, 4), **pose}
    )


def _in_link(robot: Robot, link: str, point: tuple[float, ...]) -> list[float]:
    frame = robot.links[link]
    return ((np.subtract(point, frame.pos) @ as_matrix(frame.quat)).round(4) + 0.0).tolist()


def _figures(value: float) -> float:
    return float(f"{value:.2g}")


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap("".join(c if c.isprintable() else " " for c in text), 116)]
