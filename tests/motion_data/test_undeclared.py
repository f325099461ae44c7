"""Where a file does not state its rate or its order of legs, the motion is asked. A given rate beats a stated one."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from legged_amp import LeggedAmpError
from legged_amp.motion_data.editing import resample
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.formats.joint_orders import leg_joints
from legged_amp.motion_data.formats.writing import encode
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.loading import built_in_robot
from tests.motion_data.test_other_formats import SAVERS, save_csv, save_gmr, save_mimickit, save_soma, xyzw
from tests.support import assert_same_motion, read_path


@pytest.fixture(scope="module")
def go2():
    return built_in_robot("go2")


@pytest.fixture(scope="module")
def turning(go2):
    return resample(generate_gait(go2, "trot", (0.6, 0, 0.3), 2), 30)


def in_order(clip, robot, legs):
    return replace(clip, joint_pos=clip.joint_pos[:, leg_joints(robot, legs.split())])


@pytest.mark.parametrize("legs", ["FL FR RL RR", "FR FL RR RL", "FL RL FR RR", "FR RR FL RL"])
@pytest.mark.parametrize("save", [save_csv, save_gmr, save_mimickit])
def test_the_order_of_legs_is_the_one_whose_feet_do_not_skate(tmp_path, go2, turning, save, legs):
    save(tmp_path / "clip", in_order(turning, go2, legs), go2)
    assert_same_motion(read_path(tmp_path / "clip", go2), turning)


def test_the_order_is_said_and_a_flag_beats_it(tmp_path, go2, turning, run):
    save_csv(tmp_path / "a.csv", swapped := in_order(turning, go2, "FR FL RR RL"), go2)
    assert "its legs are FR FL RR RL" in run("motions", "inspect", tmp_path / "a.csv", "--robot", "go2")[1]
    assert_same_motion(read_path(tmp_path / "a.csv", go2, leg_order="FL FR RL RR"), swapped)
    frames = np.hstack([turning.root_pos, xyzw(turning), turning.joint_pos])
    (tmp_path / "fork.txt").write_text(json.dumps({"FrameDuration": 1 / 30, "Frames": frames.tolist()}))
    assert_same_motion(read_path(tmp_path / "fork.txt", go2), turning)


@pytest.mark.parametrize("pattern", ["original/pace1.txt", "original/trot1.txt", "wmp/trot2.txt", "wmp/hop1.txt"])
@pytest.mark.parametrize("legs", ["FL FR RL RR", "FR FL RR RL"])
def test_real_clips_show_their_order_of_legs(corpus, tmp_path, robot, pattern, legs):
    clip = read_path(corpus / "motions" / "amp_for_hardware" / pattern, robot)
    save_csv(tmp_path / "a.csv", in_order(clip, robot, legs), robot)
    assert_same_motion(read_path(tmp_path / "a.csv", robot, fps=clip.fps), clip)


@pytest.mark.parametrize(
    ("name", "gait", "speed", "save", "fps", "problem"),
    [
        ("g1", "walk", 0.8, save_csv, 120, "too slow"),
        ("g1", "run", 2.2, save_csv, 100, "too slow"),
        ("go2", "trot", 0.8, save_csv, 120, "too slow"),
        ("g1", "walk", 0.8, save_soma, 30, "too quick"),
    ],
)
def test_a_rate_at_which_the_steps_are_impossible_is_refused(tmp_path, name, gait, speed, save, fps, problem):
    robot = built_in_robot(name)
    save(tmp_path / "a.csv", clip := resample(generate_gait(robot, gait, (speed, 0, 0), 3), fps), robot)
    with pytest.raises(LeggedAmpError, match=rf"a\.csv.*{problem}.*--fps"):
        read_path(tmp_path / "a.csv", robot)
    assert_same_motion(read_path(tmp_path / "a.csv", robot, fps=fps), clip)


@pytest.mark.parametrize("fps", [30, 60, 120])
def test_a_jump_on_the_spot_must_fall_freely(tmp_path, g1, fps):
    clip = resample(generate_gait(g1, "stand", seconds=1.5), fps)
    lift = np.maximum(0.25 - 9.81 / 2 * (np.arange(len(clip.root_pos)) / fps - 0.7) ** 2, 0)
    save_csv(tmp_path / "a.csv", jump := replace(clip, root_pos=clip.root_pos + lift[:, None] * (0, 0, 1)), g1)
    if fps == 30:
        assert_same_motion(read_path(tmp_path / "a.csv", g1), jump)
    else:
        with pytest.raises(LeggedAmpError, match=rf"fall at {(30 / fps) ** 2:.0%} of gravity.*--fps"):
            read_path(tmp_path / "a.csv", g1)


@pytest.mark.parametrize("name", ["g1/walk1_subject1_0_1400", "g1_skills/jumps1_subject1_150_600"])
def test_real_tables_pass_at_their_rate_and_not_at_twice_that(corpus, tmp_path, g1, name):
    save_csv(tmp_path / "a.csv", resample(read_path(corpus / "motions" / "unitree_csv" / f"{name}.csv", g1), 60), g1)
    with pytest.raises(LeggedAmpError, match="--fps"):
        read_path(tmp_path / "a.csv", g1)


@settings(max_examples=15)
@given(fps=st.sampled_from([7.5, 29.97, 30, 120]), slowing=st.sampled_from([1, 4]), swapped=st.booleans())
def test_a_table_that_we_write_reads_back_as_it_was(tmp_path_factory, go2, turning, fps, slowing, swapped):
    clip = resample(replace(turning, fps=30 / slowing), fps)
    clip = in_order(clip, go2, "FR FL RR RL") if swapped else clip
    (path := tmp_path_factory.getbasetemp() / "ours.csv").write_bytes(encode(clip, go2, "unitree_csv", True)[1])
    assert_same_motion(read_path(path, go2), clip)
    assert np.loadtxt(path, delimiter=",").shape == (len(clip.root_pos), 19)


def test_an_ordinary_table_is_bare_rows(go2, turning):
    assert b"#" not in encode(turning, go2, "unitree_csv")[1]


@pytest.mark.parametrize("save", [*SAVERS, lambda path, clip, _: native.write(replace(clip, fps=30), path)])
def test_a_given_rate_beats_the_files_with_a_warning(tmp_path, g1, g1_walk, run, save):
    save(tmp_path / "walk", g1_walk, g1)
    code, _, said = run("motions", "convert", tmp_path / "walk", "--fps", 45, "--out", tmp_path / "a.npz")
    assert code == 0 and ("states 30 frames a second" in said) == (save is not save_csv)
    assert_same_motion(read_path(tmp_path / "a.npz", g1), replace(g1_walk, fps=45))


@pytest.mark.parametrize("times", [lambda rows: rows * 20.0, lambda rows: rows**2, lambda rows: 0 * rows])
def test_a_given_rate_rescues_a_wrong_clock(tmp_path, go2, turning, times):
    rows = np.column_stack([times(np.arange(61)), turning.root_pos, xyzw(turning), turning.joint_pos])
    np.savetxt(tmp_path / "a.csv", rows, header=" ".join(["time x y z qx qy qz qw", *go2.joint_names]), comments="")
    with pytest.raises(LeggedAmpError, match="rate"):
        read_path(tmp_path / "a.csv", go2)
    assert_same_motion(read_path(tmp_path / "a.csv", go2, fps=30), turning)
