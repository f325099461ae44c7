import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import retargeting
from legged_amp import LeggedAmpError
from legged_amp.catalogue.cache import cache_folder
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.configs.yaml_files import format_yaml, parse_yaml
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.analysis.gait import measure_gait, name_gait
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.skeletons.registry import ADDED_SKELETON_FORMATS
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.retargeting import cached, solver
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import built_in_robot
from legged_amp.training.assembly import experiment_clips
from tests import mocap
from tests.support import REPOSITORY, assert_same_motion, read_path, retarget_path, tiny_experiment

MOTIONS = {"g1": mocap.person(), "go2": mocap.dog()}


def retarget_text(folder, text, robot="g1", **settings):
    (folder / "take.bvh").write_text(text)
    return retarget_path(folder / "take.bvh", built_in_robot(robot), **settings)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return {name: retarget_text(tmp_path_factory.mktemp(name), mocap.as_bvh(m), name) for name, m in MOTIONS.items()}


@pytest.mark.parametrize(("name", "gait", "cadence"), [("g1", "walk", 1), ("go2", "trot", 2)])
def test_the_gait_is_kept_and_time_follows_the_root_of_size(plain, name, gait, cadence):
    result, kinematics = plain[name], Kinematics(built_in_robot(name))
    posture, root = result.clip.posture(kinematics), np.sqrt(result.quality.scale)
    measured = measure_gait(posture.state, result.clip.fps, kinematics)
    assert not result.quality.is_poor and not ClipChecks(result.clip, kinematics).findings()
    assert (name_gait(measured, kinematics.robot), measured.cadence_hz) == (
        gait,
        pytest.approx(cadence / root, rel=0.03),
    )
    assert float(posture.twist_b[:, 0].mean()) == pytest.approx(root, rel=0.03)
    assert retargeting.agreement_with_a_plain_rule(result) > 0.9


def test_time_is_left_alone_if_asked(tmp_path):
    assert retarget_text(tmp_path, mocap.walking_person(1), scale_time=False).clip.duration == pytest.approx(1)


def test_torso_arms_knees_and_soles_are_true(plain, g1):
    clip = plain["g1"].clip
    angle = dict(zip(clip.joint_names, clip.joint_pos.T, strict=True))
    frames = Frames.of(g1, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix())
    yaw, lean, _ = Rotation.from_matrix(frames.link_turn(g1.links["torso_link"])).as_euler("ZYX").T
    assert np.ptp(yaw) == pytest.approx(0.3, abs=0.04) and lean.mean() == pytest.approx(0.08, abs=0.03)
    assert np.ptp(angle["left_shoulder_pitch_joint"]) == pytest.approx(1, abs=0.15)
    assert np.corrcoef(angle["left_shoulder_pitch_joint"], angle["left_hip_pitch_joint"])[0, 1] < -0.6
    assert angle["left_knee_joint"].min() > 0.1 and np.abs(np.diff(clip.joint_pos, axis=0)).max() < 0.2
    assert frames.turns[clip.notes["contacts"][:, 0], g1.feet[0].body, 2, 2].min() > np.cos(0.05)


@pytest.mark.parametrize("name", MOTIONS)
@pytest.mark.parametrize(
    "saving",
    [
        {"turn": 90},
        {"turn": 180, "order": "XYZ"},
        {"lift": 0.2},
        {"unit": 1, "axes": Rotation.identity()},
        {"unit": 0.0254, "order": "YZX", "six_channels": True},
        {"unit": 0.001, "t_poses": 1, "prefix": "mixamorig:"},
        {"t_poses": 20, "prefix": "Take 1_"},
    ],
)
def test_how_a_motion_is_placed_or_saved_changes_nothing(tmp_path, plain, name, saving):
    assert_same_motion(
        retarget_text(tmp_path, mocap.as_bvh(MOTIONS[name], **saving), name).clip, plain[name].clip, 0.02
    )


@pytest.mark.parametrize(
    "names",
    ["{}UpLeg {}Leg {}Foot {}Toe {}Arm {}ForeArm {}Hand", "{}Hip {}Knee {}Ankle {}Toe {}Shoulder {}Elbow {}Wrist"],
)
def test_lafan1_and_xsens_names_are_known(tmp_path, plain, names):
    assert_same_motion(retarget_text(tmp_path, mocap.as_bvh(mocap.person(names=names))).clip, plain["g1"].clip)


