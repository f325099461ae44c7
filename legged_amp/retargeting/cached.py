"""Retarget a file for training, once."""

import hashlib
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numpy as np
import scipy

from legged_amp.catalogue.cache import cache_folder, making
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import native
from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.pipeline import read_performer, retarget, with_notes_of
from legged_amp.robots.model import Robot

_PACKAGE = Path(__file__).parent.parent


def retarget_once(
    file: MotionFile, robot: Robot, flags: ReadSettings, settings: RetargetSettings
) -> tuple[Clip, tuple[str, ...]]:
    """The clip, and what was inferred. The key is the motion as read, so it covers skeleton files and profiles too."""
    anatomy = Anatomy(robot)
    source = read_performer(file, anatomy.is_biped, flags, settings)
    key = hashlib.sha256(_code_digest(_PACKAGE) + np.array(list(source.points.values())).tobytes())
    key.update(
        repr((list(source.points), source.fps, source.leg_length, source.is_robot, settings.scale_time)).encode()
    )
    key.update(robot.model_dump_json().encode())
    entry = cache_folder() / "retargeted" / f"{key.hexdigest()[:32]}.npz"
    with ExitStack() as stack:
        with suppress(LeggedAmpError):  # a cache that cannot be used only costs time
            stack.enter_context(making(entry))
        with suppress(LeggedAmpError):
            clip = with_notes_of(source, native.read_as_stored(MotionFile(entry)))
            return clip, (*source.remarks, f"retargeted to '{robot.name}' earlier, and taken from the cache")
        result = retarget(source, anatomy, settings.scale_time)
        result.quality.tell(file.path)
        with suppress(LeggedAmpError):
            native.write(result.clip, entry)
        return result.clip, source.remarks


@cache
def _code_digest(package: Path) -> bytes:
    """Of all our code, since kinematics, filters and roles shape the result as much as the solver does."""
    code = b"".join(path.read_bytes() for path in sorted(package.rglob("*.py")))
    return hashlib.sha256(code + f"{np.__version__} {scipy.__version__}".encode()).digest()
