"""What ``legged-amp play`` shows of a clip or a mocap file."""

import argparse
from typing import TYPE_CHECKING

from legged_amp.cli import options
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.formats.remarks import tell_remarks

if TYPE_CHECKING:
    from legged_amp.viewing.take import Take


def take_of_file(arguments: argparse.Namespace, seconds: float | None) -> "Take":
    from legged_amp.motion_data.containers.motion_file import MotionFile
    from legged_amp.motion_data.source_files import is_mocap, read_robot_clip
    from legged_amp.retargeting.pipeline import retarget_file
    from legged_amp.robots.loading import load_robot
    from legged_amp.viewing.staging import take_of_clip

    settings, file = options.reading_settings(arguments), MotionFile(arguments.target)
    robot = load_robot(arguments.robot) if arguments.robot else None
    if is_mocap(file) or (robot and settings.read.source_robot and not arguments.source):
        if robot is None:
            raise LeggedAmpError(
                f"{file.path}: holds the motion of a skeleton. Name the robot to show it on with --robot."
            )
        result = retarget_file(file, robot, settings.read, settings.retarget)
        tell_remarks(file.path, result.source.remarks)
        return take_of_clip(result.clip, robot, seconds, result)
    read = read_robot_clip(
        file, robot if arguments.source else options.robot_of_files(arguments, settings), settings.read
    )
    tell_remarks(file.path, read.remarks)
    source = arguments.source and retarget_file(
        MotionFile(arguments.source), read.robot, settings.read, settings.retarget
    )
    if source and len(source.clip.root_pos) != len(read.clip.root_pos):
        raise LeggedAmpError(
            f"{file.path}: has {len(read.clip.root_pos)} frames, and {arguments.source} has another number. "
            "Give the clip as `retarget` wrote it, or play the source itself with --robot."
        )
    return take_of_clip(read.clip, read.robot, seconds, source)
