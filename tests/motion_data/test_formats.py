import io
import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import legged_amp
from legged_amp import LeggedAmpError
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.configs.motion_sources import MotionSource
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.retargeting.sources import load_clips
from legged_amp.training.assembly import experiment_clips
from tests.support import amp_for_hardware_document, read_path, rolling_over, tiny_experiment


@pytest.fixture(scope="module")
def clip(robot):
    return generate_gait(robot, "walk", (0.4, 0.1, 0.5), seconds=0.3)


def arrays_of(clip):
    keys = ("robot", "fps", "joint_names", "root_pos", "root_quat_wxyz", "joint_pos")
    return {"format_version": 1} | {key: np.array(getattr(clip, key)) for key in keys}


def test_native_round_trip_keeps_everything(tmp_path, clip, kinematics):
    native.write(replace(clip, weight=0.25, notes=clip.notes | {"licence": np.array("MIT")}), tmp_path / "clip.npz")
    read = read_path(tmp_path / "clip.npz", kinematics.robot)
    assert all(np.array_equal(value, np.load(tmp_path / "clip.npz")[key]) for key, value in arrays_of(clip).items())
    assert np.array_equal(read.joint_pos, clip.joint_pos)
    assert (read.weight, read.notes["licence"], read.notes["contacts"].shape) == (0.25, "MIT", (31, 4))


def test_a_label_lasts_through_saving_and_editing(tmp_path, clip, robot, run):
    native.write(replace(clip, label="walk é"), tmp_path / "a.npz")
    edits = ["--trim", 0, 0.2, "--smooth", "--resample", 50, "--floor", "--mirror"]
    assert run("motions", "convert", tmp_path / "a.npz", "--out", tmp_path / "b.npz", *edits)[0] == 0
    assert np.load(tmp_path / "b.npz")["label"] == read_path(tmp_path / "b.npz", robot).label == "walk é"
    np.savez(tmp_path / "own.npz", **arrays_of(clip), label=np.arange(3))
    own = read_path(tmp_path / "own.npz", robot)
    assert own.label is None and np.load(io.BytesIO(native.pack(own)))["label"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("path", ["~nobodyx/clips.npz", "n" * 300 + ".npz", "new/" + "n" * 300 + ".npz", "a\0b.npz"])
def test_an_impossible_path_is_refused_in_one_line(tmp_path, monkeypatch, clip, robot, run, path):
    monkeypatch.chdir(tmp_path)
    native.write(clip, tmp_path / "in.npz")
    for line in (
        "motions convert ? --out a.npz",
        "motions convert in.npz --out ?",
        "motions convert in.npz --out a.npz --robot ?",
        "motions convert in.npz --out a.npz --source-robot ?",
        "motions inspect ?",
        "motions inspect in.npz --plot ?",
        "motions generate --robot a1 --out ?",
        "motions generate --robot ? --out a.npz",
        "motions download wmp --out ?",
        "retarget ? --robot a1 --out a.npz",
        "retarget in.npz --robot a1 --out ?",
        "retarget in.npz --robot a1 --out a.npz --profile ?",
    ):
        code, _, said = run(*(path if word == "?" else word for word in line.split()))
        assert code == 2 and said.count("\n") == 1 and path[:1] in said, line
    with pytest.raises(LeggedAmpError, match="path"):
        load_clips([MotionSource(source=path)], robot, ReadSettings(), RetargetSettings(), list)
    assert [found.name for found in tmp_path.iterdir()] == ["in.npz"]


def test_joints_are_matched_by_name(tmp_path, clip, kinematics):
    backwards = {"joint_names": np.array(clip.joint_names[::-1], dtype="S"), "joint_pos": clip.joint_pos[:, ::-1]}
    np.savez(tmp_path / "clip.npz", **arrays_of(clip) | backwards)
    assert np.array_equal(read_path(tmp_path / "clip.npz", kinematics.robot).joint_pos, clip.joint_pos)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("robot", lambda _: "go2", "'go2', not of 'a1'"),
        ("format_version", lambda _: 2, "Upgrade"),
        ("fps", lambda _: 0.01, "frame rate"),
        ("fps", lambda _: "fast", "Save it as numbers"),
        ("joint_names", lambda names: ["tail", *names[1:]], "tail"),
        ("joint_names", lambda names: names.astype(object), "pickled"),
        ("joint_pos", lambda q: np.where(np.arange(len(q))[:, None] == 7, np.nan, q), "joint_pos is NaN.*frame 7"),
        ("joint_pos", np.degrees, "radians"),
        ("joint_pos", lambda q: q[1:], "shape"),
        ("root_pos", lambda pos: pos * 100, "metres"),
        ("root_quat_wxyz", lambda quat: quat * 0, "length 0"),
        ("root_quat_wxyz", lambda quat: np.roll(quat, 1, 1), "upside down"),
    ],
)
def test_a_bad_native_clip_is_explained(tmp_path, clip, kinematics, key, change, message):
    arrays = arrays_of(clip)
    np.savez(tmp_path / "bad.npz", **arrays | {key: change(arrays[key])})
    with pytest.raises(LeggedAmpError, match=f"bad.npz.*{message}"):
        read_path(tmp_path / "bad.npz", kinematics.robot)


