"""Autodesk's FBX, binary or text."""

import re

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.motion_file import FBX_START, MotionFile
from legged_amp.motion_data.skeletons.scene import Take, no_animation, pose_of, skeleton_of_scene
from legged_amp.motion_data.skeletons.skeleton import Pose, Skeleton
from legged_amp.motion_data.skeletons.workers.process import parse_in_process


def recognises(file: MotionFile) -> bool:
    return file.data.startswith(FBX_START) or bool(
        re.search(r"(?m)^\s?; FBX \d|^\s?FBXHeaderExtension:", file.text[:4000])
    )


def read(file: MotionFile, flags: ReadSettings) -> Skeleton:
    content = file.data if file.is_binary else file.text.encode()
    scene, numbers = parse_in_process("fbx", "ufbx", content, file.path, flags.take)
    if not (animated := set(scene.pop("animated"))):
        raise no_animation(file.path)
    names, parents = scene.pop("names"), scene.pop("parents")
    ends = np.cumsum([scene["frames"] if node in animated else 1 for node in range(len(names))])
    tracks = np.split(np.frombuffer(numbers).reshape(-1, 10).copy(), ends[:-1])

    def node_pose(node: int) -> Pose:
        track = tracks[node]
        return pose_of(track[:, :3], track[:, 3:7], track[:, 7:], file.path)

    return skeleton_of_scene(file.path, names, parents, animated, node_pose, Take(**scene))
