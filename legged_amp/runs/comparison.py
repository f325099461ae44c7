"""Several runs side by side. Those whose settings differ only in the seed make one group."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from legged_amp.configs.layers import values_of
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.location import find_runs
from legged_amp.runs.metrics import read_metrics
from legged_amp.tasks.exam import Summary
from legged_amp.tasks.registry import find_task

_INCIDENTAL = ("seed", "threads.", "checkpoint.", "wandb.", "ranks.", "stress.", "eval.video")
_MOST_POINTS = 200


@dataclass(frozen=True)
class LoggedRun:
    name: str
    folder: RunFolder
    settings: dict[str, Any]
    metrics: list[dict[str, Any]]
    figures: dict[str, Any] | None
    """The final evaluation, unless the run is unfinished."""

    @property
    def evaluated_in(self) -> str:
        return (self.figures or {}).get("sim", self.settings["sim"])

    @property
    def summary(self) -> Summary:
        return find_task(self.settings["task"]).summary


@dataclass(frozen=True)
class Curve:
    steps: np.ndarray
    """Or seconds of training."""
    values: np.ndarray
    """(runs, steps), with NaN where a run has no data."""


def read_runs(paths: Sequence[Path]) -> list[LoggedRun]:
    """A folder of runs stands for them all."""
    folders = {found.resolve(): RunFolder(found) for path in paths for found in find_runs(path)}
    names_differ = len({place.name for place in folders}) == len(folders)
    runs = []
    for place, folder in folders.items():
        settings, metrics = values_of(folder.read_experiment()), read_metrics(folder.metrics)
        figures = folder.read_evaluation()
        written_at = figures and figures.get("run_iterations", figures["training"]["iteration"])
        is_current = figures and (not metrics or written_at >= metrics[-1]["iteration"])
        name = (place.name if names_differ else str(folder.path)).encode(errors="replace").decode()
        runs.append(LoggedRun(name, folder, settings, metrics, figures if is_current else None))
    return runs


def differing_settings(runs: Sequence[LoggedRun]) -> list[str]:
    return [key for key, value in runs[0].settings.items() if any(run.settings[key] != value for run in runs)]


def group_over_seeds(runs: Sequence[LoggedRun]) -> dict[str, list[LoggedRun]]:
    keys = [key for key in differing_settings(runs) if not key.startswith(_INCIDENTAL)]
    groups = defaultdict(list)
    for run in runs:
        label = ", ".join(f"{key} = {json.dumps(run.settings[key], ensure_ascii=False)}" for key in keys)
        groups[label or "all runs"].append(run)
    return dict(groups)


def curve_of(runs: Sequence[LoggedRun], key: str, over: str = "steps") -> Curve:
    """On one grid. A long series is averaged over stretches, and none is continued past its ends."""
    series = [_series(run.metrics, key, over) for run in runs]
    steps = np.unique(np.concatenate([own[:, 0] for own in series]))
    if len(steps) > _MOST_POINTS:
        steps = np.linspace(steps[0], steps[-1], _MOST_POINTS).round(0 if over == "steps" else 1)
    missing = np.full(len(steps), np.nan)
    return Curve(
        steps,
        np.array([np.interp(steps, own[:, 0], own[:, 1], np.nan, np.nan) if len(own) else missing for own in series]),
    )


def spread(values: Sequence[float] | np.ndarray) -> dict[str, Any]:
    """The standard deviation is the sample's, so one run has none."""
    known = np.array(values, dtype=float)
    known = known[~np.isnan(known)]
    if not len(known):
        return {"runs": 0, "mean": None, "std": None, "min": None, "max": None}
    deviation = float(known.std(ddof=1)) if len(known) > 1 else None
    return {"runs": len(known), "mean": float(known.mean()), "std": deviation, "min": known.min(), "max": known.max()}


def final_figures(runs: Sequence[LoggedRun]) -> dict[str, dict[str, Any]]:
    finished = [run.figures for run in runs if run.figures]
    return {key: spread([figures.get(key, np.nan) for figures in finished]) for key in runs[0].summary.headline}


def _series(metrics: Sequence[dict[str, Any]], key: str, over: str) -> np.ndarray:
    points = np.array([(row[over], row[key]) for row in metrics if key in row]).reshape(-1, 2)
    if len(points) <= _MOST_POINTS:
        return points
    return np.array([(part[-1, 0], part[:, 1].mean()) for part in np.array_split(points, _MOST_POINTS)])
