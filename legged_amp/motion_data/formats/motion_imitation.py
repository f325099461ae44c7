"""motion_imitation's JSON clips: position, xyzw and twelve joints. The published ones are the Laikago's."""

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import json_frames
from legged_amp.motion_data.formats.reading import UNITREE_LEGS, Reading
from legged_amp.robots.model import NO_TURN


def recognises(file: MotionFile) -> bool:
    return json_frames.has_frames(file) and file.frames.shape[1] == 19


def read(reading: Reading) -> Clip:
    is_named = bool(reading.stated_joint_names())
    if not (is_named or reading.flags.leg_order):
        reading.remarks.append("assumed the legs FR FL RR RL (--leg-order sets another)")
    clip = json_frames.clip_of(
        reading, None if is_named else reading.leg_joints(reading.flags.leg_order or UNITREE_LEGS)
    )
    if reading.robot.model_frame != NO_TURN:
        # The Laikago's clips were made in PyBullet, which places a robot by its centre of mass, 5 cm off the origin.
        clip.root_pos[:] -= clip.root_turn.apply(np.array(reading.robot.bodies[0].centre_of_mass))
    return clip
