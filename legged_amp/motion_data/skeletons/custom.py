"""Users' own formats of motion capture."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.plug_ins import UsersReader
from legged_amp.motion_data.skeletons.registry import ADDED_SKELETON_FORMATS, SkeletonFormat
from legged_amp.motion_data.skeletons.skeleton import Skeleton, skeleton_of_points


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
    reader = UsersReader(name, recognises, read)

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
