"""What a clip shows, and what is wrong with it."""

from collections import Counter
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.gait import measure_gait, name_gait
from legged_amp.motion_data.analysis.segments import split_into_segments
from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.analysis.timeline import find_timeline
from legged_amp.motion_data.clip import Clip, cut
from legged_amp.motion_data.editing import usable_spans
from legged_amp.motion_data.formats.clip_files import ClipFile
from legged_amp.robots.kinematics import Kinematics

INSPECTION_FORMAT_VERSION = 1


def describe_clip(read: ClipFile) -> dict[str, Any]:
    clip, checks, kinematics = read.clip, read.checks, Kinematics(read.robot)
    stretches = _stretches(clip, checks, kinematics)
    timeline = find_timeline(checks, kinematics, usable_spans(clip, kinematics, off_floor_is_usable=True))
    frames: Counter[str] = Counter()
    for stretch in timeline:
        frames[stretch.gait] += stretch.frames[1] - stretch.frames[0] + 1
    velocities = np.array([stretch["velocity"] for stretch in stretches]).T
    stepping = [stretch for stretch in stretches if stretch["cadence_hz"]] or stretches
    gait = Counter(stretch["gait"] for stretch in stepping).most_common(1)[0][0]
    cadence_hz = float(np.median([stretch["cadence_hz"] for stretch in stepping if stretch["gait"] == gait]))
    del frames["faulty"]
    if gait == "irregular" and len(stretches) > 1 and frames:  # a take that changes pace keeps to no cadence for long
        gait = frames.most_common(1)[0][0]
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
        "cadence_hz": cadence_hz,
        "foot_skate": checks.skate,
        "penetration_m": checks.penetration,
        "under_floor_m": float(max(0, -checks.body.height[~checks.glitches].min(initial=0))),
        "overlap_m": float(checks.body.overlap[~checks.glitches].max(initial=0)),
        "top_joint_speed": float(checks.joint_speeds.max()),
        "foot_twist_rad": float(checks.foot_twists.max()) if kinematics.has_flat_feet else None,
        "loops": clip.loops,
        "seam_rad": checks.seam,
        "label": clip.label,
        "weight": clip.weight,
        "stretches": stretches,
        "timeline": [asdict(stretch) for stretch in timeline],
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
