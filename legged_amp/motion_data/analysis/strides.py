"""The single strides in a biped's clips, whichever way they go. Each runs from the middle of a swing to the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.clip import Clip, cut
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import legs_and_waist
from legged_amp.robots.state import RobotState

SAMPLES = 40
_SMOOTHING_S, _LIFT_AS_SPEED = 0.025, 1.0
# Speeds are in sqrt(g times the standing height), and times in sqrt(standing height over g).
_SWINGS_ABOVE, _SHORTEST, _LONGEST, _UNSTEADY_SPEED = 0.06, 1.2, 6.5, 0.1
_MOST_LIMP, _MOST_PAUSED, _LEAST_HEIGHT = 0.2, 0.5, 0.7
_UNSTEADY_RAD, _LEAST_STEADINESS = 0.1, 0.02
_LONGEST_CYCLE_S, _OPENING_S = 3.0, 0.1
_BACK_WITHIN, _AS_NEAR = 0.45, 1.25  # of the furthest that the legs go from their first pose, and of the nearest
_MOST_STRIDES = 2000


@dataclass(frozen=True)
class Stride:
    states: RobotState
    """(SAMPLES + 1,) at even times. The last is a stride after the first."""
    foot: int
    """The one that is in the middle of its swing at both ends."""
    cadence_hz: float
    twist: Tensor
    """Of the steady arc from its first place and heading to its last."""
    steadiness: float
    """1 at most, and less as it speeds up, slows down or changes its pose."""
    weight: float
    """Its share of its clip's weight, times that."""


