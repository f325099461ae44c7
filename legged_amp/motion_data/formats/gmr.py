"""GMR's and TWIST's pickles."""

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.pickles import portable_pickle
from legged_amp.motion_data.formats.reading import Reading, link_errors
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot


def recognises(file: MotionFile) -> bool:
    return file.fields.has("root_rot") or file.fields.has("dof_pos")


def read(reading: Reading) -> Clip:
    fields = reading.file.fields
    root_pos = fields.numbers("root_pos", None, 3)
    if fields.has("dof_names"):
        names = fields.names("dof_names")
        joint_pos = reading.joints_by_name(names, fields.numbers("dof_pos", len(root_pos), len(names)))
    else:
        joint_pos = reading.unnamed_joints(fields.numbers("dof_pos", len(root_pos), None))
    quat = fields.numbers("root_rot", len(root_pos), 4)
    clip = reading.clip(reading.stated_fps(fields.number("fps")), root_pos, quat, "xyzw", joint_pos)
    if fields.has("local_body_pos", "link_body_list"):
        names = fields.names("link_body_list")
        positions = fields.numbers("local_body_pos", len(root_pos), len(names), 3)
        reading.check_links(link_errors(reading.robot, clip, names, positions, in_root_frame=True))
    return clip


def write(clip: Clip, robot: Robot) -> bytes:
    frames = Frames.of(robot, clip.joint_pos)
    return portable_pickle(
        {
            "fps": clip.fps,
            "root_pos": clip.root_pos,
            "root_rot": np.roll(clip.model_quat(robot), -1, 1),
            "dof_pos": clip.joint_pos[:, robot.joints_in_model_order],
            "local_body_pos": np.stack([*map(frames.link_origin, robot.links.values())], 1).astype(np.float32),
            "link_body_list": list(robot.links),
        }
    )
