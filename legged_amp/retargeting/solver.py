"""Gauss-Newton on many frames at once. Smoothness ties each frame to its neighbours, so the system is banded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike
from scipy.linalg import solveh_banded
from scipy.ndimage import label, maximum_filter1d, uniform_filter1d
from scipy.spatial.transform import Rotation
from threadpoolctl import ThreadpoolController

from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.goals import Problem
from legged_amp.retargeting.residuals import Gaps, Jacobians, floor_gaps, limb_gaps
from legged_amp.robots.frames import ForwardKinematics, Frames
from legged_amp.robots.model import Robot

_WINDOW_S, _OVERLAP_S = 6.0, 0.5
# The unknowns of a frame: the root's shift and turn from the scaled source's, then the joints.
_HOLD = (1.0, 0.6)  # pull towards that root
_SMOOTH = (1.5e-3, 1e-3, 6e-5)  # weight of the acceleration
# The same for the speed and the acceleration of a detour round the floor or another limb, which so begins early.
_DETOUR = ((0.15, 0.1, 0.03), (1e-2, 6e-3, 2e-3))
_FLOOR, _LIMIT, _CONTACT = 60.0, 30.0, 12.0
_LIMIT_MARGIN_RAD, _SPEED_MARGIN = 0.01, 0.95
_STIFFNESS = (0.03, 0.03, 0.03, 0.1, 0.1, 0.3) + (1.0,) * 12  # stiff goals come in gently, or knees would flip
_CONTACT_STIFFNESS = (0.07, 0.14, 0.25, 0.5) + (1.0,) * 7
_CAUGHT_M, _LIFT_RAD, _CAREFUL_STEP, _CAREFUL_STEPS = 0.015, 0.7, 0.12, 16
_SETTLED, _EASY_M = 4e-3, 0.005
_DAMPING, _MOST_PASSES = 0.05, 3
# Of the cost: a joint that rests on its limit keeps stepping, and gains nothing.
_LEAST_GAIN, _LEAST_SOFT_GAIN = 3e-3, 0.3
_blas = cache(ThreadpoolController)


@dataclass(frozen=True)
class Motion:
    root_pos: np.ndarray
    root_turn: np.ndarray
    joint_pos: np.ndarray


def solve(anatomy: Anatomy, problem: Problem) -> Motion:
    robot, fps = anatomy.robot, problem.fps
    count, window, overlap = len(problem.root_pos), round(_WINDOW_S * fps), max(2, round(_OVERLAP_S * fps))
    unknowns, shares = np.zeros((count, 6 + len(robot.joints))), np.zeros((count, 1))
    for start in range(0, max(1, count - overlap), window):
        frames = np.arange(max(0, start - overlap), min(count, start + window + overlap))
        # Windows cross-fade in the middle of their overlap, away from either's loose end.
        share = np.clip(np.minimum(frames - frames[0], frames[-1] - frames) / overlap - 0.5, 1e-9, 1)[:, None]
        with _blas().limit(limits=1):  # on matrices this small, threads only wait for each other
            unknowns[frames] += share * _Window(anatomy, problem, frames).solve()
        shares[frames] += share
    motion = _motion(unknowns / shares, problem.root_pos, problem.root_turn)
    return replace(motion, joint_pos=_within_limits(motion.joint_pos, robot, fps))


def _motion(unknowns: np.ndarray, root_pos: np.ndarray, root_turn: np.ndarray) -> Motion:
    turn = Rotation.from_rotvec(unknowns[:, 3:6]).as_matrix()
    return Motion(root_pos + unknowns[:, :3], turn @ root_turn, unknowns[:, 6:])


def _top_speeds(robot: Robot) -> np.ndarray:
    return np.array([limit or np.inf for limit in robot.per_joint("velocity_limit")])


def _within_limits(joint_pos: np.ndarray, robot: Robot, fps: float) -> np.ndarray:
    """The solver's limits are penalties. These are exact."""
    joint_pos = joint_pos.clip(np.add(robot.per_joint("lower"), 1e-4), np.subtract(robot.per_joint("upper"), 1e-4))
    largest = 0.999 * _top_speeds(robot) / fps
    for before, now in pairwise(joint_pos):
        now.clip(before - largest, before + largest, out=now)
    return joint_pos


