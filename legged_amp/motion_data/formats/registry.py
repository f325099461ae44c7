"""The formats of clips that are already in a robot's joints. Recognising one loads no torch."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Generic, TypeVar

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile, NoMotionError, UnknownFormatError
from legged_amp.motion_data.formats import (
    amp_for_hardware,
    beyond_mimic,
    gmr,
    isaac_lab,
    json_frames,
    loco_mujoco,
    native,
    pickled_clips,
    unitree_csv,
)
from legged_amp.motion_data.formats.reading import Reading

T = TypeVar("T")


class AddedFormats(Generic[T]):
    """Those that users add, by a call or through a package's entry point."""

    def __init__(self, entry_point_group: str) -> None:
        self.by_name: dict[str, T] = {}
        self._group, self._is_loaded = entry_point_group, False

    def all(self) -> list[T]:
        for entry in () if self._is_loaded else entry_points(group=self._group):
            try:
                entry.load()
            except Exception as error:
                raise LeggedAmpError(
                    f"The motion format '{entry.name}' ({entry.value}) cannot be imported: {error!r}. "
                    "Mend or uninstall its package."
                ) from error
        self._is_loaded = True
        return list(self.by_name.values())


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[MotionFile], bool]
    read: Callable[[Reading], Clip]
    usual_robots: tuple[str, ...] = ("g1", "go2")
    """Built-in robots, tried first when none is named."""
    foreign_robot: str = ""
    """The robot of the published files, if it is not built in."""


# The first that recognises a file reads it.
_BUILT_IN = (
    Format("legged-amp", native.recognises, native.read, ()),
    Format("Tencent JSON", json_frames.is_tencent, json_frames.read_tencent, (), "Tencent's MAX"),
    Format(
        "motion_imitation",
        json_frames.is_motion_imitation,
        json_frames.read_motion_imitation,
        ("a1",),
        "the Laikago (laikago_toes.urdf in pybullet_data)",
    ),
    Format(
        "TienKung-Lab", json_frames.is_tienkung, json_frames.read_tienkung, ("g1",), "TienKung (tienkung2_lite.urdf)"
    ),
    Format("AMP_for_hardware", amp_for_hardware.recognises, amp_for_hardware.read, ("a1",)),
    Format("Isaac Lab", isaac_lab.recognises, isaac_lab.read),
    Format("holosoma", beyond_mimic.is_holosoma, beyond_mimic.read_holosoma),
    Format("BeyondMimic / mjlab", beyond_mimic.recognises, beyond_mimic.read),
    Format("LocoMuJoCo", loco_mujoco.recognises, loco_mujoco.read, ("g1", "a1")),
    Format("ASAP / PBHC", pickled_clips.is_asap, pickled_clips.read_asap, ("g1",)),
    Format("GMR", gmr.recognises, gmr.read),
    Format("MimicKit", pickled_clips.is_mimickit, pickled_clips.read_mimickit),
    Format("amp-rsl-rl", pickled_clips.is_amp_rsl_rl, pickled_clips.read_amp_rsl_rl),
    Format("BONES-SEED / SOMA CSV", unitree_csv.is_soma, unitree_csv.read_soma, ("g1",)),
    Format("Unitree CSV", unitree_csv.recognises, unitree_csv.read),
)
ADDED_FORMATS = AddedFormats[Format]("legged_amp.motion_formats")


def all_formats() -> list[Format]:
    return [*ADDED_FORMATS.all(), *_BUILT_IN]


def find_format(file: MotionFile) -> Format:
    for candidate in all_formats():
        if candidate.recognises(file):
            return candidate
    for value in file.fields.values.values():
        if isinstance(value, LeggedAmpError):
            raise value
    if re.match(r'\s*\{\s*"format_version"\s*:', file.text):
        raise NoMotionError(f"{file.path}: one of legged-amp's lists or reports, and no motion. Give a clip.")
    keys = f" Its keys are {', '.join(map(str, file.fields.values)):.200}." if file.fields.values else ""
    names = ", ".join(known.name for known in all_formats())
    raise UnknownFormatError(f"{file.path}: not a clip in a known format.{keys} Save it as one of: {names}.")


def is_clip(file: MotionFile) -> bool:
    return any(known.recognises(file) for known in all_formats())
