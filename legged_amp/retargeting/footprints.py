"""A foot's path with every stance pinned to one footprint. A flat foot may roll over its heel and its toes."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.skeletons.skeleton import turn_about

_FLAT_SHARE = 0.65  # of a stance
_FLAT_RAD = (0.05, 0.5)
_CLEARANCE_M = (0.006, 0.015)
_LIFT_M_PER_S = 0.25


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
    end: np.ndarray, yaw: np.ndarray, pitch: np.ndarray, down: np.ndarray, sole: np.ndarray, radius: float, fps: float
) -> FootPath:
    """``sole`` holds the spheres' centres as seen from the end, with the foot flat and facing X."""
    stances = [slice(first, last + 1) for first, last in find_spans(down)]
    slack, held_yaw = np.zeros_like(pitch), yaw.copy()
    for stance in stances:
        slack[stance] = np.clip(np.quantile(np.abs(pitch[stance]), _FLAT_SHARE), *_FLAT_RAD)
        held_yaw[stance] = np.median(yaw[stance])
    pitch = np.sign(pitch) * np.maximum(np.abs(pitch) - _through_swings(slack, down), 0)
    yaw = yaw + _through_swings(held_yaw - yaw, down)
    facing, turn = turn_about("z", yaw[:, None]), turn_about("zy", np.stack([yaw, pitch], 1))
    edge = np.where(pitch > 0, sole[:, 0].max(), sole[:, 0].min())
    pivot = np.stack([edge, 0 * edge, 0 * edge + sole[:, 2].min()], 1)
    rolled = ((facing - turn) @ pivot[..., None])[..., 0]  # how far rolling over that edge moves the end
    held = end.copy()
    for stance in stances:
        footprint = np.median((end - rolled)[stance], axis=0)
        held[stance] = (*footprint[:2], radius - sole[:, 2].min()) + rolled[stance]
    end = end + _through_swings(held - end, down)

    aloft = (distance_transform_edt(~down) - 1) / fps if down.any() else np.inf
    lowest = radius + ~down * np.minimum(_CLEARANCE_M[0] + _LIFT_M_PER_S * aloft, _CLEARANCE_M[1])
    spheres = sole @ turn.mT
    end[:, 2] = np.maximum(end[:, 2], lowest - spheres[..., 2].min(1))
    spheres += end[:, None]
    return FootPath(end, spheres, down[:, None] & (spheres[..., 2] < radius + 1e-3), lowest)


def _through_swings(values: np.ndarray, down: np.ndarray) -> np.ndarray:
    """The values in stance, joined by straight lines."""
    if not down.any():
        return np.zeros_like(values)
    frames, columns = np.arange(len(down)), values.reshape(len(down), -1).T
    return np.stack([np.interp(frames, frames[down], column[down]) for column in columns], 1).reshape(values.shape)
