"""What the JSON formats with ``Frames`` and ``FrameDuration`` share."""

from typing import Any

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.reading import Reading


def has_frames(file: MotionFile) -> bool:
    """DeepMimic's have ``Frames`` too, but give the duration in each row."""
    return file.fields.has("FrameDuration") or file.fields.has("Frames", "LoopMode")


def clip_of(reading: Reading, joints: list[int] | None) -> Clip:
    """From rows that start with position, quaternion and joints. Without ``joints``, the file names them."""
    frames = reading.file.frames
    angles = frames[:, 7:19]
    joint_pos = (
        reading.joints_in_order(joints, angles) if joints else reading.joints(angles, reading.stated_joint_names())
    )
    fps = reading.stated_fps(1 / frame_duration(reading))
    return reading.clip(fps, frames[:, :3], frames[:, 3:7], "xyzw", joint_pos, **weight_and_notes(reading.file))


def frame_duration(reading: Reading) -> float:
    seconds = reading.file.fields.number("FrameDuration")
    if not seconds > 0:
        raise reading.error(f"FrameDuration is {seconds}. Give the seconds between frames.")
    return seconds


def weight_and_notes(file: MotionFile) -> dict[str, Any]:
    fields = file.fields
    return {
        "weight": fields.number("MotionWeight") if fields.has("MotionWeight") else 1.0,
        "notes": {"loops": np.array(str(fields.values.get("LoopMode")).lower() == "wrap")},
    }
