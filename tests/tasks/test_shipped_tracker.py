import json

import pytest

from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from tests.support import TINY_FLAGS, dry_run


@pytest.fixture
def walk(g1, tmp_path):
    native.write(generate_gait(g1, "walk", (0.6, 0, 0.3)), tmp_path / "walk.npz")
    return tmp_path / "walk.npz"


@pytest.mark.parametrize(
    ("words", "starts_from_it"),
    [
        ("g1 --task track", True),
        ("g1 --task track --track.start_from null", False),
        ("g1 --task track --learner ppo", False),
        ("g1-23dof --task track", False),
        ("g1-locked-waist --task track", False),
        ("g1 --task track --robot g1-23dof", False),
        ("g1 --task track --policy.hidden 32", False),
    ],
)
def test_tracking_on_the_g1_starts_from_it_and_says_so(run, words, starts_from_it):
    values, said = dry_run(run, *words.split(), "--motions", "synthetic:stand")
    assert values["motions"] == ["synthetic:stand"]
    assert values["init"] == ("pretrained:g1-tracker" if starts_from_it else None)
    assert values["robust"] == ("starts from pretrained:g1-tracker" in said) == starts_from_it


def test_it_performs_a_walk_that_it_has_never_seen(walk, run):
    code, printed, said = run("eval", "pretrained:g1-tracker", "--motions", walk, "--json", "--eval.episodes", 1)
    assert code == 0, said
    figures = json.loads(printed)
    assert figures["passed"] and figures["actuator_model"] and figures["joint_error_rad"] < 0.07


@pytest.mark.system
def test_it_goes_to_the_robot_with_a_clip_and_is_fine_tuned_and_resumed(walk, tmp_path, run):
    words = ["pretrained:g1-tracker", "--motions", walk, "--target", "unitree", "--out", tmp_path / "robot"]
    assert run("export", *words)[0] == 0 and (tmp_path / "robot" / "policy.onnx").is_file()
    words = ["train", "g1", "--task", "track", "--motions", walk, *TINY_FLAGS, "--out", tmp_path / "run"]
    assert run(*words, "--max-iterations", 1)[0] == 0 and run(*words, "--max-iterations", 2, "--resume")[0] == 0
    figures = json.loads((tmp_path / "run" / "eval.json").read_text())
    assert figures["run_iterations"] == 2 and figures["completion_rate"] == 1
