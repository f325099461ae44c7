"""A long take as stretches that each show one thing: a gait in a direction, a turn, standing, or a fault.

People change pace from stride to stride, so gaits are told by how the feet move against each other, and by no cadence.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d, uniform_filter1d

from legged_amp import rotations
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.gait import name_footfalls
from legged_amp.motion_data.analysis.spans import Span, find_spans
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.roles import feet_by_leg

GAIT_NAMES = ("walk", "run", "trot", "pace", "gallop", "bound", "hop", "irregular", "turn", "step", "gesture", "stand")
_ON_THE_SPOT = GAIT_NAMES[-4:]
_TREMOR_S, _BLUR_S, _SHORTEST_S = 0.08, 0.35, 1.0
# Speeds are Froude numbers: shares of sqrt(g * standing height).
_TRAVELS, _STEPS, _LEAST_RUN, _FASTEST_WALK = 0.07, 0.03, 0.3, 0.7
_TURNS_RAD_PER_S, _GESTURES_RAD_PER_S = 0.6, 0.15
_ALTERNATE, _TOGETHER = -0.3, 0.4


@dataclass(frozen=True)
class Stretch:
    frames: Span
    seconds: tuple[float, float]
    gait: str
    direction: str
    """forward, backward or sideways; empty on the spot."""
    turn: str
    """left, right or empty."""
    velocity: list[float]
    """Mean forward speed, leftward speed and yaw rate."""


def find_timeline(checks: ClipChecks, kinematics: Kinematics, usable: list[Span]) -> list[Stretch]:
    """What lies between the usable spans is called faulty."""
    fps, twist = checks.clip.fps, checks.posture.twist_b.numpy()
    parts: list[tuple[Span, tuple[str, ...]]] = []
    is_faulty, shortest = np.ones(len(twist), bool), round(_SHORTEST_S * fps)
    for first, last in usable:
        is_faulty[first : last + 1] = False
        gaits, ways = _kinds_of_frames(checks, kinematics, slice(first, last + 1))
        gaits = _steadied(gaits, shortest)
        for start, end in _runs(gaits):
            gait, own, at = str(gaits[start]), _steadied(ways[start : end + 1], shortest), first + start
            for a, b in _runs(own):
                direction, turn = own[a].split("/")
                parts.append(((at + a, at + b), (gait, direction * (gait not in _ON_THE_SPOT), turn)))
    parts += [(span, ("faulty", "", "")) for span in find_spans(is_faulty)]
    return [
        Stretch(
            (first, last),
            (first / fps, last / fps),
            kind[0],
            kind[1],
            kind[2],
            twist[first : last + 1].mean(0).tolist(),
        )
        for (first, last), kind in sorted(parts)
    ]


def spans_by_gait(timeline: list[Stretch]) -> Iterator[tuple[str, Span]]:
    """Neighbours of one gait are joined, whatever their direction."""
    for gait, group in groupby(timeline, lambda stretch: stretch.gait):
        stretches = list(group)
        yield gait, (stretches[0].frames[0], stretches[-1].frames[1])


def _kinds_of_frames(checks: ClipChecks, kinematics: Kinematics, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """For each frame: the gait, and "direction/turn"."""
    fps, state, unit = checks.clip.fps, checks.posture.state[rows], math.sqrt(GRAVITY * kinematics.standing_height)

    def around(values: np.ndarray, seconds: float = _BLUR_S) -> np.ndarray:
        return gaussian_filter1d(values, seconds * fps, axis=0)

    forward, leftward, yaw_rate = around(checks.posture.twist_b[rows].numpy()).T
    speed, turns = np.hypot(forward, leftward) / unit, np.abs(yaw_rate) > _TURNS_RAD_PER_S
    offsets = kinematics.feet_w(state) - state.root_pos_w[:, None]
    feet = rotations.rotate(rotations.from_yaw(-rotations.heading(state.root_quat_w))[:, None], offsets)[
        ..., :2
    ].numpy()
    swings = feet - around(feet, 2 * _BLUR_S)
    products = around(np.einsum("tik,tjk->tij", swings, swings))
    sizes = np.sqrt(np.einsum("tii->ti", products)) + 1e-6
    together = products / sizes[:, :, None] / sizes[:, None]
    if feet.shape[1] == 2:
        # A walker is lowest when the feet are furthest apart. A runner is then in the air.
        height, apart = state.root_pos_w[:, 2].numpy(), np.linalg.norm(swings[:, 0] - swings[:, 1], axis=-1)
        runs = (around((height - around(height)) * (apart - around(apart))) > 0) & (speed > _LEAST_RUN)
        runs |= speed > _FASTEST_WALK
        alike = together[:, 0, 1]
        gait = np.select([alike > _TOGETHER, alike > _ALTERNATE, runs], ["hop", "irregular", "run"], "walk")
    elif feet.shape[1] == 4:
        legs = list(feet_by_leg(kinematics.robot).values())
        gait = name_footfalls(together[:, legs][:, :, legs])
        gait = np.where(np.isin(gait, ("gallop", "bound")) & (speed < _LEAST_RUN), "irregular", gait)
    else:
        gait = np.full(len(feet), "irregular")

    rises = np.diff(checks.soles[rows], axis=0, prepend=checks.soles[rows][:1]) * fps
    steps = around(np.hypot(checks.foot_speeds[rows], rises).mean(1)) > _STEPS * unit
    gestures = around(np.sqrt(np.square(around(state.joint_vel.numpy(), _TREMOR_S)).mean(1))) > _GESTURES_RAD_PER_S
    on_the_spot = np.select([steps & turns, steps, gestures], _ON_THE_SPOT[:-1], _ON_THE_SPOT[-1])
    travels = steps & (speed > _TRAVELS)
    direction = np.select([np.abs(leftward) > np.abs(forward), forward < 0], ["sideways", "backward"], "forward")
    turn = np.select([~(steps & turns), yaw_rate > 0], ["/", "/left"], "/right")
    return np.where(travels, gait, on_the_spot), np.char.add(np.where(travels, direction, "forward"), turn)


def _steadied(kinds: np.ndarray, shortest: int) -> np.ndarray:
    """Each frame takes the commonest kind around it, and what is then still brief joins its nearest neighbour."""
    names, index = np.unique(kinds, return_inverse=True)
    votes = uniform_filter1d(np.eye(len(names), dtype=np.float32)[index], shortest, axis=0)
    index = votes.argmax(1)
    is_brief = np.concatenate([[last - first < shortest] * (last - first + 1) for first, last in _runs(index)])
    if is_brief.all():
        return np.full(len(kinds), names[np.bincount(index).argmax()])
    return names[index[distance_transform_edt(is_brief, return_distances=False, return_indices=True)[0]]]


def _runs(values: np.ndarray) -> list[Span]:
    changes = (np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()
    return [(first, after - 1) for first, after in zip([0, *changes], [*changes, len(values)], strict=True)]
