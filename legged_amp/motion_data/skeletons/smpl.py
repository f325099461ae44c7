"""SMPL, SMPL-H and SMPL-X motion, as AMASS, ASAP and GVHMR store it. The three share their first 22 joints."""

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.registry import is_clip
from legged_amp.motion_data.skeletons.skeleton import Pose, Skeleton
from legged_amp.motion_data.skeletons.smpl_body import FEET, NAMES, PARENTS, offsets_from_model, ordinary_offsets

_FPS = 30.0
_MODELS = {22: "smplx", 24: "smpl", 52: "smplh", 55: "smplx"}  # by the number of joints; GVHMR gives the body alone
RATE_KEY = "(mocap_?)?frame_?rate|fps"
_GVHMR = "smpl_params_global"
_POSES, _BODY_POSE, _ROOT_TURN, _ROOT_POS = "poses", "pose_body|body_pose", "root_orient|global_orient", "transl?"


def recognises(file: MotionFile) -> bool:
    """A robot's clip may carry the poses that it was made from."""
    fields = file.fields
    has_poses = fields.has(_POSES) and fields.key_like(f"{_ROOT_POS}|betas")
    return bool(has_poses or fields.key_like(f"{_BODY_POSE}|smpl_params_(global|incam)")) and not is_clip(file)


def is_skeleton(file: MotionFile) -> bool:
    """A body model, or the shape that AMASS puts beside a person's motions."""
    return bool(file.fields.key_like("betas|v_template")) and not recognises(file) and not is_clip(file)


def read(file: MotionFile, flags: ReadSettings) -> Skeleton:
    is_gvhmr = file.fields.has(_GVHMR)
    if file.fields.has("smpl_params_incam") and not is_gvhmr:
        raise file.fields.error(f"its motion is in the camera's frame alone. Save GVHMR's {_GVHMR} too.")
    fields = file.fields.section(_GVHMR) if is_gvhmr else file.fields
    turns = _rotation_vectors(fields)
    if not (key := fields.key_like(_ROOT_POS)):
        raise fields.error("it has no root: trans is missing. Save the motion with it.")
    root_pos = fields.numbers(key, len(turns), 3)
    rate = file.fields.key_like(RATE_KEY)
    fps = file.fields.number(rate) if rate else _FPS
    if flags.body_model:
        gender = fields.text("gender") if fields.has("gender") else "neutral"
        offsets, model = offsets_from_model(flags.body_model, _MODELS[turns.shape[1]], gender, _betas(fields))
        body = f"its bones are those of {model.name}"
    else:
        offsets, body = ordinary_offsets(), "assumed ordinary human proportions (--body-model gives the true ones)"

    def local_pose(joint: int) -> Pose:
        return offsets[joint] + (0 if joint else root_pos), Rotation.from_rotvec(turns[:, joint]).as_matrix()

    up_axis = "y" if is_gvhmr else None  # AMASS has Z up, but much that is saved in its layout does not
    return Skeleton(
        file.path,
        NAMES,
        PARENTS,
        len(turns),
        fps,
        local_pose,
        1.0,
        (body,),
        up_axis,
        may_drift=True,
        states_fps=bool(rate),
        feet=FEET,
    )


def _rotation_vectors(fields: Fields) -> np.ndarray:
    """(frames, joints, 3), the root first."""

    def by_joint(pattern: str) -> np.ndarray:
        key = fields.key_like(pattern) or pattern.partition("|")[0]
        is_nested = getattr(fields.values.get(key), "ndim", 2) == 3
        values = fields.numbers(key, None, None, 3) if is_nested else fields.numbers(key, None, None)
        if not is_nested and values.shape[1] % 3:
            raise fields.error(f"{key} has {values.shape[1]} columns. Save a rotation vector of 3 for each joint.")
        return values if is_nested else values.reshape(len(values), values.shape[1] // 3, 3)

    parts = [by_joint(_POSES)] if fields.has(_POSES) else [by_joint(_ROOT_TURN), by_joint(_BODY_POSE)]
    if len({len(part) for part in parts}) > 1 or (count := sum(part.shape[1] for part in parts)) not in _MODELS:
        shapes = " and ".join(str(part.shape) for part in parts)
        raise fields.error(f"its poses have shape {shapes}. Save 22, 24, 52 or 55 rotation vectors for each frame.")
    turns = np.concatenate(parts, 1)
    if np.abs(turns[:, 1 : len(NAMES)]).max(initial=0) > 4 * np.pi:
        raise fields.error(f"its {count} joints turn too far for radians. Save rotation vectors in radians.")
    return turns


def _betas(fields: Fields) -> np.ndarray:
    if not fields.has("betas"):
        return np.zeros(0)
    is_per_frame = getattr(fields.values["betas"], "ndim", 1) == 2
    return fields.numbers("betas", None, None).mean(0) if is_per_frame else fields.numbers("betas", None)
