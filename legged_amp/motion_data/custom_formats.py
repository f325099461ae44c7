"""Users' own formats, of robots' clips and of motion capture."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.reading import Reading
from legged_amp.motion_data.formats.registry import ADDED_FORMATS, Format
from legged_amp.motion_data.skeletons.registry import ADDED_SKELETON_FORMATS, SkeletonFormat
from legged_amp.motion_data.skeletons.skeleton import Skeleton, skeleton_of_points

T = TypeVar("T")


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
    reader = _UsersReader(name, recognises, read)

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

    ADDED_FORMATS.by_name[name] = Format(name, reader.recognises, read_clip, ())


def register_skeleton_format(
    name: str, recognises: Callable[[bytes], bool], read: Callable[[Path], Mapping[str, Any]]
) -> None:
    """Teach every command a format of your own that holds a skeleton's motion. It is tried before the built-in ones.

    Args:
        name: What messages call the format. Registering a name again replaces it.
        recognises: Given a file's whole content, says whether the file is of this format.
        read: Given the file's path, returns a mapping for T frames of J joints:
            ``fps``, frames a second; ``joint_names``, (J,); ``parents``, (J,), the index of each joint's parent,
            or -1 for the root; ``positions``, (T, J, 3), in the world, in any unit and with any axis up;
            and optionally ``unit``, the metres in one unit of ``positions``, which is otherwise inferred.
    """
    reader = _UsersReader(name, recognises, read)

    def read_skeleton(file: MotionFile, _: ReadSettings) -> Skeleton:
        fields = reader.read(file)
        names = fields.names("joint_names")
        parents = fields.numbers("parents", len(names)).astype(int).tolist()
        unit = fields.number("unit") if fields.has("unit") else None
        if unit is not None and not 1e-6 <= unit <= 1e3:
            raise fields.error(f"unit is {unit:g}. Give the metres in one unit, such as 0.01.")
        positions = fields.numbers("positions", None, len(names), 3)
        return skeleton_of_points(file.path, names, parents, positions, fields.number("fps"), unit_m=unit)

    ADDED_SKELETON_FORMATS.by_name[name] = SkeletonFormat(name, reader.recognises, read_skeleton)


class _UsersReader:
    """A user's two functions, with their failures turned into errors that name the file."""

    def __init__(self, name: str, recognises: Callable[[bytes], bool], read: Callable[[Path], Any]) -> None:
        self._name, self._recognises, self._read = name, recognises, read

    def recognises(self, file: MotionFile) -> bool:
        return self._guarded(lambda: bool(self._recognises(file.data)), file.path)

    def read(self, file: MotionFile) -> Fields:
        return Fields(self._guarded(lambda: dict(self._read(file.path)), file.path), file.path)

    def _guarded(self, call: Callable[[], T], path: Path) -> T:
        try:
            return call()
        except LeggedAmpError:
            raise
        except Exception as error:
            raise LeggedAmpError(
                f"{path}: the reader of the format '{self._name}' failed ({error!r}). Check the file, and that reader."
            ) from error
