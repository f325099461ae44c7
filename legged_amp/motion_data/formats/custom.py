"""Users' own formats."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.motion_data.formats.registry import Format, add_format


def register_motion_format(
    name: str, recognises: Callable[[bytes], bool], read: Callable[[Path], Mapping[str, Any]]
) -> None:
    """Teach every command a format of your own. It is tried before the built-in ones.

    ``recognises`` is given a file's content. ``read`` is given its path, and returns ``fps``, ``joint_names``,
    ``root_pos``, ``root_quat_wxyz``, ``joint_pos`` and, if it likes, ``weight``, as in the native clip. The result is
    checked like any other.
    """

    def guarded(call: Callable[[Any], Any], argument: Any, path: Path) -> Any:
        try:
            return call(argument)
        except LeggedAmpError:
            raise
        except Exception as error:
            raise LeggedAmpError(
                f"{path}: the reader of the format '{name}' failed ({error!r}). Check the file, and that reader."
            ) from error

    def accepts(file: MotionFile) -> bool:
        return bool(guarded(recognises, file.data, file.path))

    def read_clip(reading: Reading) -> Clip:
        path = reading.file.path
        fields = Fields(guarded(lambda path: dict(read(path)), path, path), path)
        names = fields.names("joint_names")
        return reading.clip(
            reading.stated_fps(fields.number("fps")),
            fields.numbers("root_pos", None, 3),
            fields.numbers("root_quat_wxyz", None, 4),
            None,
            reading.joints_by_name(names, fields.numbers("joint_pos", None, len(names))),
            weight=fields.number("weight") if fields.has("weight") else 1.0,
        )

    add_format(Format(name, accepts, read_clip))
