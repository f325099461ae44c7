"""The pose of every body, in numpy, for work on clips. Training needs only the feet, which ``Kinematics`` gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from legged_amp.robots.model import Link, Robot


@dataclass(frozen=True)
class Frames:
    poses: np.ndarray
    """(bodies, frames, 3, 4): each rotation with its origin beside it."""

    @property
    def origins(self) -> np.ndarray:
        """(frames, bodies, 3)"""
        return self.poses[..., 3].swapaxes(0, 1)

    @property
    def turns(self) -> np.ndarray:
        """(frames, bodies, 3, 3)"""
        return self.poses[..., :3].swapaxes(0, 1)

    @classmethod
    def of(
        cls,
        robot: Robot,
        joint_pos: np.ndarray,
        root_pos: np.ndarray | None = None,
        root_turn: np.ndarray | None = None,
    ) -> "Frames":
        return ForwardKinematics(robot)(joint_pos, root_pos, root_turn)

    @classmethod
    def at_default(cls, robot: Robot) -> "Frames":
        return cls.of(robot, np.array([robot.per_joint("default")]))

    def point(self, body: int, pos: ArrayLike) -> np.ndarray:
        return self.origins[:, body] + self.turns[:, body] @ np.array(pos)

    def link_origin(self, link: Link) -> np.ndarray:
        return self.point(link.body, link.pos)

    def link_turn(self, link: Link) -> np.ndarray:
        return self.turns[:, link.body] @ as_matrix(link.quat)


class ForwardKinematics:
    """Keep one to pose a robot many times. ``Frames.of`` does it once."""

    def __init__(self, robot: Robot) -> None:
        self._terms = joint_terms(robot).reshape(-1, 3, 16)
        bodies = [joint.body for joint in robot.joints]
        self._steps = [(i, bodies[i], robot.bodies[bodies[i]].parent) for i in robot.joints_in_model_order]

    def __call__(
        self, joint_pos: np.ndarray, root_pos: np.ndarray | None = None, root_turn: np.ndarray | None = None
    ) -> Frames:
        """From (frames, J) angles. In the root's frame, unless the root's pose is given."""
        angles = np.asarray(joint_pos, dtype=float).T
        local = np.stack([np.ones_like(angles), np.sin(angles), np.cos(angles)], -1) @ self._terms
        poses = np.empty((1 + len(angles), len(joint_pos), 3, 4))
        poses[0, ..., :3] = np.eye(3) if root_turn is None else root_turn
        poses[0, ..., 3] = 0 if root_pos is None else root_pos
        for joint, body, parent in self._steps:
            np.matmul(poses[parent], local[joint].reshape(-1, 4, 4), out=poses[body])
        return Frames(poses)


def joint_terms(robot: Robot) -> np.ndarray:
    """(J, 3, 4, 4): the pose of each joint's body in its parent, by Rodrigues' formula as ``A + B sin + C cos``."""
    bodies, axes = [robot.bodies[joint.body] for joint in robot.joints], np.array(robot.per_joint("axis"))
    along, across = axes[:, :, None] * axes[:, None], np.cross(np.eye(3), axes[:, None])
    terms = np.zeros((len(bodies), 3, 4, 4))
    terms[..., :3, :3] = as_matrix([body.quat for body in bodies])[:, None] @ np.stack(
        [along, across, np.eye(3) - along], 1
    )
    terms[:, 0, :, 3] = [(*body.pos, 1) for body in bodies]
    return terms


def as_matrix(quat_wxyz: ArrayLike) -> np.ndarray:
    return Rotation.from_quat(quat_wxyz, scalar_first=True).as_matrix()


def as_quat(matrix: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(matrix).as_quat(scalar_first=True)
