import json
from dataclasses import replace

import numpy as np
import pytest

from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from tests.support import TINY_FLAGS, dry_run


@pytest.mark.parametrize(
    ("words", "init"),
    [
        ("g1", "pretrained:g1"),
        ("g1 --gait.start_from pretrained:g1-tracker", "pretrained:g1-tracker"),
        ("g1 --gait.start_from null", None),
        ("g1 --learner ppo", None),
        ("g1-23dof", None),
    ],
)
def test_walking_on_the_g1_starts_from_it_and_says_so(run, words, init):
    values, said = dry_run(run, *words.split(), "--motions", "synthetic:walk")
    assert (values["init"], values["task"], values["gait.reference"]) == (init, "velocity", True)
    assert (f"starts from {init}" in said) == bool(init) and values["motions"] == ["synthetic:walk"]


@pytest.mark.system
def test_it_passes_its_exam_with_no_download(run, whole_exam):
    code, printed, _ = run("eval", "pretrained:g1", "--json", "--eval.episodes", 1)
    figures = json.loads(printed)
    assert code == 0 and figures["passed"] and figures["actuator_model"], figures["problems"]
    assert sum("reference_stance_knee_rad" in row for row in figures["per_command"]) >= 6


@pytest.mark.system
def test_it_takes_on_the_way_of_walking_that_it_is_given(g1, tmp_path, run, whole_exam, no_export):
    clip = generate_gait(g1, "walk", (0.8, 0, 0), 4)
    swings = np.array(["shoulder_pitch" in name for name in g1.joint_names])
    native.write(replace(clip, joint_pos=np.where(swings, -0.4, clip.joint_pos)), tmp_path / "stiff.npz")
    words = ["g1", "--motions", tmp_path / "stiff.npz", "--commands.forward", 0, 0.8, "--max-iterations", 1]
    assert run("train", *words, *TINY_FLAGS, "--out", tmp_path / "run")[0] == 0
    walk = json.loads((tmp_path / "run" / "eval.json").read_text())["per_command"][1]
    assert walk["success_rate"] == 1 and walk["arm_swing_m"] < 0.08, walk  # its own swing is 0.2 m
