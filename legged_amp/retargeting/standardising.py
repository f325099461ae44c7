"""Bring a source into metres with Z up, starting at the origin and facing X, from what its motion shows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import maximum_filter1d

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.editing import blur
from legged_amp.retargeting.performer import Performer
from legged_amp.retargeting.skeletons.skeleton import CMU_UNIT_M

_UNITS = {"metres": 1, "centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254, "CMU's": CMU_UNIT_M, "feet": 0.3048}
_USUAL_LEG_M = {True: 0.85, False: 0.5}  # by whether it is a biped
_LEAST_FPS = 55  # a running stance must last several frames
_JITTER_S = 0.01
_JUMP_LEGS = 0.15


def standardise(source: Performer, unit_m: float | None) -> Performer:
    if source.is_biped and "left_shoulder" not in source.points:
        raise LeggedAmpError(f"{source.origin}: its robot has no arms to tell the torso by. Use a robot that has.")
    if not source.leg_length > 1e-6:
        raise LeggedAmpError(f"{source.origin}: its legs have no length. Check the skeleton and its profile.")
    source = _in_metres(_without_stray_ends(_without_stutter(source)), unit_m)
    return _densified(_without_treadmill(_upright(source)))


def _mapped(
    source: Performer, change: Callable[[np.ndarray], np.ndarray], remark: str = "", **others: float
) -> Performer:
    points = {role: change(track) for role, track in source.points.items()}
    legs = {leg: list(map(change, tracks)) for leg, tracks in source.leg_joints.items()}
    remarks = source.remarks + (remark,) * bool(remark)
    return replace(source, points=points, leg_joints=legs, remarks=remarks, **others)  # type: ignore[arg-type]


def _steps(source: Performer) -> np.ndarray:
    """How far the quickest point moves between frames, in leg lengths."""
    return np.linalg.norm(np.diff(list(source.points.values()), axis=1), axis=-1).max(0) / source.leg_length


def _without_stutter(source: Performer) -> Performer:
    """A motion saved at more than its own rate repeats its frames."""
    steps = _steps(source)
    fresh = np.flatnonzero(np.append(True, steps > 0.02 * maximum_filter1d(steps, 5)))
    if not 0.2 < len(fresh) / len(steps) < 0.85 or len(fresh) < 4 or np.diff(fresh).max() > 5:
        return source
    evenly, frames = np.linspace(0, fresh[-1], len(fresh)), np.arange(fresh[-1] + 1)
    remark = "its frames come in repeats, which are replaced by frames in between"
    return _mapped(source, lambda track: CubicSpline(evenly, track[fresh])(frames), remark)


def _count_stray(steps: np.ndarray, fps: float) -> int:
    """Leading frames that a jump, or a quick blend, parts from the motion. A held pose may be of any length."""
    moving = int(np.argmax(steps > 1e-3))
    is_fast = steps > 3 * np.median(steps[moving:][: max(9, round(0.3 * fps))])
    jumps = np.flatnonzero((is_fast & (steps > _JUMP_LEGS))[moving:][:3])
    count = moving + int(jumps[-1]) + 1 if len(jumps) else 0
    while 0 < count < min(len(steps), moving + 0.1 * fps) and is_fast[count]:
        count += 1
    return count


def _without_stray_ends(source: Performer) -> Performer:
    """A T-pose or a glitch."""
    steps = _steps(source)
    first, after = _count_stray(steps, source.fps), len(steps) + 1 - _count_stray(steps[::-1], source.fps)
    if after - first < 4:
        raise LeggedAmpError(f"{source.origin}: fewer than 4 frames follow each other smoothly. Use a longer motion.")
    ends = [f"{count} at the {end}" for count, end in ((first, "start"), (len(steps) + 1 - after, "end")) if count]
    remark = f"frames of T-pose or glitch are left out: {' and '.join(ends)}" if ends else ""
    notes = {key: value for key, value in source.notes.items() if key != "loops" or not ends}
    return _mapped(replace(source, notes=notes), lambda track: track[first:after], remark)


def _in_metres(source: Performer, unit_m: float | None) -> Performer:
    """The unit only decides how time is scaled. Space is scaled by the legs, whatever their unit."""
    remark = f"its legs are {source.leg_length * (unit_m or 0):.2f} m long"
    if unit_m is None:
        usual = _USUAL_LEG_M[source.is_biped] / source.leg_length
        name, unit_m = min(_UNITS.items(), key=lambda unit: abs(np.log(unit[1] / usual)))
        if abs(np.log(unit_m / usual)) > np.log(1.8):
            name, unit_m = "none of the usual ones", usual
        remark = f"the unit is {name} ({unit_m:.4g} m; --unit sets it), for legs of {source.leg_length * unit_m:.2f} m"
    return _mapped(source, lambda track: track * unit_m, remark, leg_length=source.leg_length * unit_m)


def _upright(source: Performer) -> Performer:
    hips, ends = source.hips, source.ends
    up = np.array([0.0, 0, 1]) if source.is_robot else _find_up(hips, ends)
    left = (hips[:, 0::2] - hips[:, 1::2]).mean(1)
    ahead = (source.of_legs("toe") - ends if source.is_biped else hips[:, :2] - hips[:, 2:]).mean(1)
    is_left_handed = (np.cross(ahead, left) @ up).mean() < 0
    facing = np.cross(left[0], up) * (-1 if is_left_handed else 1) if source.is_biped else ahead[0] - ahead[0] @ up * up
    if not np.linalg.norm(facing) > 1e-6:
        raise LeggedAmpError(f"{source.origin}: its hips are all in one place. Check the skeleton and its profile.")
    facing = facing / np.linalg.norm(facing)
    axes = np.stack([facing, np.cross(up, facing) * (-1 if is_left_handed else 1), up])
    start = hips[0].mean(0)
    remark = f"{_axis_name(up)} is up, and it starts facing about {_axis_name(facing)}"
    return _mapped(
        source, lambda track: (track - start) @ axes.T, remark + ", in left-handed axes" * bool(is_left_handed)
    )


def _find_up(hips: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The axis along which the body stands above its stillest foot."""
    speeds = np.linalg.norm(np.gradient(ends, axis=0), axis=-1)
    legs = (hips - ends)[speeds <= np.quantile(speeds, 0.3)].mean(0)
    axis = np.abs(legs).argmax()
    return np.eye(3)[axis] * np.sign(legs[axis])


