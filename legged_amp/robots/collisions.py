"""Which parts of a robot may not overlap, and how far apart they are: for retargeting, the exam and the engines."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from legged_amp.robots.convex import Solids, separation
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot

_FEW_JOINTS, _SAMPLES, _NEVER_WITHIN_M = 3, 400, 0.01  # between so few joints, samples find every way to meet
_PAST_LIMITS_RAD = 0.3  # a blow drives a joint past its soft limit
_TOUCHING_M = 0.003
_FRAMES_AT_ONCE = 1024


@dataclass(frozen=True)
class Contacts:
    """Pairs of colliders that are near each other, with a row for each pair in each frame, in the order of frames."""

    frame: np.ndarray
    pair: np.ndarray
    """The row of ``Collisions.pairs``."""
    bodies: np.ndarray
    """(rows, 2)"""
    distance: np.ndarray
    """Negative where they overlap."""
    normal: np.ndarray
    """(rows, 3): the direction in which the second must move to get away from the first."""
    points: np.ndarray
    """(rows, 2, 3): the witness points, one on each surface, ``distance`` apart along ``normal``."""


class Collisions:
    """A robot's colliders, with the spheres of its feet last."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        bodies, colliders = zip(*robot.all_colliders, strict=True)
        self.bodies = np.array(bodies)
        """The body of each collider."""
        self.solids = Solids.of(colliders)
        """In the frames of their bodies."""

    @cached_property
    def body_pairs(self) -> list[tuple[int, int]]:
        """The bodies that collide: all but a parent and child, those that touch standing, and those that never can."""
        robot, chains = self.robot, {body: set(self.robot.chain(body)) for body in self.bodies.tolist()}
        apart = {(a, b): len(chains[a] ^ chains[b]) for a, b in combinations(sorted(chains), 2)}
        pairs = {pair for pair, joints in apart.items() if joints > 1}
        pairs -= self.meeting(pairs, Frames.at_default(robot), _TOUCHING_M)
        close = {pair for pair in pairs if apart[pair] <= _FEW_JOINTS}
        lower, upper = np.clip([robot.per_joint("lower"), robot.per_joint("upper")], -2 * np.pi, 2 * np.pi)
        lower, upper = lower - _PAST_LIMITS_RAD, upper + _PAST_LIMITS_RAD
        shares = np.random.default_rng(0).uniform(-0.1, 1.1, (_SAMPLES, len(lower))).clip(0, 1)
        meeting = self.meeting(close, Frames.of(robot, lower + shares * (upper - lower)), _NEVER_WITHIN_M)
        return sorted(pairs - close | meeting)

    @property
    def ignored_body_pairs(self) -> list[tuple[int, int]]:
        """The other pairs of bodies that have colliders, which an engine must let pass through each other."""
        return sorted(set(combinations(np.unique(self.bodies).tolist(), 2)) - set(self.body_pairs))

    def stuck_together(self) -> list[tuple[str, str]]:
        """The names of bodies that are far from being neighbours, and are ignored only because they touch standing."""
        robot = self.robot
        far = [(a, b) for a, b in self.ignored_body_pairs if len({*robot.chain(a)} ^ {*robot.chain(b)}) > _FEW_JOINTS]
        return [(robot.bodies[a].name, robot.bodies[b].name) for a, b in far]

    @cached_property
    def pairs(self) -> np.ndarray:
        """(pairs, 2): the colliders of ``body_pairs``."""
        return self._colliders_of(set(self.body_pairs))

    def contacts(self, frames: Frames, within: float = 0.0) -> Contacts:
        """The pairs that are nearer than ``within`` metres. Far ones cost little, and infinity gives every pair."""
        return self._contacts(self.pairs, frames, within)

    def lowest_points(self, frames: Frames) -> np.ndarray:
        """(frames, colliders, 3)"""
        shape = (len(frames.origins), len(self.bodies))
        solids = self._placed(frames, *np.indices(shape).reshape(2, -1))
        return solids.furthest(np.array([0.0, 0.0, -1.0])).reshape(*shape, 3)

    def deepest_overlap(self, joint_pos: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """For (..., J) angles: the depth in metres, (...), and the two bodies' names, (..., 2). Else 0 and no names."""
        joint_pos = np.asarray(joint_pos, dtype=float)
        rows = joint_pos.reshape(-1, len(self.robot.joints))
        depth, bodies = np.zeros(len(rows)), np.full((len(rows), 2), -1)
        for start in range(0, len(rows), _FRAMES_AT_ONCE):
            found = self.contacts(Frames.of(self.robot, rows[start : start + _FRAMES_AT_ONCE]))
            order = np.argsort(found.distance)
            frames, firsts = np.unique(found.frame[order], return_index=True)
            depth[start + frames], bodies[start + frames] = -found.distance[order[firsts]], found.bodies[order[firsts]]
        names = np.array([*(body.name for body in self.robot.bodies), ""])
        return depth.reshape(joint_pos.shape[:-1]), names[bodies].reshape(*joint_pos.shape[:-1], 2)

    def meeting(self, body_pairs: set[tuple[int, int]], frames: Frames, within: float) -> set[tuple[int, int]]:
        """Those of any pairs of bodies that come so near in some frame."""
        return set(map(tuple, self._contacts(self._colliders_of(body_pairs), frames, within).bodies.tolist()))

    def _colliders_of(self, body_pairs: set[tuple[int, int]]) -> np.ndarray:
        bodies = list(enumerate(self.bodies.tolist()))
        return np.array([(i, j) for i, a in bodies for j, b in bodies if (a, b) in body_pairs], int).reshape(-1, 2)

    def _placed(self, frames: Frames, frame: np.ndarray, collider: np.ndarray) -> Solids:
        at = frame, self.bodies[collider]
        return self.solids[collider].moved(frames.origins[at], frames.turns[at])

    def _contacts(self, pairs: np.ndarray, frames: Frames, within: float) -> Contacts:
        first, second = pairs.T
        offsets = np.einsum("fcij,cj->fci", frames.turns[:, self.bodies], self.solids.centre)
        centres = frames.origins[:, self.bodies] - frames.origins[:, :1] + offsets
        squares, reach = np.vecdot(centres, centres), self.solids.bounding_radius
        apart = squares[:, first] + squares[:, second] - 2 * (centres @ centres.mT)[:, first, second]
        frame, pair = np.nonzero(apart < np.square(reach[first] + reach[second] + max(within, 0)))
        near, distance, normal, points = separation(
            self._placed(frames, frame, first[pair]), self._placed(frames, frame, second[pair]), within
        )
        return Contacts(frame[near], pair[near], self.bodies[pairs[pair[near]]], distance, normal, points)
