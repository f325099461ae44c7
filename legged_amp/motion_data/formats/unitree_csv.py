"""Unitree's CSV clips: position, xyzw and the joints in the URDF's order, at 30 frames a second."""

import io
import re

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.reading import Reading, plain_name
from legged_amp.robots.model import Robot

FPS = 30.0
_TIME = re.compile(r"(t|time|timestamp|seconds)([ _]*\(?s(ec)?\)?)?", re.IGNORECASE)


def recognises(file: MotionFile) -> bool:
    return file.layout is not None


def read(reading: Reading) -> Clip:
    assert reading.file.layout
    rows, header, fps = reading.file.rows, list(reading.file.layout.header), None
    if len(rows) > 2 and (np.diff(rows[:, 0]) == 1).all():  # a spreadsheet's or a data frame's row numbers
        rows, header = rows[:, 1:], header[1:]
    if header and _TIME.fullmatch(header[0]) and len(rows) > 1:
        fps = reading.stated_fps(_rate(rows[:, 0], reading))
        rows, header = rows[:, 1:], header[1:]
    known = {plain_name(name) for name in reading.robot.joint_names}
    if any(plain_name(name) in known for name in header[:7]):
        raise reading.error("its header has joints among the first seven columns. Put position and quaternion there.")
    if any(plain_name(name) in known for name in header[7:]):
        joint_pos = reading.joints_by_name(header[7:], rows[:, 7:])
    else:
        if header:
            reading.remarks.append(f"its header names no joint of '{reading.robot.name}', and is not used for them")
        joint_pos = reading.unnamed_joints(rows[:, 7:])
    axes = [re.sub(r"\s*[(\[].*", "", name)[-1:].lower() for name in header[:7]]
    if sorted(axes[:3]) == list("xyz") and sorted(axes[3:]) == list("wxyz"):
        root_pos = rows[:, [axes.index(axis) for axis in "xyz"]]
        quat, order = rows[:, [axes.index(axis, 3) for axis in "wxyz"]], None
    else:
        root_pos, quat, order = rows[:, :3], rows[:, 3:7], "xyzw"
    return reading.clip(fps or reading.unstated_fps(FPS), root_pos, quat, order, joint_pos)


def write(clip: Clip, robot: Robot) -> bytes:
    columns = [clip.root_pos, np.roll(clip.model_quat(robot), -1, 1), clip.joint_pos[:, robot.joints_in_model_order]]
    stream = io.BytesIO()
    np.savetxt(stream, np.hstack(columns), "%.8f", ",")
    return stream.getvalue()


def _rate(times: np.ndarray, reading: Reading) -> float:
    step = (times[-1] - times[0]) / (len(times) - 1)
    uneven = np.flatnonzero(~(np.abs(np.diff(times) - step) < step / 2))
    if uneven.size:
        raise reading.error(f"its time column is uneven at frame {uneven[0] + 1}. Resample it to one rate.")
    return 1 / step
