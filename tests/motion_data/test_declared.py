"""Whatever a file declares is used, and whatever is assumed is said."""

import gzip
import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest

from legged_amp import LeggedAmpError
from legged_amp.motion_data.editing import resample, trim
from legged_amp.motion_data.formats import native
from tests.support import assert_same_motion, read_path

ROOT = ["x", "y", "z", "qx", "qy", "qz", "qw"]


@pytest.fixture(scope="module")
def clip(trot):
    return resample(trim(trot, 0, 0.5), 30)


def root_of(clip):
    return np.hstack([clip.root_pos, np.roll(clip.root_quat_wxyz, -1, 1)])


def save_table(path, header, *columns):
    lines = [line if isinstance(line, str) else ",".join(line) for line in header]
    np.savetxt(path, np.column_stack(columns), "%.9f", ",", header="\n".join(lines), comments="", encoding="utf-8")
    return path


def spelled_out(name):
    words = {"F": "front", "R": "rear"}[name[0]], {"L": "Left", "R": "Right"}[name[1]], name.split("_")[1].title()
    return "".join(words)


@pytest.mark.parametrize(
    "dress",
    [
        "{} (rad)".format,
        "{}[rad]".format,
        "q_{}".format,
        "robot/joint_states/{}/position".format,
        "target.{}".format,
        str.upper,
        spelled_out,
        lambda name: name.removesuffix("_joint").replace("_", "").lower(),
        lambda name: name.replace("_joint", " angle").replace("_", " "),
        lambda name: f"{name.split('_')[1]}_{name[1]}{name[0].replace('R', 'H')}",
        lambda name: f"j{len(name)}:{name}",
    ],
)
def test_joints_are_found_whatever_their_names_are_dressed_in(tmp_path, clip, robot, dress):
    names = list(map(dress, clip.joint_names[::-1]))
    table = save_table(tmp_path / "a.csv", [ROOT + names], root_of(clip), clip.joint_pos[:, ::-1])
    assert_same_motion(read_path(table, robot), clip)


@pytest.mark.parametrize(
    "header",
    [
        lambda names: [["root"] * 7 + ["joints"] * 12, ROOT + names],
        lambda names: [ROOT + names, ["m"] * 3 + [""] * 4 + ["rad"] * 12],
        lambda names: ["Walk, take 3", "# " + " ".join(ROOT + [f"{name} (rad)" for name in names])],
        lambda names: [";".join(ROOT + names)],
        lambda names: ["# joints: " + ", ".join(names)],
        lambda names: [[""] * 7 + [n[:2] * ("calf" in n) for n in names], ROOT + [n.split("_")[1] for n in names]],
    ],
)
def test_the_line_that_names_the_joints_is_used(tmp_path, clip, robot, header):
    table = save_table(tmp_path / "a.csv", header(list(clip.joint_names[::-1])), root_of(clip), clip.joint_pos[:, ::-1])
    assert_same_motion(read_path(table, robot), clip)


def test_columns_may_be_anywhere_in_any_unit_and_among_others(tmp_path, clip, robot):
    clip, names = resample(clip, 100), clip.joint_names
    header = [f"{name}_vel" for name in names] + [f"{name} (deg)" for name in names] + ["frame", "vx", "vy", "vz"]
    header += [f"base_quat_{axis}" for axis in "wxyz"] + [f"base_pos_{axis} [mm]" for axis in "xyz"] + ["time_ms"]
    frames, joints = np.arange(len(clip.root_pos)), clip.joint_pos
    columns = [
        -joints,
        np.degrees(joints),
        frames,
        -clip.root_pos,
        clip.root_quat_wxyz,
        1000 * clip.root_pos,
        10 * frames,
    ]
    assert_same_motion(read_path(save_table(tmp_path / "a.csv", [header], *columns), robot), clip)


@pytest.mark.parametrize(("name", "values"), [("time", np.arange), ("Timestamp (s)", np.arange), ("dt", np.ones)])
def test_a_last_column_of_time_gives_the_rate(tmp_path, clip, robot, name, values):
    header = [[*ROOT, *clip.joint_names, name]]
    table = save_table(tmp_path / "a.csv", header, root_of(clip), clip.joint_pos, values(len(clip.root_pos)) / 100)
    assert read_path(table, robot).fps == pytest.approx(100)


def test_a_header_may_have_a_label_and_no_cell_for_row_numbers(tmp_path, clip, robot):
    header = " ".join(["# columns: x y z qw qx qy qz", *clip.joint_names[::-1], "air_time"])
    frames = np.arange(len(clip.root_pos))
    rows = np.column_stack([frames, clip.root_pos, clip.root_quat_wxyz, clip.joint_pos[:, ::-1], frames % 3])
    np.savetxt(tmp_path / "a.csv", rows, "%.9g", ",", header=header, comments="")
    assert_same_motion(read_path(tmp_path / "a.csv", robot), clip)


def test_a_title_gives_the_rate_and_the_quaternions_order(tmp_path, clip, robot):
    table = save_table(tmp_path / "a.csv", ["# fps: 50, wxyz"], clip.root_pos, clip.root_quat_wxyz, clip.joint_pos)
    assert_same_motion(read_path(table, robot), replace(clip, fps=50))


def test_names_that_match_nothing_are_refused_unless_a_flag_gives_the_order(tmp_path, clip, robot):
    names = [f"{part}{leg}" for leg in range(4) for part in ("abad", "hip", "knee")]
    swapped = clip.joint_pos.reshape(-1, 4, 3)[:, [1, 0, 3, 2]].reshape(-1, 12)
    table = save_table(tmp_path / "a.csv", [ROOT + names], root_of(clip), swapped)
    with pytest.raises(LeggedAmpError, match=r"cannot be matched \(abad0.*--leg-order"):
        read_path(table, robot)
    assert_same_motion(read_path(table, robot, leg_order="FL FR RL RR"), clip)


