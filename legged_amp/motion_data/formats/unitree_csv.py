"""Tables of a robot's joints.

Unitree's have position, xyzw and the joints in the URDF's order, at 30 frames a second. Those of BONES-SEED and the
SOMA retargeter have a header, centimetres, degrees and the root's extrinsic XYZ angles, at 120.
"""

import io
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.column_names import ANGLE_UNITS, find_joint_columns, is_in_degrees, words_of
from legged_amp.motion_data.formats.joint_orders import likelier_legs
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.motion_data.formats.table_header import (
    UNITS,
    Header,
    find_root_columns,
    is_time,
    metres_in_unit,
    read_header,
    seconds_in_unit,
)
from legged_amp.robots.model import Robot

FPS, _SOMA_FPS = 30.0, 120.0


def recognises(file: MotionFile) -> bool:
    return file.layout is not None


def read(reading: Reading) -> Clip:
    assert reading.file.layout
    rows, header = reading.file.rows, read_header(reading.file.layout, reading.robot.joint_names)
    fps, columns = _take_timing(rows, header, reading, FPS)
    position, quat, quat_order = _find_root(columns, header.names, reading)
    columns = [column for column in columns if column not in position + quat]
    names = header.listed_joints or [header.names[column] for column in columns]
    if header.listed_joints and len(find_joint_columns(tuple(names), reading.robot.joint_names)) > len(columns):
        raise reading.error(f"its header names more joints than the {len(columns)} that its rows hold. Fill them in.")
    if quat_order and header.quat_order and not reading.flags.quat_order:
        quat, quat_order = [quat[header.quat_order.index(axis)] for axis in "wxyz"], None
    root_pos = rows[:, position] * [metres_in_unit(header.names[column]) for column in position]
    return reading.clip(fps, root_pos, rows[:, quat], quat_order, reading.joints(rows[:, columns], names))


def is_soma(file: MotionFile) -> bool:
    return file.layout is not None and any(_soma_root(row) for row in file.layout.headers)


def read_soma(reading: Reading) -> Clip:
    assert reading.file.layout
    rows, header = reading.file.rows, read_header(reading.file.layout, reading.robot.joint_names)
    root = next(filter(None, map(_soma_root, reading.file.layout.headers)))
    fps, columns = _take_timing(rows, header, reading, _SOMA_FPS)
    joints = [column for column in columns if column not in root and words_of(header.names[column]) != ("frame",)]
    names = [name if ANGLE_UNITS.intersection(words_of(name)) else f"{name} (deg)" for name in header.names]
    root_pos = rows[:, root[:3]] * [metres_in_unit(header.names[column], 0.01) for column in root[:3]]
    turn = Rotation.from_euler("xyz", rows[:, root[3:]], degrees=is_in_degrees(names[root[3]]))
    joint_pos = reading.joints(rows[:, joints], [names[column] for column in joints])
    return reading.clip(fps, root_pos, turn.as_quat(scalar_first=True), None, joint_pos)


def _soma_root(names: Sequence[str]) -> list[int]:
    """The columns of root_translateX to root_rotateZ. Empty unless all are there."""
    bare = ["".join(word for word in words_of(name) if word not in UNITS) for name in names]
    wanted = [f"root{part}{axis}" for part in ("translate", "rotate") for axis in "xyz"]
    return list(map(bare.index, wanted)) if {*wanted} <= {*bare} else []


def _take_timing(rows: np.ndarray, header: Header, reading: Reading, usual: float) -> tuple[float, list[int]]:
    """The frame rate, and the columns that hold neither time nor row numbers."""
    counts_rows = (np.diff(rows, axis=0) == 1).all(0) & (len(rows) > 2)
    rates, others = [], []
    for column, name in enumerate(header.names):
        unit, words = seconds_in_unit(name), words_of(name)
        if is_time(name, rows[:, column]) and len(rows) > 1 and (unit or not counts_rows[column]):
            rates.append(partial(reading.fps_of_times, rows[:, column] * (unit or 1)))
        elif words[:1] == ("dt",):
            rates.append(partial(reading.fps_of_times, rows[:, column].cumsum() * (unit or 1)))
        elif words == ("fps",):
            rates.append(partial(reading.stated_fps, rows[0, column].item()))
        elif not counts_rows[column] or {"x", "y"}.intersection(words):  # 1 cm a frame is an ordinary speed
            others.append(column)
    if rates:
        return rates[0](), others
    if header.fps:
        reading.remarks.append(f"its title says {header.fps:g} frames a second")
        return reading.stated_fps(header.fps), others
    return reading.unstated_fps(usual), others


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
    """Bare rows, under a comment for whatever would otherwise be misread."""
    from legged_amp.motion_data.formats.plausibility import find_wrong_rate
    from legged_amp.robots.kinematics import kinematics_of

    order, titles = robot.joints_in_model_order, []
    if not np.isclose(clip.fps, FPS) or find_wrong_rate(clip, kinematics_of(robot)):
        titles.append(f"fps: {clip.fps:.10g}")
    if likelier_legs(clip, robot, order):
        titles.append("joints: " + " ".join(robot.joint_names[joint] for joint in order))
    rows = np.hstack([clip.root_pos, np.roll(clip.model_quat(robot), -1, 1), clip.joint_pos[:, order]])
    stream = io.BytesIO()
    np.savetxt(stream, rows, "%.8f", ",", header="\n".join(titles), encoding="utf-8")
    return stream.getvalue()
