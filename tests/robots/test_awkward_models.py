"""Synthetic models, each with one thing that makers' models do."""

import re
from pathlib import Path

import numpy as np
import pytest

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.adding.inference import infer_spec
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.loading import load_robot

MODELS = Path(__file__).parent / "models"
PITCHES = ("hip_pitch", "knee", "ankle_pitch")
TILTED_BOX = '<geom type="box" size="0.1 0.04 0.012" pos="0.02 0 -0.04" euler="0 0.15 0"/>'


@pytest.fixture
def infer(tmp_path, monkeypatch):
    monkeypatch.setattr("legged_amp.robots.adding.stance._TRIES", 3)

    def infer(name, old="", new="", count=-1):
        text = (MODELS / f"{name}.xml").read_text()
        assert old in text
        (tmp_path / "model.xml").write_text(text.replace(old, new, count))
        return infer_spec(tmp_path / "model.xml", name, "model.xml")

    return infer


def by_name(inferred, field):
    return {joint.name: getattr(joint, field) for joint in inferred.spec.joints}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("biped", "", ""),
        ("trunk_mesh", "", ""),
        ("waist", "", ""),
        ("waist", 'name="waist_roll" axis="1 0 0"', 'name="waist_pitch" axis="0 1 0"'),
        ("anchors", "", ""),
        ("anchors", 'pos="0 0.02 0"', 'pos="0 0.1 0"'),
    ],
    ids=range(6),
)
def test_a_biped_gets_the_same_legs_mirror_map_and_trunk(infer, name, old, new):
    inferred = infer(name, old, new)
    bent = {joint: angle for joint, angle in by_name(inferred, "default").items() if angle}
    assert bent == {
        f"{side}_{j}": a for side in ("left", "right") for j, a in zip(PITCHES, (-0.196, 0.46, -0.264), strict=True)
    }
    twins = by_name(inferred, "mirror")
    assert all(twins.values()) and (twins["left_knee"], twins["left_hip_roll"]) == ("right_knee", "-right_hip_roll")
    assert inferred.spec.roles["left_hip"] == "left_hip_b" and "symmetric" not in str(inferred.remarks)
    (trunk,) = (collider for collider in inferred.spec.colliders if collider.shape == "box")
    assert trunk.link == "trunk" and trunk.pos[2] == pytest.approx(0.18) and trunk.pos[2] - trunk.size[2] > -0.06


def test_a_tilted_sole_is_whole_and_stands_level(infer):
    inferred = infer("tilted_sole")
    corners = np.array(inferred.spec.feet[0].corners)
    assert (
        np.linalg.norm(corners[1:3] - corners[0], axis=1) == pytest.approx([0.08, 0.2], abs=1e-3) and len(corners) == 4
    )
    rod = infer("tilted_sole", TILTED_BOX, '<geom type="capsule" size="0.01" fromto="-0.1 0 -0.06 0.1 0 -0.02"/>')
    for each, pitch in ((inferred, -0.15), (rod, np.arctan(0.2))):
        assert sum(by_name(each, "default")[f"left_{joint}"] for joint in PITCHES) == pytest.approx(pitch, abs=0.003)


def test_twins_with_different_limits_get_the_weaker_ones_gains(infer):
    inferred = infer(
        "biped", 'range="-0.1 2.4" actuatorfrcrange="-90 90"', 'range="-0.1 2.4" actuatorfrcrange="-50 50"', 1
    )
    kp, kd = by_name(inferred, "kp"), by_name(inferred, "kd")
    assert kp["left_knee"] == kp["right_knee"] < kp["left_hip_pitch"] and kd["left_knee"] == kd["right_knee"]


def test_wheels_and_a_mesh_of_a_class_are_named(infer):
    assert "feet are wheels" in str(infer("rollers").remarks) and not infer("quadruped").remarks
    assert "shell.stl" in str(infer("class_mesh").remarks)


def test_refusals_name_every_cause(infer):
    with pytest.raises(LeggedAmpError, match=r"missing: battery\.stl, camera_mast\.stl"):
        infer("two_meshes")
    with pytest.raises(LeggedAmpError, match="'left_shin' has several hinges"):
        infer("biped", '<joint name="left_knee"', '<joint name="twist" axis="0 0 1"/><joint name="left_knee"')


@pytest.mark.parametrize(
    ("name", "outcome"), [("waist", "It stands"), ("tilted_sole", "It stands"), ("no_ankles", "biped on point feet")]
)
def test_the_command_adds_it(tmp_path, run, name, outcome):
    code, printed, _ = run("robots", "add", MODELS / f"{name}.xml", "--out", tmp_path / "spec.yaml")
    assert code == 0 and outcome in printed


