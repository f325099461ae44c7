"""Tables of a dog's 27 points in the world, as published with motion_imitation."""

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.skeletons.skeleton import Skeleton, assumed_fps, skeleton_of_points

_FPS = 60.0
_PARENTS = (-1, 0, 1, 2, 3, 4, 3, 6, 7, 8, 9, 3, 11, 12, 13, 14, 0, 16, 17, 18, 0, 20, 21, 22, 0, 24, 25)


def recognises(file: MotionFile) -> bool:
    return file.layout is not None and file.layout.width - 3 * len(_PARENTS) in (0, 1)


def read(file: MotionFile, flags: ReadSettings) -> Skeleton:
    points = file.rows[:, -3 * len(_PARENTS) :].reshape(len(file.rows), -1, 3)  # after any column of row numbers
    fps, remarks = assumed_fps(_FPS, flags.fps)
    names = [f"point {index}" for index in range(len(_PARENTS))]
    return skeleton_of_points(file.path, names, _PARENTS, points, fps, remarks=remarks)
