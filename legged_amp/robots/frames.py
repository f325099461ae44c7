"""The pose of every body, in numpy, for work on clips. Training needs only the feet, which ``Kinematics`` gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from legged_amp.robots.model import Link, Robot


@dataclass(frozen=True)
class Frames:
    origins: np.ndarray
    """(frames, bodies, 3)"""
    turns: np.ndarray
    """(frames, bodies, 3, 3)"""

    @classmethod
    def of(
        cls,
        robot: Robot,
        joint_pos: np.ndarray,
        root_pos: np.ndarray | None = None,
        root_turn: np.ndarray | None = None,
    ) -> "Frames":
        """In the root's frame, unless the root's pose is given."""
        origins = np.empty((len(robot.bodies), len(joint_pos), 3))
        turns = np.empty((*origins.shape, 3))
        origins[0], turns[0] = 0 if root_pos is None else root_pos, np.eye(3) if root_turn is None else root_turn
        mounts = as_matrix(np.array([body.quat for body in robot.bodies]))
        for index in robot.joints_in_model_order:
            joint = robot.joints[index]
            body, angle = robot.bodies[joint.body], joint_pos[:, index, None, None]
            along, across = np.outer(joint.axis, joint.axis), np.cross(np.eye(3), joint.axis)
            fixed, by_sin, by_cos = mounts[joint.body] @ np.stack([along, across, np.eye(3) - along])
            origins[joint.body] = origins[body.parent] + turns[body.parent] @ np.array(body.pos)
            turns[joint.body] = turns[body.parent] @ (fixed + by_sin * np.sin(angle) + by_cos * np.cos(angle))
        return cls(origins.swapaxes(0, 1), turns.swapaxes(0, 1))

    @classmethod
    def at_default(cls, robot: Robot) -> "Frames":
        return cls.of(robot, np.array([robot.per_joint("default")]))

    def point(self, body: int, pos: ArrayLike) -> np.ndarray:
        return self.origins[:, body] + self.turns[:, body] @ np.array(pos)

    def link_origin(self, link: Link) -> np.ndarray:
        return self.point(link.body, link.pos)

    def link_turn(self, link: Link) -> np.ndarray:
        return self.turns[:, link.body] @ as_matrix(link.quat)


def as_matrix(quat_wxyz: ArrayLike) -> np.ndarray:
    return Rotation.from_quat(quat_wxyz, scalar_first=True).as_matrix()


def as_quat(matrix: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(matrix).as_quat(scalar_first=True)
