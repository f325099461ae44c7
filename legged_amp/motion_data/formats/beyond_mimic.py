"""The archives of motion trackers: BeyondMimic's and mjlab's, and holosoma's, whose joints start with the root."""

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.column_names import only_numbers_columns
from legged_amp.motion_data.formats.joint_orders import joint_order
from legged_amp.motion_data.formats.reading import WRONG_M, Reading, link_errors
from legged_amp.motion_data.remarks import Evidence

_ORDERS = {"urdf": "the URDF's order, as mjlab saves them", "isaac": "breadth-first order, as Isaac Sim saves them"}
_FREE_JOINT = 7
_UNIT_LENGTH_ERROR = 2e-3


def recognises(file: MotionFile) -> bool:
    return file.fields.has("body_pos_w") or file.fields.has("body_quat_w")


def read(reading: Reading) -> Clip:
    """They store no names, so the bodies' positions decide the order."""
    fields, robot, asked = reading.file.fields, reading.robot, reading.flags.joint_order
    angles = fields.numbers("joint_pos", None, None)
    positions = fields.numbers("body_pos_w", len(angles), None, 3)
    quats = fields.numbers("body_quat_w", *positions.shape[:2], 4)
    if not positions.shape[1]:
        raise reading.error("body_pos_w holds no bodies. Save at least the root.")
    if fields.has("body_names") and fields.names("body_names")[:1] == ["world"] and positions.shape[1] > 1:
        positions, quats = positions[:, 1:], quats[:, 1:]
    fps = reading.fps_of(fields)
    names = reading.stated_joint_names()
    has_names = not only_numbers_columns(names)
    if has_names:
        joint_pos = reading.joints(angles, names)
    clips, errors = {}, {}
    for name in _ORDERS:
        order = joint_order(robot, name)
        joint_pos = joint_pos if has_names else reading.joints_in_order(order, angles)
        clips[name] = reading.clip(fps, positions[:, 0], quats[:, 0], "wxyz", joint_pos)
        bodies = [robot.bodies[0].name, *(robot.bodies[robot.joints[joint].body].name for joint in order)]
        if len(bodies) == positions.shape[1]:
            errors[name] = link_errors(robot, clips[name], bodies, positions)
    fitting = [name for name, by_link in errors.items() if np.mean(list(by_link.values())) < WRONG_M]
    if len(fitting) == 1:
        if asked and asked != fitting[0] and not has_names:
            raise reading.error(f"its bodies show that joints are in {_ORDERS[fitting[0]]}. Leave out --joint-order.")
        reading.remarks += [] if has_names else [Evidence(f"by kinematics, joints are in {_ORDERS[fitting[0]]}")]
        reading.check_links(errors[fitting[0]])
        return clips[fitting[0]]
    if not asked and not has_names:
        raise reading.error(
            f"its bodies' positions do not tell the order of its joints, for '{robot.name}'. "
            "Give --joint-order urdf if mjlab saved it, or --joint-order isaac if Isaac Sim did."
        )
    if errors and not fitting:
        reading.remarks.append("its bodies' positions agree with our kinematics in neither order, and are not used")
    return clips[asked or "urdf"]


def is_holosoma(file: MotionFile) -> bool:
    """Its retargeter saves ``qpos``, and its converter for training ``joint_pos`` with names and bodies."""
    fields = file.fields
    if not fields.has("joint_pos"):
        return fields.has("qpos") and not fields.key_like("jnt_type|root_rot|dof|dof_pos|frames|joints_list")
    rows = fields.numbers("joint_pos", None, None)
    if fields.has("joint_names"):
        return rows.shape[1] - len(fields.names("joint_names")) >= _FREE_JOINT - 1  # one name may be the root's
    return rows.shape[1] > _FREE_JOINT and _length_error(rows[:, 3:7]) < _UNIT_LENGTH_ERROR


def read_holosoma(reading: Reading) -> Clip:
    fields, names = reading.file.fields, reading.stated_joint_names()
    rows = fields.numbers("joint_pos" if fields.has("joint_pos") else "qpos", None, None)
    root, angles = rows[:, :_FREE_JOINT], rows[:, _FREE_JOINT:]
    if _length_error(root[:, :4]) < _UNIT_LENGTH_ERROR < _length_error(root[:, 3:]):
        reading.remarks.append("its root has the quaternion before the position, as OmniRetarget's")
        root = np.roll(root, 3, 1)
    has_spare_columns = angles.shape[1] - (len(names) or len(reading.robot.joints)) == _FREE_JOINT
    if has_spare_columns or fields.has("object_pos_w"):
        reading.remarks.append("the object that it handles is left out")
    joint_pos = reading.joints(angles[:, :-_FREE_JOINT] if has_spare_columns else angles, names)
    clip = reading.clip(reading.fps_of(fields), root[:, :3], root[:, 3:], "wxyz", joint_pos)
    if fields.has("body_names", "body_pos_w"):
        bodies = fields.names("body_names")
        positions = fields.numbers("body_pos_w", len(rows), len(bodies), 3)
        reading.check_links(link_errors(reading.robot, clip, bodies, positions))
    return clip


def _length_error(quats: np.ndarray) -> float:
    return float(np.abs(np.linalg.norm(quats, axis=1) - 1).max(initial=0))
