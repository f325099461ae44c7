"""Users' own formats."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.formats.plug_ins import UsersReader
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.motion_data.formats.registry import ADDED_FORMATS, Format


def register_motion_format(
    name: str, recognises: Callable[[bytes], bool], read: Callable[[Path], Mapping[str, Any]]
) -> None:
    """Teach every command a format of your own that holds a robot's joints. It is tried before the built-in ones.

    Args:
        name: What messages call the format. Registering a name again replaces it.
        recognises: Given a file's whole content, says whether the file is of this format.
        read: Given the file's path, returns a mapping for T frames of J joints, with Z up and the floor at z = 0:
            ``fps``, frames a second; ``joint_names``, (J,), as in the robot's URDF and in any order;
            ``root_pos``, (T, 3), in metres; ``root_quat_wxyz``, (T, 4); ``joint_pos``, (T, J), in radians;
            and optionally ``weight``, a number, and ``label``, a text. The clip is checked like any other.
    """
    reader = UsersReader(name, recognises, read)

    def read_clip(reading: Reading) -> Clip:
        fields = reader.read(reading.file)
        names = fields.names("joint_names")
        return reading.clip(
            reading.stated_fps(fields.number("fps")),
            fields.numbers("root_pos", None, 3),
            fields.numbers("root_quat_wxyz", None, 4),
            None,
            reading.joints_by_name(names, fields.numbers("joint_pos", None, len(names))),
            weight=fields.number("weight") if fields.has("weight") else 1.0,
            label=fields.text("label") if fields.has("label") else None,
        )

    ADDED_FORMATS.by_name[name] = Format(name, reader.recognises, read_clip)