def test_a_motion_on_the_spot_is_carried_forward(tmp_path, plain):
    on_the_spot = replace(MOTIONS["g1"], root_pos=MOTIONS["g1"].root_pos * (0, 0, 1))
    assert_same_motion(retarget_text(tmp_path, mocap.as_bvh(on_the_spot)).clip, plain["g1"].clip, 0.03)


def test_windows_join_without_a_seam(tmp_path, plain, monkeypatch):
    monkeypatch.setattr(solver, "_WINDOW_S", 0.7)
    assert_same_motion(retarget_text(tmp_path, mocap.walking_person()).clip, plain["g1"].clip, 0.02)


def test_another_robots_skating_bound_is_pinned_and_keeps_its_flight(tmp_path, robot):
    bound, go2 = generate_gait(robot, "bound", (1, 0, 0), 1.5), built_in_robot("go2")
    skating = replace(bound, root_pos=bound.root_pos * (1.15, 1, 1) - (0, 0, 0.02))
    assert ClipChecks(skating, Kinematics(robot)).skate > 0.1
    native.write(skating, tmp_path / "a1.npz")
    result = retarget_path(tmp_path / "a1.npz", go2)
    assert result.quality.foot_skate < 0.01 and result.quality.penetration_m < 0.002 and not result.quality.is_poor
    assert (ClipChecks(result.clip, Kinematics(go2)).soles.min(1) > 0.005).mean() > 0.08


def test_limits_hold_when_the_source_is_too_quick_and_the_figures_say_so(tmp_path):
    result = retarget_text(tmp_path, mocap.as_bvh(replace(mocap.dog(), fps=600)), "go2")
    assert result.quality.frames_past_limits == 0 and result.quality.penetration_m < 0.003 and result.quality.is_poor


def test_a_person_is_not_made_to_crawl(tmp_path):
    with pytest.raises(LeggedAmpError, match="on 2 legs, and 'go2' has 4"):
        retarget_text(tmp_path, mocap.walking_person(), "go2")


def test_an_unknown_skeleton_is_mapped_and_its_profile_can_be_edited(tmp_path, plain, g1, run):
    names = "{}Leg {}Shin {}Foot {}ToeBase {}Arm {}ForeArm {}Hand"
    (tmp_path / "soma.bvh").write_text(mocap.as_bvh(mocap.person(names=names)))
    words = ["retarget", tmp_path / "soma.bvh", "--robot", "g1", "--out", tmp_path / "soma.npz", "--no-plot"]
    saved = tmp_path / "soma.profile.yaml"
    code, _, said = run(*words)
    assert code == 0 and "left_hip 'LeftLeg', left_knee 'LeftShin'" in said and str(saved) in said
    assert_same_motion(read_path(tmp_path / "soma.npz", g1), plain["g1"].clip)
    profile = parse_yaml(saved.read_text(), "")
    profile["roles"]["left_toe"] = "LeftTip"
    saved.write_text(format_yaml(profile))
    assert "left_toe is 'LeftTip'" in run(*words, "--overwrite", "--profile", saved)[2]


def test_a_folder_in_parallel_goes_on_past_a_bad_file(tmp_path, run):
    (takes := tmp_path / "takes").mkdir()
    for name, text in (("a.bvh", "HIERARCHY ROOT"), ("b.BVH", mocap.as_bvh(mocap.dog())), ("README.md", "words")):
        (takes / name).write_text(text)
    (takes / "b.txt").write_text(mocap.as_keypoints(mocap.dog()))
    code, out, said = run("retarget", takes, "--robot", "go2", "--out", tmp_path / "out", "--jobs", 2, "--json")
    figures = json.loads(out)
    assert code == 2 and len(figures["errors"]) == 1 and "a.bvh" in said
    assert "the unit is centimetres" in said and "+Y is up, and it starts facing about +Z" in said
    assert [clip["key_point_error_m"] < 0.03 for clip in figures["clips"]] == [True, True]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["b.npz", "b.png", "b_txt.npz", "b_txt.png"]
    assert "already exists" in run("retarget", takes / "b.BVH", "--robot", "go2", "--out", tmp_path / "out")[2]


