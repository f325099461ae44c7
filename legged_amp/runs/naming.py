"""Where a run goes when the user names no folder."""

import glob
import os
import time
from itertools import count
from pathlib import Path

from legged_amp.errors import LeggedAmpError

RUNS = Path("runs")


def new_run_path(name: str) -> Path:
    """The process id keeps apart jobs that start in the same second."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    return next(path for n in count() if not (path := RUNS / (stem + f"-{n}" * bool(n))).exists())


def newest_run(name: str) -> Path:
    runs = [config.parent for config in RUNS.glob(f"{glob.escape(name)}-{'[0-9]' * 8}-*/config.yaml")]
    if not runs:
        raise LeggedAmpError(f"{RUNS}: holds no run of '{name}' to resume. Name the run folder with --out.")
    return max(runs)
