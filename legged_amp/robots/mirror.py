"""Left-right symmetry, as the spec states it or as the geometry shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot

_TOLERANCE_M = 0.01
_FLIP_Y = np.array([1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Reflection:
    """Reorders the last dimension and flips some of its signs."""

    order: Tensor
    sign: Tensor

    @classmethod
    def of(cls, sign: Sequence[float], order: Sequence[int] | None = None) -> "Reflection":
        return cls(torch.tensor(list(order or range(len(sign)))), torch.tensor(sign, dtype=torch.float32))

    @classmethod
    def join(cls, *parts: "Reflection") -> "Reflection":
        """The reflection of the parts' concatenation."""
        starts = np.cumsum([0] + [len(part.order) for part in parts[:-1]]).tolist()
        order = torch.cat([part.order + start for part, start in zip(parts, starts, strict=True)])
        return cls(order, torch.cat([part.sign for part in parts]))

    def to(self, device: torch.device) -> "Reflection":
        return Reflection(self.order.to(device), self.sign.to(device))

    def __call__(self, values: Tensor) -> Tensor:
        return values.gather(-1, self.order.expand(values.shape)) * self.sign


class Mirror:
    """How each kind of quantity looks when reflected in the robot's XZ plane."""

    def __init__(self, robot: Robot) -> None:
        self.scalar = Reflection.of([1])
        self.vector = Reflection.of([1, -1, 1])
        self.spin = Reflection.of([-1, 1, -1])
        self.twist = Reflection.of([1, -1, -1])
        self.joints, self.per_foot = _reflect_limbs(robot)
        quat = Reflection.of([1, -1, 1, -1])
        self.state = Reflection.join(self.vector, quat, self.vector, self.spin, self.joints, self.joints)


def _reflect_limbs(robot: Robot) -> tuple[Reflection, Reflection]:
    pose = Frames.at_default(robot)
    origins, turns = pose.origins[0], pose.turns[0]
    anchors = np.array([origins[joint.body] for joint in robot.joints])
    axes = np.array([turns[joint.body] @ joint.axis for joint in robot.joints])
    alignment = (axes * -_FLIP_Y) @ axes.T
    depth = np.array([len(robot.chain(joint.body)) for joint in robot.joints])
    comparable = (np.abs(alignment) > 0.99) & (depth[:, None] == depth)
    if stated := [joint.mirror for joint in robot.joints if joint.mirror]:
        joints = [robot.joint_names.index(twin.removeprefix("-")) for twin in stated]
        signs = [-1.0 if twin.startswith("-") else 1.0 for twin in stated]
    else:
        # An anchor may lie anywhere along its axis, so what a joint carries tells left from right.
        off_axis = np.linalg.norm(np.cross(anchors[:, None] * _FLIP_Y - anchors, axes), axis=-1)
        loads = _carried_centres(robot, pose)
        joints = _pair_up(robot, loads, comparable & (off_axis <= _TOLERANCE_M), robot.joint_names)
        signs = [float(np.sign(alignment[joint, twin])) for joint, twin in enumerate(joints)]

    centres = np.array([origins[foot.body] + turns[foot.body] @ foot.pos for foot in robot.feet])
    feet = _pair_up(robot, centres, _from_images(centres) <= _TOLERANCE_M, [foot.name for foot in robot.feet])
    return Reflection.of(signs, joints), Reflection.of([1] * len(feet), feet)


def _carried_centres(robot: Robot, pose: Frames) -> np.ndarray:
    """For each joint, the middle of the bodies that it moves."""
    centres = np.concatenate([pose.point(index, body.centre_of_mass) for index, body in enumerate(robot.bodies)])
    moves = np.array([np.isin(range(len(robot.joints)), robot.chain(body)) for body in range(len(centres))]).T
    return moves @ centres / moves.sum(1, keepdims=True)


def _from_images(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, None] * _FLIP_Y - points, axis=-1)


def _pair_up(robot: Robot, points: np.ndarray, comparable: np.ndarray, names: Sequence[str]) -> list[int]:
    distance = np.where(comparable, _from_images(points), np.inf)
    twins = distance.argmin(1)
    for index, twin in enumerate(twins):
        if not comparable[index, twin] or twins[twin] != index:
            raise LeggedAmpError(
                f"Robot '{robot.name}': in the default pose '{names[index]}' has no mirror image on the other side. "
                "Make the pose symmetric, or train with --mirror false."
            )
    return [int(twin) for twin in twins]