@dataclass(frozen=True)
class _Stage:
    stiffness: float
    direct: np.ndarray | None = None
    """The unknowns as they were while the body could pass through the floor and itself. Then only contacts are soft."""
    largest_step: float = 0.5

    @property
    def of_feet(self) -> float:
        return self.stiffness if self.direct is None else 1.0

    @property
    def round_hands(self) -> bool:
        return self.direct is not None and self.stiffness < 0.3


@dataclass(frozen=True)
class _Guess:
    unknowns: np.ndarray
    frames: Frames
    reached: np.ndarray
    soles: Gaps
    body: Gaps | None

    def inside(self, depth: float) -> np.ndarray:
        """(frames, bodies): which are so far inside another."""
        deep = np.zeros(self.frames.origins.shape[:2], bool)
        if self.body:
            rows = (self.body.width < -depth) & (self.body.bodies[:, 0] >= 0)
            deep[self.body.frame[rows, None], self.body.bodies[rows]] = True
        return deep


class _Window:
    def __init__(self, anatomy: Anatomy, problem: Problem, frames: np.ndarray) -> None:
        def of_frames(values: Sequence[np.ndarray | float]) -> np.ndarray:
            return np.stack([np.broadcast_to(value, len(problem.root_pos))[frames] for value in values], 1)

        robot, fps = anatomy.robot, problem.fps
        self._anatomy, self._root = anatomy, (problem.root_pos[frames], problem.root_turn[frames])
        goals = sorted(problem.goals, key=lambda goal: goal.start is not None)
        self._pose, self._jacobians = ForwardKinematics(robot), Jacobians(robot, goals)
        self._targets = np.stack([goal.target[frames] for goal in goals], 1)
        self._weights = of_frames([goal.weight for goal in goals])
        # A foot that trails on the floor meets it as softly as the body does, or it would flick from side to side.
        radii, trails = problem.soles.radii[frames], problem.trailing[frames]
        self._soles, self._trailing = (
            problem.soles._replace(radii=np.where(off, -1e3, radii)) for off in (trails, ~trails)
        )
        grips = of_frames([goal.grip for goal in goals])[1:] * fps
        self._gripping = np.flatnonzero(grips.any(0))
        self._grips = grips[:, self._gripping]
        self._supports = [replace(s, weight=s.weight[frames]) for s in problem.supports if s.weight[frames].any()]
        self._span = round(0.2 * fps) | 1
        widths, free = (3, 3, len(robot.joints)), np.full(6, np.inf)
        self._rest = np.pad(problem.joint_pos[frames], ((0, 0), (6, 0)))
        self._hold = np.append(np.repeat(_HOLD, 3), problem.joint_weights)
        self._smooth = np.repeat(_SMOOTH, widths) * fps**2
        self._detour = [np.repeat(weights, widths) * fps**order for order, weights in enumerate(_DETOUR, 1)]
        self._lower = np.concatenate([-free, np.add(robot.per_joint("lower"), _LIMIT_MARGIN_RAD)])
        self._upper = np.concatenate([free, np.subtract(robot.per_joint("upper"), _LIMIT_MARGIN_RAD)])
        speeds = np.minimum(_SPEED_MARGIN * _top_speeds(robot), problem.joint_speeds[frames[1:]])
        self._largest = np.pad(speeds / fps, ((0, 0), (6, 0)), constant_values=np.inf)

    def solve(self) -> np.ndarray:
        direct = self._descend(self._rest, [_Stage(stiffness) for stiffness in _STIFFNESS]).unknowns
        firm = _Stage(1.0, direct)
        start = self._guess(direct, firm)
        if not (depth := start.body and np.abs(start.body.errors).max(initial=0) / _CONTACT):
            return direct
        # The shallower the contacts, the firmer they may begin.
        stages = [_Stage(stiffness, direct) for stiffness in _CONTACT_STIFFNESS if stiffness * depth > _EASY_M]
        solved = self._descend(direct, stages or [firm] * 3)
        deep, lift = solved.inside(_CAUGHT_M), np.zeros_like(direct)
        for arm in self._anatomy.arms.values():
            if (caught := deep[:, arm.bodies].any(1)).any():
                runs, _ = label(self._spread(start.inside(0)[:, arm.bodies].any(1) | caught) > 1e-6)
                lift[:, 6 + np.array(arm.shoulder)] = np.outer(self._spread(np.isin(runs, runs[caught])), arm.outward)
        if not lift.any():
            return solved.unknowns
        # An arm that starts deep inside the body may come out on both sides. From outside, in small steps, it cannot.
        again = self._descend(direct + _LIFT_RAD * lift, [replace(firm, largest_step=_CAREFUL_STEP)] * _CAREFUL_STEPS)
        return (again if again.inside(_CAUGHT_M).sum() < deep.sum() else solved).unknowns

    def _descend(self, unknowns: np.ndarray, stages: list[_Stage]) -> _Guess:
        guess, settled = self._guess(unknowns, stages[0]), 0.0
        for before, stage in pairwise([stages[0], *stages]):
            if stage.stiffness == settled:
                continue
            if stage.round_hands != before.round_hands:
                guess = self._guess(guess.unknowns, stage)
            costs = self._costs(guess, stage)
            step = self._step(guess, stage)
            step /= np.maximum(1, self._spread(np.abs(step).max(1)) / stage.largest_step)[:, None]
            for _ in range(4):
                tried = self._guess(guess.unknowns + step, stage)
                gains = costs - self._costs(tried, stage)
                if gains.sum() >= 0:
                    guess = tried
                    break
                # Only where it went wrong, so that one hard moment does not hold up the others.
                losses = uniform_filter1d(gains, self._span)
                step *= 1 - 0.6 * self._spread(losses < 0.02 * losses.min())[:, None]
            least = _LEAST_GAIN if stage.stiffness == 1 else _LEAST_SOFT_GAIN
            if np.abs(step).max() < _SETTLED or gains.sum() < least * costs.sum():
                settled = stage.stiffness
        return guess

    def _spread(self, values: ArrayLike) -> np.ndarray:
        """A smooth curve that is nowhere below them. A step that is cut in single frames would leave jitter."""
        return uniform_filter1d(maximum_filter1d(np.asarray(values, float), self._span), self._span)

    def _guess(self, unknowns: np.ndarray, stage: _Stage) -> _Guess:
        motion, anatomy, body = _motion(unknowns, *self._root), self._anatomy, None
        frames = self._pose(motion.joint_pos, motion.root_pos, motion.root_turn)
        if stage.direct is not None:
            on_floor = (
                floor_gaps(frames, anatomy.balls, _CONTACT, self._supports),
                floor_gaps(frames, self._trailing, _CONTACT),
            )
            body = Gaps.joined([*on_floor, limb_gaps(frames, anatomy, _CONTACT, stage.round_hands)])
        soles = floor_gaps(frames, self._soles, _FLOOR)
        return _Guess(unknowns, frames, self._jacobians.reached(frames), soles, body)

    def _goal_weights(self, stage: _Stage) -> np.ndarray:
        return np.minimum(self._weights, stage.of_feet * _FLOOR)[..., None]

    def _gaps(self, guess: _Guess, stage: _Stage) -> Gaps:
        parts = [replace(guess.soles, weight=guess.soles.weight * stage.of_feet)]
        if guess.body:
            parts.append(replace(guess.body, weight=np.minimum(guess.body.weight, stage.stiffness * _CONTACT)))
        return Gaps.joined(parts)

    def _differences(self, unknowns: np.ndarray, stage: _Stage) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """The order, the weights and the values of each residual that is a difference of the unknowns over time."""
        terms = [(0, self._hold, unknowns - self._rest), (2, self._smooth, np.diff(unknowns, 2, axis=0))]
        if stage.direct is not None:
            terms += [(n, w, np.diff(unknowns - stage.direct, n, axis=0)) for n, w in enumerate(self._detour, 1)]
        return terms

    def _limits(self, unknowns: np.ndarray, at: np.ndarray, stage: _Stage) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """Likewise, for those limits of position and speed that ``at`` passes."""
        terms = []
        for order, (lower, upper) in enumerate(((self._lower, self._upper), (-self._largest, self._largest))):
            passing = np.diff(at, order, axis=0)
            held = passing.clip(lower, upper)
            terms.append((order, stage.of_feet * _LIMIT * (held != passing), np.diff(unknowns, order, axis=0) - held))
        return terms

    def _slips(self, guess: _Guess) -> np.ndarray:
        return np.diff(guess.reached[:, self._gripping, :2], axis=0) * self._grips[..., None]

    def _costs(self, guess: _Guess, stage: _Stage) -> np.ndarray:
        """Each frame's sum of squared residuals."""
        gaps, unknowns = self._gaps(guess, stage), guess.unknowns
        terms = self._differences(unknowns, stage) + self._limits(unknowns, unknowns, stage)
        parts = [self._goal_weights(stage) * (guess.reached - self._targets), *(w * values for _, w, values in terms)]
        costs = np.bincount(gaps.frame, gaps.errors**2, len(unknowns)).astype(float)
        for part in [*parts, self._slips(guess)] if guess.body else parts:
            costs[: len(part)] += np.square(part).reshape(len(part), -1).sum(1)
        return costs

    def _step(self, guess: _Guess, stage: _Stage) -> np.ndarray:
        """To the least of the linearised cost. If it runs into other gaps or limits, it is found again with those."""
        (count, size), twists = guess.unknowns.shape, self._jacobians.twists(guess.frames)
        weights, of_goals = self._goal_weights(stage), self._jacobians.of_goals(guess.frames, twists)
        jacobian, errors = (
            (of_goals * weights.mT[:, None].astype(of_goals.dtype)).reshape(count, size, -1),
            guess.reached - self._targets,
        )
        gradient = (jacobian @ (weights * errors).mT.reshape(count, -1, 1).astype(jacobian.dtype))[..., 0].astype(float)
        band, blocks = np.zeros((count, size, 2 * size + 1)), jacobian @ jacobian.mT
        if guess.body and len(self._gripping):
            _add_slips(gradient, band, blocks, of_goals[:, :, :2, self._gripping], self._grips, self._slips(guess))
        for term in self._differences(guess.unknowns, stage):
            _add_differences(gradient, band, *term)
        band[..., 0] += _DAMPING**2
        rows, widths, pulls = self._jacobians.of_gaps(self._gaps(guess, stage), twists)
        upper = np.triu(np.ones((size, size), bool))
        step, active = np.zeros((count, size)), pulls | (widths < 0)
        for _ in range(_MOST_PASSES):
            whole, slope, used = band.copy(), gradient.copy(), rows * active[..., None]
            slope += (widths[:, None] @ used)[:, 0]
            _blocks_of(whole)[..., :size] += (blocks + used.mT @ used) * upper
            limits = self._limits(guess.unknowns, guess.unknowns + step, stage)
            for term in limits:
                _add_differences(slope, whole, *term)
            lower = whole.reshape(-1, 2 * size + 1).T
            step = -solveh_banded(lower, slope.ravel(), lower=True, overwrite_ab=True, check_finite=False)
            step = step.reshape(count, size)
            ahead, after = widths + (rows @ step[..., None].astype(rows.dtype))[..., 0], guess.unknowns + step
            missed = [np.minimum(ahead, 0) * ~active]
            for (_, was, _), (_, weight, values) in zip(limits, self._limits(after, after, stage), strict=True):
                missed.append(weight * values * (was == 0))
            if sum(np.vdot(part, part) for part in missed) < -0.2 * np.vdot(slope, step):
                break
            active = pulls | (ahead < 0)
        return step


