"""How far a pose is from its goals, from the floor and from hitting itself, and the Jacobians of those."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from legged_amp.motion_data.skeletons.skeleton import unit
from legged_amp.retargeting.anatomy import Anatomy, Balls
from legged_amp.retargeting.goals import Goal, Support
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot

_CROSS = (
    np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9).astype(np.float32)
)  # from a vector to the matrix of its cross product
_UP = np.array([0.0, 0.0, 1.0])
_SINGLE = np.float32  # Jacobians only steer the steps, and are most of the memory traffic
_GAP_M = 0.002
_NEAR_FLOOR_M, _NEAR_LIMB_M = 0.025, 0.012


@dataclass(frozen=True)
class Gaps:
    """Distances that may not fall below zero, a row for each that is small. They come and go from frame to frame."""

    frame: np.ndarray
    bodies: np.ndarray
    """(rows, 2): moving the second along the normal widens the gap. -1 is the floor."""
    point: np.ndarray
    normal: np.ndarray
    width: np.ndarray
    weight: np.ndarray
    pulls: np.ndarray
    """Whether it may not rise above zero either."""

    @classmethod
    def of(cls, *columns: np.ndarray, weight: np.ndarray | float, pulls: bool = False) -> "Gaps":
        frame, bodies, point, normal, width = columns
        return cls(frame, bodies, point, normal, width, weight + 0 * width, np.full(len(width), pulls))

    @classmethod
    def joined(cls, parts: Sequence["Gaps"]) -> "Gaps":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def errors(self) -> np.ndarray:
        return self.weight * self.width * (self.pulls | (self.width < 0))


def floor_gaps(frames: Frames, balls: Balls, weight: float, supports: Sequence[Support] = ()) -> Gaps:
    """Of each ball that is near the floor, and of the lowest one of each part that should rest on it."""

    def gaps(frame: np.ndarray, ball: np.ndarray, weight: np.ndarray | float, pulls: bool) -> Gaps:
        points = (frames.poses[balls.bodies[ball], frame] @ balls.centres[ball, :, None])[..., 0]
        pairs, up = np.stack([np.full(len(ball), -1), balls.bodies[ball]], 1), np.broadcast_to(_UP, points.shape)
        return Gaps.of(frame, pairs, points, up, heights[frame, ball], weight=weight, pulls=pulls)

    heights = (frames.poses[balls.bodies, :, 2] @ balls.centres[..., None])[..., 0].T - balls.radii
    frame, ball = np.nonzero(heights < _NEAR_FLOOR_M)
    parts = [gaps(frame, ball, weight, False)]
    for support in supports:
        (frame,) = np.nonzero(support.weight)
        lowest = support.balls[heights[frame[:, None], support.balls].argmin(1)]
        parts.append(gaps(frame, lowest, support.weight[frame], True))
    return Gaps.joined(parts)


def limb_gaps(frames: Frames, anatomy: Anatomy, weight: float, round_hands: bool) -> Gaps:
    """Two flat hands can catch in each other, and then pass through. Two balls always slide round each other."""
    near = anatomy.collisions.contacts(frames, _NEAR_LIMB_M)
    columns = near.frame, near.bodies, near.points[:, 0], near.normal, near.distance - _GAP_M
    if not (round_hands and anatomy.round_hands):
        return Gaps.of(*columns, weight=weight)
    bodies, centres, radii = zip(*anatomy.round_hands, strict=True)
    left, right = map(frames.point, bodies, centres)
    width, others = np.linalg.norm(right - left, axis=1) - sum(radii), ~np.isin(near.bodies, bodies).all(1)
    (frame,) = np.nonzero(width < _NEAR_LIMB_M)
    hands = frame, np.tile(bodies, (len(frame), 1)), left[frame], unit(right - left)[frame], width[frame]
    return Gaps.joined([Gaps.of(*part, weight=weight) for part in (hands, [column[others] for column in columns])])


class Jacobians:
    """By the unknowns of a frame: the root's shift and turn, and then the joints."""

    def __init__(self, robot: Robot, goals: Sequence[Goal]) -> None:
        """Goals with a ``start`` come last."""
        starts = [goal.start for goal in goals if goal.start]
        points = [*(goal.point for goal in goals), *starts]
        self._count, self._relative = len(goals), slice(len(goals) - len(starts), None)
        self._hinges = [joint.body for joint in robot.joints]
        self._axes = np.array(robot.per_joint("axis"))[..., None]
        self._bodies = [body for body, _ in points]
        self._places = np.array([(*pos, 1.0) for _, pos in points])[..., None]
        self._moves = np.zeros((len(robot.bodies) + 1, 6 + len(robot.joints)), _SINGLE)
        """Which unknowns move each body. The last row is the floor's."""
        for body in range(len(robot.bodies)):
            self._moves[body, [*range(6), *(6 + joint for joint in robot.chain(body))]] = 1
        self._moves_apart = self._moves - self._moves[:, None]
        self._moves_points = self._moves[self._bodies].T[:, None].repeat(3, 1)

    def reached(self, frames: Frames) -> np.ndarray:
        """(frames, goals, 3): each goal's point, or the vector to it from its start."""
        points = _apply(frames.poses[self._bodies], self._places)
        points[:, self._relative.start : self._count] -= points[:, self._count :]
        return points[:, : self._count]

    def twists(self, frames: Frames) -> np.ndarray:
        """(frames, unknowns, 6): the angular velocity that each gives, and the velocity at the world's origin."""
        twists = np.zeros((frames.poses.shape[1], self._moves.shape[1], 6), _SINGLE)
        twists[:, :3, 3:] = twists[:, 3:6, :3] = np.eye(3)
        twists[:, 6:, :3] = _apply(frames.poses[self._hinges, ..., :3], self._axes)
        twists[:, 3:, 3:] = np.cross(frames.origins[:, [0, 0, 0, *self._hinges]], twists[:, 3:, :3])
        return twists

    def of_goals(self, frames: Frames, twists: np.ndarray) -> np.ndarray:
        """Transposed: (frames, unknowns, 3, goals)."""
        points, count = _apply(frames.poses[self._bodies], self._places), len(twists)
        # Each row is linear in a point's homogeneous coordinates.
        rows = np.empty((*twists.shape[:2], 3, 4), _SINGLE)
        rows[..., :3], rows[..., 3] = (twists[..., :3] @ _CROSS).reshape(count, -1, 3, 3), twists[..., 3:]
        homogeneous = np.concatenate([points.mT, np.ones((count, 1, points.shape[1]))], 1, dtype=_SINGLE)

        def of_points(part: slice) -> np.ndarray:
            product = (rows.reshape(count, -1, 4) @ homogeneous[..., part]).reshape(*rows.shape[:3], -1)
            return np.multiply(product, np.ascontiguousarray(self._moves_points[..., part]), out=product)

        jacobian = of_points(slice(self._count))
        jacobian[..., self._relative] -= of_points(slice(self._count, None))
        return jacobian

    def of_gaps(self, gaps: Gaps, twists: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Padded to as many in each frame: the weighted Jacobian (frames, rows, unknowns) and widths, and pulls."""
        order, counts = np.argsort(gaps.frame, kind="stable"), np.bincount(gaps.frame, minlength=len(twists))
        slots = np.empty_like(order)
        slots[order] = np.arange(len(order)) - (counts.cumsum() - counts)[gaps.frame[order]]
        shape, at = (len(twists), counts.max()), (gaps.frame, slots)
        wrenches, widths, pulls = np.zeros((*shape, 6), _SINGLE), np.zeros(shape, _SINGLE), np.zeros(shape, bool)
        wrenches[at] = np.hstack([np.cross(gaps.point, gaps.normal), gaps.normal]) * gaps.weight[:, None]
        widths[at], pulls[at], pairs = gaps.weight * gaps.width, gaps.pulls, np.zeros((*shape, 2), int)
        pairs[at] = gaps.bodies
        jacobian = wrenches @ twists.mT
        jacobian *= self._moves_apart[pairs[..., 0], pairs[..., 1]]
        return jacobian, widths, pulls


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """(n, frames, 3, k) times (n, k, 1), as (frames, n, 3)."""
    count, frames = matrices.shape[:2]
    return (matrices.reshape(count, 3 * frames, -1) @ vectors).reshape(count, frames, 3).swapaxes(0, 1)