def test_long_hands_follow_a_source_with_their_elbows_and_not_their_wrists(tmp_path, run):
    spec = tmp_path / "spec.yaml"
    assert run("robots", "add", MODELS / "long_hands.xml", "--out", spec)[0] == 0
    robot = load_robot(str(spec))
    assert (robot.roles["left_elbow"], robot.roles["right_hand"]) == ("left_elbow_link", "right_wrist_pitch_link")
    flags = ["--robot", spec, "--no-plot", "--scale-time", "false", "--out", tmp_path / "out.npz"]
    assert run("retarget", MODELS / "bent_elbows.bvh", *flags)[0] == 0
    for name, angles in zip(robot.joint_names, np.load(tmp_path / "out.npz")["joint_pos"].T, strict=True):
        assert "elbow" not in name or np.median(angles) == pytest.approx(1.37, abs=0.15)
        assert not ("wrist" in name or "finger" in name) or np.abs(angles).max() < 0.2


@pytest.mark.parametrize(
    ("old", "new", "hand"),
    [
        ('_wrist_yaw_link" pos="0 0 -0.04"', '_wrist_yaw_link" pos="0 0 0"', "left_wrist_pitch_link"),
        ('_finger_2_link" pos="0 0 -0.04"', '_finger_2_link" pos="0 0 -0.3"', "left_wrist_pitch_link"),
        ('_wrist_pitch" axis="0 1 0"', '_wrist_pitch" axis="0 0 1"', "left_wrist_yaw_link"),
    ],
    ids=["wrist in one point", "longer fingers", "two twists"],
)
def test_the_elbow_and_the_hand_are_the_joints_that_bend_the_arm(infer, old, new, hand):
    roles = infer("long_hands", old, new).spec.roles
    assert (roles["left_elbow"], roles["left_hand"]) == ("left_elbow_link", hand)


def test_arms_that_hang_against_the_body_are_held_off_it_and_a_spec_that_does_not_is_told(tmp_path, run):
    narrow = re.sub(r'(shoulder_pitch_link" pos="0 -?)0.15', r"\g<1>0.05", (MODELS / "long_hands.xml").read_text())
    (tmp_path / "narrow.xml").write_text(narrow)
    code, _, said = run("robots", "add", tmp_path / "narrow.xml", "--out", spec := tmp_path / "spec.yaml")
    robot = load_robot(str(spec))
    assert code == 0 and "touch" not in said and not Collisions(robot).stuck_together()
    assert robot.joints[robot.joint_names.index("left_shoulder_roll")].default > 0.05
    spec.write_text(re.sub(r"(left_shoulder_roll, default: )[\d.]+", r"\g<1>-0.1", spec.read_text()))
    assert "left_elbow_link touch in the standing pose" in run("robots", "check", spec)[2]


def test_a_sole_that_comes_to_one_point_is_a_guess_that_stands(tmp_path, run):
    code, printed, said = run("robots", "add", MODELS / "no_foot_mesh.urdf", "--out", tmp_path / "spec.yaml")
    assert code == 0 and "It stands" in printed and "size and place are guesses" in said


def test_a_ball_under_an_ankle_stays_one_and_a_sole_of_many_spheres_keeps_its_outline(infer):
    assert not infer("tilted_sole", TILTED_BOX, '<geom size="0.03" pos="0 0 -0.03"/>').spec.feet[0].corners
    places = [(x, y) for x in (-0.06, -0.02, 0.02, 0.06, 0.1) for y in (-0.03, 0.03)] + [(0.14, 0)]
    spheres = "".join(f'<geom size="0.005" pos="{x} {y} -0.05"/>' for x, y in places)
    corners = np.array(infer("tilted_sole", TILTED_BOX, spheres).spec.feet[0].corners)
    assert len(corners) == 8 and (corners[:, 0].min(), corners[:, 0].max()) == (-0.06, 0.14)


def test_a_leg_with_no_ankle_has_its_knee_and_a_joint_keeps_its_friction(infer):
    inferred = infer("no_ankles", '<joint name="left_knee"', '<joint frictionloss="0.3" name="left_knee"')
    assert inferred.spec.roles["left_knee"] == inferred.spec.feet[0].link != inferred.spec.roles["left_hip"]
    assert by_name(inferred, "friction")["left_knee"] == 0.3
