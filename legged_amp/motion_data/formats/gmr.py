"""GMR's and TWIST's pickles."""

import numpy as np

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.pickles import portable_pickle
from legged_amp.motion_data.formats.reading import Reading, link_errors
from legged_amp.robots.frames import Frames
from legged_amp.robots.model import NO_TURN, Link, Robot

# TWIST2 looks links up by name, and stacks its clips, so a G1's must have just the 38 of GMR's model, in its order.
_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll", "toe")
_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw")
_G1_LINKS = (
    "pelvis",
    *(f"left_{part}_link" for part in _LEG),
    "pelvis_contour_link",
    *(f"right_{part}_link" for part in _LEG),
    *("waist_yaw_link", "waist_roll_link", "torso_link", "head_link", "head_mocap", "imu_in_torso"),
    *(
        name
        for side in ("left", "right")
        for name in (*(f"{side}_{part}_link" for part in _ARM), f"{side}_rubber_hand")
    ),
)
_G1_ADDED_LINKS = {
    "left_toe_link": ("left_ankle_roll_link", (0.1, 0, -0.02)),
    "right_toe_link": ("right_ankle_roll_link", (0.1, 0, -0.02)),
    "head_mocap": ("torso_link", (0, 0, 0.4)),
}


def recognises(file: MotionFile) -> bool:
    return file.fields.has("root_rot") or file.fields.has("dof_pos")


def read(reading: Reading) -> Clip:
    fields = reading.file.fields
    if not fields.has("root_pos"):
        raise reading.error("it has no root: root_pos is missing. Save it with root_pos and root_rot.")
    root_pos = fields.numbers("root_pos", None, 3)
    joint_pos = reading.joints(fields.numbers("dof_pos", len(root_pos), None), reading.stated_joint_names())
    quat = fields.numbers("root_rot", len(root_pos), 4)
    clip = reading.clip(reading.fps_of(fields), root_pos, quat, "xyzw", joint_pos)
    if fields.has("local_body_pos", "link_body_list"):
        names = fields.names("link_body_list")
        positions = fields.numbers("local_body_pos", len(root_pos), len(names), 3)
        reading.check_links(link_errors(reading.robot, clip, names, positions, in_root_frame=True))
    return clip


def write(clip: Clip, robot: Robot) -> bytes:
    frames, links = Frames.of(robot, clip.joint_pos), _links(robot)
    return portable_pickle(
        {
            "fps": float(clip.fps),
            "root_pos": clip.root_pos,
            "root_rot": np.roll(clip.model_quat(robot), -1, 1),
            "dof_pos": clip.joint_pos[:, robot.joints_in_model_order],
            "local_body_pos": np.stack([*map(frames.link_origin, links.values())], 1).astype(np.float32),
            "link_body_list": list(links),
        }
    )


def _links(robot: Robot) -> dict[str, Link]:
    if not robot.links.keys() >= {*_G1_LINKS} - _G1_ADDED_LINKS.keys():
        return robot.links
    added = {
        name: Link(body=robot.links[on].body, pos=pos, quat=NO_TURN) for name, (on, pos) in _G1_ADDED_LINKS.items()
    }
    return {name: (added | robot.links)[name] for name in _G1_LINKS}
