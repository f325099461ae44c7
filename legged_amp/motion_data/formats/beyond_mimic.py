"""BeyondMimic's and mjlab's archives. They store no names, so the bodies' positions decide the order."""

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.column_names import only_numbers_columns
from legged_amp.motion_data.formats.joint_orders import joint_order
from legged_amp.motion_data.formats.reading import WRONG_M, Reading, link_errors
from legged_amp.motion_data.formats.remarks import Evidence

_ORDERS = {"urdf": "the URDF's order, as mjlab saves them", "isaac": "breadth-first order, as Isaac Sim saves them"}


def recognises(file: MotionFile) -> bool:
    return file.fields.has("body_pos_w") or file.fields.has("body_quat_w")


def read(reading: Reading) -> Clip:
    fields, robot, asked = reading.file.fields, reading.robot, reading.flags.joint_order
    angles = fields.numbers("joint_pos", None, None)
    positions = fields.numbers("body_pos_w", len(angles), None, 3)
    quats = fields.numbers("body_quat_w", *positions.shape[:2], 4)
    if not positions.shape[1]:
        raise reading.error("body_pos_w holds no bodies. Save at least the root.")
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
