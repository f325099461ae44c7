"""A standing pose: knees bent, soles flat, and the feet under the hips."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from legged_amp.robots.collisions import Collisions
from legged_amp.robots.feet import at_zero
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Foot, Robot
from legged_amp.robots.roles import find_roles

_QUADRUPED_REACH, _BIPED_REACH = 0.73, 0.975  # of a straight leg
_LIMIT_MARGIN_RAD, _ROOM_TO_SWING_RAD = 0.1, 0.7
_TRIES = 12
_ARMS_OUT_RAD, _SPREAD_STEP_RAD, _ARM_CLEARANCE_M = 0.3, 0.05, 0.03


class Leg:
    """Its hip and knee are the first two joints that swing the foot fore and aft."""

    def __init__(self, robot: Robot, foot: Foot) -> None:
        self.foot, self.joints = foot, robot.leg_chain(foot.body)[::-1]
        pose, joints = at_zero(robot), [robot.joints[index] for index in self.joints]
        pitching = [joint.body for joint in joints if abs((pose.turns[0, joint.body] @ joint.axis)[1]) > 0.7]
        self.hinges = pitching[:2]
        points = np.array([*pose.origins[0, pitching], pose.point(foot.body, foot.pos)[0]])
        self.hip, self.foot_at_zero = points[0], points[-1]
        self.length = float(np.linalg.norm(np.diff(points[:, ::2], axis=0), axis=1).sum())
        turn = pose.turns[0, foot.body]
        self.level = _levelling(np.array(foot.spheres) @ turn.T) @ turn
        """The foot's orientation with its sole flat on the floor."""


def _levelling(corners: np.ndarray) -> np.ndarray:
    corners = corners - corners.mean(0)
    slopes = np.linalg.lstsq(corners[:, :2], corners[:, 2], rcond=0.01)[0]
    return Rotation.align_vectors([[0, 0, 1]], [[*-slopes, 1]])[0].as_matrix()


def standing_pose(robot: Robot, legs: list[Leg]) -> np.ndarray:
    ranges = np.array([robot.per_joint("lower"), robot.per_joint("upper")])
    margin = np.minimum(_LIMIT_MARGIN_RAD, np.ptp(ranges, axis=0) / 4)
    low, high = np.maximum(ranges[0] + margin, -np.pi), np.minimum(ranges[1] - margin, np.pi)
    high = np.maximum(high, low + 1e-6)
    pose, middle = np.clip(0, low, high), np.mean([leg.hip[0] for leg in legs])
    if len(legs) == 2:
        _lower_arms(robot, pose, low, high)
        zero = at_zero(robot)
        balance = sum(b.mass * zero.point(i, b.centre_of_mass)[0, 0] for i, b in enumerate(robot.bodies)) / robot.mass
        height = max(leg.hip[2] - _BIPED_REACH * (leg.hip[2] - leg.foot_at_zero[2]) for leg in legs)
    else:
        height = max(leg.hip[2] - _QUADRUPED_REACH * leg.length for leg in legs)
    for leg in legs:
        target = np.array([balance if len(legs) == 2 else leg.hip[0], leg.foot_at_zero[1], height])
        # Where the limits allow either, a biped's knees point forward, and a quadruped's towards each other.
        knee_side = 1 if len(legs) == 2 else np.sign(middle - leg.hip[0])
        pose[leg.joints] = _solve(robot, leg, target, knee_side, low[leg.joints], high[leg.joints])
    return pose.round(3) + 0.0


def _lower_arms(robot: Robot, pose: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """In place, for a model whose zero is a T-pose."""
    for arm in _arms(robot, pose):
        if arm.raised > 2 * _ARMS_OUT_RAD:
            lowered = pose[arm.joint] + arm.outward * (_ARMS_OUT_RAD - arm.raised)
            pose[arm.joint] = np.clip(lowered, low[arm.joint], high[arm.joint])


def with_arms_clear(robot: Robot) -> np.ndarray:
    """The standing pose with the arms held off the body, since bodies that touch in that pose never collide."""
    pose, collisions = np.array(robot.per_joint("default")), Collisions(robot)
    for arm in _arms(robot, pose):
        chains = [robot.chain(body) for body in range(len(robot.bodies))]
        forearm = [body for body, chain in enumerate(chains) if arm.elbow in chain]
        others = [body for body, chain in enumerate(chains) if arm.joint not in chain]
        pairs = {(min(pair), max(pair)) for pair in product(forearm, others)}
        for _ in range(round(2 * _ARMS_OUT_RAD / _SPREAD_STEP_RAD)):
            if collisions.meeting(pairs, Frames.of(robot, pose[None]), _ARM_CLEARANCE_M):
                pose[arm.joint] += arm.outward * _SPREAD_STEP_RAD
    return pose


class _Arm(NamedTuple):
    joint: int
    """The one that lifts it sideways, which it does when it turns by the sign of ``outward``."""
    outward: float
    raised: float
    elbow: int


def _arms(robot: Robot, pose: np.ndarray) -> Iterator[_Arm]:
    roles, frames = find_roles(robot), Frames.of(robot, pose[None])
    for side, other, sign in (("left", "right", 1), ("right", "left", -1)) if "left_elbow" in roles else ():
        shoulder, elbow = roles[f"{side}_shoulder"], roles[f"{side}_elbow"]
        upper_arm, chain = (frames.link_origin(elbow) - frames.link_origin(shoulder))[0], robot.chain(elbow.body)
        for index in chain[:0:-1]:
            forwardness = (frames.turns[0, robot.joints[index].body] @ robot.joints[index].axis)[0]
            if abs(forwardness) > 0.7 and index not in robot.chain(roles[f"{other}_elbow"].body):
                yield _Arm(index, sign * np.sign(forwardness), np.arctan2(abs(upper_arm[1]), -upper_arm[2]), chain[0])
                break


def _solve(
    robot: Robot, leg: Leg, target: np.ndarray, knee_side: float, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    foot, level = leg.foot, leg.level

    def frames(angles: np.ndarray) -> Frames:
        joint_pos = np.zeros((1, len(robot.joints)))
        joint_pos[0, leg.joints] = angles
        return Frames.of(robot, joint_pos)

    def misses(angles: np.ndarray) -> np.ndarray:
        pose = frames(angles)
        tilt = (pose.turns[0, foot.body] - level).flatten() * bool(foot.corners)
        return np.concatenate([(pose.point(foot.body, foot.pos)[0] - target) / leg.length, tilt, 0.003 * angles])

    def badness(angles: np.ndarray) -> float:
        wrong_side = knee_side * (frames(angles).origins[0, leg.hinges[1], 0] - (leg.hip[0] + target[0]) / 2) < 0
        missed = float(np.linalg.norm(misses(angles)[: -len(angles)]))
        cramped = (_ROOM_TO_SWING_RAD - np.minimum(angles - low, high - angles)).clip(min=0).sum()
        return 100 * missed + 1.5 * wrong_side + 8 * cramped + 0.3 * np.abs(angles).sum()

    starts = np.clip(np.random.default_rng(0).uniform(-1, 1, (_TRIES, len(low))), low, high)
    return min((least_squares(misses, start, bounds=(low, high), max_nfev=40).x for start in starts), key=badness)
