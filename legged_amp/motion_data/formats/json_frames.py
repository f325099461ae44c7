"""What the JSON formats with ``Frames`` and ``FrameDuration`` share."""

from typing import Any

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.reading import Reading


def has_frames(file: MotionFile) -> bool:
    """DeepMimic's have ``Frames`` too, but give the duration in each row."""
    return file.fields.has("FrameDuration") or file.fields.has("Frames", "LoopMode")


def clip_of(reading: Reading, joints: list[int]) -> Clip:
    """From rows that start with position, quaternion and joints."""
    fields, frames = reading.file.fields, reading.file.frames
    seconds = fields.number("FrameDuration")
    if not seconds > 0:
        raise reading.error(f"FrameDuration is {seconds}. Give the seconds between frames.")
    others: dict[str, Any] = {"notes": {"loops": np.array(str(fields.values.get("LoopMode")).lower() == "wrap")}}
    if fields.has("MotionWeight"):
        others["weight"] = fields.number("MotionWeight")
    joint_pos = reading.joints_in_order(joints, frames[:, 7:19])
    return reading.clip(reading.stated_fps(1 / seconds), frames[:, :3], frames[:, 3:7], "xyzw", joint_pos, **others)