def find_strides(clips: Sequence[Clip], kinematics: Kinematics, mirror: Mirror | None) -> list[Stride]:
    """With their mirror images. Of very many, an even spread is kept."""
    found = [swing for clip in clips if clip.weight for swing in _with_swings(clip, kinematics)]
    states_of, strides = lru_cache(1)(Clip.states), []  # a clip's strides follow each other
    for clip, foot, first, last in found[:: 1 + len(found) // _MOST_STRIDES]:
        at = torch.linspace(first, last, SAMPLES + 1, dtype=torch.float64)
        rows, packed = at.long().clamp(max=len(clip.joint_pos) - 2), states_of(clip).packed
        own = RobotState(packed[rows].lerp(packed[rows + 1], (at - rows)[:, None]))
        own.root_quat_w.div_(own.root_quat_w.norm(dim=1, keepdim=True))
        own.root_pos_w[:, :2] -= own.root_pos_w[0, :2].clone()
        views = [(own, foot), *([(RobotState(mirror.state(own.packed)), 1 - foot)] if mirror else [])]
        seconds = (last - first) / clip.fps
        strides += [_measured(*view, seconds, clip.weight * seconds / clip.duration, kinematics) for view in views]
    return [stride for stride in strides if stride is not None]


def swing_rates(places: Tensor, soles: Tensor, fps: float, standing_height: float) -> Tensor:
    """(frames, feet), m/s, from (frames, feet, spheres, 3) places: 0 while any part of a foot is planted.

    Lift counts too, for steps on the spot.
    """
    speeds = torch.gradient(places[..., :2], dim=0)[0].norm(dim=-1).amin(-1) * fps
    lifts = (soles - soles.quantile(0.1, dim=0)).clamp(min=0)
    return speeds + _LIFT_AS_SPEED * math.sqrt(GRAVITY / standing_height) * lifts


def sphere_places(states: RobotState, kinematics: Kinematics) -> Tensor:
    spheres = rotations.rotate(states.root_quat_w[..., None, None, :], kinematics.spheres_b(states.joint_pos))
    return states.root_pos_w[..., None, None, :] + spheres


def _with_swings(clip: Clip, kinematics: Kinematics) -> list[tuple[Clip, int, float, float]]:
    """An animator's walk is often one cycle or little more, which has no swing with another on each side."""
    swings = [*_swings(clip, kinematics)]
    if not swings and (last := _end_of_cycle(clip, kinematics.robot)):
        clip = _repeated(cut(clip, (0, last)))
        swings = [*_swings(clip, kinematics)]
    return [(clip, *times) for times in swings]


def _end_of_cycle(clip: Clip, robot: Robot) -> int | None:
    """The last frame in which the legs are back in about their first pose, if they left it at once."""
    if clip.duration > _LONGEST_CYCLE_S:
        return None
    legs = clip.joint_pos[:, legs_and_waist(robot)]
    from_first = np.abs(legs - legs[0]).mean(1)
    near = _BACK_WITHIN * from_first.max()
    away = int((from_first > near).argmax())
    last = int(np.flatnonzero(from_first <= _AS_NEAR * from_first[away:].min())[-1])
    opening = from_first[min(math.ceil(_OPENING_S * clip.fps), last)]
    return last if from_first[last] < min(near, opening) else None


def _repeated(cycle: Clip) -> Clip:
    """Three times over. Its ends seldom match, and the difference is spread over it."""
    share, turn = np.linspace(0, 1, len(cycle.root_pos))[:, None], cycle.root_turn
    yaws = rotations.heading(torch.from_numpy(cycle.root_quat_wxyz[[0, -1]]))
    veer = Rotation.from_rotvec([0, 0, float(yaws.diff())])
    turns = [Rotation.from_rotvec(share * (veer * turn[0] * turn[-1].inv()).as_rotvec()) * turn]
    places = [cycle.root_pos - share * (cycle.root_pos[-1] - cycle.root_pos[0]) * (0, 0, 1)]
    for _ in range(2):
        turns.append(veer * turns[-1])
        places.append(places[-1][-1] + veer.apply(places[-1] - places[-1][0]))
    joint_pos = cycle.joint_pos - share * (cycle.joint_pos[-1] - cycle.joint_pos[0])
    return replace(
        cycle,
        root_pos=np.concatenate([own[:-1] for own in places]),
        root_quat_wxyz=np.concatenate([own.as_quat(scalar_first=True)[:-1] for own in turns]),
        joint_pos=np.tile(joint_pos[:-1], (3, 1)),
        notes={},
    )


def _swings(clip: Clip, kinematics: Kinematics) -> Iterator[tuple[int, float, float]]:
    """A foot, and the frames in the middle of two of its swings, with one of the other foot's about half way."""
    states, size = clip.states(), kinematics.standing_height
    rates = swing_rates(sphere_places(states, kinematics), Posture(states, kinematics).sole_heights, clip.fps, size)
    rates = gaussian_filter1d(rates.numpy(), _SMOOTHING_S * clip.fps, axis=0)
    least, swings = _SWINGS_ABOVE * math.sqrt(GRAVITY * size), []
    for foot in (0, 1):
        lead = rates[:, foot] - rates[:, 1 - foot]
        for up, down in find_spans(lead > least):
            if up > 0 and down < len(lead) - 1:
                swings.append((float(np.average(np.arange(up, down + 1), weights=lead[up : down + 1])), foot))
    swings.sort()
    for (first, foot), (middle, other), (last, again) in zip(swings, swings[1:], swings[2:], strict=False):
        length = (last - first) / clip.fps / math.sqrt(size / GRAVITY)
        is_even = abs((middle - first) / (last - first) - 0.5) < _MOST_LIMP
        paused = (rates[int(first) : int(last) + 1].max(1) < least).mean()
        if foot == again != other and is_even and _SHORTEST < length < _LONGEST and paused < _MOST_PAUSED:
            yield foot, first, last


def _measured(states: RobotState, foot: int, seconds: float, weight: float, kinematics: Kinematics) -> Stride | None:
    size, posture = kinematics.standing_height, Posture(states, kinematics)
    yaw = np.unwrap(rotations.heading(states.root_quat_w).numpy())
    turn = float(yaw[-1] - yaw[0])
    chord = rotations.rotate_inverse(rotations.from_yaw(torch.tensor(yaw.mean())), states.root_pos_w[-1])[:2]
    twist = torch.cat([chord / np.sinc(turn / math.tau), chord.new_tensor([turn])]) / seconds
    change = (posture.lin_vel_b[-1] - posture.lin_vel_b[0]).norm() / math.sqrt(GRAVITY * size) / _UNSTEADY_SPEED
    mismatch = (states.joint_pos[-1] - states.joint_pos[0]).square().mean().sqrt() / _UNSTEADY_RAD
    steadiness = float(1 / (1 + change**2 + mismatch**2))
    if steadiness < _LEAST_STEADINESS or posture.height.mean() < _LEAST_HEIGHT * size:
        return None
    return Stride(states, foot, 1 / seconds, twist, steadiness, weight * steadiness)
