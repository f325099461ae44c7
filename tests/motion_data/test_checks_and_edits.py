import json
from dataclasses import replace

import numpy as np
import pytest

from legged_amp.motion_data import editing
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from tests.support import TINY_FLAGS, assert_same_motion, read_path


@pytest.fixture(scope="module")
def walk(robot):
    return generate_gait(robot, "walk", (0.3, 0, 0), seconds=4)


def changed(clip, track, where, by):
    values = getattr(clip, track).copy()
    values[where] += by
    return replace(clip, **{track: values})


def findings(clip, kinematics):
    return {finding.kind: finding for finding in ClipChecks(clip, kinematics).findings()}


def test_a_clean_clip_has_no_findings(walk, trot, kinematics):
    assert not findings(walk, kinematics) and not findings(trot, kinematics)


@pytest.mark.parametrize(
    ("track", "where", "by", "kind", "spans"),
    [
        ("root_pos", np.s_[0, 2], 1.0, "glitch", [(0, 0)]),
        ("root_pos", np.s_[:2, 0], 2.0, "glitch", [(0, 1)]),
        ("root_pos", np.s_[200:, 1], 2.0, "glitch", [(200, 200)]),
        ("joint_pos", np.s_[77, 4], 1.0, "glitch", [(77, 77)]),
        ("joint_pos", np.s_[-1, 4], 1.0, "glitch", [(400, 400)]),
        ("root_pos", np.s_[100:130, 2], -0.02, "penetration", [(100, 129)]),
        ("root_pos", np.s_[100:200, 2], 0.025, "floating", [(100, 199)]),
        ("joint_pos", np.s_[50:, 0], 0.3, "joint_velocity", [(50, 50)]),
    ],
)
def test_each_fault_comes_with_its_frames(walk, kinematics, track, where, by, kind, spans):
    found = findings(changed(walk, track, where, by), kinematics)
    assert found[kind].spans == spans
    assert kind != "glitch" or list(found) == ["glitch"]


def test_skate_limits_and_seams(walk, kinematics):
    dragged = changed(walk, "root_pos", np.s_[:, 0], 0.1 * np.arange(401) / 100)
    assert findings(dragged, kinematics)["foot_skate"].worst == pytest.approx(0.1, abs=0.01)
    splayed = changed(walk, "joint_pos", np.s_[:, 0], np.linspace(0, 1, 401))
    beyond = np.flatnonzero(splayed.joint_pos[:, 0] > kinematics.robot.joints[0].upper + 1e-3)
    assert findings(splayed, kinematics)["joint_limit"].spans == [(beyond[0], 400)]
    assert "loop_seam" not in findings(splayed, kinematics)
    assert "loop_seam" in findings(replace(splayed, notes={"loops": np.array(True)}), kinematics)


@pytest.mark.parametrize("gait", ["stand", "walk", "trot", "pace", "bound"])
def test_inspect_names_the_gait_and_its_cadence(tmp_path, robot, run, gait):
    moves = gait != "stand"
    native.write(generate_gait(robot, gait, (0.5 * moves, 0, 0), cadence_hz=1.8), tmp_path / "clip.npz")
    (figures,) = json.loads(run("motions", "inspect", tmp_path / "clip.npz", "--json")[1])["clips"]
    assert (figures["gait"], figures["cadence_hz"]) == (gait, pytest.approx(1.8 * moves, rel=0.02))


def test_inspect_draws_and_goes_on_past_a_bad_file(tmp_path, walk, run):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips" / "a.npz").write_bytes(b"PK\3\4")
    native.write(changed(walk, "root_pos", np.s_[0, 2], 1), tmp_path / "clips" / "b.npz")
    code, out, said = run("motions", "inspect", tmp_path / "clips", "--plot", tmp_path / "look.png")
    assert code == 2 and "a.npz" in said and "the pose jumps, in frame 0" in out
    assert (tmp_path / "look_000.png").read_bytes().startswith(b"\x89PNG")


def test_convert_changes_nothing_unasked_and_train_warns(tmp_path, walk, robot, run):
    faulty = changed(changed(walk, "root_pos", np.s_[0, 2], 1), "root_pos", np.s_[:, 2], -0.02)
    native.write(faulty, tmp_path / "in.npz")
    assert run("motions", "convert", tmp_path / "in.npz", "--out", tmp_path / "out.npz")[0] == 0
    assert_same_motion(read_path(tmp_path / "out.npz", robot), faulty, 1e-12)
    words = ["--motions", tmp_path / "in.npz", "--out", tmp_path / "run", "--max-iterations", 1, *TINY_FLAGS]
    code, _, said = run("train", "a1", *words)
    assert code == 0 and "in.npz: the pose jumps, in frame 0; a foot sinks up to 20 mm" in said


def test_convert_mends_a_long_take(tmp_path, walk, robot, kinematics, run):
    take = changed(
        changed(walk, "root_pos", np.s_[[60, 200], 2], 1), "root_pos", np.s_[:, 2], np.linspace(0.05, 0, 401)
    )
    native.write(take, tmp_path / "take.npz")
    edits = ["--trim", 0.1, 3.9, "--split", "--smooth", 0.005, "--resample", 50, "--floor", "--mirror"]
    assert run("motions", "convert", tmp_path / "take.npz", "--out", tmp_path / "new" / "part.npz", *edits)[0] == 0
    parts = [read_path(path, robot) for path in sorted((tmp_path / "new").iterdir())]
    assert [(part.fps, part.duration) for part in parts] == [(50, 1.38), (50, 1.88)]
    assert not any(findings(part, kinematics) for part in parts)
    assert all(len(part.notes["contacts"]) == len(part.root_pos) for part in parts)


def test_mirroring_turns_the_other_way(trot, robot, kinematics):
    image = editing.mirror(trot, robot)
    assert image.posture(kinematics).twist_b.mean(0).tolist() == pytest.approx([0.8, -0.1, -0.3], abs=0.01)
    assert np.array_equal(image.notes["contacts"], trot.notes["contacts"][:, [1, 0, 3, 2]])
    assert_same_motion(editing.mirror(image, robot), trot)


def test_smoothing_removes_jitter_and_keeps_the_path(walk):
    noisy = changed(walk, "joint_pos", np.s_[:], np.random.default_rng(0).normal(0, 0.03, walk.joint_pos.shape))
    smooth = editing.smooth(noisy, 0.015)
    assert np.abs(smooth.joint_pos - walk.joint_pos).mean() < np.abs(noisy.joint_pos - walk.joint_pos).mean() * 0.6
    assert np.allclose(smooth.root_pos, walk.root_pos)


def test_putting_on_the_floor_keeps_flights(robot, kinematics):
    bound = generate_gait(robot, "bound", (1, 0, 0))
    lowered = editing.put_on_floor(changed(bound, "root_pos", np.s_[:, 2], 0.1), kinematics)
    assert np.allclose(lowered.root_pos, bound.root_pos, atol=1e-3)


def test_the_glitches_of_real_clips(corpus, run):
    (figures,) = json.loads(run("motions", "inspect", *(corpus / "motions/gmr_pkl").glob("*/*004.pkl"), "--json")[1])[
        "clips"
    ]
    assert figures["findings"][0]["kind"] == "glitch" and figures["findings"][0]["frames"][0] == [0, 1]
