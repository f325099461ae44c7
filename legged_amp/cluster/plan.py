"""From one experiment, seeds and swept values to a list of runs."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import CONFIG_FORMAT_VERSION, load_experiment, with_overrides
from legged_amp.configs.yaml_files import format_yaml
from legged_amp.errors import LeggedAmpError
from legged_amp.files import write_text

_MOST_RUNS = 1000


@dataclass(frozen=True)
class PlannedRun:
    experiment: Experiment
    folder: Path
    file: Path
    """The experiment as it was submitted, so that later edits do not reach a job in the queue."""

    def write(self) -> None:
        document = {"format_version": CONFIG_FORMAT_VERSION} | self.experiment.model_dump(
            mode="json", exclude_unset=True
        )
        write_text(self.file, format_yaml(document))


def plan_runs(
    name: str, overrides: Mapping[str, Any], sweeps: Mapping[str, Sequence[Any]], out: Path
) -> list[PlannedRun]:
    """One for each combination of the swept values."""
    if (count := math.prod(map(len, sweeps.values()))) > _MOST_RUNS:
        raise LeggedAmpError(f"command line: {count:,} runs are past the limit of {_MOST_RUNS:,}. Sweep fewer values.")
    for key in sweeps.keys() & overrides.keys():
        raise LeggedAmpError(f"command line: '{key}' is both swept and set. Leave one out.")
    runs: dict[str, PlannedRun] = {}
    for index, values in enumerate(product(*sweeps.values())):
        swept = dict(zip(sweeps, values, strict=True))
        label = ",".join(f"{key}={_as_name(value)}" for key, value in swept.items())[-150:] or "run"
        label += f"-{index}" * (label in runs)
        experiment = _bounded_across_requeues(load_experiment(name, {**overrides, **swept}))
        runs[label] = PlannedRun(experiment, out / label, out / "jobs" / f"{label}.yaml")
    return list(runs.values())


def _bounded_across_requeues(experiment: Experiment) -> Experiment:
    """``max_minutes`` would start again with each requeue."""
    minutes = experiment.max_total_minutes or experiment.max_minutes
    return with_overrides(experiment, {"max_total_minutes": minutes, "max_iterations": experiment.max_iterations})


def _as_name(value: Any) -> str:
    words = value if isinstance(value, list) else [value]
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", "_".join(Path(str(word)).name for word in words))[-40:]
