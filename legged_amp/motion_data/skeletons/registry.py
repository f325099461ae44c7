"""The formats of raw motion capture."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import MotionFile, NoMotionError
from legged_amp.motion_data.formats.registry import ADDED_FORMATS, AddedFormats
from legged_amp.motion_data.frame_rates import assumed_remark, find_rate_problem, given_over_stated
from legged_amp.motion_data.skeletons import asf_amc, bvh, c3d, deepmimic, fbx, gltf, keypoints, poselib, smpl
from legged_amp.motion_data.skeletons.skeleton import Skeleton

_SIZES_M = (0.2, 1.5)  # from the root to the feet. Outside these the unit is not the metre


@dataclass(frozen=True)
class SkeletonFormat:
    name: str
    recognises: Callable[[MotionFile], bool]
    read: Callable[[MotionFile, ReadSettings], Skeleton]


# The first that recognises a file reads it.
BUILT_IN_SKELETON_FORMATS = (
    SkeletonFormat("BVH", bvh.recognises, bvh.read),
    SkeletonFormat("FBX", fbx.recognises, fbx.read),
    SkeletonFormat("glTF", gltf.recognises, gltf.read),
    SkeletonFormat("C3D", c3d.recognises, c3d.read),
    SkeletonFormat("SMPL (AMASS, GVHMR)", smpl.recognises, smpl.read),
    SkeletonFormat("ASF/AMC", asf_amc.recognises, asf_amc.read),
    SkeletonFormat("DeepMimic", deepmimic.recognises, deepmimic.read),
    SkeletonFormat("poselib", poselib.recognises, poselib.read),
    SkeletonFormat("SMPL joint positions", keypoints.is_smpl, keypoints.read_smpl),
    SkeletonFormat("dog keypoints", keypoints.is_dog, keypoints.read_dog),
)
ADDED_SKELETON_FORMATS = AddedFormats[SkeletonFormat]("legged_amp.skeleton_formats")


def find_skeleton_format(file: MotionFile) -> SkeletonFormat | None:
    """None unless the file holds a skeleton's motion. Users' formats of either kind come before ours."""
    if any(own.recognises(file) for own in ADDED_FORMATS.all()):
        return None
    for own in ADDED_SKELETON_FORMATS.all():
        if own.recognises(file):
            return own
    if any(module.is_skeleton(file) for module in (asf_amc, deepmimic, poselib, smpl)) and not keypoints.is_smpl(file):
        raise NoMotionError(f"{file.path}: holds a skeleton, and no motion. Give a motion that goes with it.")
    return next((known for known in BUILT_IN_SKELETON_FORMATS if known.recognises(file)), None)


def read_skeleton(file: MotionFile, flags: ReadSettings) -> tuple[Skeleton, str]:
    found = find_skeleton_format(file)
    assert found
    return _at_its_rate(found.read(file, flags), flags.fps), found.name


def _at_its_rate(skeleton: Skeleton, given: float | None) -> Skeleton:
    if skeleton.states_fps:
        fps, remarks = given_over_stated(given, skeleton.fps)
    else:
        fps, remarks = given or skeleton.fps, [] if given else [assumed_remark(skeleton.fps)]
    if not 5 <= fps <= 2000:
        raise LeggedAmpError(f"{skeleton.origin}: {fps:g} frames a second is outside 5 to 2000. Give --fps.")
    if skeleton.feet and not (given or skeleton.states_fps):
        feet = np.stack([skeleton.position(skeleton.names.index(name)) for name in skeleton.feet], 1)
        root = skeleton.position(0)
        size = float(np.median(np.linalg.norm(feet.mean(1) - root, axis=1)))
        if _SIZES_M[0] < size < _SIZES_M[1] and (problem := find_rate_problem(fps, root, feet, None, size)):
            raise LeggedAmpError(f"{skeleton.origin}: {problem}")
    return replace(skeleton, fps=fps, remarks=(*skeleton.remarks, *remarks))
