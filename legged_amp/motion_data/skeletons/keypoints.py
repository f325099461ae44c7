"""Joints' positions without rotations: SMPL's, as text-to-motion models save them, and motion_imitation's dog."""

import re

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.motion_file import UNNAMED_ARRAY, MotionFile
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.formats.registry import is_clip
from legged_amp.motion_data.skeletons.skeleton import Skeleton, skeleton_of_points
from legged_amp.motion_data.skeletons.smpl import RATE_KEY
from legged_amp.motion_data.skeletons.smpl_body import FEET, NAMES, PARENTS, ordinary_offsets

_SMPL_FPS, _DOG_FPS = 20.0, 60.0
_POSITIONS_KEY = re.compile(
    rf"(?i){UNNAMED_ARRAY}|motions?|positions|((global|world|posed|pred|smpl[hx]?)_)?(joints?|keypoints)(_?3d|_pos\w*)?"
)
_LIMBS = [joint for joint, name in enumerate(NAMES) if name.endswith(("knee", "ankle", "elbow", "wrist"))]
_MOST_STRETCH, _MOST_OUT_OF_PROPORTION = 0.2, 1.5  # generated bones waver by a few percent
_DOG_PARENTS = (-1, 0, 1, 2, 3, 4, 3, 6, 7, 8, 9, 3, 11, 12, 13, 14, 0, 16, 17, 18, 0, 20, 21, 22, 0, 24, 25)
_DOG_TOES = (10, 15, 19, 23)


def is_smpl(file: MotionFile) -> bool:
    """A robot's clip may carry the positions that it was made from."""
    return _positions_key(file) is not None and not is_clip(file)


def read_smpl(file: MotionFile, flags: ReadSettings) -> Skeleton:
    """(frames, joints, 3), or MDM's (joints, 3, frames), alone or in a batch. The body's 22 joints come first."""
    fields, key = file.fields, _positions_key(file)
    assert key
    batch = fields.numbers(key, *[None] * fields.values[key].ndim, finite=False)
    batch = batch.reshape(-1, *batch.shape[-3:])
    take = choose_take([str(place + 1) for place in range(len(batch))], flags.take, file.path) if len(batch) > 1 else 0
    points = batch[take] if batch.shape[-1] == 3 else batch[take].transpose(2, 0, 1)
    if fields.has("lengths"):  # the rest is padding
        points = points[: max(0, int(fields.numbers("lengths", len(batch))[take]))]
    if points.shape[1] < len(NAMES):
        raise fields.error(f"it has the positions of {points.shape[1]} joints. Save SMPL's 22 or more, in its order.")
    points = points[:, : len(NAMES)]
    for frame in np.flatnonzero(~(np.abs(points) < 1e9).all((1, 2)))[:1]:
        raise fields.error(f"a joint is NaN, infinite or huge in frame {frame} (counting from 0). Repair or cut it.")
    rate = fields.key_like(RATE_KEY)
    fps = fields.number(rate) if rate else _SMPL_FPS
    skeleton = skeleton_of_points(
        file.path, NAMES, PARENTS, points, fps, unit_m=1.0, may_drift=True, states_fps=bool(rate), feet=FEET
    )
    if not _has_human_limbs(points):
        raise fields.error(
            "its points are not SMPL's joints in SMPL's order: read so, its limbs stretch or are out of proportion. "
            "Save world positions in that order, or export the motion as BVH."
        )
    return skeleton


def _positions_key(file: MotionFile) -> str | None:
    for key, value in file.fields.values.items():
        is_points = isinstance(value, np.ndarray) and value.ndim in (3, 4) and value.size and 3 in value.shape[-2:]
        if is_points and _POSITIONS_KEY.fullmatch(str(key)):
            return key
    return None


def _has_human_limbs(points: np.ndarray) -> bool:
    bones = np.linalg.norm(points[:, _LIMBS] - points[:, np.array(PARENTS)[_LIMBS]], axis=-1)
    lengths = np.median(bones, axis=0)
    scales = lengths / np.linalg.norm(ordinary_offsets()[_LIMBS], axis=-1)
    is_rigid = (np.quantile(np.abs(bones - lengths), 0.9, axis=0) < _MOST_STRETCH * lengths).all()
    return bool(is_rigid and scales.max() < _MOST_OUT_OF_PROPORTION * scales.min())


def is_dog(file: MotionFile) -> bool:
    return file.layout is not None and file.layout.width - 3 * len(_DOG_PARENTS) in (0, 1)


def read_dog(file: MotionFile, _: ReadSettings) -> Skeleton:
    """A table of 27 points a row, after any column of row numbers."""
    names = [f"point {index}" for index in range(len(_DOG_PARENTS))]
    points = file.rows[:, -3 * len(names) :].reshape(len(file.rows), -1, 3)
    feet = tuple(names[toe] for toe in _DOG_TOES)
    return skeleton_of_points(file.path, names, _DOG_PARENTS, points, _DOG_FPS, states_fps=False, feet=feet)
