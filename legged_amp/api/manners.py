"""What makes a call a library's: it prints nothing, and leaves its process as it found it."""

import hashlib
import logging
import random
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import torch

from legged_amp.configs.documents import leaf_fields
from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import MEMORY_PREFIX
from legged_amp.errors import LeggedAmpError
from legged_amp.files import file_error
from legged_amp.learning.hardware import sole_use_of_torch
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.model import Robot

# With no handler at all, logging would print warnings by itself.
logging.getLogger("legged_amp").addHandler(logging.NullHandler())


@contextmanager
def with_own_torch() -> Iterator[None]:
    """For a call that trains, evaluates or exports. The random generators and the threads are put back after it."""
    python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    with sole_use_of_torch(), as_library(), torch.random.fork_rng(gpus):
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
            torch.set_num_threads(threads)


@contextmanager
def as_library() -> Iterator[None]:
    """It leaves the random generators alone, so another thread can be training meanwhile."""
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    except LeggedAmpError as error:
        error.args = (str(error).replace("command line: ", "arguments: "),)
        raise
    except OSError as error:
        if error.filename is None:
            raise
        raise file_error(error.filename, "cannot be used", error) from error


def as_overrides(settings: Mapping[str, Any], bare_sections: tuple[str, ...] = ()) -> dict[str, Any]:
    """Keyword arguments as dotted keys. A section is a dict, and the keys of ``bare_sections`` can also stand alone."""
    keys = [key.rpartition(".") for key, _ in leaf_fields(Experiment)]
    sections = {section for section, _, _ in keys}
    in_full = {name: f"{section}.{name}" for section, _, name in keys if section in bare_sections}
    overrides: dict[str, Any] = {}
    for key, value in settings.items():
        is_section = key in sections and isinstance(value, Mapping)
        overrides |= {f"{key}.{k}": v for k, v in value.items()} if is_section else {in_full.get(key, key): value}
    return {key: _plain(value) for key, value in overrides.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return fspath(value) if isinstance(value, PathLike) else value


def with_clips_named(value: Any, held: dict[str, Clip]) -> Any:
    """As a settings file would have it. Each clip gets a name, and goes into ``held``."""
    if isinstance(value, Clip):
        held[name := _name_of(value)] = value
        return name
    if isinstance(value, Robot):
        return value.spec_file or value.name
    if isinstance(value, Mapping):
        return {with_clips_named(key, held): with_clips_named(inner, held) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [with_clips_named(inner, held) for inner in value]
    return fspath(value) if isinstance(value, PathLike) else value


def _name_of(clip: Clip) -> str:
    """By its content, so that a resume notices other clips."""
    digest = hashlib.sha256(repr((clip.robot, clip.fps, clip.joint_names, clip.weight, clip.label)).encode())
    for track in (clip.root_pos, clip.root_quat_wxyz, clip.joint_pos):
        digest.update(track.tobytes())
    stem = re.sub(r"[^\w-]+", "_", Path(clip.origin).stem)[:40]
    return f"{MEMORY_PREFIX}{stem}-{digest.hexdigest()[:12]}"