def test_xyzw_saved_as_wxyz_is_noticed(tmp_path, robot, kinematics):
    """Near upright, that is a half turn: the robot seems to walk backwards on feet that skate."""
    clip = generate_gait(robot, "trot", (0.8, 0, 0))
    np.savez(tmp_path / "bad.npz", **arrays_of(clip) | {"root_quat_wxyz": np.roll(clip.root_quat_wxyz, -1, 1)})
    with pytest.raises(LeggedAmpError, match="quaternion order"):
        read_path(tmp_path / "bad.npz", kinematics.robot)


@pytest.mark.parametrize("feet_in_world", [False, True])
def test_every_leg_order_is_found_by_kinematics(tmp_path, clip, kinematics, feet_in_world):
    for legs in permutations(range(4)):
        (tmp_path / "clip.txt").write_text(json.dumps(amp_for_hardware_document(clip, kinematics, legs, feet_in_world)))
        read = read_path(tmp_path / "clip.txt", kinematics.robot)
        assert np.array_equal(read.joint_pos, clip.joint_pos)
        assert np.array_equal(read.root_quat_wxyz, clip.root_quat_wxyz)
        assert (read.fps, read.weight) == (pytest.approx(clip.fps), 0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d["Frames"][3].__setitem__(9, float("nan")), "frame 3, column 9"),
        (lambda d: d["Frames"][3].__setitem__(9, "0.1"), "frame 3 is not a list of numbers"),
        (lambda d: d["Frames"][5].pop(), "frame 5 has 60 columns"),
        (lambda d: d.pop("FrameDuration"), "FrameDuration"),
        (lambda d: [row.__setitem__(slice(19, 31), [0.0] * 12) for row in d["Frames"]], "--leg-order"),
    ],
)
def test_a_bad_amp_for_hardware_clip_is_explained(tmp_path, clip, kinematics, change, message):
    document = amp_for_hardware_document(clip, kinematics)
    change(document)
    (tmp_path / "bad.txt").write_text(json.dumps(document))
    with pytest.raises(LeggedAmpError, match=f"bad.txt.*{message}"):
        read_path(tmp_path / "bad.txt", kinematics.robot)


@given(st.booleans(), st.floats(0, 0.999))
def test_a_cut_off_file_is_always_refused(tmp_path_factory, clip, kinematics, is_native, share):
    path = tmp_path_factory.getbasetemp() / "cut"
    if is_native:
        native.write(clip, path)
    else:
        path.write_text(json.dumps(amp_for_hardware_document(clip, kinematics)))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(LeggedAmpError, match="cut"):
        read_path(path, kinematics.robot)


def test_a_folder_skips_paperwork_and_names_strangers(tmp_path, clip, kinematics, caplog):
    for name in ("LICENSE.txt", "notes.md"):
        (tmp_path / name).write_text("words")
    with pytest.raises(LeggedAmpError, match="holds no clips"):
        experiment_clips(tiny_experiment(motions=[str(tmp_path)]), kinematics.robot)
    (tmp_path / "WALK é.JSON").write_text(json.dumps(amp_for_hardware_document(clip, kinematics)), "utf-8-sig")
    assert len(experiment_clips(tiny_experiment(motions=[str(tmp_path)]), kinematics.robot)) == 1
    assert "notes.md" in caplog.text and "LICENSE" not in caplog.text


def test_real_clips_of_both_dialects(corpus, kinematics):
    folder = corpus / "motions" / "amp_for_hardware"
    for name, legs in (("original", [0, 1, 2, 3]), ("wmp", [1, 0, 3, 2])):
        for clip in experiment_clips(tiny_experiment(motions=[str(folder / name)]), kinematics.robot):
            with open(clip.origin) as file:  # noqa: PTH123
                stored = np.array(json.load(file)["Frames"])[:, 7:19].reshape(-1, 4, 3)
            assert np.array_equal(clip.joint_pos, stored[:, legs].reshape(-1, 12))
            assert clip.states().ang_vel_b.abs().max() < 30


def test_training_gets_no_stray_frame(tmp_path, trot, robot, caplog):
    pos = trot.root_pos.copy()
    pos[200:, 0] += 0.5  # a splice, which no frame in between would mend
    spliced = pos.copy()
    pos[[0, 100], 2] += 0.5
    native.write(replace(trot, root_pos=pos), tmp_path / "a.npz")
    (clip,) = experiment_clips(tiny_experiment(motions=[str(tmp_path / "a.npz")]), robot)
    assert np.abs(clip.root_pos - spliced).max() < 0.01 and "the pose jumps, in frames 0, 100" in caplog.text


def test_the_floor_keeps_a_long_jump_and_is_under_a_robot_on_its_back(robot):
    stand = generate_gait(robot, "stand", seconds=3)
    times = np.arange(len(stand.root_pos))[:, None] / stand.fps
    for lift, kept in ((0.8 - 9.81 / 2 * (times - 1.5) ** 2, 1), (0.06 * (np.abs(times - 1.5) < 0.4), 0)):
        lift = lift.clip(0) * (0, 0, 1)
        lowered = legged_amp.edit_clip(replace(stand, root_pos=stand.root_pos + lift + (0, 0, 0.1)), floor=True)
        assert np.quantile(np.abs(lowered.root_pos - stand.root_pos - kept * lift)[:, 2], 0.95) < 0.005
    lying = legged_amp.edit_clip(rolling_over(robot), floor=True)
    assert 0.03 < lying.root_pos[0, 2] < 0.1
