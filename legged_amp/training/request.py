"""What a user asks to have trained. It needs no torch, so that a mistake in the settings is told at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import load_experiment
from legged_amp.runs.naming import new_run_path, newest_run


@dataclass(frozen=True)
class Request:
    name_or_path: str
    overrides: Mapping[str, Any]
    path: Path
    asks_to_resume: bool
    new_experiment: Experiment | None
    """None where a run is resumed."""

    @classmethod
    def of(cls, name_or_path: str, overrides: Mapping[str, Any], out: Path | None, resume: bool) -> "Request":
        name = Path(name_or_path).stem
        path = out or (newest_run(name) if resume else new_run_path(name))
        # So that one command line serves a job's first start and each of its requeues.
        resumes = resume and (path / "config.yaml").exists()
        return cls(name_or_path, overrides, path, resume, None if resumes else load_experiment(name_or_path, overrides))
