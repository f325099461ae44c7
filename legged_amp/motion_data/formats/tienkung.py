"""TienKung-Lab's JSON clips. Its two kinds have the same keys and width, so their content tells them apart."""

from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import json_frames
from legged_amp.motion_data.formats.floor import shifted_to_floor
from legged_amp.motion_data.formats.reading import Reading

_BESIDES_JOINTS = 12
_LEAST_JOINTS = 10
_ROUNDED_RATES = {round(1 / fps, 3): float(fps) for fps in (24, 30, 60, 120)}


def recognises(file: MotionFile) -> bool:
    """Twelve columns, and two for each joint."""
    if not json_frames.has_frames(file):
        return False
    joints, odd = divmod(file.frames.shape[1] - _BESIDES_JOINTS, 2)
    return joints >= _LEAST_JOINTS and not odd


def read(reading: Reading) -> Clip:
    frames = reading.file.frames
    # One kind ends in both feet, always below the root. The other ends in velocities, which change sign.
    if (frames[:, [-4, -1]] < -0.1).all():
        raise reading.error(
            "a motion_amp_expert file of TienKung-Lab, which has no root: it holds only joints, hands and feet. "
            "Give the file that it was made from, in the folder motion_visualization."
        )
    count = (frames.shape[1] - _BESIDES_JOINTS) // 2
    joint_pos = reading.joints(frames[:, 6 : 6 + count], reading.stated_joint_names())
    seconds = json_frames.frame_duration(reading)
    if seconds in _ROUNDED_RATES and not reading.flags.fps:
        reading.remarks.append(
            f"FrameDuration is taken as rounded from 1/{_ROUNDED_RATES[seconds]:g} s (--fps sets it)"
        )
    fps = (
        (reading.flags.fps or _ROUNDED_RATES[seconds]) if seconds in _ROUNDED_RATES else reading.stated_fps(1 / seconds)
    )
    quat = Rotation.from_euler("XYZ", frames[:, 3:6]).as_quat(scalar_first=True)
    clip = reading.clip(fps, frames[:, :3], quat, None, joint_pos, **json_frames.weight_and_notes(reading.file))
    return shifted_to_floor(clip, reading)
