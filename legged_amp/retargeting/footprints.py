"""A foot's path with every stance pinned to one footprint. A flat foot may roll and pivot on its heel or toes."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d

from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.skeletons.skeleton import turn_about

_FLAT_SHARE = 0.65  # of a stance
_FLAT_RAD = (0.05, 0.5)
_CLEARANCE_M = (0.006, 0.015)
_LIFT_M_PER_S = 0.25
_TIPTOE_LIFT_M = 0.004  # an upended foot stands on its shell, which reaches past the sole's spheres
_LEAST_PIVOT_RAD, _PIVOT_SLACK_RAD, _DRAG_BLUR_S = 0.5, 0.17, 0.03
_LONG_STANCE_S, _TIPTOE_SLACK_RAD = 0.4, 0.25


@dataclass(frozen=True)
class FootTurn:
    """How the source's foot is turned, frame by frame."""

    yaw: np.ndarray
    pitch: np.ndarray
    """Positive with the heel up."""
    pitch_range: np.ndarray
    """(2, frames): what the robot's ankle allows under that shin."""
    pivot: np.ndarray
    """The place along it that moves least: 0 at the ankle, and 1 at the toe."""
    trust: np.ndarray
    """From 1, to 0 where a yaw and a pitch do not describe it."""


@dataclass(frozen=True)
class FootPath:
    end: np.ndarray
    """(frames, 3) of the ankle, or of a round foot's centre."""
    spheres: np.ndarray
    """(frames, spheres, 3)"""
    pinned: np.ndarray
    """(frames, spheres)"""
    lowest: np.ndarray
    """(frames,): the least height of the spheres' centres."""


def plant_foot(
    end: np.ndarray, foot: FootTurn, down: np.ndarray, sole: np.ndarray, radius: float, fps: float
) -> FootPath:
    """``sole`` holds the spheres' centres as seen from the end, with the foot flat and facing X."""
    stances = [slice(first, last + 1) for first, last in find_spans(down)]
    slack, held_yaw = np.zeros_like(foot.pitch), foot.yaw.copy()
    for stance in stances:
        usual, yaw = np.quantile(np.abs(foot.pitch[stance]), _FLAT_SHARE), foot.yaw[stance]
        slack[stance] = max(min(usual, 2 * _FLAT_RAD[1] - usual), _FLAT_RAD[0])  # a steep foot is on tiptoe for real
        give = _PIVOT_SLACK_RAD if np.ptp(yaw) > _LEAST_PIVOT_RAD else np.inf
        held_yaw[stance] = _dragged(yaw, yaw - give, yaw + give, fps)
    free = np.sign(foot.pitch) * np.maximum(np.abs(foot.pitch) - _through_swings(slack, down), 0)
    pitch = free.clip(*foot.pitch_range)
    held_pitch, give = pitch.copy(), np.minimum(_TIPTOE_SLACK_RAD, 2 * np.abs(pitch))
    lower, upper = (bound.clip(*foot.pitch_range) for bound in (pitch - give / 3, pitch + give))
    for stance in stances:
        if np.median(pitch[stance]) > _FLAT_RAD[0] and stance.stop - stance.start > _LONG_STANCE_S * fps:
            held_pitch[stance] = _dragged((lower + upper)[stance] / 2, lower[stance].clip(0), upper[stance], fps)
    pitch += _through_swings(held_pitch - pitch, down)
    yaw = foot.yaw + _through_swings(held_yaw - foot.yaw, down)
    facing, turn = turn_about("z", yaw[:, None]), turn_about("zy", np.stack([yaw, pitch], 1))
    heel, toe = sole[:, 0].min(), sole[:, 0].max()
    edge = np.where(pitch > 0, toe, heel)
    pivot = np.stack([edge, 0 * edge, 0 * edge + sole[:, 2].min()], 1)
    rolled = ((facing - turn) @ pivot[..., None])[..., 0]  # how far rolling over that edge moves the end
    on_edge = np.minimum(np.abs(pitch) / _FLAT_RAD[0], 1)
    centre = on_edge * edge + (1 - on_edge) * (foot.pivot * toe).clip(heel, toe)
    turning = np.diff(facing[..., 0], axis=0, prepend=facing[:1, :, 0])
    rolled -= np.cumsum(turning * (centre * down)[:, None], 0)  # and how far pivoting about that centre does
    rolled[:, 2] += _TIPTOE_LIFT_M * np.sin(pitch) ** 4
    held = end.copy()
    for stance in stances:
        footprint = np.median((end - rolled)[stance], axis=0)
        held[stance] = (*footprint[:2], radius - sole[:, 2].min()) + rolled[stance]
    end = end + _through_swings(held - end, down)

    aloft = (distance_transform_edt(~down) - 1) / fps if down.any() else np.inf
    lowest = radius + ~down * np.minimum(_CLEARANCE_M[0] + _LIFT_M_PER_S * aloft, _CLEARANCE_M[1])
    spheres = sole @ turn.mT
    end[:, 2] += foot.trust * np.maximum(lowest - spheres[..., 2].min(1) - end[:, 2], 0)
    spheres += end[:, None]
    return FootPath(
        end,
        spheres,
        down[:, None] & (spheres[..., 2] < radius + 1e-3 + _TIPTOE_LIFT_M * np.sin(pitch)[:, None] ** 4),
        lowest,
    )


def _dragged(angles: np.ndarray, lower: np.ndarray, upper: np.ndarray, fps: float) -> np.ndarray:
    """An angle that stays at their median, but for where a bound drags it along."""
    held = np.full(len(angles), np.median(angles))
    anchor = int(np.abs(angles - held).argmin())
    for frames in (range(anchor, len(angles)), range(anchor, -1, -1)):
        now = held[anchor]
        for frame in frames:
            held[frame] = now = min(max(now, lower[frame]), upper[frame])
    return gaussian_filter1d(held, _DRAG_BLUR_S * fps, mode="nearest")


def _through_swings(values: np.ndarray, down: np.ndarray) -> np.ndarray:
    """The values in stance, joined by straight lines."""
    if not down.any():
        return np.zeros_like(values)
    frames, columns = np.arange(len(down)), values.reshape(len(down), -1).T
    return np.stack([np.interp(frames, frames[down], column[down]) for column in columns], 1).reshape(values.shape)