def test_training_retargets_once_for_each_motion_and_robot(tmp_path, plain, monkeypatch):
    solved, solve = [], cached.retarget
    monkeypatch.setattr(cached, "retarget", lambda *arguments: solved.append(1) or solve(*arguments))
    experiment = tiny_experiment(motions=[str(tmp_path / "dog.bvh")])
    for seconds, name, count in ((1, "go2", 1), (1, "a1", 2), (1.5, "go2", 3), (1.5, "go2", 3)):
        (tmp_path / "dog.bvh").write_text(mocap.as_bvh(mocap.dog(seconds)))
        (clip,) = experiment_clips(experiment, built_in_robot(name))
        assert len(solved) == count
    assert_same_motion(clip, plain["go2"].clip)


def test_the_cache_does_not_outlive_any_code_that_shapes_the_result(tmp_path, monkeypatch):
    (tmp_path / "dog.bvh").write_text(mocap.as_bvh(mocap.dog(0.3)))
    kept = []
    for index, changed in enumerate(["", "", "robots/frames.py", "motion_data/editing.py", "retargeting/solver.py"]):
        code = shutil.copytree(REPOSITORY / "legged_amp", tmp_path / str(index), ignore=shutil.ignore_patterns("*.pyc"))
        if changed:
            (code / changed).write_text("changed")
        monkeypatch.setattr(cached, "_PACKAGE", code)
        cached.retarget_once(MotionFile(tmp_path / "dog.bvh"), built_in_robot("a1"), ReadSettings(), RetargetSettings())
        kept.append(len(list(cache_folder().glob("retargeted/*.npz"))))
    assert kept == [1, 1, 2, 3, 4]


def test_weight_label_and_lasting_notes_are_kept_also_through_the_cache(tmp_path, robot):
    clip = generate_gait(robot, "trot", (0.5, 0, 0), 0.4)
    stale = {"quality": np.array("{}"), "torques": clip.joint_pos}
    for weight, licence in ((0.25, "MIT"), (2, "CC0")):
        notes = stale | {"licence": np.array(licence), "authors": np.array(["a lab", "a studio"])}
        native.write(replace(clip, weight=weight, label=licence.lower(), notes=notes), tmp_path / "a1.npz")
        flags = ReadSettings(source_robot="a1")
        moved, _ = cached.retarget_once(
            MotionFile(tmp_path / "a1.npz"), built_in_robot("go2"), flags, RetargetSettings()
        )
        assert (moved.weight, moved.label, moved.notes["licence"]) == (weight, licence.lower(), licence)
        assert moved.notes.keys() == {"licence", "authors", "contacts"}


def test_the_manuals_own_skeleton_format_works_as_an_installed_plug_in(tmp_path, plain, g1, run, monkeypatch):
    code = (REPOSITORY / "docs" / "retargeting.md").read_text().partition("```python")[2].partition("```")[0]
    (tmp_path / "my_suit.py").write_text(code)
    (package := tmp_path / "my_suit-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: my-suit\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[legged_amp.skeleton_formats]\nmine = my_suit\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(ADDED_SKELETON_FORMATS, "by_name", {})
    monkeypatch.setattr(ADDED_SKELETON_FORMATS, "_is_loaded", False)
    names, parents = ([joint[part] for joint in MOTIONS["g1"].joints[::-1]] for part in (0, 1))
    header = f"MYSUIT\n{' '.join(names)}\n{' '.join(str(-1 if p < 0 else len(names) - 1 - p) for p in parents)}"
    rows = np.hstack([mocap.world_positions(MOTIONS["g1"])[name] for name in names])
    np.savetxt(tmp_path / "walk.log", 1000 * rows, header=header, comments="")
    words = ["retarget", tmp_path / "walk.log", "--robot", "g1", "--no-plot", "--out"]
    assert "read as my suit" in run(*words, tmp_path / "walk.npz")[2]
    assert_same_motion(read_path(tmp_path / "walk.npz", g1), plain["g1"].clip, 5e-3)
    (tmp_path / "walk.log").write_text("MYSUIT")
    assert "'my suit' failed" in run(*words, tmp_path / "bad.npz")[2]


@pytest.mark.parametrize("name", retargeting.SETS)
def test_real_motions_meet_the_targets(corpus, name):
    robot, source_robot, patterns = retargeting.SETS[name]
    path = min((corpus / "motions").glob(patterns[-1]))
    quality = retarget_path(path, built_in_robot(robot), source_robot and corpus / "motions" / source_robot).quality
    assert not quality.is_poor and quality.penetration_m < 0.003 and not quality.frames_past_limits
