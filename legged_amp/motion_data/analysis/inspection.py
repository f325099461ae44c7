"""What a clip shows, and what is wrong with it."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.gait import Gait, measure_gait
from legged_amp.motion_data.analysis.segments import split_into_segments
from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.editing import cut
from legged_amp.motion_data.formats.clip_files import ClipFile
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.roles import feet_by_leg

INSPECTION_FORMAT_VERSION = 1


def describe_clip(read: ClipFile) -> dict[str, Any]:
    clip, checks = read.clip, read.checks
    stretches = _stretches(clip, checks, Kinematics(read.robot))
    velocities = np.array([stretch["velocity"] for stretch in stretches]).T
    stepping = [stretch for stretch in stretches if stretch["cadence_hz"]] or stretches
    gait = Counter(stretch["gait"] for stretch in stepping).most_common(1)[0][0]
    return {
        "file": clip.origin,
        "format": read.format_name,
        "robot": clip.robot,
        "remarks": list(read.remarks),
        "frames": len(clip.root_pos),
        "fps": clip.fps,
        "duration_s": clip.duration,
        "velocity_range": {
            name: [float(values.min()), float(values.max())]
            for name, values in zip(("forward", "sideways", "yaw_rate"), velocities, strict=True)
        },
        "gait": gait,
        "cadence_hz": float(np.median([stretch["cadence_hz"] for stretch in stepping if stretch["gait"] == gait])),
        "foot_skate": checks.skate,
        "penetration_m": checks.penetration,
        "loops": clip.loops,
        "seam_rad": checks.seam,
        "stretches": stretches,
        "findings": [
            {key.replace("spans", "frames"): value for key, value in asdict(finding).items()} | {"text": str(finding)}
            for finding in checks.findings()
        ],
    }


def _stretches(clip: Clip, checks: ClipChecks, kinematics: Kinematics) -> list[dict[str, Any]]:
    """About two seconds each, between the glitches."""
    spans = [span for span in find_spans(~checks.glitches) if span[1] - span[0] >= 4] or [(0, len(clip.root_pos) - 1)]
    parts = [replace(cut(clip, span), weight=1.0) for span in spans]
    rows = []
    for segment in split_into_segments(parts, kinematics, None):
        gait = measure_gait(segment.states(None), clip.fps, kinematics)
        rows.append(
            {
                "frames": [spans[segment.clip][0] + frame for frame in segment.frames],
                "velocity": segment.twist.tolist(),
                "gait": name_gait(gait, kinematics.robot),
                "cadence_hz": gait.cadence_hz,
                "duty_factor": gait.duty_factor,
            }
        )
    return rows


def name_gait(gait: Gait, robot: Robot) -> str:
    if not gait.is_stepping:
        return "stand"
    if not gait.keeps_rhythm or len(robot.feet) not in (2, 4):
        return "irregular"
    phases = (gait.phases if gait.travels else gait.lift_times)[list(feet_by_leg(robot).values())]
    together = np.cos(2 * np.pi * (phases[:, None] - phases))
    if len(phases) == 2:
        return "hop" if together[0, 1] > 0 else "run" if gait.duty_factor < 0.42 else "walk"
    across, along = (together[0, 1] + together[2, 3]) / 2, (together[0, 2] + together[1, 3]) / 2
    if across > 0.8:
        return "hop" if along > 0.5 else "bound"
    if across > -0.5:
        return "gallop"
    return "pace" if along > 0.6 else "trot" if along < -0.6 else "walk"
