"""Tencent Robotics X's JSON clips of its MAX: motion_imitation's columns, with the leg order stated."""

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import json_frames
from legged_amp.motion_data.formats.reading import UNITREE_LEGS, Reading


def recognises(file: MotionFile) -> bool:
    return file.fields.has("LegOrder") and file.frames.shape[1] == 19


def read(reading: Reading) -> Clip:
    stated = reading.file.fields.names("LegOrder")
    legs = [leg.upper().replace("H", "R") for leg in stated]
    if sorted(legs) != sorted(UNITREE_LEGS):
        raise reading.error(f"LegOrder is {stated!r:.80}. List FR, FL, HR and HL, once each.")
    return json_frames.clip_of(reading, reading.leg_joints(legs))
