"""What a user asks to have trained, and where. It needs no torch, so that a mistake in the settings is told at once."""

import glob
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from legged_amp.configs.experiment import check_engine_name
from legged_amp.configs.layers import Layer, merge
from legged_amp.configs.loading import PRETRAINED_PREFIX, UNNAMED, names_a_pretrained_run, read_layers
from legged_amp.configs.motion_sources import parse_source
from legged_amp.errors import LeggedAmpError
from legged_amp.files import check_exists, exists
from legged_amp.learning.registry import check_learner_name
from legged_amp.paths import check_path
from legged_amp.robots.spec import find_spec, read_spec
from legged_amp.runs.location import check_holds_no_run, find_run
from legged_amp.tasks.names import check_task_name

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

    def check_input(self) -> None:
        """Loading the libraries takes seconds, so what is plainly wrong is refused first."""
        if self.given is None or int(os.environ.get("WORLD_SIZE", 1)) > 1:  # only the first rank need see the files
            return
        experiment = merge([UNNAMED, *self.given]).experiment
        check_holds_no_run(self.path)
        check_engine_name(experiment.sim)
        check_learner_name(experiment.learner)
        check_task_name(experiment.task)
        if experiment.robot:
            read_spec(find_spec(experiment.robot))
        if experiment.init:  # its own copies of the clips may stand in for files that are gone
            find_run(experiment.init)
        else:
            check_motions(experiment.motions)


def check_motions(motions: Sequence[str]) -> None:
    """Of settings whose paths are absolute by now."""
    sources = [parse_source(text, lambda name: name[:1] == os.sep and exists(Path(name))).source for text in motions]
    if paths := [check_path(source) for source in sources if Path(source).is_absolute()]:
        for path in paths:
            check_exists(path)
        from legged_amp.motion_data.source_files import glance_at

        glance_at(paths)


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
