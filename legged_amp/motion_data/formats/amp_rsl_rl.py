"""amp-rsl-rl's ``.npy`` files: a pickled dictionary with named joints."""

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.reading import Reading


def recognises(file: MotionFile) -> bool:
    return file.fields.has("joints_list") or file.fields.has("joint_positions")


def read(reading: Reading) -> Clip:
    fields = reading.file.fields
    names = fields.names("joints_list")
    joint_pos = reading.joints_by_name(names, fields.numbers("joint_positions", None, len(names)))
    root_pos = fields.numbers("root_position", len(joint_pos), 3)
    quat = fields.numbers("root_quaternion", len(joint_pos), 4)
    return reading.clip(reading.fps_of(fields), root_pos, quat, "xyzw", joint_pos)
