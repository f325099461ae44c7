"""The pickled dictionaries of ASAP and PBHC, of MimicKit, and of amp-rsl-rl."""

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.formats.joint_orders import as_hinge_angles, find_ball_joints
from legged_amp.motion_data.formats.reading import Reading

_ASAP_ROOT = "root_trans_offset"
# The joints that a humanoid's smaller variants lack. The G1 has two of 23 joints.
_LEFT_OUT = ((), ("wrist",), ("waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw"))


def is_asap(file: MotionFile) -> bool:
    return file.fields.has(_ASAP_ROOT) or bool(_takes(file))


def read_asap(reading: Reading) -> Clip:
    """A dictionary of clips, whose ``pose_aa`` shows each joint's axis."""
    fields, path = reading.file.fields, reading.file.path
    if takes := _takes(reading.file):
        fields = Fields(list(takes.values())[choose_take(list(takes), reading.flags.take, path)], path)
    root_pos = fields.numbers(_ASAP_ROOT, None, 3)
    angles, names = fields.numbers("dof", len(root_pos), None), reading.stated_joint_names(fields)
    if not names and not reading.flags.joint_order:
        names = _names_by_axes(reading, fields, angles)
    quat = fields.numbers("root_rot", len(root_pos), 4)
    return reading.clip(reading.fps_of(fields), root_pos, quat, "xyzw", reading.joints(angles, names))


def _takes(file: MotionFile) -> dict[str, dict]:
    return {str(key): take for key, take in file.fields.values.items() if isinstance(take, dict) and _ASAP_ROOT in take}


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


def is_mimickit(file: MotionFile) -> bool:
    return file.fields.has("frames")


def read_mimickit(reading: Reading) -> Clip:
    """Position, the root's rotation vector, and joints in the order of its character's model."""
    fields, robot = reading.file.fields, reading.robot
    frames, names = fields.numbers("frames", None, None, finite=False), reading.stated_joint_names()
    if frames.shape[1] == 18 and robot.name in ("a1", "go1") and not (names or reading.flags.leg_order):
        raise reading.misfit(f"MimicKit's quadruped is the Go2. For a clip of '{robot.name}', give its --leg-order.")
    columns = 6 + np.argsort(robot.joints_in_model_order)
    for joints in find_ball_joints(robot) if frames.shape[1] == 6 + len(columns) else ():
        # No rotation has no axis, and MimicKit's converter divided by it.
        unturned = np.isnan(frames[:, columns[joints]]).all(1)
        frames[np.ix_(unturned, columns[joints])] = 0
        if unturned.any():
            link = robot.bodies[robot.joints[joints[0]].body].name
            reading.remarks.append(f"the rotation of '{link}' is NaN in {unturned.sum()} frame(s), and is read as none")
    frames = Fields({"frames": frames}, reading.file.path).numbers("frames", None, None)
    joint_pos = as_hinge_angles(robot, reading.joints(frames[:, 6:], names))
    quat = Rotation.from_rotvec(frames[:, 3:6]).as_quat(scalar_first=True)
    notes = {"loops": np.array(fields.has("loop_mode") and fields.number("loop_mode") == 1)}
    return reading.clip(reading.fps_of(fields), frames[:, :3], quat, None, joint_pos, notes=notes)


def is_amp_rsl_rl(file: MotionFile) -> bool:
    has_angles = file.fields.has("joint_positions") and getattr(file.fields.values["joint_positions"], "ndim", 2) < 3
    return file.fields.has("joints_list") or has_angles


def read_amp_rsl_rl(reading: Reading) -> Clip:
    fields = reading.file.fields
    names = fields.names("joints_list")
    joint_pos = reading.joints_by_name(names, fields.numbers("joint_positions", None, len(names)))
    root_pos = fields.numbers("root_position", len(joint_pos), 3)
    quat = fields.numbers("root_quaternion", len(joint_pos), 4)
    return reading.clip(reading.fps_of(fields), root_pos, quat, "xyzw", joint_pos)
