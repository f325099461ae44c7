"""What each of our additions to the paper's method gives: finished runs of `benchmarks.learning`, by variant.

python -m benchmarks.ablation RUN...

Each policy.onnx sits the exam from rest. A cell is the mean over the seeds.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from benchmarks.tables import markdown_table
from legged_amp import PolicyRunner
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.runs.folder import RunFolder
from legged_amp.training.saved_run import SavedRun

_COLUMNS = {
    "success_rate": ".0%",
    "course_success_rate": ".0%",
    "phase_cosine": ".2f",
    "cadence_ratio": ".2f",
    "pose_error_rad": ".3f",
    "landings_per_stride": ".2f",
    "jitter_rad": ".3f",
}


class OnnxController:
    """A policy file, as the evaluator drives a controller. The runner keeps the state."""

    state_size = 0

    def __init__(self, path: Path) -> None:
        self._runner = PolicyRunner(path)

    def __call__(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.from_numpy(self._runner.step(*(values.numpy() for values in inputs[:-1]))), inputs[-1]


def figures_of(run: Path) -> dict:
    saved = SavedRun(RunFolder(run))
    return Evaluator(saved.task, saved.engine).evaluate(OnnxController(run / "policy.onnx"), episodes=1).figures


if __name__ == "__main__":
    torch.set_num_threads(1)
    variants = defaultdict(list)
    for run in map(Path, sys.argv[1:]):
        variants[run.name.rpartition("-")[0]].append(figures_of(run))
    rows = [
        {"variant": name, "passed": f"{sum(seed['passed'] for seed in seeds)} of {len(seeds)}"}
        | {key: format(np.nanmean(np.array([s[key] for s in seeds], float)), form) for key, form in _COLUMNS.items()}
        for name, seeds in variants.items()
    ]
    print(markdown_table(rows))
