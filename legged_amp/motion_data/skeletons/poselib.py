"""poselib's ``SkeletonMotion`` files, as Isaac Gym's AMP examples use them."""

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.skeletons.skeleton import Pose, Skeleton, turn_of


def recognises(file: MotionFile) -> bool:
    return file.fields.has("skeleton_tree")


def is_skeleton(file: MotionFile) -> bool:
    return recognises(file) and not file.fields.has("fps")


def read(file: MotionFile, _: ReadSettings) -> Skeleton:
    fields, tree = _unwrapped(file.fields, file), _unwrapped(file.fields.section("skeleton_tree"), file)
    names = tree.names("node_names")
    parents = tree.numbers("parent_indices", len(names)).astype(int).tolist()
    offsets = tree.numbers("local_translation", len(names), 3)
    quats = fields.numbers("rotation", None, len(names), 4)
    root_pos = fields.numbers("root_translation", len(quats), 3)
    is_local = np.array_equal(fields.values.get("is_local", True), True)

    def local_pose(index: int) -> Pose:
        turn = turn_of(quats[:, index], file.path)
        if parents[index] < 0:
            return root_pos, turn
        return offsets[index], turn if is_local else turn_of(quats[:, parents[index]], file.path).mT @ turn

    return Skeleton(file.path, names, parents, len(quats), fields.number("fps"), local_pose)


def _unwrapped(fields: Fields, file: MotionFile) -> Fields:
    """poselib stores each array as ``{"arr": array, "context": ...}``."""
    items = fields.values.items()
    return Fields({key: value.get("arr") if isinstance(value, dict) else value for key, value in items}, file.path)
