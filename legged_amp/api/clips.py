"""Robots and clips."""

from dataclasses import replace
from os import fspath
from pathlib import Path
from typing import Any

from legged_amp.api.manners import as_library, as_overrides
from legged_amp.configs.documents import validate
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import with_overrides
from legged_amp.errors import LeggedAmpError
from legged_amp.files import exists, write_bytes
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.editing import Edits, edited
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.formats.plausibility import fit_to_robot
from legged_amp.motion_data.formats.writing import choose_format, encode
from legged_amp.motion_data.remarks import tell_remarks
from legged_amp.motion_data.source_files import read_robot_clip
from legged_amp.paths import Inputs, check_free, check_path, make_folder
from legged_amp.retargeting import pipeline
from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.performer import performer_of_clip
from legged_amp.retargeting.standardising import standardise
from legged_amp.robots import loading
from legged_amp.robots.kinematics import kinematics_of
from legged_amp.robots.loading import load_source_robot
from legged_amp.robots.model import Robot
from legged_amp.robots.spec import built_in_robots

_READING = ("read", "retarget")


def load_robot(robot: str | Path | Robot) -> Robot:
    """A robot's model.

    Args:
        robot: A built-in name or a spec file. A ``Robot`` is returned as it is.
    """
    with as_library():
        return robot if isinstance(robot, Robot) else loading.load_robot(fspath(robot))


def load_clip(path: str | Path, robot: str | Path | Robot | None = None, **settings: Any) -> Clip:
    """Read a robot's clip, in any format. Mocap of a skeleton is for ``retarget``.

    Args:
        path: The file.
        robot: Whose clip it is. None takes the first built-in robot that it fits.
        **settings: Keys of the section ``read``, such as ``fps=60``.

    Returns:
        The clip, with its joints in the robot's order.
    """
    with as_library():
        flags = _reading_settings(settings).read
        owner = load_source_robot(flags.source_robot) if flags.source_robot else load_robot(robot) if robot else None
        read = read_robot_clip(MotionFile(check_path(path)), owner, flags)
        tell_remarks(path, read.remarks)
        return read.clip


def retarget(source: str | Path | Clip, robot: str | Path | Robot, **settings: Any) -> Clip:
    """Carry mocap, or another robot's clip, over to a robot.

    Args:
        source: A file, or a clip. A clip of a robot that is not built in needs ``source_robot``.
        robot: The robot to carry it to.
        **settings: Keys of the sections ``read`` and ``retarget``, such as ``unit=0.01``.
    """
    with as_library():
        given, target = _reading_settings(settings), load_robot(robot)
        if isinstance(source, Clip):
            named, source = given.read.source_robot, replace(source, fps=given.read.fps or source.fps)
            owner = load_source_robot(named) if named else _owner(source, None, "source_robot")
            performer = standardise(performer_of_clip(_fitted(source, owner), owner), given.retarget, 1.0, "z")
            result = pipeline.retarget(performer, Anatomy(target), given.retarget)
        else:
            result = pipeline.retarget_file(MotionFile(check_path(source)), target, given.read, given.retarget)
        tell_remarks(result.clip.origin, result.source.remarks)
        result.quality.tell(result.clip.origin)
        return result.clip


def edit_clip(
    clip: Clip,
    *,
    trim: tuple[float, float] | None = None,
    smooth: float | None = None,
    resample: float | None = None,
    floor: bool = False,
    mirror: bool = False,
    label: str | None = None,
    weight: float | None = None,
    robot: str | Path | Robot | None = None,
) -> Clip:
    """A changed copy. The changes are made in the order of the arguments.

    Args:
        clip: It is left as it is.
        trim: The start and the end to keep, s.
        smooth: The standard deviation of a blur, s.
        resample: Frames a second.
        floor: Move the root so that the lowest foot meets the floor.
        mirror: Swap left and right.
        label: A name, which can serve as a style.
        weight: How often training draws it, against other clips.
        robot: The clip's, if that is not built in.
    """
    changes = {"trim": trim, "smooth": smooth, "resample": resample, "floor": floor, "mirror": mirror}
    with as_library():
        edits, owner = validate(Edits, changes | {"label": label, "weight": weight}, "arguments"), _owner(clip, robot)
        return edited(_fitted(clip, owner), owner, edits)[0]


def save_clip(
    clip: Clip,
    path: str | Path,
    *,
    format: str | None = None,
    overwrite: bool = False,
    robot: str | Path | Robot | None = None,
) -> None:
    """Write a clip, whole or not at all.

    Args:
        clip: To write.
        path: The file. Its folder is made if need be.
        format: ``native``, ``amp_for_hardware``, ``unitree_csv``, ``gmr`` or ``isaac_lab``. None follows the extension.
        overwrite: Replace a file that exists, unless the clip was retargeted from it.
        robot: The clip's, for another tool's format, if that is not built in.
    """
    with as_library():
        out = check_path(path)
        check_free(out, overwrite)
        Inputs([None if isinstance(robot, Robot) else robot, _retargeted_from(clip, out)]).check_spared(out)
        if (format_name := choose_format(format, out)) == "native":
            content = native.pack(clip)
        else:
            owner = _owner(clip, robot)
            content = encode(_fitted(clip, owner), owner, format_name)[1]
        make_folder(out.parent)
        write_bytes(out, content)


def _retargeted_from(clip: Clip, out: Path) -> Path | None:
    """``out``, if that is the clip's source. Only our own format and retargeting give a clip contacts."""
    if "contacts" in clip.notes and exists(Path(clip.origin)) and out.exists() and out.samefile(clip.origin):
        return out if native.robot_of(MotionFile(out)) != clip.robot else None
    return None


def _reading_settings(settings: dict[str, Any]) -> Experiment:
    overrides = as_overrides(settings, _READING)
    experiment = with_overrides(Experiment(robot="", motions=("",)), overrides)
    for key in overrides:
        if key.partition(".")[0] not in _READING:
            raise LeggedAmpError(f"arguments: '{key}' has no bearing on reading a file. Leave it out.")
    return experiment


def _owner(clip: Clip, robot: str | Path | Robot | None, keyword: str = "robot") -> Robot:
    if robot is None and clip.robot not in built_in_robots():
        raise LeggedAmpError(f"{clip.origin}: its robot '{clip.robot}' is not built in. Give its spec as {keyword}=.")
    return load_robot(robot) if robot else loading.built_in_robot(clip.robot)


def _fitted(clip: Clip, robot: Robot) -> Clip:
    return fit_to_robot(clip, kinematics_of(robot)).clip
