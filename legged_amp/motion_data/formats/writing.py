"""Saving a clip in our format or another tool's."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.motion_data.clip import Clip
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
            log.warning("A CSV does not state its rate, and other tools assume 30. Read it with --fps %g.", clip.fps)
        else:
            log.info("A Unitree CSV is read at 30 frames a second, so the clip is resampled from %g.", clip.fps)
            clip = resample(clip, unitree_csv.FPS)
    return clip, _WRITERS[format_name](clip, robot)
