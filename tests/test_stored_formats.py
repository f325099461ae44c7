"""What a release wrote must open in every later one. Add to tests/stored, and never change what is there."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from legged_amp import PolicyRunner
from legged_amp.robots.loading import load_robot
from tests.support import logged_iterations

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("stored", sorted(STORED.glob("run_*")), ids=lambda path: path.name)
def test_a_stored_run_evaluates_exports_and_resumes(stored, tmp_path, run, whole_exam):
    folder, before = shutil.copytree(stored, tmp_path / "run"), json.loads((stored / "eval.json").read_text())
    code, printed, _ = run("eval", folder, "--json", "--best")
    error = "pose_error_rad" if "pose_error_rad" in before else "joint_error_rad"
    assert code == 0 and json.loads(printed)[error] == pytest.approx(before[error], abs=0.01)
    assert run("export", folder)[0] == 0
    sensed = ([0.1, 0, 0.2], [0, 0, -1], [0.6, 0, 0], np.full(12, 0.1), np.full(12, -0.5))
    old, new = (PolicyRunner(place / "policy.onnx") for place in (stored, folder))
    seen = (
        {"heights": np.linspace(-0.3, -0.2, len(old.metadata["height_points"]))}
        if "height_points" in old.metadata
        else {}
    )
    assert all(np.allclose(old.step(*sensed, **seen), new.step(*sensed, **seen), atol=1e-4) for _ in range(3))
    assert run("train", "a1", "--out", folder, "--resume", "--max-iterations", 3)[0] == 0
    assert logged_iterations(folder) == [1, 2, 3]


@pytest.mark.parametrize("stored", sorted(STORED.glob("spec_*")), ids=lambda path: path.name)
def test_a_stored_spec_loads(stored):
    limits = load_robot(str(stored)).per_joint("effort_limit")
    assert (len(limits), limits[0]) == {"spec_1": (12, 4.7), "spec_1_base": (27, 88)}[stored.stem]
