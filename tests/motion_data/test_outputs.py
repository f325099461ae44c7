"""What is written replaces no input, and leaves no stale piece."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import legged_amp
from legged_amp import LeggedAmpError
from legged_amp.motion_data.editing import mirror
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from tests.mocap import walking_person
from tests.support import REPOSITORY, assert_same_motion, read_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def takes(tmp_path, trot, robot):
    legged_amp.save_clip(trot, tmp_path / "take.csv")
    native.write(mirror(trot, robot), tmp_path / "take.npz")
    return tmp_path


@pytest.fixture(scope="module")
def two_gaits(robot):
    """With a jump between them."""
    first, second = (generate_gait(robot, gait, (0.8, 0, 0), 1.5) for gait in ("trot", "pace"))
    tracks = {key: np.vstack([getattr(first, key), getattr(second, key)]) for key in ("root_pos", "root_quat_wxyz")}
    return replace(first, notes={}, joint_pos=np.vstack([first.joint_pos, second.joint_pos]), **tracks)


@pytest.mark.parametrize("command", ["motions convert", "retarget --jobs 1"])
def test_no_result_replaces_another_input_under_any_name(takes, tmp_path_factory, run, command):
    (link := tmp_path_factory.mktemp("elsewhere") / "link").symlink_to(takes)
    before = contents(takes)
    for sources, out in (([takes], takes), ([takes], link), ([link / "take.csv", link / "take.npz"], takes)):
        code, _, said = run(*command.split(), *sources, "--robot", "a1", "--out", out, "--overwrite")
        assert code == 2 and "would replace the input" in said and contents(takes) == before


def test_a_clip_may_still_be_changed_in_place(takes, trot, robot, run):
    assert run("motions", "convert", takes / "take.npz", "--mirror", "--out", takes / "take.npz", "--overwrite")[0] == 0
    clip = legged_amp.load_clip(takes / "take.npz")
    legged_amp.save_clip(clip, takes / "take.npz", overwrite=True)
    assert_same_motion(read_path(takes / "take.npz", robot), trot)


def test_the_source_of_a_retargeting_and_a_robots_spec_are_inputs_too(tmp_path, run):
    (tmp_path / "walk.bvh").write_text(walking_person(seconds=0.3))
    spec = shutil.copy(REPOSITORY / "tests" / "stored" / "spec_1.yaml", tmp_path)
    before = contents(tmp_path)
    with pytest.raises(LeggedAmpError, match="would replace the input"):
        legged_amp.save_clip(legged_amp.retarget(tmp_path / "walk.bvh", "g1"), tmp_path / "walk.bvh", overwrite=True)
    assert "would replace the input" in run("motions", "generate", "--robot", spec, "--out", spec, "--overwrite")[2]
    assert contents(tmp_path) == before


@pytest.mark.parametrize("suffix", [".npz", ".pkl"])
def test_pieces_by_gait_replace_the_last_calls_and_nothing_else(tmp_path, two_gaits, run, suffix):
    native.write(two_gaits, tmp_path / "in.npz")
    (out := tmp_path / "out").mkdir()
    own = {f"t[1]_{end}{suffix}" for end in ("000_mine", "2024", "b_000_trot")}
    for name in own:
        (out / name).write_text("the user's")
    words = ["motions", "convert", tmp_path / "in.npz", "--by-gait", "--out", out / f"t[1]{suffix}"]
    assert run(*words)[0] == 0 and {*contents(out)} - own == {f"t[1]_000_trot{suffix}", f"t[1]_001_pace{suffix}"}
    assert "--overwrite" in run(*words, "--keep", "pace")[2] and len(contents(out)) == 5
    assert run(*words, "--keep", "pace", "--overwrite")[0] == 0 and {*contents(out)} == own | {f"t[1]_000_pace{suffix}"}


def test_a_numbered_file_is_removed_only_if_it_is_a_piece_and_no_input(tmp_path, two_gaits, trot, run):
    native.write(two_gaits, tmp_path / "in.npz")
    words = ["motions", "convert", "--split", "--out", tmp_path / "take.npz", "--overwrite"]
    assert run(*words, tmp_path / "in.npz")[0] == 0
    assert "would replace the input" in run(*words, tmp_path / "take_001.npz")[2] and len(contents(tmp_path)) == 3
    assert run(*words, tmp_path / "in.npz", "--trim", 0, 1.2)[0] == 0
    assert {*contents(tmp_path)} == {"in.npz", "take_000.npz"}
    assert run(*words, tmp_path / "in.npz", "--out", tmp_path / "take_001.npz")[0] == 0
    assert run(*words, tmp_path / "in.npz", "--trim", 0, 1.2)[0] == 0 and (tmp_path / "take_001_000.npz").exists()
    native.write(trot, tmp_path / "take_001.npz")
    assert "would pass for one of the new" in run(*words, tmp_path / "in.npz", "--trim", 0, 1.2)[2]
    assert (tmp_path / "take_001.npz").read_bytes() == native.pack(trot)


def test_a_runs_clips_and_a_folder_with_our_reports_are_read(tmp_path, run):
    clips = shutil.copytree(REPOSITORY / "tests" / "stored" / "run_2" / "clips", tmp_path / "clips")
    code, report, said = run("motions", "inspect", clips, "--json")
    (clips / "report.json").write_text(report)
    assert (code, said) == (0, "") and run("motions", "inspect", clips, "--json") == (0, report, "")


def test_a_name_chooses_the_format_and_a_weight_is_never_dropped(tmp_path, run):
    assert run("motions", "generate", "--robot", "a1", "--seconds", 1, "--out", tmp_path / "new" / "a.csv")[0] == 0
    assert np.loadtxt(tmp_path / "new" / "a.csv", delimiter=",").shape == (31, 19)
    said = run("motions", "convert", tmp_path / "new" / "a.csv", "--weight", 2, "--out", tmp_path / "a.pkl")[2]
    assert "no place for --weight" in said
