import json
from dataclasses import replace

import numpy as np
import pytest

from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.training.assembly import experiment_clips
from tests.support import read_path, tiny_experiment

TAKE = [("stand", 0, 0), ("trot", 1.0, 0), ("trot", -0.5, 0), ("walk", 0.4, 0), ("pace", 0.8, 1.0)]


@pytest.fixture
def takes(tmp_path, robot):
    """Three seconds of each, with a fall after the second trot."""
    parts = [generate_gait(robot, gait, (speed, 0, turn), 3) for gait, speed, turn in TAKE]
    parts.insert(3, replace(parts[0], root_pos=parts[0].root_pos * 0.3))
    ends = np.cumsum([np.zeros(3), *(part.root_pos[-1] * (1, 1, 0) for part in parts[:-1])], 0)
    tracks = {key: np.concatenate([getattr(part, key) for part in parts]) for key in ("root_quat_wxyz", "joint_pos")}
    root_pos = np.concatenate([part.root_pos + end for part, end in zip(parts, ends, strict=True)])
    (tmp_path / "takes").mkdir()
    native.write(replace(parts[0], root_pos=root_pos, notes={}, **tracks), tmp_path / "takes" / "long.npz")
    return tmp_path / "takes"


def test_the_timeline_tells_gait_direction_turn_and_standing(takes, run):
    timeline = json.loads(run("motions", "inspect", takes, "--json")[1])["clips"][0]["timeline"]
    long = [row for row in timeline if row["seconds"][1] - row["seconds"][0] > 2]
    assert [f"{row['gait']} {row['direction']} {row['turn']}".strip() for row in long] == [
        *("stand", "trot forward", "trot backward", "faulty", "walk forward", "pace forward left")
    ]
    assert [row["seconds"][0] for row in long] == pytest.approx(range(0, 18, 3), abs=0.5)
    assert [row["frames"][0] for row in timeline[1:]] == [row["frames"][1] + 1 for row in timeline[:-1]]
    assert "pace forward, left" in run("motions", "inspect", takes)[1]


def test_many_takes_are_cut_and_labelled_and_the_labels_serve_as_styles(takes, tmp_path, trot, robot, run):
    native.write(trot, takes / "short.npz")
    (takes / "broken.npz").write_bytes(b"PK, and no more")
    code, _, said = run("motions", "convert", takes, "--by-gait", "--out", tmp_path / "cut")
    pieces = {path.name: read_path(path, robot) for path in sorted((tmp_path / "cut").iterdir())}
    assert code == 2 and "broken.npz" in said and "2 file(s) were converted" in said
    assert {clip.label for clip in pieces.values()} == {"trot", "walk", "pace"} and "short_000_trot.npz" in pieces
    assert sum(clip.weight for clip in pieces.values()) == pytest.approx(2)
    experiment = tiny_experiment(motions=[str(tmp_path / "cut")], styles=["pace", "trot"])
    assert {clip.label for clip in experiment_clips(experiment, robot)} == {"pace", "trot"}
    words = ["motions", "convert", takes / "long.npz", "--by-gait", "--out", tmp_path / "idle", "--keep"]
    assert run(*words, "stand")[0] == 0 and [p.name for p in (tmp_path / "idle").iterdir()] == ["long_000_stand.npz"]
    assert "nothing is left" in run(*words, "hop")[2] and "gallop" in run(*words, "galop")[2]


@pytest.mark.parametrize(
    ("file", "gait"), [("g1/run1_subject5", "run"), ("g1_skills/dance2_subject1_150_600", "gesture")]
)
def test_a_run_is_told_from_a_dance(corpus, run, file, gait):
    printed = run("motions", "inspect", corpus / "motions" / "unitree_csv" / f"{file}.csv", "--json")[1]
    assert json.loads(printed)["clips"][0]["gait"] == gait
