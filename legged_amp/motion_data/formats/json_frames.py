"""JSON clips with ``Frames`` and ``FrameDuration``: motion_imitation's, Tencent's and TienKung-Lab's."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.joint_orders import UNITREE_LEGS
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.robots.model import NO_TURN

_BESIDES_JOINTS, _LEAST_JOINTS = 12, 10  # in TienKung-Lab's rows
_ROUNDED_RATES = {round(1 / fps, 3): float(fps) for fps in (24, 30, 60, 120)}


def has_frames(file: MotionFile) -> bool:
    """DeepMimic's have ``Frames`` too, but give the duration in each row."""
    return file.fields.has("FrameDuration") or file.fields.has("Frames", "LoopMode")


def clip_of(reading: Reading, joints: list[int] | None) -> Clip:
    """From rows that start with position, quaternion and joints. Without ``joints``, the file names them."""
    frames = reading.file.frames
    angles = frames[:, 7:19]
    joint_pos = (
        reading.joints_in_order(joints, angles) if joints else reading.joints(angles, reading.stated_joint_names())
    )
    fps = _fps(reading)
    return reading.clip(fps, frames[:, :3], frames[:, 3:7], "xyzw", joint_pos, **_weight_and_notes(reading.file))


def _fps(reading: Reading) -> float:
    seconds = reading.file.fields.number("FrameDuration")
    if not seconds > 0 and not reading.flags.fps:
        raise reading.error(f"FrameDuration is {seconds}. Give the seconds between frames.")
    return reading.stated_fps(1 / seconds if seconds > 0 else 0)


def _weight_and_notes(file: MotionFile) -> dict[str, Any]:
    fields = file.fields
    return {
        "weight": fields.number("MotionWeight") if fields.has("MotionWeight") else 1.0,
        "notes": {"loops": np.array(str(fields.values.get("LoopMode")).lower() == "wrap")},
    }


def is_tencent(file: MotionFile) -> bool:
    return file.fields.has("LegOrder") and file.frames.shape[1] == 19


def read_tencent(reading: Reading) -> Clip:
    """motion_imitation's columns, with the leg order stated."""
    stated = reading.file.fields.names("LegOrder")
    legs = [leg.upper().replace("H", "R") for leg in stated]
    if sorted(legs) != sorted(UNITREE_LEGS):
        raise reading.error(f"LegOrder is {stated!r:.80}. List FR, FL, HR and HL, once each.")
    return clip_of(reading, reading.leg_joints(legs))


def is_motion_imitation(file: MotionFile) -> bool:
    return has_frames(file) and file.frames.shape[1] == 19


def read_motion_imitation(reading: Reading) -> Clip:
    """Position, xyzw and twelve joints. The published clips are the Laikago's."""
    joints = None if reading.stated_joint_names() else reading.leg_joints(reading.flags.leg_order or UNITREE_LEGS)
    if joints and not reading.flags.leg_order:
        reading.assume_order(joints, "assumed the legs FR FL RR RL (--leg-order sets another)")
    clip = clip_of(reading, joints)
    if reading.robot.model_frame != NO_TURN:
        # The Laikago's clips were made in PyBullet, which places a robot by its centre of mass, 5 cm off the origin.
        clip.root_pos[:] -= clip.root_turn.apply(np.array(reading.robot.bodies[0].centre_of_mass))
    return clip


def is_tienkung(file: MotionFile) -> bool:
    """Twelve columns, and two for each joint."""
    if not has_frames(file):
        return False
    joints, odd = divmod(file.frames.shape[1] - _BESIDES_JOINTS, 2)
    return joints >= _LEAST_JOINTS and not odd


def read_tienkung(reading: Reading) -> Clip:
    frames = reading.file.frames
    # One kind ends in both feet, always below the root. The other ends in velocities, which change sign.
    if (frames[:, [-4, -1]] < -0.1).all():
        raise reading.error(
            "a motion_amp_expert file of TienKung-Lab, which has no root: it holds only joints, hands and feet. "
            "Give the file that it was made from, in the folder motion_visualization."
        )
    count = (frames.shape[1] - _BESIDES_JOINTS) // 2
    joint_pos = reading.joints(frames[:, 6 : 6 + count], reading.stated_joint_names())
    if rounded := _ROUNDED_RATES.get(reading.file.fields.number("FrameDuration")):
        reading.remarks.append(f"FrameDuration is taken as rounded from 1/{rounded:g} s")
    fps = reading.stated_fps(rounded) if rounded else _fps(reading)
    quat = Rotation.from_euler("XYZ", frames[:, 3:6]).as_quat(scalar_first=True)
    clip = reading.clip(fps, frames[:, :3], quat, None, joint_pos, **_weight_and_notes(reading.file))
    return reading.shifted_to_floor(clip)