def _axis_name(vector: np.ndarray) -> str:
    axis = int(np.abs(vector).argmax())
    return f"{'+' if vector[axis] > 0 else '-'}{'XYZ'[axis]}"


def _without_treadmill(source: Performer) -> Performer:
    """A motion that is animated on the spot is carried forward by its own feet."""
    ends = source.ends
    rates = np.gradient(ends, axis=0) * source.fps
    lowest = rates[np.arange(len(ends)), (ends[..., 2] - np.quantile(ends[..., 2], 0.05, axis=0)).argmin(1)]
    belt = np.median(lowest, axis=0) * (1, 1, 0)
    travel = np.linalg.norm(np.ptp(source.hips.mean(1)[:, :2], axis=0)) * source.fps / len(ends)
    if np.linalg.norm(belt) < max(0.4 * source.leg_length, 3 * travel):
        return source
    carried = np.outer(np.arange(len(ends)) / source.fps, -belt)
    remark = f"it moves on the spot, and is carried along at its feet's {np.linalg.norm(belt):.2f} m/s"
    return _mapped(source, lambda track: track + carried, remark)


def _densified(source: Performer) -> Performer:
    factor, frames = int(np.ceil(_LEAST_FPS / source.fps)), np.arange(len(source.hips))
    at, fps = np.arange(frames[-1] * factor + 1) / factor, source.fps * factor
    return _mapped(source, lambda track: blur(CubicSpline(frames, track)(at), _JITTER_S * fps), fps=fps)