def test_columns_that_could_each_be_the_angle_are_refused(tmp_path, clip, robot):
    names = [f"{kind}_{name}" for kind in ("wanted", "seen") for name in clip.joint_names]
    with pytest.raises(LeggedAmpError, match=r"listed twice \(wanted_FR_hip_joint, seen_"):
        read_path(save_table(tmp_path / "a.csv", [ROOT + names], root_of(clip), clip.joint_pos, clip.joint_pos), robot)


def test_numbered_columns_are_read_in_order_with_each_assumption_and_its_flag(tmp_path, clip, robot, run):
    numbers = sorted(range(12), key=str)
    header = [[f"c{index}" for index in range(7)] + [f"j{number}" for number in numbers]]
    table = save_table(tmp_path / "a.csv", header, root_of(clip), clip.joint_pos[:, numbers])
    said = run("motions", "convert", table, "--robot", "a1", "--out", tmp_path / "a.npz")[2]
    assert len(re.findall(r"assumed .*(?:joint order.*--leg-order|xyzw.*--quat-order|30 frames.*--fps)", said)) == 3
    assert_same_motion(read_path(tmp_path / "a.npz", robot), clip)


def test_a_table_without_a_root_says_so(tmp_path, clip, robot):
    with pytest.raises(LeggedAmpError, match="no root"):
        read_path(save_table(tmp_path / "a.csv", [clip.joint_names], clip.joint_pos), robot)


@pytest.mark.parametrize("key", ["joint_names", "dof_names", "JointOrder", "joints"])
def test_a_key_of_names_is_used_in_each_format(tmp_path, clip, robot, key):
    named, joints = (
        {key: [f"robot/{name}" for name in ("floating_base", *clip.joint_names[::-1])]},
        clip.joint_pos[:, ::-1],
    )
    gmr = {
        "dt": 1 / 30,
        "root_pos": clip.root_pos,
        "root_rot": clip.root_quat_wxyz,
        "quat_order": "wxyz",
        "dof_pos": joints,
    }
    mimickit = {"fps": 30, "frames": np.hstack([clip.root_pos, clip.root_turn.as_rotvec(), joints])}
    imitation = {"FrameDuration": 1 / 30, "Frames": np.hstack([root_of(clip), joints]).tolist()}
    for content in (pickle.dumps(gmr | named), pickle.dumps(mimickit | named), json.dumps(imitation | named).encode()):
        (tmp_path / "clip").write_bytes(content)
        assert_same_motion(read_path(tmp_path / "clip", robot), clip)


def test_clips_that_are_named_like_paperwork_are_read(tmp_path, clip, run):
    for name in ("notice_turn.npz", "license_walk.npz", "manifest.npz", "README_trot"):
        native.write(clip, tmp_path / name)
    for name, content in (
        ("README.txt", b"words"),
        ("NOTICE", b""),
        ("manifest.json", b"{}"),
        ("LICENSE.gz", gzip.compress(b"a")),
    ):
        (tmp_path / name).write_bytes(content)
    code, out, said = run("motions", "inspect", tmp_path, "--json")
    assert (code, len(json.loads(out)["clips"]), said) == (0, 4, "")
    (tmp_path / "license_walk.npz").write_bytes(native.pack(clip)[:500])
    assert "license_walk.npz: a damaged" in run("motions", "inspect", tmp_path)[2]


def test_a_git_lfs_pointer_says_how_to_get_the_file(tmp_path, robot):
    (tmp_path / "stub.pkl").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:4f\nsize 237109\n")
    with pytest.raises(LeggedAmpError, match=r"stub\.pkl: a Git LFS pointer.*git lfs pull"):
        read_path(tmp_path / "stub.pkl", robot)


def test_smpl_is_sent_to_retarget_but_a_clip_may_carry_its_poses(tmp_path, clip, run):
    smpl = {"poses": np.zeros((31, 156)), "trans": np.zeros((31, 3)), "betas": np.zeros(16)}
    np.savez(tmp_path / "body.npz", **smpl)
    code, _, said = run("motions", "convert", tmp_path / "body.npz", "--robot", "go2", "--out", tmp_path / "a.npz")
    assert code == 2 and "SMPL (AMASS" in said and "legged-amp retarget" in said
    native.write(replace(clip, notes=smpl), tmp_path / "both.npz")
    assert run("motions", "convert", tmp_path / "both.npz", "--out", tmp_path / "a.npz")[0] == 0


def test_a_named_column_of_words_is_passed_over_but_one_of_dates_is_not(tmp_path, clip, robot):
    header, *rows = (
        save_table(tmp_path / "a.csv", [[*ROOT, *clip.joint_names[::-1]]], root_of(clip), clip.joint_pos[:, ::-1])
        .read_text()
        .splitlines()
    )
    (tmp_path / "a.csv").write_text("\n".join([f"gait,{header},note", *(f"slow trot,{row},ok" for row in rows)]))
    assert_same_motion(read_path(tmp_path / "a.csv", robot), clip)
    (tmp_path / "a.csv").write_text("\n".join([f"time,{header}", *(f"Dec 1 12:00:00,{row}" for row in rows)]))
    with pytest.raises(LeggedAmpError, match="line 2, column 1"):
        read_path(tmp_path / "a.csv", robot)
