"""ASAP's and PBHC's joblib files: a dictionary of clips, whose ``pose_aa`` shows each joint's axis."""

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.formats.reading import Reading

_ROOT = "root_trans_offset"
# The joints that a humanoid's smaller variants lack. The G1 has two of 23 joints.
_LEFT_OUT = ((), ("wrist",), ("waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw"))


def recognises(file: MotionFile) -> bool:
    return file.fields.has(_ROOT) or bool(_takes(file))


def read(reading: Reading) -> Clip:
    fields, path = reading.file.fields, reading.file.path
    if takes := _takes(reading.file):
        fields = Fields(list(takes.values())[choose_take(list(takes), reading.flags.take, path)], path)
    root_pos = fields.numbers(_ROOT, None, 3)
    angles, names = fields.numbers("dof", len(root_pos), None), reading.stated_joint_names(fields)
    if not names and not reading.flags.joint_order:
        names = _names_by_axes(reading, fields, angles)
    quat = fields.numbers("root_rot", len(root_pos), 4)
    return reading.clip(reading.fps_of(fields), root_pos, quat, "xyzw", reading.joints(angles, names))


def _takes(file: MotionFile) -> dict[str, dict]:
    return {str(key): take for key, take in file.fields.values.items() if isinstance(take, dict) and _ROOT in take}


def _names_by_axes(reading: Reading, fields: Fields, angles: np.ndarray) -> list[str]:
    in_order = [reading.robot.joints[joint] for joint in reading.robot.joints_in_model_order]
    variants = ([joint for joint in in_order if not any(part in joint.name for part in parts)] for parts in _LEFT_OUT)
    fitting = [joints for joints in variants if len(joints) == angles.shape[1]]
    if not fitting:
        return []
    if fields.has("pose_aa"):
        turns = fields.numbers("pose_aa", len(angles), None, 3)[:, 1 : 1 + angles.shape[1]]
        fitting = [
            joints
            for joints in fitting
            if turns.shape[1] == len(joints)
            and np.allclose(turns, angles[..., None] * [j.axis for j in joints], atol=0.05)
        ]
    if not fitting:
        raise reading.misfit(
            f"by pose_aa, its joints do not turn about the axes of those of '{reading.robot.name}'. "
            "If dof is right, give its order with --joint-order."
        )
    reading.remarks.append(f"assumed the URDF's joint order, from {fitting[0][0].name} on (--joint-order sets another)")
    return [joint.name for joint in fitting[0]]
