"""Tells the motion of a skeleton, which must be retargeted, from a robot's clip."""

from pathlib import Path

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.clip_files import ClipFile, UnknownFormatError, read_clip_file
from legged_amp.motion_data.formats.folders import Listed, list_files
from legged_amp.motion_data.formats.registry import is_clip
from legged_amp.motion_data.formats.remarks import retarget_command
from legged_amp.motion_data.skeletons.registry import BUILT_IN_SKELETON_FORMATS, find_skeleton_format
from legged_amp.robots.model import Robot


def is_mocap(file: MotionFile) -> bool:
    return find_skeleton_format(file) is not None


def list_source(source: str) -> list[Listed]:
    """The files of a file, a folder or a set of the catalogue."""
    return list_files(source, _is_motion)


def _is_motion(path: Path) -> bool:
    try:
        file = MotionFile(path)
        return is_mocap(file) or is_clip(file)
    except LeggedAmpError:  # unless it is empty, a damaged motion, which is for its reader to report
        return path.is_file() and path.stat().st_size > 0


def read_robot_clip(file: MotionFile, robot: Robot | None, flags: ReadSettings) -> ClipFile:
    """As ``read_clip_file``, with errors that know of skeletons too."""
    if found := find_skeleton_format(file):
        raise LeggedAmpError(
            f"{file.path}: holds the motion of a skeleton, as {found.name}, and not of a robot's joints. "
            f"Use: {retarget_command(file.path, robot.as_argument if robot else 'ROBOT')}"
        )
    try:
        return read_clip_file(file, robot, flags)
    except UnknownFormatError as error:
        names = ", ".join(known.name for known in BUILT_IN_SKELETON_FORMATS)
        raise UnknownFormatError(f"{error} Or, for a skeleton: {names}.") from error
