"""Saving a clip in our format or another tool's."""

import glob
import logging
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.motion_data.analysis.timeline import GAIT_NAMES
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.editing import resample
from legged_amp.motion_data.formats import amp_for_hardware, gmr, isaac_lab, native, unitree_csv
from legged_amp.robots.model import Robot

log = logging.getLogger(__name__)

_WRITERS: dict[str, Callable[[Clip, Robot], bytes]] = {
    "native": lambda clip, _: native.pack(clip),
    "amp_for_hardware": amp_for_hardware.write,
    "unitree_csv": unitree_csv.write,
    "gmr": gmr.write,
    "isaac_lab": isaac_lab.write,
}
_BY_SUFFIX = {".txt": "amp_for_hardware", ".json": "amp_for_hardware", ".csv": "unitree_csv", ".pkl": "gmr"}


def choose_format(asked: str | None, out: Path) -> str:
    if asked is None:
        return _BY_SUFFIX.get(out.suffix.lower(), "native")
    for name in _WRITERS:
        if name.replace("_", "") == re.sub(r"[-_ ]", "", asked.lower()):
            return name
    raise LeggedAmpError(f"--format: '{asked}' cannot be written. {suggest(asked, _WRITERS)}")


def suffix_of(format_name: str) -> str:
    return next((suffix for suffix, name in _BY_SUFFIX.items() if name == format_name), ".npz")


def encode(
    clip: Clip, robot: Robot, format_name: str, keep_rate: bool = False, legs: Sequence[str] | None = None
) -> tuple[Clip, bytes]:
    """The clip as it is stored, and the file's content."""
    if legs:
        if format_name != "amp_for_hardware":
            raise LeggedAmpError(f"--out-leg-order is for amp_for_hardware, and this is {format_name}. Leave it out.")
        return clip, amp_for_hardware.write(clip, robot, legs)
    if format_name == "unitree_csv" and not np.isclose(clip.fps, unitree_csv.FPS):
        if keep_rate:
            log.warning("The CSV states its %g frames a second in a comment. Other tools assume 30.", clip.fps)
        else:
            log.info("A Unitree CSV is read at 30 frames a second, so the clip is resampled from %g.", clip.fps)
            clip = resample(clip, unitree_csv.FPS)
    return clip, _WRITERS[format_name](clip, robot)


def as_pieces(clips: Sequence[Clip], out: Path, are_labelled: bool) -> dict[Path, Clip]:
    """Under numbered names. Each notes its own and ``out``'s, so that a later call tells it from a take_001.npz."""
    names = (f"{out.stem}_{index:03d}{f'_{clip.label}' * are_labelled}{out.suffix}" for index, clip in enumerate(clips))
    return {
        out.with_name(name): replace(clip, notes=clip.notes | {"piece": np.array([out.name, name])})
        for name, clip in zip(names, clips, strict=True)
    }


def earlier_pieces(out: Path, new: Collection[Path]) -> list[Path]:
    """Those that an earlier call left under other names than the new ones."""
    pattern = re.compile(rf"{re.escape(out.stem)}_(\d{{3,}})(?:_(.+))?{re.escape(out.suffix)}", re.DOTALL)
    earlier = []
    for path in sorted(out.parent.glob(f"{glob.escape(out.stem)}_*")):
        if (found := pattern.fullmatch(path.name)) and path not in new and path.is_file():
            if _is_a_piece(path, out, found[2]):
                earlier.append(path)
            elif found[2] in GAIT_NAMES or (not found[2] and int(found[1]) <= len(new)):
                raise LeggedAmpError(
                    f"{path}: would pass for one of the new pieces, and is not known to be an earlier call's. "
                    "Remove it, or choose another --out."
                )
    return earlier


def _is_a_piece(path: Path, out: Path, label: str | None) -> bool:
    """Other tools' formats have no place for the note, so only a gait in the name tells."""
    try:
        file = MotionFile(path)
        return file.fields.names("piece") == [out.name, path.name] if native.recognises(file) else label in GAIT_NAMES
    except LeggedAmpError:
        return False
