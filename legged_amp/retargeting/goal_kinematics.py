"""What a pose gives for each goal, and its Jacobian. The solver asks a hundred times, so all that is fixed is kept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from legged_amp.retargeting.goals import Point
from legged_amp.robots.frames import as_matrix
from legged_amp.robots.model import Robot

_CROSS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)  # from a vector to the matrix of its cross product


@dataclass(frozen=True)
class Reached:
    poses: np.ndarray
    """(bodies, frames, 3, 4): rotation and origin."""
    points: np.ndarray
    """(frames, goals and then starts, 3)"""
    values: np.ndarray
    """(frames, goals, 3): each point, or the vector to it from its start."""


class GoalKinematics:
    def __init__(self, robot: Robot, ends: Sequence[Point], starts: Sequence[Point]) -> None:
        """``starts`` belong to the last of ``ends``."""
        points, self._count, self._relative = [*ends, *starts], len(ends), slice(len(ends) - len(starts), None)
        self._hinges = [joint.body for joint in robot.joints]
        self._steps = [(i, self._hinges[i], robot.bodies[self._hinges[i]].parent) for i in robot.joints_in_model_order]
        self._axes = np.array(robot.per_joint("axis"))[..., None]
        self._bodies = [body for body, _ in points]
        self._places = np.array([(*pos, 1.0) for _, pos in points])[..., None]
        moved_by = [
            [1.0] * 6 + [joint in chain for joint in range(len(robot.joints))]
            for chain in map(robot.chain, self._bodies)
        ]
        self._moves = np.array(moved_by).T[:, None].repeat(3, 1)
        # Each body in its parent's frame, with Rodrigues' formula split as A + B sin + C cos.
        terms = np.zeros((len(robot.joints), 3, 4, 4))
        for term, joint in zip(terms, robot.joints, strict=True):
            along, body = np.outer(joint.axis, joint.axis), robot.bodies[joint.body]
            term[:, :3, :3] = as_matrix(body.quat) @ np.stack(
                [along, np.cross(np.eye(3), joint.axis), np.eye(3) - along]
            )
            term[0, :, 3] = *body.pos, 1
        self._terms = terms.reshape(-1, 3, 16)

    def reach(self, root_pos: np.ndarray, root_turn: np.ndarray, joint_pos: np.ndarray) -> Reached:
        angles = joint_pos.T
        local = (np.stack([np.ones_like(angles), np.sin(angles), np.cos(angles)], -1) @ self._terms).reshape(
            *angles.shape, 4, 4
        )
        poses = np.empty((1 + len(angles), len(joint_pos), 3, 4))
        poses[0, ..., :3], poses[0, ..., 3] = root_turn, root_pos
        for joint, body, parent in self._steps:
            np.matmul(poses[parent], local[joint], out=poses[body])
        points = _apply(poses[self._bodies], self._places)
        values = points[:, : self._count].copy()
        values[:, self._relative] -= points[:, self._count :]
        return Reached(poses, points, values)

    def jacobian(self, reached: Reached) -> np.ndarray:
        """Transposed: (frames, the root's shift and turn and then the joints, 3 x goals)."""
        poses, points = reached.poses, reached.points
        frames, hinge_axes = len(points), _apply(poses[self._hinges, ..., :3], self._axes)
        axes = np.concatenate([np.broadcast_to(np.eye(3), (frames, 3, 3)), hinge_axes], 1)
        origins = poses[[0, 0, 0, *self._hinges], ..., 3].swapaxes(0, 1)
        # Each row is linear in a point's homogeneous coordinates.
        rows = np.zeros((frames, 3 + axes.shape[1], 3, 4))
        rows[:, :3, :, 3] = np.eye(3)
        rows[:, 3:, :, :3], rows[:, 3:, :, 3] = (axes @ _CROSS).reshape(frames, -1, 3, 3), np.cross(origins, axes)
        homogeneous = np.concatenate([points.mT, np.ones((frames, 1, points.shape[1]))], 1)

        def of_points(part: slice) -> np.ndarray:
            product = (rows.reshape(frames, -1, 4) @ homogeneous[..., part]).reshape(*rows.shape[:3], -1)
            return np.multiply(product, np.ascontiguousarray(self._moves[..., part]), out=product)

        jacobian = of_points(slice(self._count))
        jacobian[..., self._relative] -= of_points(slice(self._count, None))
        return jacobian.reshape(*jacobian.shape[:2], -1)


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(n, frames, 3, k) times (n, k, 1), as (frames, n, 3)."""
    count, frames = matrices.shape[:2]
    return (matrices.reshape(count, 3 * frames, -1) @ vectors).reshape(count, frames, 3).swapaxes(0, 1)
