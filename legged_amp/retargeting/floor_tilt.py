"""The slope of a floor that a capture system was calibrated askew to."""

import numpy as np
from scipy.optimize import least_squares

from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.retargeting.performer import Performer
from legged_amp.robots.model import GRAVITY

# Lengths are in leg lengths, and speeds in sqrt(g leg length).
_STILL_SPEED = 0.1
_SCATTER = 0.005
_LEAST_RISE = 0.02
_LEAST_FOOTPRINTS = 5
_STEEPEST = np.tan(np.radians(3))  # more is a ramp or a stair, and no fault of the capture


def find_floor_slope(source: Performer) -> np.ndarray | None:
    """The rise along X and along Y, if the footprints clearly lie on a plane that is not level."""
    legs, prints = _footprints(source)
    if len(prints) < max(_LEAST_FOOTPRINTS, len(source.legs) + 3):
        return None
    across = prints[:, :2] - prints[:, :2].mean(0)

    def misfit(unknowns: np.ndarray) -> np.ndarray:
        """Each foot's marker has its own height. A straight path shows no slope to its side, so that stays at none."""
        slope, heights = unknowns[:2], unknowns[2:]
        return np.append(across @ slope + heights[legs] - prints[:, 2], 0.3 * slope)

    start = np.append([0, 0], np.full(len(source.legs), np.median(prints[:, 2])))
    fit = least_squares(misfit, start, loss="soft_l1", f_scale=_SCATTER)
    slope, scatter = fit.x[:2], np.quantile(np.abs(fit.fun[:-2]), 0.8)
    is_clear = np.ptp(across @ slope) > max(_LEAST_RISE, 4 * scatter)
    return slope if is_clear and np.linalg.norm(slope) < _STEEPEST else None


def _footprints(source: Performer) -> tuple[np.ndarray, np.ndarray]:
    """The leg and the place of each rest of a foot, at its lowest."""
    ends = source.ends / source.leg_length
    speeds = np.linalg.norm(np.gradient(ends, axis=0), axis=-1) * source.fps
    is_still = speeds < _STILL_SPEED * np.sqrt(GRAVITY / source.leg_length)
    rests = [
        (first + ends[first : last + 1, leg, 2].argmin(), leg)
        for leg in range(len(source.legs))
        for first, last in find_spans(is_still[:, leg])
        if last - first + 1 >= 0.08 * source.fps
    ]
    frames, legs = np.array(rests, int).reshape(-1, 2).T
    return legs, ends[frames, legs]
