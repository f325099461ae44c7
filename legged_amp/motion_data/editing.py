"""Changes to a clip, each of which returns a new one, and the order in which a user's are made."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d, grey_opening
from scipy.spatial.transform import Slerp

from legged_amp import rotations
from legged_amp.configs.documents import Settings
from legged_amp.configs.motion_sources import Style
from legged_amp.configs.values import Factor, Number, Positive
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.spans import Span, find_spans
from legged_amp.motion_data.analysis.timeline import find_timeline, spans_by_gait
from legged_amp.motion_data.clip import MAX_FRAMES, TRACKS, Clip, cut, notes_at
from legged_amp.robots.kinematics import CPU, Kinematics, kinematics_of
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.state import RobotState
from legged_amp.robots.touching import GroundTouch

_LONGEST_FLIGHT_S, _LONGEST_JUMP_S, _LEAST_JUMP_M = 0.5, 1.2, 0.02
_SHORTEST_PART_S = 1.0
_DEEPEST_SOLE = 0.15  # of the standing height
log = logging.getLogger(__name__)


def backwards(clip: Clip) -> Clip:
    return replace(clip, **{key: getattr(clip, key)[::-1].copy() for key in TRACKS})


def trim(clip: Clip, start: float, end: float) -> Clip:
    """Keep the frames between two times, in seconds."""
    first, last = int(np.ceil(start * clip.fps - 1e-6)), min(int(end * clip.fps + 1e-6), len(clip.root_pos) - 1)
    if not 0 <= first < last:
        raise LeggedAmpError(
            f"{clip.origin}: --trim {start:g} {end:g} leaves fewer than two frames. "
            f"Give a start and a later end, in seconds from 0 to {clip.duration:.2f}."
        )
    return cut(clip, (first, last))


def resample(clip: Clip, fps: float) -> Clip:
    count = int(clip.duration * fps + 1e-6) + 1
    if count > MAX_FRAMES:
        raise LeggedAmpError(f"{clip.origin}: {fps:g} frames a second is past {MAX_FRAMES:,} frames. Lower the rate.")
    return replace(_interpolated(clip, np.arange(len(clip.root_pos)), np.arange(count) * clip.fps / fps), fps=fps)


def without_glitches(clip: Clip, kinematics: Kinematics) -> Clip:
    """Of the same length. Each glitch is filled in from the frames around it."""
    return _filled_in(clip, ClipChecks(clip, kinematics).glitches)


def without_stray_frames(checks: ClipChecks, kinematics: Kinematics) -> Clip:
    """Only the glitches that the motion comes back from, which are those that also show when it runs backwards."""
    if not checks.glitches.any():
        return checks.clip
    return _filled_in(checks.clip, checks.glitches & ClipChecks(backwards(checks.clip), kinematics).glitches[::-1])


def _filled_in(clip: Clip, frames: np.ndarray) -> Clip:
    known = np.flatnonzero(~frames)
    return _interpolated(clip, known, np.arange(len(clip.root_pos))) if 2 <= len(known) < len(clip.root_pos) else clip


def _interpolated(clip: Clip, known: np.ndarray, at: np.ndarray) -> Clip:
    """From the ``known`` frames alone, of which the first and the last are held."""
    at = at.clip(known[0], known[-1])

    def between(track: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(at, known, column) for column in track[known].T], 1)

    return replace(
        clip,
        root_pos=between(clip.root_pos),
        root_quat_wxyz=Slerp(known, clip.root_turn[known])(at).as_quat(scalar_first=True),
        joint_pos=between(clip.joint_pos),
        notes=notes_at(clip, at.round().astype(int)),
    )


def mirror(clip: Clip, robot: Robot) -> Clip:
    """Left for right."""
    reflect = Mirror(robot)
    state = RobotState(reflect.state(clip.states().packed))
    notes = dict(clip.notes)
    if np.shape(notes.get("contacts", ()))[1:] == (len(robot.feet),):
        notes["contacts"] = notes["contacts"][:, reflect.per_foot.order.numpy()]
    pos, quat, joints = (track.numpy() for track in (state.root_pos_w, state.root_quat_w, state.joint_pos))
    return replace(clip, root_pos=pos, root_quat_wxyz=quat, joint_pos=joints, notes=notes)


def smooth(clip: Clip, seconds: float) -> Clip:
    """``seconds`` is the standard deviation of a Gaussian window."""
    if seconds > clip.duration:
        raise LeggedAmpError(
            f"{clip.origin}: --smooth {seconds:g} is longer than the clip. Give seconds, such as 0.02."
        )
    frames = seconds * clip.fps
    quat = blur(rotations.without_sign_flips(torch.tensor(clip.root_quat_wxyz)).numpy(), frames)
    quat /= np.linalg.norm(quat, axis=1, keepdims=True)
    return replace(
        clip, root_pos=blur(clip.root_pos, frames), root_quat_wxyz=quat, joint_pos=blur(clip.joint_pos, frames)
    )


def blur(track: np.ndarray, frames: float) -> np.ndarray:
    """Reflected through its end points, so that a steady velocity lasts to the ends."""
    margin = int(4 * frames) + 1
    padded = np.pad(track, [(margin, margin)] + [(0, 0)] * (track.ndim - 1), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, max(frames, 1e-3), axis=0)[margin:-margin]


def put_on_floor(clip: Clip, kinematics: Kinematics, heights: torch.Tensor | None = None) -> Clip:
    """Move the root up or down so that the lowest sole meets the floor. Flights of up to half a second stay,
    and longer ones in which the root falls freely.

    ``heights`` are each frame's lowest point, where more than the soles may touch.
    """
    lowest = (clip.posture(kinematics).sole_heights.amin(-1) if heights is None else heights).double().numpy()
    ground = grey_opening(lowest, max(1, round(_LONGEST_FLIGHT_S * clip.fps)), mode="reflect")
    under_jumps = grey_opening(lowest, round(_LONGEST_JUMP_S * clip.fps), mode="reflect")
    for first, last in find_spans(ground - under_jumps > _LEAST_JUMP_M):
        arc = clip.root_pos[first : last + 1, 2]
        if len(arc) > 3 and -2 * np.polyfit(np.arange(len(arc)) / clip.fps, arc, 2)[0] > GRAVITY / 3:
            around = slice(max(0, first - len(arc) // 8 - 1), last + len(arc) // 8 + 2)
            ground[around] = under_jumps[around]
    ground = np.minimum(blur(ground, 0.02 * clip.fps), lowest)
    return replace(clip, root_pos=clip.root_pos - ground[:, None] * (0, 0, 1))


def _lowest_points(clip: Clip, kinematics: Kinematics) -> torch.Tensor:
    """A robot that lies may have its feet in the air."""
    posture = clip.posture(kinematics)
    return GroundTouch(kinematics.robot, CPU).lowest(posture).where(posture.has_fallen, posture.sole_heights.amin(-1))


def usable_spans(clip: Clip, kinematics: Kinematics, off_floor_is_usable: bool = False) -> list[Span]:
    """Stretches of a second or more with no glitch, fall, floating, or foot deep in the floor."""
    checks = ClipChecks(clip, kinematics)
    usable = ~(checks.glitches | checks.posture.has_fallen.numpy())
    if not off_floor_is_usable:
        usable &= ~checks.floating & (checks.soles.min(1) > -_DEEPEST_SOLE * kinematics.standing_height)
    shortest = min(_SHORTEST_PART_S * clip.fps, len(usable) - 1)
    return [(first, last) for first, last in find_spans(usable) if last - first >= shortest]


def cut_by_gait(clip: Clip, kinematics: Kinematics, usable: list[Span], keep: Sequence[str] | None) -> list[Clip]:
    """Labelled pieces, by default of all but standing. They share the clip's weight by their lengths."""
    found = list(spans_by_gait(find_timeline(ClipChecks(clip, kinematics), kinematics, usable)))
    kept = [(gait, span) for gait, span in found if (gait in keep if keep else gait not in ("stand", "faulty"))]
    if not kept:
        shown = ", ".join(sorted({gait for gait, _ in found}))
        raise LeggedAmpError(f"{clip.origin}: nothing is left, since it only shows: {shown}. Name that with --keep.")
    share = clip.weight / sum(last - first for _, (first, last) in kept)
    return [replace(cut(clip, span), label=gait, weight=share * (span[1] - span[0])) for gait, span in kept]