def _blocks_of(band: np.ndarray) -> np.ndarray:
    """A view: each frame's rows of the matrix, from its first column on. Only the upper triangle is its own."""
    frame, row, column = band.strides
    return as_strided(band, (*band.shape[:2], 2 * band.shape[1]), (frame, row - column, column))


def _add_slips(
    gradient: np.ndarray,
    band: np.ndarray,
    blocks: np.ndarray,
    jacobian: np.ndarray,
    grips: np.ndarray,
    slips: np.ndarray,
) -> None:
    """Residuals that are a point's level step from one frame to the next."""
    size, slips = gradient.shape[1], slips.mT.reshape(len(slips), -1, 1)
    before, after = (
        (jacobian[part] * grips[:, None, None].astype(jacobian.dtype)).reshape(len(slips), size, -1)
        for part in (slice(-1), slice(1, None))
    )
    gradient[:-1] -= (before @ slips)[..., 0]
    gradient[1:] += (after @ slips)[..., 0]
    blocks[:-1] += before @ before.mT
    blocks[1:] += after @ after.mT
    _blocks_of(band)[:-1, :, size:] -= before @ after.mT


def _add_differences(
    gradient: np.ndarray, band: np.ndarray, order: int, weights: np.ndarray, values: np.ndarray
) -> None:
    stencil, squares = ((1,), (-1, 1), (1, -2, 1))[order], weights**2
    for first, factor in enumerate(stencil if squares.any() else ()):
        frames = slice(first, first + len(values))
        gradient[frames] += factor * squares * values
        for later, other in enumerate(stencil[first:]):
            band[frames, :, later * gradient.shape[1]] += factor * other * squares
