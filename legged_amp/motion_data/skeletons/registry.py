"""The formats of raw motion capture."""

from collections.abc import Callable
from dataclasses import dataclass

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.motion_file import MotionFile, NoMotionError
from legged_amp.motion_data.formats.registry import ADDED_FORMATS, AddedFormats
from legged_amp.motion_data.skeletons import asf_amc, bvh, c3d, deepmimic, dog_keypoints, fbx, gltf, poselib, smpl
from legged_amp.motion_data.skeletons.skeleton import Skeleton


@dataclass(frozen=True)
class SkeletonFormat:
    name: str
    recognises: Callable[[MotionFile], bool]
    read: Callable[[MotionFile, ReadSettings], Skeleton]


# The first that recognises a file reads it.
BUILT_IN_SKELETON_FORMATS = tuple(
    SkeletonFormat(name, module.recognises, module.read)
    for name, module in {
        "BVH": bvh,
        "FBX": fbx,
        "glTF": gltf,
        "C3D": c3d,
        "SMPL (AMASS, GVHMR)": smpl,
        "ASF/AMC": asf_amc,
        "DeepMimic": deepmimic,
        "poselib": poselib,
        "dog keypoints": dog_keypoints,
    }.items()
)
ADDED_SKELETON_FORMATS = AddedFormats[SkeletonFormat]("legged_amp.skeleton_formats")


def find_skeleton_format(file: MotionFile) -> SkeletonFormat | None:
    """None unless the file holds a skeleton's motion. Users' formats of either kind come before ours."""
    if any(own.recognises(file) for own in ADDED_FORMATS.all()):
        return None
    for own in ADDED_SKELETON_FORMATS.all():
        if own.recognises(file):
            return own
    if any(module.is_skeleton(file) for module in (asf_amc, deepmimic, poselib, smpl)):
        raise NoMotionError(f"{file.path}: holds a skeleton, and no motion. Give a motion that goes with it.")
    return next((known for known in BUILT_IN_SKELETON_FORMATS if known.recognises(file)), None)


def read_skeleton(file: MotionFile, flags: ReadSettings) -> tuple[Skeleton, str]:
    found = find_skeleton_format(file)
    assert found
    return found.read(file, flags), found.name