class Edits(Settings):
    trim: tuple[Number, Number] | None = None
    split: bool = False
    by_gait: bool = False
    keep: tuple[str, ...] | None = None
    smooth: Positive | None = None
    resample: Positive | None = None
    floor: bool = False
    mirror: bool = False
    label: Style | None = None
    weight: Factor | None = None


def edited(clip: Clip, robot: Robot, edits: Edits) -> list[Clip]:
    kinematics = kinematics_of(robot)
    clip = clip if edits.weight is None else replace(clip, weight=edits.weight)
    parts = [trim(clip, *edits.trim) if edits.trim else clip]
    if edits.split or edits.by_gait:
        spans = usable_spans(parts[0], kinematics, off_floor_is_usable=edits.floor)
        if not spans:
            raise LeggedAmpError(
                f"{clip.origin}: no second of it is usable. See why with `legged-amp motions inspect`, or add --floor."
            )
        log.info("Usable: frames %s.", ", ".join(f"{first}-{last}" for first, last in spans))
        if edits.by_gait:
            parts = cut_by_gait(parts[0], kinematics, spans, edits.keep)
        else:
            parts = [cut(parts[0], span) for span in spans]
    if edits.smooth:
        parts = [smooth(part, edits.smooth) for part in parts]
    if edits.resample:
        parts = [resample(part, edits.resample) for part in parts]
    if edits.floor:
        parts = [put_on_floor(part, kinematics, _lowest_points(part, kinematics)) for part in parts]
    if edits.mirror:
        parts = [mirror(part, robot) for part in parts]
    return [replace(part, label=edits.label) for part in parts] if edits.label else parts
