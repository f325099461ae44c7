"""Write a take as MP4 or GIF, with the best renderer that works on this machine."""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from legged_amp.errors import JobError, LeggedAmpError
from legged_amp.files import atomic_write
from legged_amp.resources import own_python
from legged_amp.viewing import film
from legged_amp.viewing.take import Take

log = logging.getLogger(__name__)

_WIDTHS = {".mp4": 854, ".gif": 480}
_PATIENCE_S, _PATIENCE_PER_FRAME_S = 120, 3


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _WIDTHS:
        raise LeggedAmpError(f"{path}: a video is .mp4 or .gif. End the name with one of them.")


def write_video(
    take: Take, path: Path, width: int | None = None, meanwhile: Callable[[], object] = lambda: None
) -> None:
    """``meanwhile`` is called a few times a second, and may raise to give up."""
    suffix, asked = path.suffix.lower(), os.environ.get("MUJOCO_GL")
    libraries = [asked] if asked else ["egl", "osmesa"] if sys.platform == "linux" else ["glfw"]
    with atomic_write(path) as scratch:
        scratch.touch()
        job = film.VideoJob(take, str(scratch.absolute()), suffix == ".gif", width or _WIDTHS[suffix])
        for library in dict.fromkeys([*libraries, film.NO_GL]):
            succeeded, said = _film(job, library, meanwhile)
            if succeeded and scratch.stat().st_size:
                break
        else:
            raise JobError(f"{path}: the video could not be made. The drawing process said:\n{said[-2000:]}")
    for line in said.splitlines():
        if "simple shapes" in line:
            log.warning("%s", line)
    if library == film.NO_GL:
        log.warning(
            "%s is a line drawing, since OpenGL did not start (tried: %s). For the robot's meshes, install OSMesa or "
            "EGL, as with `apt install libosmesa6`, and leave MUJOCO_GL unset.",
            path,
            ", ".join(libraries),
        )


def _film(job: film.VideoJob, library: str, meanwhile: Callable[[], object]) -> tuple[bool, str]:
    command, environment = own_python(film.__name__)
    environment.pop("PYOPENGL_PLATFORM", None)
    deadline = time.monotonic() + _PATIENCE_S + _PATIENCE_PER_FRAME_S * len(job.take.poses)
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        pickle.dump(job, given)
        given.seek(0)
        process = subprocess.Popen(
            command, env=environment | {"MUJOCO_GL": library}, stdin=given, stdout=output, stderr=output
        )
        try:
            while process.poll() is None and time.monotonic() < deadline:
                meanwhile()
                time.sleep(0.1)
        finally:
            process.kill()
        output.seek(0)
        return process.wait() == 0, output.read().decode(errors="replace")
