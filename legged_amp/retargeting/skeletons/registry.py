"""The formats of raw motion capture."""

from types import ModuleType

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.retargeting.skeletons import asf_amc, bvh, deepmimic, dog_keypoints, poselib
from legged_amp.retargeting.skeletons.skeleton import Skeleton

SKELETON_FORMATS: dict[str, ModuleType] = {
    "BVH": bvh,
    "ASF/AMC": asf_amc,
    "DeepMimic": deepmimic,
    "poselib": poselib,
    "dog keypoints": dog_keypoints,
}


class NoMotionError(LeggedAmpError):
    """A skeleton or a pose that goes with motions, and is passed over in a folder."""


def find_skeleton_format(file: MotionFile) -> str | None:
    if any(module.is_skeleton(file) for module in (asf_amc, deepmimic, poselib)):
        raise NoMotionError(f"{file.path}: holds a skeleton, and no motion. Give a motion that goes with it.")
    return next((name for name, module in SKELETON_FORMATS.items() if module.recognises(file)), None)


def read_skeleton(file: MotionFile, flags: ReadSettings) -> tuple[Skeleton, str]:
    name = find_skeleton_format(file)
    assert name
    return SKELETON_FORMATS[name].read(file, flags), name
