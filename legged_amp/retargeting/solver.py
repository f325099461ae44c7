"""Gauss-Newton on many frames at once. Smoothness ties each frame to its neighbours, so the system is banded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.linalg import solveh_banded
from scipy.spatial.transform import Rotation
from threadpoolctl import ThreadpoolController

from legged_amp.retargeting.goal_kinematics import GoalKinematics, Reached
from legged_amp.retargeting.goals import Goal
from legged_amp.robots.model import Robot

_WINDOW_S, _OVERLAP_S = 6.0, 0.5
# The unknowns of a frame: the root's shift and turn from the scaled source's, then the joints.
_HOLD = (1.0, 0.6, 0.03)  # pull towards that root, and towards the standing pose
_SMOOTH = (1.5e-3, 1e-3, 6e-5)  # weight of the acceleration
_FLOOR, _LIMIT = 60.0, 30.0
_LIMIT_MARGIN_RAD, _SPEED_MARGIN = 0.01, 0.95
_STIFFNESS = (0.03, 0.03, 0.03, 0.1, 0.1, 0.3, 0.3) + (1.0,) * 20  # stiff goals come in gently, or knees would flip
_LARGEST_STEP = 0.5
_SETTLED = 2e-3
_LEAST_GAIN = 1e-3  # of the cost: a joint that rests on its limit keeps stepping, and gains nothing
_blas = cache(ThreadpoolController)


@dataclass(frozen=True)
class Motion:
    root_pos: np.ndarray
    root_turn: np.ndarray
    joint_pos: np.ndarray


def solve(robot: Robot, goals: Sequence[Goal], root_pos: np.ndarray, root_turn: np.ndarray, fps: float) -> Motion:
    count, window, overlap = len(root_pos), round(_WINDOW_S * fps), max(2, round(_OVERLAP_S * fps))
    unknowns, shares = np.zeros((count, 6 + len(robot.joints))), np.zeros((count, 1))
    for start in range(0, max(1, count - overlap), window):
        frames = np.arange(max(0, start - overlap), min(count, start + window + overlap))
        # Windows cross-fade in the middle of their overlap, away from either's loose end.
        share = np.clip(np.minimum(frames - frames[0], frames[-1] - frames) / overlap - 0.5, 1e-9, 1)[:, None]
        with _blas().limit(limits=1):  # on matrices this small, threads only wait for each other
            unknowns[frames] += share * _Window(robot, goals, root_pos, root_turn, fps, frames).solve()
        shares[frames] += share
    motion = _motion(unknowns / shares, root_pos, root_turn)
    return Motion(motion.root_pos, motion.root_turn, _within_limits(motion.joint_pos, robot, fps))


def _motion(unknowns: np.ndarray, root_pos: np.ndarray, root_turn: np.ndarray) -> Motion:
    turn = Rotation.from_rotvec(unknowns[:, 3:6]).as_matrix()
    return Motion(root_pos + unknowns[:, :3], turn @ root_turn, unknowns[:, 6:])


def _largest_steps(robot: Robot, fps: float) -> np.ndarray:
    return np.array([limit or np.inf for limit in robot.per_joint("velocity_limit")]) / fps


def _within_limits(joint_pos: np.ndarray, robot: Robot, fps: float) -> np.ndarray:
    """The solver's limits are penalties. These are exact."""
    joint_pos = joint_pos.clip(np.add(robot.per_joint("lower"), 1e-4), np.subtract(robot.per_joint("upper"), 1e-4))
    largest = 0.999 * _largest_steps(robot, fps)
    for before, now in pairwise(joint_pos):
        now.clip(before - largest, before + largest, out=now)
    return joint_pos


