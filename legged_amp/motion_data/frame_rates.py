"""The rate of a motion file: the user's, else the file's, else its format's if the motion allows that."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.remarks import Doubt
from legged_amp.robots.model import GRAVITY

# Lengths are in the body's size, and times in sqrt(size / g). Measured on people and dogs, the median swing takes
# 0.5 to 1.6 of those, whatever the gait.
_SLOWEST_SWING, _QUICKEST_SWING = 1.9, 0.42
_SHORT_STEP, _LONG_STEP = 0.1, 0.4
# Retargeting flattens hops to a third of g, so only a long flight tells.
_LONG_FLIGHT, _LEAST_GRAVITY, _ALOFT, _LEAST_JUMP = 2.2, 0.3, 0.02, 0.06


def given_over_stated(given: float | None, stated: float) -> tuple[float, list[str]]:
    """The rate, and any remark on it."""
    if given is None or math.isclose(given, stated, rel_tol=1e-3):
        return given or stated, []
    return given, [Doubt(f"the file states {stated:g} frames a second, and is read at the {given:g} of --fps")]


def assumed_remark(fps: float) -> str:
    return f"assumed {fps:g} frames a second, which the file does not state (--fps sets it)"


def find_rate_problem(fps: float, root: np.ndarray, feet: np.ndarray, soles: np.ndarray | None, size: float) -> str:
    """Why a motion cannot have that rate; empty if it can.

    ``root`` is (frames, 3) and ``feet`` (frames, feet, 3), in metres. ``soles`` is each frame's lowest height, if Z is
    known to be up. ``size`` is the standing height.
    """
    frames_in_unit = fps * math.sqrt(size / GRAVITY)
    frames, lengths = np.concatenate([_swings(foot / size) for foot in feet.swapaxes(0, 1)], 1)
    travels = np.linalg.norm(np.ptp(root, axis=0)) > size
    strides = frames[lengths > _LONG_STEP]
    if len(frames) >= (2 if travels else 6) and np.median(frames) > _SLOWEST_SWING * frames_in_unit:
        problem = "its steps would be too slow for a body of its size"
    elif travels and len(strides) >= 4 and np.median(strides) < _QUICKEST_SWING * frames_in_unit:
        problem = "its steps would be too quick for a body of its size"
    elif soles is not None and (gravity := _gravity(root[:, 2] / size, soles / size, frames_in_unit)) < _LEAST_GRAVITY:
        problem = f"its jumps would fall at {gravity:.0%} of gravity"
    else:
        return ""
    return (
        f"it does not state its rate, and at the usual {fps:g} frames a second {problem}. "
        f"Give the true rate with --fps, even if that is {fps:g}."
    )


def _swings(foot: np.ndarray) -> np.ndarray:
    """(2, swings): for how many frames each is above half its top speed, and about how far it goes."""
    from scipy.signal import find_peaks  # slow to import

    speed = np.linalg.norm(gaussian_filter1d(np.diff(foot, axis=0), 1, axis=0), axis=1)
    peaks, found = find_peaks(speed, prominence=0, width=0)
    swings = np.stack([found["widths"], found["widths"] * found["prominences"]])
    return swings[:, (found["prominences"] > 0.6 * speed[peaks]) & (swings[1] > _SHORT_STEP)]


def _gravity(height: np.ndarray, soles: np.ndarray, frames_in_unit: float) -> float:
    """As a share of g, from the long flights in which the root follows a parabola. 1 if there are none."""
    clearance, shares = soles - np.quantile(soles, 0.05), []
    for first, last in find_spans(clearance > _ALOFT):
        if first > 0 and last < len(soles) - 1 and last - first > max(4, _LONG_FLIGHT * frames_in_unit):
            times, arc = np.arange(last - first + 1) / frames_in_unit, height[first : last + 1]
            fit = np.polyfit(times, arc, 2)
            rise = -fit[0] * times[-1] ** 2 / 4
            is_jump = min(rise, clearance[first : last + 1].max()) > _LEAST_JUMP
            if is_jump and np.std(arc - np.polyval(fit, times)) < 0.05 * rise:
                shares.append(-2 * fit[0])
    return max(shares, default=1.0)
