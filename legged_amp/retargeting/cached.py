"""Retarget a file for training, once."""

import hashlib
import json
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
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
from legged_amp.retargeting.anatomy import anatomy_of
from legged_amp.retargeting.pipeline import read_performer, remarks_on, retarget, with_notes_of
from legged_amp.retargeting.quality import Quality
from legged_amp.robots.model import Robot

_PACKAGE = Path(__file__).parent.parent


def retarget_once(
    file: MotionFile, robot: Robot, flags: ReadSettings, settings: RetargetSettings
) -> tuple[Clip, tuple[str, ...]]:
    """The clip, and what was inferred. The key is the motion as read, so it covers skeleton files and profiles too."""
    anatomy = anatomy_of(robot)
    source = read_performer(file, anatomy.is_biped, flags, settings)
    tracks = [*source.points.values(), *(track for hand in source.hands.values() for track in hand)]
    key = hashlib.sha256(_code_digest(_PACKAGE) + np.array(tracks).tobytes())
    options = settings.scale_time, settings.refuse_wrong
    key.update(
        repr(([*source.points, *source.hands], source.fps, source.leg_length, source.is_robot, options)).encode()
    )
    key.update(robot.model_dump_json().encode())
    entry = cache_folder() / "retargeted" / f"{key.hexdigest()[:32]}.npz"
    with ExitStack() as stack:
        with suppress(LeggedAmpError):  # a cache that cannot be used only costs time
            stack.enter_context(making(entry))
        with suppress(LeggedAmpError):
            stored = native.read_as_stored(MotionFile(entry))
            Quality(**json.loads(str(stored.notes["quality"]))).tell(file.path)
            cached = f"retargeted to '{robot.name}' earlier, and taken from the cache"
            return with_notes_of(source, stored), (*remarks_on(source, stored), cached)
        result = retarget(source, anatomy, settings)
        result.quality.tell(file.path)
        quality = {"quality": np.array(json.dumps(asdict(result.quality)))}
        with suppress(LeggedAmpError):
            native.write(replace(result.clip, notes=result.clip.notes | quality), entry)
        return result.clip, result.source.remarks


@cache
def _code_digest(package: Path) -> bytes:
    """Of all our code, since kinematics, filters and roles shape the result as much as the solver does."""
    code = b"".join(path.read_bytes() for path in sorted(package.rglob("*.py")))
    return hashlib.sha256(code + f"{np.__version__} {scipy.__version__}".encode()).digest()
