"""MimicKit's pickles: position, the root's rotation vector, and joints in the order of its character's model."""

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.ball_joints import as_hinge_angles, find_ball_joints
from legged_amp.motion_data.formats.reading import Reading


def recognises(file: MotionFile) -> bool:
    return file.fields.has("frames")


def read(reading: Reading) -> Clip:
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
