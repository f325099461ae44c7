"""The files behind what a user names (a file, a folder or a set of the catalogue), and which kind each one is."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from legged_amp.catalogue.downloads import fetch_set
from legged_amp.configs.catalogue import CATALOGUE
from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB
from legged_amp.motion_data.containers.motion_file import MotionFile, NoMotionError, UnknownFormatError
from legged_amp.motion_data.formats.registry import find_format, is_clip
from legged_amp.motion_data.remarks import retarget_command
from legged_amp.motion_data.skeletons.registry import BUILT_IN_SKELETON_FORMATS, find_skeleton_format
from legged_amp.paths import check_path
from legged_amp.robots.model import Robot

if TYPE_CHECKING:
    from legged_amp.motion_data.formats.clip_files import ClipFile

log = logging.getLogger(__name__)

_PAPERWORK = re.compile(r"licen|readme|notice|copying|manifest|terms|thumbs\.db|desktop\.ini|.*\.bin$", re.IGNORECASE)
_NOT_MOTIONS = (".png", ".jpg", ".jpeg", ".gif", ".mp4", ".profile.yaml")
_SURELY_MOTIONS = (".npz", ".npy", ".json", ".pkl", ".csv", ".bvh", ".amc", ".fbx", ".glb", ".gltf", ".c3d")
_GLANCE_BYTES = 8 * MIB

T = TypeVar("T")


@dataclass(frozen=True)
class Listed:
    path: Path
    in_folder: bool

    def read(self, reader: Callable[[Path], T]) -> T | None:
        """None for what merely lies in a folder of motions. A damaged motion is never passed over."""
        try:
            return reader(self.path)
        except (UnknownFormatError, NoMotionError) as error:
            is_unknown = isinstance(error, UnknownFormatError)
            if not self.in_folder or (is_unknown and self.path.suffix.lower() in _SURELY_MOTIONS):
                raise
            if is_unknown:
                log.warning("%s: skipped, since it is not a clip in a known format.", self.path)
            return None


def list_source(source: str) -> list[Listed]:
    """A local file or folder wins over a set of the same name."""
    folder = fetch_set(source) if source in CATALOGUE and not Path(source).exists() else check_path(source)
    try:
        if not folder.is_dir():
            return [Listed(folder, in_folder=False)]
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise LeggedAmpError(f"{folder}: cannot be read ({error.strerror}). Check the path and its rights.") from error
    listed = []
    for path in paths:
        if path.name.startswith(".") or path.name.lower().endswith(_NOT_MOTIONS):
            continue
        if not path.is_dir():
            if not _PAPERWORK.match(path.name) or _is_motion(path):
                listed.append(Listed(path, in_folder=True))
        elif path.name != "characters":
            log.warning("%s: a folder inside a folder is not read. Name it too if it holds clips.", path)
    return listed


def nothing_found(source: str) -> LeggedAmpError:
    return LeggedAmpError(f"{source}: the folder holds no clips. Name the folder that the motion files are in.")


def is_mocap(file: MotionFile) -> bool:
    return find_skeleton_format(file) is not None


def _is_motion(path: Path) -> bool:
    try:
        file = MotionFile(path)
        return is_mocap(file) or is_clip(file)
    except LeggedAmpError:  # unless it is empty, a damaged motion, which is for its reader to report
        return path.is_file() and path.stat().st_size > 0


def read_robot_clip(file: MotionFile, robot: Robot | None, flags: ReadSettings) -> "ClipFile":
    """As ``read_clip_file``, with errors that know of skeletons too."""
    from legged_amp.motion_data.formats.clip_files import read_clip_file

    if found := find_skeleton_format(file):
        raise LeggedAmpError(
            f"{file.path}: holds the motion of a skeleton, as {found.name}, and not of a robot's joints. "
            f"Use: {retarget_command(file.path, robot.as_argument if robot else 'ROBOT')}"
        )
    _check_is_a_clip(file)
    return read_clip_file(file, robot, flags)


def glance_at(paths: Iterable[Path]) -> None:
    """Refuse what is plainly no motion before torch loads, which takes seconds. Much data is left to its readers."""
    budget = _GLANCE_BYTES
    for path in paths:
        if path.is_dir() and not any(path.iterdir()):
            raise nothing_found(str(path))
        if path.is_file() and (budget := budget - path.stat().st_size) >= 0 and not is_mocap(file := MotionFile(path)):
            _check_is_a_clip(file)


def _check_is_a_clip(file: MotionFile) -> None:
    try:
        find_format(file)
    except UnknownFormatError as error:
        names = ", ".join(known.name for known in BUILT_IN_SKELETON_FORMATS)
        raise UnknownFormatError(f"{error} Or, for a skeleton: {names}.") from error
