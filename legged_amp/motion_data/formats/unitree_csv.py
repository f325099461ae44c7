"""Unitree's CSV clips: position, xyzw and the joints in the URDF's order, at 30 frames a second."""

import io
from functools import partial

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.column_names import find_joint_columns, words_of
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.motion_data.formats.table_header import (
    Header,
    find_root_columns,
    is_time,
    metres_in_unit,
    read_header,
    seconds_in_unit,
)
from legged_amp.robots.model import Robot

FPS = 30.0


def recognises(file: MotionFile) -> bool:
    return file.layout is not None


def read(reading: Reading) -> Clip:
    assert reading.file.layout
    rows, header = reading.file.rows, read_header(reading.file.layout, reading.robot.joint_names)
    fps, columns = _take_timing(rows, header, reading)
    position, quat, quat_order = _find_root(columns, header.names, reading)
    columns = [column for column in columns if column not in position + quat]
    names = header.listed_joints or [header.names[column] for column in columns]
    if header.listed_joints and len(find_joint_columns(tuple(names), reading.robot.joint_names)) > len(columns):
        raise reading.error(f"its header names more joints than the {len(columns)} that its rows hold. Fill them in.")
    if quat_order and header.quat_order and not reading.flags.quat_order:
        quat, quat_order = [quat[header.quat_order.index(axis)] for axis in "wxyz"], None
    root_pos = rows[:, position] * [metres_in_unit(header.names[column]) for column in position]
    return reading.clip(fps, root_pos, rows[:, quat], quat_order, reading.joints(rows[:, columns], names))


def _take_timing(rows: np.ndarray, header: Header, reading: Reading) -> tuple[float, list[int]]:
    """The frame rate, and the columns that hold neither time nor row numbers."""
    counts_rows = (np.diff(rows, axis=0) == 1).all(0) & (len(rows) > 2)
    rates, others = [], []
    for column, name in enumerate(header.names):
        unit, words = seconds_in_unit(name), words_of(name)
        if is_time(name, rows[:, column]) and len(rows) > 1 and (unit or not counts_rows[column]):
            rates.append(partial(reading.rate_of_times, rows[:, column] * (unit or 1)))
        elif words[:1] == ("dt",):
            rates.append(partial(reading.rate_of_times, rows[:, column].cumsum() * (unit or 1)))
        elif words == ("fps",):
            rates.append(rows[0, column].item)
        elif not counts_rows[column]:
            others.append(column)
    if rates:
        return reading.stated_fps(rates[0]()), others
    if header.fps and not reading.flags.fps:
        reading.remarks.append(f"its title says {header.fps:g} frames a second (--fps sets another)")
        return header.fps, others
    return reading.unstated_fps(FPS), others


def _find_root(columns: list[int], names: list[str], reading: Reading) -> tuple[list[int], list[int], str | None]:
    """The columns of the position and of the quaternion, and the order that is assumed of that."""
    of_joints = {c for found in find_joint_columns(tuple(names), reading.robot.joint_names).values() for c in found}
    free = [column for column in columns if column not in of_joints]
    named = find_root_columns([names[column] for column in free])
    position, quat = ([free[place] for place in places or ()] for places in named)
    unnamed = [column for column in columns[:7] if column not in position + quat]
    if len(free) < 7 or (not (position and quat) and (of_joints & {*unnamed} or len(unnamed + position + quat) != 7)):
        raise reading.error(
            "it has no root: no columns are named for a position and a quaternion, nor do seven come before the "
            "joints. Add them, as x, y, z, qx, qy, qz, qw."
        )
    return position or unnamed[:3], quat or unnamed[-4:], None if quat else "xyzw"


def write(clip: Clip, robot: Robot) -> bytes:
    columns = [clip.root_pos, np.roll(clip.model_quat(robot), -1, 1), clip.joint_pos[:, robot.joints_in_model_order]]
    stream = io.BytesIO()
    np.savetxt(stream, np.hstack(columns), "%.8f", ",")
    return stream.getvalue()
