"""The formats of clips that are already in a robot's joints."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import (
    amp_for_hardware,
    amp_rsl_rl,
    asap,
    beyond_mimic,
    gmr,
    isaac_lab,
    loco_mujoco,
    mimickit,
    motion_imitation,
    native,
    tencent,
    tienkung,
    unitree_csv,
)
from legged_amp.motion_data.formats.plug_ins import AddedFormats
from legged_amp.motion_data.formats.reading import Reading


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[MotionFile], bool]
    read: Callable[[Reading], Clip]
    usual_robots: tuple[str, ...] = ()
    """Built-in robots, tried first when none is named."""
    foreign_robot: str = ""
    """The robot of the published files, if it is not built in."""

    @classmethod
    def of(cls, name: str, module: ModuleType, *usual_robots: str, foreign_robot: str = "") -> "Format":
        return cls(name, module.recognises, module.read, usual_robots, foreign_robot)


# The first that recognises a file reads it.
_BUILT_IN = (
    Format.of("legged-amp", native),
    Format.of("Tencent JSON", tencent, foreign_robot="Tencent's MAX"),
    Format.of(
        "motion_imitation", motion_imitation, "a1", foreign_robot="the Laikago (laikago_toes.urdf in pybullet_data)"
    ),
    Format.of("TienKung-Lab", tienkung, "g1", foreign_robot="TienKung (tienkung2_lite.urdf)"),
    Format.of("AMP_for_hardware", amp_for_hardware, "a1"),
    Format.of("Isaac Lab", isaac_lab, "g1", "go2"),
    Format.of("BeyondMimic / mjlab", beyond_mimic, "g1", "go2"),
    Format.of("LocoMuJoCo", loco_mujoco, "g1", "a1"),
    Format.of("ASAP / PBHC", asap, "g1"),
    Format.of("GMR", gmr, "g1", "go2"),
    Format.of("MimicKit", mimickit, "g1", "go2"),
    Format.of("amp-rsl-rl", amp_rsl_rl, "g1", "go2"),
    Format.of("Unitree CSV", unitree_csv, "g1", "go2"),
)
ADDED_FORMATS = AddedFormats[Format]("legged_amp.motion_formats")


def all_formats() -> list[Format]:
    return [*ADDED_FORMATS.all(), *_BUILT_IN]


def is_clip(file: MotionFile) -> bool:
    return any(known.recognises(file) for known in all_formats())
