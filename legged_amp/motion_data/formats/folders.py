"""The files behind what a user names: a file, a folder or a set of the catalogue."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from legged_amp.catalogue.downloads import fetch_set
from legged_amp.configs.catalogue import CATALOGUE
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.formats.clip_files import UnknownFormatError
from legged_amp.paths import check_path

log = logging.getLogger(__name__)

_PAPERWORK = re.compile(r"licen|readme|notice|copying|manifest|terms|thumbs\.db|desktop\.ini|.*\.bin$", re.IGNORECASE)
_NOT_MOTIONS = (".png", ".jpg", ".jpeg", ".gif", ".mp4", ".profile.yaml")
_SURELY_MOTIONS = (".npz", ".npy", ".json", ".pkl", ".csv", ".bvh", ".amc", ".fbx", ".glb", ".gltf", ".c3d")

T = TypeVar("T")


class NoMotionError(LeggedAmpError):
    """A skeleton or a pose that goes with motions, and is passed over in a folder."""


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


def list_files(source: str, is_motion: Callable[[Path], bool]) -> list[Listed]:
    """A local file or folder wins over a set of the same name. ``is_motion`` judges what is named like paperwork."""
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
            if not _PAPERWORK.match(path.name) or is_motion(path):
                listed.append(Listed(path, in_folder=True))
        elif path.name != "characters":
            log.warning("%s: a folder inside a folder is not read. Name it too if it holds clips.", path)
    return listed


def nothing_found(source: str) -> LeggedAmpError:
    return LeggedAmpError(f"{source}: the folder holds no clips. Name the folder that the motion files are in.")
