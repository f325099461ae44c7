"""A foot's path with every stance pinned to one footprint. A flat foot may roll over its edges, and pivot."""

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
_LONG_STANCE_S, _TIPTOE_SLACK_RAD, _EDGE_SLACK_RAD = 0.4, 0.25, 0.12


@dataclass(frozen=True)
class FootTurn:
    """How the source's foot is turned, frame by frame."""

    yaw: np.ndarray
    pitch: np.ndarray
    """Positive with the heel up."""
    pitch_range: np.ndarray
    """(2, frames): what the robot's ankle allows under that shin."""
    roll: np.ndarray
    """0, unless the shin leans so far to a side that the foot must stand on its edge."""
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
    yaw, roll, pitch = _steadied(foot, stances, down, fps)
    facing, turn = turn_about("z", yaw[:, None]), turn_about("zxy", np.stack([yaw, roll, pitch], 1))
    corner = sole[(turn[:, 2] @ sole.T).argmin(1)]
    rolled = ((facing - turn) @ corner[..., None])[..., 0]  # how far rolling over the lowest one moves the end
    heel, toe = sole[:, 0].min(), sole[:, 0].max()
    on_edge = np.minimum(np.abs(pitch) / _FLAT_RAD[0], 1)
    centre = on_edge * np.where(pitch > 0, toe, heel) + (1 - on_edge) * (foot.pivot * toe).clip(heel, toe)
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
    # A foot on its side edge is held by the other edge too, or it would rock.
    heights = (sole @ turn_about("y", pitch[:, None]).mT)[..., 2]
    return FootPath(end, spheres, down[:, None] & (heights < heights.min(1, keepdims=True) + 1e-3), lowest)


def _steadied(foot: FootTurn, stances: list[slice], down: np.ndarray, fps: float) -> np.ndarray:
    """Yaw, roll and pitch. In a stance each is still, and the foot flat, unless the source's clearly is not."""
    slack = np.zeros_like(foot.pitch)
    for stance in stances:
        usual = np.quantile(np.abs(foot.pitch[stance]), _FLAT_SHARE)
        slack[stance] = max(min(usual, 2 * _FLAT_RAD[1] - usual), _FLAT_RAD[0])  # a steep foot is on tiptoe for real
    pitch = np.sign(foot.pitch) * np.maximum(np.abs(foot.pitch) - _through_swings(slack, down), 0)
    free = np.stack([foot.yaw, foot.roll, pitch.clip(*foot.pitch_range)], 1)
    held = free.copy()
    for stance in stances:
        yaw, roll, pitch = free[stance].T
        give = _PIVOT_SLACK_RAD if np.ptp(yaw) > _LEAST_PIVOT_RAD else np.inf
        held[stance, 0] = _dragged(yaw, yaw - give, yaw + give, fps)
        held[stance, 1] = _dragged(roll, roll - _EDGE_SLACK_RAD, roll + _EDGE_SLACK_RAD, fps)
        if np.median(pitch) > _FLAT_RAD[0] and len(pitch) > _LONG_STANCE_S * fps:
            give = np.minimum(_TIPTOE_SLACK_RAD, 2 * np.abs(pitch))  # so that a foot that is flat stays so
            lower, upper = np.clip([np.maximum(pitch - give / 3, 0), pitch + give], *foot.pitch_range[:, stance])
            held[stance, 2] = _dragged((lower + upper) / 2, lower, upper, fps)
    return (free + _through_swings(held - free, down)).T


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