class _Window:
    def __init__(
        self,
        robot: Robot,
        goals: Sequence[Goal],
        root_pos: np.ndarray,
        root_turn: np.ndarray,
        fps: float,
        frames: np.ndarray,
    ) -> None:
        self._root = root_pos[frames], root_turn[frames]
        goals = sorted(goals, key=lambda goal: goal.start is not None)
        self._kinematics = GoalKinematics(robot, [goal.point for goal in goals], [g.start for g in goals if g.start])
        self._targets = np.stack([goal.target[frames] for goal in goals], 1)
        self._weights = np.stack([np.broadcast_to(goal.weight, len(root_pos))[frames] for goal in goals], 1)
        self._lowest = np.stack(
            [np.full(len(frames), -np.inf) if g.lowest is None else g.lowest[frames] for g in goals], 1
        )
        widths, free = (3, 3, len(robot.joints)), np.full(6, np.inf)
        self._rest = np.concatenate([np.zeros(6), robot.per_joint("default")])
        self._hold, self._smooth = np.repeat(_HOLD, widths), np.repeat(_SMOOTH, widths) * fps**2
        self._lower = np.concatenate([-free, np.add(robot.per_joint("lower"), _LIMIT_MARGIN_RAD)])
        self._upper = np.concatenate([free, np.subtract(robot.per_joint("upper"), _LIMIT_MARGIN_RAD)])
        self._largest = np.concatenate([free, _SPEED_MARGIN * _largest_steps(robot, fps)])

    def solve(self) -> np.ndarray:
        unknowns = np.tile(self._rest, (len(self._targets), 1))
        reached = self._reach(unknowns)
        for stiffness in _STIFFNESS:
            cost, gradient, band = self._evaluate(unknowns, reached, stiffness, with_jacobian=True)
            step = -solveh_banded(band, gradient.ravel(), lower=True, overwrite_ab=True, check_finite=False)
            step = step.reshape(unknowns.shape)
            step /= np.maximum(1, np.abs(step).max(1, keepdims=True) / _LARGEST_STEP)
            reached = self._reach(unknowns + step)
            for _ in range(6):
                gain = cost - self._evaluate(unknowns + step, reached, stiffness, with_jacobian=False)[0]
                if gain >= 0:
                    break
                step /= 2
                reached = self._reach(unknowns + step)
            unknowns += step
            if stiffness == 1 and (np.abs(step).max() < _SETTLED or 0 <= gain < _LEAST_GAIN * cost):
                break
        return unknowns

    def _reach(self, unknowns: np.ndarray) -> Reached:
        motion = _motion(unknowns, *self._root)
        return self._kinematics.reach(motion.root_pos, motion.root_turn, motion.joint_pos)

    def _evaluate(
        self, unknowns: np.ndarray, reached: Reached, stiffness: float, with_jacobian: bool
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Half the squared residuals, their gradient, and the lower band of the Gauss-Newton matrix."""
        errors = reached.values - self._targets
        weights = np.minimum(self._weights, stiffness * _FLOOR)[..., None] ** 2 * np.ones(3)
        sunk = np.minimum(reached.values[..., 2] - self._lowest, 0)
        floor, limit = (stiffness * _FLOOR) ** 2, (stiffness * _LIMIT) ** 2
        beyond = unknowns - unknowns.clip(self._lower, self._upper)
        steps = np.diff(unknowns, axis=0)
        too_fast, bends = steps - steps.clip(-self._largest, self._largest), np.diff(steps, axis=0)
        away = unknowns - self._rest
        squares = [weights * errors**2, floor * sunk**2, limit * beyond**2, limit * too_fast**2]
        cost = sum(part.sum() for part in [*squares, (self._smooth * bends) ** 2, (self._hold * away) ** 2]) / 2
        if not with_jacobian:
            return cost, np.empty(0), np.empty(0)

        weighted_errors = weights * errors
        weighted_errors[..., 2] += floor * sunk
        weights[..., 2] += floor * (sunk < 0)
        jacobian = self._kinematics.jacobian(reached)
        gradient = (
            (jacobian @ weighted_errors.mT.reshape(len(weighted_errors), -1, 1))[..., 0]
            + limit * beyond
            + self._hold**2 * away
        )
        blocks = (jacobian * weights.mT.reshape(len(weighted_errors), 1, -1)) @ jacobian.mT
        size = unknowns.shape[1]
        band = np.zeros((*unknowns.shape, 2 * size + 1))
        for column in range(size):
            band[:, column, : size - column] = blocks[:, column, column:]
        band[..., 0] += limit * (beyond != 0) + self._hold**2
        _add_differences(gradient, band, (-1, 1), limit * (too_fast != 0), too_fast)
        _add_differences(gradient, band, (1, -2, 1), self._smooth**2, bends)
        return cost, gradient, band.reshape(-1, 2 * size + 1).T


def _add_differences(
    gradient: np.ndarray, band: np.ndarray, stencil: tuple[int, ...], weights: np.ndarray, residuals: np.ndarray
) -> None:
    """Residuals that are a stencil over neighbouring frames of each unknown."""
    for first, factor in enumerate(stencil):
        frames = slice(first, first + len(residuals))
        gradient[frames] += factor * weights * residuals
        for later, other in enumerate(stencil[first:]):
            band[frames, :, later * gradient.shape[1]] += factor * other * weights
