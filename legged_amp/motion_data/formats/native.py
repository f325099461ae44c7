"""Our own clip file: an ``.npz`` with no pickles."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from legged_amp.errors import check_format_version
from legged_amp.files import write_bytes
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.archives import pack_npz
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.reading import Reading

CLIP_FORMAT_VERSION = 1
_REQUIRED = ("format_version", "robot", "fps", "joint_names", "root_pos", "root_quat_wxyz", "joint_pos")


def recognises(file: MotionFile) -> bool:
    return file.fields.has("format_version") or file.fields.has("root_quat_wxyz")


def robot_of(file: MotionFile) -> str | None:
    """None unless it is one of our clips."""
    return file.fields.text("robot") if file.data.startswith(b"PK") and file.fields.has("robot") else None


def read(reading: Reading) -> Clip:
    return read_as_stored(reading.file, reading.stated_fps)


def read_as_stored(file: MotionFile, choose_fps: Callable[[float], float] = float) -> Clip:
    fields = file.fields
    if fields.has("format_version"):
        check_format_version(file.path, fields.whole_number("format_version"), CLIP_FORMAT_VERSION)
    if missing := [key for key in _REQUIRED if not fields.has(key)]:
        raise fields.error(f"not a legged-amp clip: it lacks {', '.join(missing)}. Save it with those keys.")
    for key, value in fields.values.items():
        if not isinstance(value, np.ndarray):
            raise fields.error(f"{key} holds pickled objects. Save plain arrays of numbers or strings.")
    # Under that key, anything but one text is a note of the user's own.
    has_label = fields.has("label") and fields.values["label"].dtype.kind in "US" and fields.values["label"].size == 1
    own = (*_REQUIRED, "weight", *["label"] * has_label)
    return Clip(
        origin=str(file.path),
        robot=fields.text("robot"),
        fps=choose_fps(fields.number("fps")),
        joint_names=tuple(fields.names("joint_names")),
        root_pos=fields.numbers("root_pos", None, 3),
        root_quat_wxyz=fields.numbers("root_quat_wxyz", None, 4),
        joint_pos=fields.numbers("joint_pos", None, None),
        weight=fields.number("weight") if fields.has("weight") else 1.0,
        notes={key: value for key, value in fields.values.items() if key not in own},
        label=fields.text("label") if has_label else None,
    )


def pack(clip: Clip) -> bytes:
    entries = {key: getattr(clip, key) for key in (*_REQUIRED[1:], "weight", "label") if getattr(clip, key) is not None}
    return pack_npz(clip.notes | entries | {"format_version": CLIP_FORMAT_VERSION})


def write(clip: Clip, path: Path) -> None:
    write_bytes(path, pack(clip))
