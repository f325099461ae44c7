"""What is worked out from a source: its mapping, up axis, unit and travel."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.remarks import Doubt
from legged_amp.motion_data.skeletons.registry import read_skeleton
from legged_amp.retargeting.pipeline import read_performer
from legged_amp.retargeting.profile import performer_of_skeleton
from tests import mocap

WALK = mocap.person(1, fps=60)


@pytest.fixture
def perform(tmp_path):
    def perform(text, for_biped=True, **settings):
        (tmp_path / "take.bvh").write_text(text)
        return read_performer(
            MotionFile(tmp_path / "take.bvh"), for_biped, ReadSettings(), RetargetSettings(**settings)
        )

    return perform


def nameless(motion):
    return replace(motion, joints=[(f"bone{index}", *joint[1:]) for index, joint in enumerate(motion.joints)])


def at_frames(motion, frames):
    joints = [(*joint[:3], joint[3][frames]) for joint in motion.joints]
    return replace(motion, root_pos=motion.root_pos[frames], joints=joints)


def with_twist_joints_fingers_and_a_tail(motion):
    still, joints, moved = mocap.pitch(np.zeros(len(motion.root_pos))), [], {-1: -1}
    for index, (name, parent, offset, turn) in enumerate(motion.joints):
        parent = moved[parent]
        if name.endswith(("ForeArm", "Hand", "Foot")):
            offset = np.divide(offset, 2)
            joints.append(("twist", parent, offset, still))
            parent = len(joints) - 1
        moved[index] = len(joints)
        joints.append((name, parent, offset, turn))
        for finger in range(5 * name.endswith("Hand")):
            joints.append(("finger", moved[index], (0.02 * finger - 0.04, 0, -0.09), still))
            joints += [("finger", len(joints) - 1 + bone, (0.01, 0, -0.03), still) for bone in range(2)]
    joints += [("tail", len(joints) - 1 + bone if bone else 0, (-0.25, 0, 0), still) for bone in range(4)]
    return replace(motion, joints=joints)


def assert_same_points(found, known, tolerance=1e-4):
    assert found.points.keys() == known.points.keys()
    for role, track in known.points.items():
        np.testing.assert_allclose(found.points[role], track, atol=tolerance, err_msg=role)


@pytest.mark.parametrize("motion", [WALK, with_twist_joints_fingers_and_a_tail(WALK), mocap.dog(1)])
def test_a_skeleton_without_names_is_mapped_by_its_shape(perform, motion):
    for saving in ({}, {"axes": Rotation.identity(), "turn": 130, "unit": 1}):
        assert_same_points(perform(mocap.as_bvh(nameless(motion), **saving)), perform(mocap.as_bvh(motion)))


def test_a_mapped_profile_with_repeated_names_and_no_toes_can_be_given_back(perform, tmp_path):
    joints = [("bone", parent, (0, 0, 0) if "Toe" in name else at, turn) for name, parent, at, turn in WALK.joints]
    text = mocap.as_bvh(replace(WALK, joints=joints))
    mapped = perform(text)
    assert (mapped.of_legs("toe") - mapped.ends)[..., 0].min() > 0.1
    (tmp_path / "own.yaml").write_text(mapped.mapped_profile)
    assert_same_points(perform(text, profile=str(tmp_path / "own.yaml")), mapped)


def test_a_shape_that_shows_no_arms_gets_a_draft(tmp_path, run):
    joints = [(*joint[:2], (0, 0, 0), joint[3]) if "Arm" in joint[0] else joint for joint in WALK.joints]
    (tmp_path / "legs.bvh").write_text(mocap.as_bvh(nameless(replace(WALK, joints=joints))))
    words = ["retarget", tmp_path / "legs.bvh", "--robot", "g1", "--out", tmp_path / "legs.npz"]
    code, _, said = run(*words)
    assert code == 2 and "Unmapped roles: left_hip" in said
    assert "no joint is given for left_hip" in run(*words, "--profile", tmp_path / "legs.profile.yaml")[2]


@pytest.mark.parametrize(
    "path",
    [
        "bvh/accad/Male1_B3_Walk.bvh",
        "bvh/cmu_converted/02_03.bvh",
        "bvh/bandai_namco/dataset-1_run_normal_001.bvh",
        "poselib_npy/amp_humanoid_run.npy",
        "deepmimic/dog3d_trot.txt",
        "bvh/cmu_cgspeed/102_01.bvh",
    ],
)
def test_real_skeletons_are_mapped_by_shape_as_their_profiles_map_them(corpus, path):
    skeleton, name = read_skeleton(MotionFile(corpus / "motions" / path), ReadSettings())
    renamed = replace(skeleton, names=[f"bone {index}" for index in range(len(skeleton.names))])
    known, mapped = (performer_of_skeleton(one, name, None, True) for one in (skeleton, renamed))
    assert mapped.mapped_profile and not known.mapped_profile
    assert_same_points(mapped, known, 0.15 * known.leg_length)


def lying_down(standing_frames, about):
    """It walks, then tips over about its feet, and lies for five seconds."""
    motion = at_frames(WALK, np.minimum(np.arange(standing_frames + 330), standing_frames))
    tipped = np.clip((np.arange(len(motion.root_pos)) - standing_frames) / 30, 0, 1)
    turn = Rotation.from_rotvec(np.outer(tipped * 1.56, about))
    root_pos = motion.root_pos * (1, 1, 0) + turn.apply((0, 0, 0.84)) + np.outer(tipped, (0, 0, 0.2))
    return replace(motion, root_pos=root_pos, joints=[(*motion.joints[0][:3], turn), *motion.joints[1:]])


@pytest.mark.parametrize("about", [(0, -1, 0), (0, 1, 0), (1, 0, 0)])
@pytest.mark.parametrize(("axes", "name"), [(mocap.Y_UP, "+Y"), (Rotation.identity(), "+Z")])
def test_up_is_found_though_the_person_mostly_lies(perform, about, axes, name):
    source = perform(mocap.as_bvh(lying_down(45, about), axes))
    assert f"{name} is up" in str(source.remarks) and "left-handed" not in str(source.remarks)
    assert source.hips[-1, :, 2].mean() == pytest.approx(-0.64, abs=0.02)


def test_a_person_who_only_lies_is_not_stood_up(perform):
    lying = at_frames(lying_down(1, (0, -1, 0)), np.arange(40, 100))
    assert "+Y is up" in str(perform(mocap.as_bvh(lying, lift=0.1)).remarks)


@pytest.mark.parametrize("lift", [-0.93, 0, 0.3])
def test_a_person_who_stands_at_the_origin_is_not_laid_down(perform, lift):
    assert "+Y is up" in str(perform(mocap.as_bvh(mocap.standing(0.3), lift=lift)).remarks)


@pytest.mark.parametrize("name", ["A9_LieDown", "A11_CrawlForward", "A12_CrawlBackward"])
def test_up_is_found_in_real_takes_that_never_stand(corpus, perform, name):
    source = perform((corpus / "motions" / "bvh" / "accad_more" / f"Male1_{name}.bvh").read_text())
    assert "+Y is up, and" in str(source.remarks) and "on the spot" not in str(source.remarks)


def test_the_up_axis_can_be_given(perform):
    assert "-X is up" in str(perform(mocap.as_bvh(WALK), up_axis="-X").remarks)


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_pose_that_is_held_at_the_end_is_kept(perform, repeats):
    frames = np.minimum(np.arange(121), 60) // repeats * repeats
    source = perform(mocap.as_bvh(at_frames(WALK, frames)))
    assert len(source.hips) == 121 and ("repeats" in str(source.remarks)) == (repeats > 1)


def test_legs_of_an_unlikely_length_are_a_warning_that_names_the_flag(perform):
    text = mocap.as_bvh(WALK, unit=0.018)
    (doubt,) = (remark for remark in perform(text).remarks if isinstance(remark, Doubt))
    assert "--unit 0.0178" in doubt
    given = perform(text, unit=0.018)
    assert given.leg_length == pytest.approx(0.86) and Doubt not in map(type, given.remarks)


def test_travel_follows_the_feet_when_a_walk_on_the_spot_stops(perform):
    walk = at_frames(mocap.person(2), np.minimum(np.arange(300), 120))
    text = mocap.as_bvh(replace(walk, root_pos=walk.root_pos * (0, 0, 1)))
    assert perform(text).hips[[60, 180, -1], 0, 0] == pytest.approx([1, 2, 2], abs=0.15)
    left = perform(text, add_travel=False)
    assert np.ptp(left.hips[..., 0]) < 0.01 and "on the spot" in left.remarks[-1]


def test_a_nameless_dog_is_not_taken_for_a_person(tmp_path, run):
    (tmp_path / "dog.bvh").write_text(mocap.as_bvh(nameless(mocap.dog(0.5))))
    code, _, said = run("retarget", tmp_path / "dog.bvh", "--robot", "g1", "--out", tmp_path / "dog.npz")
    assert code == 2 and "on 4 legs" in said
