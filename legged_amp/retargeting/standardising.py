"""Bring a source into metres with Z up, starting at the origin and facing X, from what its motion shows."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import maximum_filter1d, median_filter

from legged_amp.configs.motion_files import RetargetSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.editing import blur
from legged_amp.motion_data.remarks import Doubt
from legged_amp.retargeting.axes import axis_name, find_unit, find_up_axis
from legged_amp.retargeting.ground import on_level_ground
from legged_amp.retargeting.performer import Performer

_LEAST_FPS = 55  # a running stance must last several frames
_JITTER_S = 0.01
_JUMP_LEGS = 0.15
_MOST_REPEATS = 5
_STRIDE_S = 1.0


def standardise(source: Performer, settings: RetargetSettings, unit_m: float | None, up_axis: str | None) -> Performer:
    """``unit_m`` and ``up_axis`` are what the file declares."""
    if source.is_biped and "left_shoulder" not in source.points:
        raise LeggedAmpError(f"{source.origin}: its robot has no arms to tell the torso by. Use a robot that has.")
    if not source.leg_length > 1e-6:
        raise LeggedAmpError(f"{source.origin}: its legs have no length. Check the skeleton and its profile.")
    source = _in_metres(_without_stray_ends(_without_stutter(source)), settings.unit, unit_m)
    source = _upright(source, settings.up_axis, up_axis)
    return _densified(_without_treadmill(on_level_ground(source, settings.level_ground), settings.add_travel))


def _steps(source: Performer) -> np.ndarray:
    """How far the quickest point moves between frames, in leg lengths."""
    return np.linalg.norm(np.diff(list(source.points.values()), axis=1), axis=-1).max(0) / source.leg_length


def _without_stutter(source: Performer) -> Performer:
    """A motion saved at more than its own rate repeats its frames."""
    steps = _steps(source)
    fresh = np.flatnonzero(np.append(True, steps > 0.02 * maximum_filter1d(steps, 5)))
    held = len(steps) - fresh[-1] if len(steps) - fresh[-1] > _MOST_REPEATS else 0  # a last pose that is kept
    if len(fresh) < 4 or not 0.2 < len(fresh) / (len(steps) - held) < 0.85 or np.diff(fresh).max() > _MOST_REPEATS:
        return source
    evenly, frames = np.linspace(0, fresh[-1], len(fresh)), np.minimum(np.arange(fresh[-1] + 1 + held), fresh[-1])
    remark = "its frames come in repeats, which are replaced by frames in between"
    return source.moved(lambda track: CubicSpline(evenly, track[fresh])(frames), remark)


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
    return replace(source, notes=notes).moved(
        lambda track: track[first:after], remark, first_frame=source.first_frame + first
    )


def _in_metres(source: Performer, asked: float | None, declared: float | None) -> Performer:
    unit_m, remarks = find_unit(source, asked, declared)
    return source.moved(lambda track: track * unit_m, *remarks, leg_length=source.leg_length * unit_m)


def _upright(source: Performer, asked: str | None, declared: str | None) -> Performer:
    hips, ends = source.hips, source.ends
    up, doubts = find_up_axis(source, "z" if source.is_robot else asked, declared)
    left = (hips[:, 0::2] - hips[:, 1::2]).mean(1)
    if source.is_biped:  # knees and feet point ahead of the shin, however the body lies
        shins = source.of_legs("knee") - ends
        ahead = source.of_legs("toe") - ends + source.of_legs("knee") - hips
        is_left_handed = (np.cross(ahead, left[:, None]) * shins).sum() < 0
        facing = np.cross(left[0], up) * (-1 if is_left_handed else 1)
        if np.linalg.norm(facing) < 0.1 * np.linalg.norm(left[0]):  # it starts lying on its side
            facing = np.cross(up, hips[0].mean(0) - ends[0].mean(0))
    else:
        spine = (hips[:, :2] - hips[:, 2:]).mean(1)
        is_left_handed = (np.cross(spine, left) * (hips - ends).mean(1)).sum() < 0
        facing = spine[0] - spine[0] @ up * up
    if not np.linalg.norm(facing) > 1e-6:
        raise LeggedAmpError(f"{source.origin}: its hips are all in one place. Check the skeleton and its profile.")
    facing = facing / np.linalg.norm(facing)
    axes = np.stack([facing, np.cross(up, facing) * (-1 if is_left_handed else 1), up])
    start = hips[0].mean(0)
    remark = f"{axis_name(up)} is up, and it starts facing about {axis_name(facing)}"
    remark += ", in left-handed axes" * bool(is_left_handed) + " (--up-axis sets another)" * (not source.is_robot)
    return source.moved(lambda track: (track - start) @ axes.T, remark, *doubts)


def _without_treadmill(source: Performer, add_travel: bool) -> Performer:
    """A motion that is animated on the spot is carried forward by its own feet."""
    ends, stride = source.ends, round(_STRIDE_S * source.fps) | 1
    rates = np.gradient(ends, axis=0) * source.fps * (1, 1, 0)
    lowest = rates[np.arange(len(ends)), (ends[..., 2] - np.quantile(ends[..., 2], 0.05, axis=0)).argmin(1)]
    steady = np.median(lowest, axis=0)
    belt = np.stack([median_filter(column, stride, mode="reflect") for column in lowest.T], 1)
    speeds = np.linalg.norm(belt, axis=1)
    changes = len(ends) > 2 * stride and np.quantile(np.linalg.norm(belt - steady, axis=1), 0.8) > 0.4 * speeds.max()
    speed = np.quantile(speeds, 0.8) if changes else np.linalg.norm(steady)
    travel = np.linalg.norm(np.ptp(source.hips.mean(1)[:, :2], axis=0)) * source.fps / len(ends)
    if speed < max(0.4 * source.leg_length, (10 if changes else 3) * travel):
        return source
    if not add_travel:
        return replace(
            source, remarks=(*source.remarks, Doubt("it moves on the spot, so its feet slide (--add-travel)"))
        )
    belt = blur(belt, 0.05 * source.fps) if changes else np.broadcast_to(steady, belt.shape)
    carried = (belt[0] - belt.cumsum(0)) / source.fps
    remark = f"it moves on the spot, and is carried along at its feet's {speed:.2f} m/s (--add-travel false leaves it)"
    return source.moved(lambda track: track + carried, remark)


def _densified(source: Performer) -> Performer:
    factor, frames = int(np.ceil(_LEAST_FPS / source.fps)), np.arange(len(source.hips))
    at, fps = np.arange(frames[-1] * factor + 1) / factor, source.fps * factor
    return source.moved(
        lambda track: blur(CubicSpline(frames, track)(at) if factor > 1 else track, _JITTER_S * fps),
        fps=fps,
        frames_for_one=factor,
    )
