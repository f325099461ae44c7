"""Read one file of a robot's joints, recognised by its content."""

from dataclasses import dataclass, replace

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.formats.plausibility import find_wrong_rate, fit_to_robot
from legged_amp.motion_data.formats.reading import MisfitError, OtherBodyError, Reading
from legged_amp.motion_data.formats.registry import Format, find_format
from legged_amp.motion_data.remarks import retarget_command
from legged_amp.robots.kinematics import kinematics_of
from legged_amp.robots.loading import built_in_robot, whole_robot_of
from legged_amp.robots.model import Robot
from legged_amp.robots.spec import built_in_robots, robots_to_guess


@dataclass(frozen=True)
class ClipFile:
    clip: Clip
    robot: Robot
    format_name: str
    remarks: tuple[str, ...]
    """What was assumed or decided in reading it."""
    checks: ClipChecks


def read_clip_file(file: MotionFile, robot: Robot | None, flags: ReadSettings) -> ClipFile:
    """With no robot, the first built-in one that fits is taken."""
    found = find_format(file)
    if robot is None:
        return _read_for_any_robot(file, found, flags)
    try:
        return _read_as_whole_robots(file, found, robot, flags) or _read(file, found, robot, flags)
    except MisfitError as error:
        raise LeggedAmpError(f"{error} {_advice(file, found, robot, flags)}".strip()) from error


def _read(file: MotionFile, found: Format, robot: Robot, flags: ReadSettings) -> ClipFile:
    reading = Reading(file, robot, flags)
    checks = fit_to_robot(found.read(reading), kinematics_of(robot))
    if reading.assumes_fps and (problem := find_wrong_rate(checks.clip, kinematics_of(robot))):
        raise reading.error(problem)
    return ClipFile(checks.clip, robot, found.name, tuple(dict.fromkeys(reading.remarks)), checks)


def _read_as_whole_robots(file: MotionFile, found: Format, robot: Robot, flags: ReadSettings) -> ClipFile | None:
    """For a version of a built-in robot that lacks some joints, if the file is a clip of that robot."""
    if (whole := whole_robot_of(robot)) is None:
        return None
    try:
        read = _read(file, found, whole, flags)
    except MisfitError:
        return None
    columns = [whole.joint_names.index(name) for name in robot.joint_names]
    clip = replace(
        read.clip, robot=robot.name, joint_names=robot.joint_names, joint_pos=read.clip.joint_pos[:, columns]
    )
    moved = zip(whole.joint_names, np.abs(read.clip.joint_pos).max(0), strict=True)
    dropped = ", ".join(name for name, moves in moved if moves and name not in robot.joint_names)
    remarks = (*read.remarks, *[f"joints that '{robot.name}' lacks are left out: {dropped}"] * bool(dropped))
    return ClipFile(clip, robot, found.name, remarks, ClipChecks(clip, kinematics_of(robot)))


def _read_for_any_robot(file: MotionFile, found: Format, flags: ReadSettings) -> ClipFile:
    problems = []
    for name in dict.fromkeys([native.robot_of(file), *found.usual_robots, *robots_to_guess()]):
        try:
            if name and name in built_in_robots():
                return _read(file, found, built_in_robot(name), flags)
        except MisfitError as error:
            problems.append(error)
    # A quadruped's clip says nothing useful by having too few joints for a humanoid.
    telling = min(problems, key=lambda problem: isinstance(problem, OtherBodyError))
    raise MisfitError(f"{telling} It fits no built-in robot. {_name_the_model(found)}")


def _advice(file: MotionFile, found: Format, robot: Robot, flags: ReadSettings) -> str:
    try:
        owner = _read_for_any_robot(file, found, flags).robot.name
    except LeggedAmpError:
        return "" if native.robot_of(file) == robot.name else _name_the_model(found)
    command = retarget_command(file.path, robot.as_argument, owner)
    return f"It fits '{owner}'. To carry it over, add --source-robot {owner} to train, or use: {command}"


def _name_the_model(found: Format) -> str:
    usual = f" Published {found.name} clips are for {found.foreign_robot}." if found.foreign_robot else ""
    return (
        "If it is another robot's clip, give that robot's model as --source-robot FILE; "
        f"`legged-amp retarget` then carries it over.{usual}"
    )
