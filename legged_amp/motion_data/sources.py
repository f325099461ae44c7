"""From what a user names (files, folders, synthetic gaits) to clips for one robot."""

import logging
from collections.abc import Sequence
from pathlib import Path

from legged_amp.configs.experiment import CommandSettings
from legged_amp.configs.loading import SYNTHETIC_PREFIX
from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, decode_text, read_bytes
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.formats import amp_for_hardware, native
from legged_amp.motion_data.synthetic import cover_commands
from legged_amp.robots.kinematics import Kinematics

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 128 * MIB
_FORMATS = "Formats that can be read: legged-amp .npz and AMP_for_hardware JSON."
_PAPERWORK = ("licen", "readme", "notice", "copying", "manifest")


class UnknownFormatError(LeggedAmpError):
    pass


def load_clips(sources: Sequence[str], kinematics: Kinematics, commands: CommandSettings) -> list[Clip]:
    clips = []
    for source in sources:
        if source.startswith(SYNTHETIC_PREFIX):
            clips += cover_commands(kinematics.robot, source.removeprefix(SYNTHETIC_PREFIX), commands)
        elif Path(source).is_dir():
            clips += _read_folder(Path(source), kinematics)
        else:
            clips.append(read_clip(Path(source), kinematics))
    return clips


def read_clip(path: Path, kinematics: Kinematics) -> Clip:
    """Read a file, recognised by its content."""
    data = read_bytes(path, MAX_FILE_BYTES)
    if native.recognises(data):
        return native.read(data, path).for_robot(kinematics)
    try:
        text = decode_text(data, path)
    except LeggedAmpError as error:
        raise UnknownFormatError(f"{error} {_FORMATS}") from error
    if amp_for_hardware.recognises(text):
        return amp_for_hardware.read(text, path, kinematics).for_robot(kinematics)
    raise UnknownFormatError(f"{path}: not a clip in a known format. {_FORMATS}")


def _read_folder(folder: Path, kinematics: Kinematics) -> list[Clip]:
    clips = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.lower().startswith(_PAPERWORK):
            continue
        if path.is_dir():
            log.warning("%s: a folder inside a folder is not read. Name it too if it holds clips.", path)
            continue
        try:
            clips.append(read_clip(path, kinematics))
        except UnknownFormatError:
            if path.suffix.lower() in (".npz", ".json"):
                raise
            log.warning("%s: skipped, since it is not a clip in a known format.", path)
    if not clips:
        raise LeggedAmpError(f"{folder}: the folder holds no clips. {_FORMATS}")
    return clips
