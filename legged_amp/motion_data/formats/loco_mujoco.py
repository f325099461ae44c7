"""LocoMuJoCo's archives: an array for each joint before its release 1.0, and MuJoCo's ``qpos`` from then on."""

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.formats.reading import Reading

_FPS = 500.0
_FREE, _BALL = 0, 1
_REST_HEIGHTS_M = {"h1": 1.045, "g1": 0.755, "a1": 0.43}
# The slides along X, Y and Z, the hinges in turn, and their axes and signs.
_ROOTS = {
    "pelvis": (("tx", "tz", "ty", "tilt", "list", "rotation"), "YXZ", (-1, 1, 1)),
    "trunk": (("tx", "ty", "tz", "list", "tilt", "rotation"), "XYZ", (1, 1, 1)),
}
_SIDED_NAMES = {
    "hip_flexion_{s}": "hip_pitch",
    "hip_adduction_{s}": "hip_roll",
    "hip_rotation_{s}": "hip_yaw",
    "knee_angle_{s}": "knee",
    "ankle_angle_{s}": "ankle",
    "{s}_arm_shy": "shoulder_pitch",
    "{s}_arm_shx": "shoulder_roll",
    "{s}_arm_shz": "shoulder_yaw",
    "{side}_elbow_pitch_joint": "elbow",
    "{side}_elbow_roll_joint": "wrist_roll",
}
_UNITREE_NAMES = {"back_bkz": "torso_joint", "torso_joint": "waist_yaw_joint"} | {
    theirs.format(s=side[0], side=side): f"{side}_{part}_joint"
    for theirs, part in _SIDED_NAMES.items()
    for side in ("left", "right")
}


def recognises(file: MotionFile) -> bool:
    fields = file.fields
    has_tracks = any(str(key).startswith("q_") and f"d{key}" in fields.values for key in fields.values)
    return has_tracks or fields.has("qpos", "jnt_type") or any(fields.has(f"q_{root}_tilt") for root in _ROOTS)


def read(reading: Reading) -> Clip:
    fields, robot = reading.file.fields, reading.robot
    is_recent = fields.has("qpos")
    tracks = _tracks_of_qpos(reading) if is_recent else _tracks_by_key(reading)
    rows = _take(reading, len(next(iter(tracks.values()))))
    tracks = {name: track[rows] for name, track in tracks.items()}
    free = next((name for name, track in tracks.items() if track.shape[1] == 7), None)
    root_pos, quat = np.split(tracks.pop(free), [3], 1) if free else _pop_hinged_root(tracks, reading)
    names = [name if name in robot.joint_names else _UNITREE_NAMES.get(name, name) for name in tracks]
    joint_pos = reading.joints_by_name(names, np.hstack([root_pos[:, :0], *tracks.values()]))
    fps = reading.fps_of(fields) if is_recent else reading.unstated_fps(_FPS)
    rest_height = 0.0 if free else _REST_HEIGHTS_M.get(robot.name, 0.0)
    clip = reading.clip(fps, root_pos + np.array([0, 0, rest_height]), quat, None, joint_pos)
    return clip if free else reading.shifted_to_floor(clip)  # its models are not all the makers' latest


def _tracks_by_key(reading: Reading) -> dict[str, np.ndarray]:
    fields = reading.file.fields
    keys = [key for key in fields.values if str(key).startswith("q_")]
    frames = len(fields.numbers(keys[0], None))
    return {key.removeprefix("q_"): fields.numbers(key, frames)[:, None] for key in keys}


def _tracks_of_qpos(reading: Reading) -> dict[str, np.ndarray]:
    fields = reading.file.fields
    names = fields.names("joint_names")
    kinds = fields.numbers("jnt_type", len(names))
    if not names or _BALL in kinds or _FREE in kinds[1:]:
        raise reading.error("it has no joints, a ball joint or a second free joint. Give a clip of one robot's hinges.")
    ends = np.cumsum(np.where(kinds == _FREE, 7, 1))
    return dict(zip(names, np.split(fields.numbers("qpos", None, int(ends[-1])), ends[:-1], 1), strict=True))


def _take(reading: Reading, frames: int) -> slice:
    """Its trajectories lie end to end, and are called 1, 2 and so on."""
    fields = reading.file.fields
    points = fields.numbers("split_points", None).clip(0, frames).astype(int) if fields.has("split_points") else ()
    spans = list(pairwise(sorted({0, *points, frames}))) or [(0, 0)]
    names = [str(number + 1) for number in range(len(spans))]
    return slice(*spans[choose_take(names, reading.flags.take, reading.file.path)])


def _pop_hinged_root(tracks: dict[str, np.ndarray], reading: Reading) -> list[np.ndarray]:
    for root, (parts, axes, signs) in _ROOTS.items():
        if all(f"{root}_{part}" in tracks for part in parts):
            values = np.hstack([tracks.pop(f"{root}_{part}") for part in parts])
            return [values[:, :3], Rotation.from_euler(axes, values[:, 3:] * signs).as_quat(scalar_first=True)]
    raise reading.error(
        "it has no root: neither a free joint, nor the three slides and three hinges of a pelvis or a trunk. "
        "Save the whole trajectory."
    )
