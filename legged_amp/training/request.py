"""What a user asks to have trained, and where. It needs no torch, so that a mistake in the settings is told at once."""

import glob
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from legged_amp.configs.layers import Layer
from legged_amp.configs.loading import PRETRAINED_PREFIX, names_a_pretrained_run, read_layers
from legged_amp.errors import LeggedAmpError

RUNS = Path("runs")


@dataclass(frozen=True)
class Request:
    name_or_path: str
    overrides: Mapping[str, Any]
    path: Path
    asks_to_resume: bool
    given: list[Layer] | None
    """The settings of a new run, or None where one is resumed."""

    @classmethod
    def of(cls, name_or_path: str, overrides: Mapping[str, Any], out: Path | None, resume: bool) -> "Request":
        name = Path(name_or_path).stem
        path = out or (_newest_run(name) if resume else new_run_path(name))
        check_not_pretrained(path)
        # So that one command line serves a job's first start and each of its requeues.
        resumes = resume and (path / "config.yaml").exists()
        return cls(name_or_path, overrides, path, resume, None if resumes else read_layers(name_or_path, overrides))


def check_not_pretrained(out: Path) -> None:
    if names_a_pretrained_run(out):
        raise LeggedAmpError(
            f"{out}: '{PRETRAINED_PREFIX}' names a policy that comes with the package. Choose another --out. "
            "To train on from that policy, give it as --init."
        )


def new_run_path(name: str) -> Path:
    """The process id keeps apart jobs that start in the same second."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    return next(path for n in count() if not (path := RUNS / (stem + f"-{n}" * bool(n))).exists())


def _newest_run(name: str) -> Path:
    runs = [config.parent for config in RUNS.glob(f"{glob.escape(name)}-{'[0-9]' * 8}-*/config.yaml")]
    if not runs:
        raise LeggedAmpError(f"{RUNS}: holds no run of '{name}' to resume. Name the run folder with --out.")
    return max(runs)
