"""Limbs, the floor, pivots, shoulders and wrists. Overlaps and depths are measured on the maker's meshes."""

import json
import logging
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.hulls import Hulls
from legged_amp import LeggedAmpError
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import native
from legged_amp.retargeting import arms
from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.cached import retarget_once
from legged_amp.retargeting.goals import Goal
from legged_amp.retargeting.residuals import Jacobians, limb_gaps
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import built_in_robot
from tests import mocap
from tests.support import read_path, retarget_path

SAMPLES = Path(__file__).parent / "samples"
STANDING = mocap.standing()


@pytest.fixture(scope="module")
def hulls(g1):
    return Hulls(g1)


@pytest.fixture
def sample(tmp_path, run, g1):
    def sample(name):
        words = ["--robot", "g1", "--no-plot", "--scale-time", "false", "--out", tmp_path / "out.npz"]
        code, _, said = run("retarget", SAMPLES / name, *words)
        assert code == 0 and "cannot follow" not in said
        return read_path(tmp_path / "out.npz", g1)

    return sample


@pytest.fixture
def perform(tmp_path, g1):
    def perform(motion, robot=g1, **settings):
        (tmp_path / "take.bvh").write_text(mocap.as_bvh(motion))
        return retarget_path(tmp_path / "take.bvh", robot, scale_time=False, **settings)

    return perform


def angles(clip, *words):
    return clip.joint_pos[:, [any(word in name for word in words) for name in clip.joint_names]]


def frames_of(clip, robot):
    return Frames.of(robot, clip.joint_pos, clip.root_pos, clip.root_turn.as_matrix())


def bodies(robot, word):
    return [index for index, body in enumerate(robot.bodies) if word in body.name]


def nearest(clip, robot, one, other):
    near = Collisions(robot).contacts(frames_of(clip, robot), 0.2)
    between = np.isin(near.bodies, bodies(robot, one)).any(1) & np.isin(near.bodies, bodies(robot, other)).any(1)
    return near.distance[between].min()


def assert_clear(clip, hulls):
    measured = hulls.measure(clip, 2)
    assert measured.overlap.max() < 0.015 and measured.heights.min() > -0.02
    return measured.heights


def test_a_planted_foot_pivots_on_its_ball(sample, g1):
    clip = sample("pivot.bvh")
    assert np.degrees(np.abs(angles(clip, "hip_yaw")[[0, -1]])).max() < 20
    assert np.degrees((clip.root_turn[-1] * clip.root_turn[0].inv()).magnitude()) > 165
    ball = frames_of(clip, g1).point(g1.feet[0].body, (0.12, 0, -0.03))
    assert clip.notes["contacts"][:, 0].all() and np.ptp(ball, axis=0).max() < 0.02


def test_both_feet_pivot_on_their_heels(perform, g1):
    turn = mocap.ramp(STANDING) * (0, 0, 0.8)
    legs = {
        f"{side}UpLeg": (Rotation.from_rotvec(sign * turn) * mocap.pitch([-0.15])).as_rotvec()
        for side, sign in (("Left", 1), ("Right", -1))
    }
    frames = frames_of(perform(mocap.posed(STANDING, **legs)).clip, g1)
    for foot in g1.feet:
        heel, toe = (frames.point(foot.body, (x, 0, -0.03)) for x in (0, 0.12))
        assert np.ptp(heel, axis=0).max() < 0.01 and np.ptp(toe[:, 1]) > 0.045


def test_hands_stay_out_of_the_hips_and_near_them(sample, hulls, g1):
    clip = sample("arms_close.bvh")
    assert_clear(clip, hulls)
    assert nearest(clip, g1, "wrist", "hip") < 0.02


@pytest.mark.parametrize(
    ("turn_in", "bend", "one", "other"), [(0.62, 1.5, "left_wrist", "right_wrist"), (1.35, 1.9, "wrist", "torso")]
)
def test_hands_meet_each_other_or_the_chest_and_go_no_further(perform, hulls, g1, turn_in, bend, one, other):
    closing = mocap.ramp(STANDING) * (0, 0, turn_in)
    turns = {"LeftArm": -closing, "RightArm": closing, "LeftForeArm": (0, -bend, 0), "RightForeArm": (0, -1.5, 0)}
    clip = perform(mocap.posed(STANDING, **turns)).clip
    assert_clear(clip, hulls)
    assert nearest(clip, g1, one, other) < 0.02 and np.abs(np.diff(clip.joint_pos, axis=0)).max() * clip.fps < 8


def test_a_hand_that_the_source_puts_through_its_hip_goes_round_it(perform, hulls):
    share = mocap.ramp(STANDING)
    back = Rotation.from_rotvec(share * (0, 0.6, 0)) * Rotation.from_rotvec(share * (0, 0, -1.5))
    clip = perform(mocap.posed(STANDING, LeftArm=back.as_rotvec(), LeftForeArm=(0.2 + 1.1 * share) * (0, -1, 0))).clip
    assert hulls.measure(clip).overlap.max() < 0.015 and angles(clip, "left_shoulder_yaw")[-1] < -1


def test_a_foot_stands_on_its_edge_under_a_leg_that_leans_past_the_ankles_range(perform, g1):
    spread = mocap.posed(mocap.standing(0.3), LeftUpLeg=(0.7, -0.15, 0), RightUpLeg=(-0.7, -0.15, 0))
    result = perform(mocap.posed(spread, LeftFoot=(-0.7, -0.15, 0), RightFoot=(0.7, -0.15, 0)))
    assert result.quality.key_point_error_m < 0.07 and result.quality.contact_agreement == 1
    assert frames_of(result.clip, g1).turns[:, g1.feet[0].body, 2, 1].min() > 0.15


def test_hands_touch_the_floor_and_stay_above_it(sample, hulls, g1):
    heights = assert_clear(sample("touch_floor.bvh"), hulls)
    assert heights[-1, bodies(g1, "wrist")].min() < 0.02


@pytest.mark.parametrize(
    ("about", "resting"), [((0, -1.57, 0), "torso"), ((0, 1.57, 0), "torso"), ((1.57, 0, 0), "hip")]
)
def test_a_person_who_lies_rests_on_the_floor(perform, hulls, g1, about, resting):
    lying = mocap.posed(mocap.standing(0.3), Hips=about, RightArm=(0, -1.5 * bool(about[0]), 0))
    clip = perform(replace(lying, root_pos=lying.root_pos * 0 + (0, 0, 0.12 + 0.07 * bool(about[0])))).clip
    heights = assert_clear(clip, hulls)
    assert clip.root_pos[:, 2].max() < 0.22 and heights[:, bodies(g1, resting)].min() < 0.03
    assert (clip.root_turn.apply((0, 0, 1))[:, 2] < 0.3).all()


def test_on_all_fours_the_knees_and_hands_are_down_and_do_not_slide(perform, hulls, g1):
    rock = 0.25 * np.sin(2 * np.pi * np.linspace(0, 1, len(STANDING.root_pos)))[:, None]
    turns = {"UpLeg": -1.35 + rock, "Leg": 1.57 - rock, "Foot": 0.9, "Arm": -1.35 + 0.8 * rock}
    both = {side + name: angle * np.array([0, 1, 0]) for side in ("Left", "Right") for name, angle in turns.items()}
    kneeling = mocap.posed(STANDING, Hips=(0, 1.35, 0), LeftHand=(0, -1.4, 0), RightHand=(0, -1.4, 0), **both)
    clip = perform(replace(kneeling, root_pos=0.43 * np.hstack([np.sin(rock), 0 * rock, np.cos(rock) + 0.12]))).clip
    heights, frames = assert_clear(clip, hulls), frames_of(clip, g1)
    for side, part in product(("left", "right"), ("knee", "wrist")):
        assert heights[:, bodies(g1, f"{side}_{part}")].min(1).max() < 0.02
        assert np.ptp(frames.origins[:, bodies(g1, f"{side}_{part}")[0], :2], axis=0).max() < 0.03
    assert np.ptp(clip.root_pos[:, 0]) > 0.1


@pytest.mark.parametrize(("name", "frame"), [("accad/Male1_A10_LieToCrouch", 0), ("accad_more/Male1_A9_LieDown", -1)])
def test_a_real_person_lies_on_the_floor(corpus, hulls, g1, name, frame):
    result = retarget_path(corpus / "motions" / "bvh" / f"{name}.bvh", g1)
    assert_clear(result.clip, hulls)
    assert result.clip.root_pos[frame, 2] < 0.16 and not result.quality.is_poor


@pytest.mark.parametrize("backwards", [False, True])
def test_shoulders_pass_overhead_without_a_snap(sample, tmp_path, g1, backwards):
    if backwards:
        header, rows = (SAMPLES / "up_side_down_front.bvh").read_text().split("Frame Time:")
        rate, *rows = rows.strip().splitlines()
        (tmp_path / "back.bvh").write_text("\n".join([f"{header}Frame Time: {rate}", *rows[::-1]]))
    clip = sample(tmp_path / "back.bvh" if backwards else "up_side_down_front.bvh")
    assert np.abs(np.diff(angles(clip, "shoulder"), axis=0)).max() * clip.fps < 12
    assert frames_of(clip, g1).origins[:, bodies(g1, "wrist_roll"), 2].max(0).min() > 1.3


@pytest.mark.parametrize(("turn", "joint"), [((0, 0, 1), "roll"), ((0, 0.7, 0), "pitch"), ((0.7, 0, 0), "yaw")])
def test_wrists_and_forearm_twist_follow_the_source(perform, tmp_path, g1, turn, joint):
    bent = {"LeftForeArm": (0, -1.2, 0), "LeftArm": (0.3, 0, 0), "RightArm": (-0.3, 0, 0)}
    clip = perform(mocap.posed(STANDING, LeftHand=mocap.ramp(STANDING) * turn, **bent)).clip
    wanted = {f"left_wrist_{joint}_joint": turn[0] + turn[1] - turn[2]}
    wrists = [wanted.get(name, 0) for name in clip.joint_names if "wrist" in name]
    np.testing.assert_allclose(angles(clip, "wrist")[[0, -1]], [np.zeros(6), wrists], atol=0.1)
    if joint == "roll":  # and from one robot to another, which has that joint alone
        native.write(clip, tmp_path / "g1.npz")
        short = retarget_path(tmp_path / "g1.npz", built_in_robot("g1-23dof")).clip
        np.testing.assert_allclose(angles(short, "wrist")[-1], [-1, 0], atol=0.15)


def test_a_rig_whose_hands_have_axes_of_their_own_keeps_straight_wrists(perform):
    clip = perform(mocap.posed(mocap.standing(0.3), LeftHand=(2.5, 0, 0), LeftArm=(0.3, 0, 0))).clip
    assert np.abs(angles(clip, "wrist")).max() < 0.1


def test_a_dance_keeps_its_tempo_if_asked_and_else_says_that_it_does_not(g1):
    file = MotionFile(SAMPLES / "beat.bvh")
    kept, remarks = retarget_once(file, g1, ReadSettings(), RetargetSettings(scale_time=False))
    assert kept.duration == pytest.approx(4, rel=0.01) and "tempo" not in str(remarks)
    scaled, remarks = retarget_once(file, g1, ReadSettings(), RetargetSettings())
    assert scaled.duration == pytest.approx(3.38, rel=0.02) and "118% of its tempo" in str(remarks)


def test_the_cache_repeats_the_warning_that_a_result_is_poor(tmp_path, robot, caplog):
    (tmp_path / "dog.bvh").write_text(mocap.as_bvh(replace(mocap.dog(), fps=600)))
    for is_cached in (False, True):
        caplog.clear()
        _, remarks = retarget_once(MotionFile(tmp_path / "dog.bvh"), robot, ReadSettings(), RetargetSettings())
        (warning,) = (record.message for record in caplog.records if record.levelno == logging.WARNING)
        assert "cannot follow" in warning and ("from the cache" in str(remarks)) == is_cached


def test_a_result_that_is_plainly_wrong_is_refused_and_not_saved(tmp_path, run):
    flying = mocap.standing(4)
    away = mocap.ramp(flying, 0.2, 0.3) * (0, 0, 0.4) + np.maximum(np.linspace(-1, 4, 121), 0)[:, None] * (1, 0, 0)
    (tmp_path / "fly.bvh").write_text(mocap.as_bvh(replace(flying, root_pos=flying.root_pos + away)))
    words = ["retarget", tmp_path / "fly.bvh", "--robot", "g1", "--no-plot", "--out", tmp_path / "fly.npz"]
    code, _, said = run(*words)
    assert code == 2 and "hangs in the air, at 0.8-3.4 s" in said and not (tmp_path / "fly.npz").exists()
    code, _, said = run(*words, "--refuse-wrong", "false")
    assert code == 0 and "cannot follow" in said


def test_a_robot_that_cannot_take_the_pose_is_refused(perform, g1):
    stiff = [j.model_copy(update={"lower": j.default - 0.05, "upper": j.default + 0.05}) for j in g1.joints]
    squat = {
        side + name: (0, angle, 0)
        for side in ("Left", "Right")
        for name, angle in (("UpLeg", -1.9), ("Leg", 2.5), ("Foot", -0.6))
    }
    with pytest.raises(LeggedAmpError, match="from the source's pose"):
        perform(
            replace(mocap.posed(STANDING, **squat), root_pos=STANDING.root_pos * 0.32),
            g1.model_copy(update={"joints": tuple(stiff)}),
        )


def test_inspection_names_an_arm_in_the_chest(run):
    code, out, _ = run("motions", "inspect", SAMPLES / "hand_in_chest.csv", "--robot", "g1", "--json")
    (clip,) = json.loads(out)["clips"]
    (finding,) = clip["findings"]
    assert (
        code == 0 and finding["kind"] == "self_collision" and "left_" in finding["text"] and "torso" in finding["text"]
    )
    assert finding["frames"] == [[pytest.approx(24, abs=3), 59]] and clip["overlap_m"] > 0.06


@pytest.mark.parametrize(
    ("joints", "kind", "word"),
    [
        ({"left_hip_yaw_joint": 1.6, "z": -0.02}, "foot_heading", "degrees"),
        (
            {"left_hip_pitch_joint": 0.15, "left_knee_joint": 1.3, "right_knee_joint": 1.3, "z": -0.42},
            "under_floor",
            "knee",
        ),
    ],
)
def test_inspection_covers_the_feets_heading_and_the_floor(g1, g1_stand, joints, kind, word):
    changes = [joints.get(name, 0) for name in g1.joint_names]
    clip = replace(
        g1_stand,
        joint_pos=g1_stand.joint_pos + changes,
        root_pos=g1_stand.root_pos + np.array([0, 0, joints.get("z", 0)]),
    )
    assert word in {finding.kind: finding.text for finding in ClipChecks(clip, Kinematics(g1)).findings()}[kind]


def test_inspection_finds_a_snap_within_the_speed_limit(g1, g1_stand):
    kinematics, joint_pos = Kinematics(g1), g1_stand.joint_pos.copy()
    assert not ClipChecks(g1_stand, kinematics).findings()
    joint_pos[:, g1.joint_names.index("left_shoulder_pitch_joint")] -= np.clip(np.arange(100) - 50, 0, 6) * 0.3
    (finding,) = ClipChecks(replace(g1_stand, joint_pos=joint_pos), kinematics).findings()
    assert (finding.kind, finding.spans, finding.worst) == ("joint_snap", [(51, 56)], pytest.approx(30))


@pytest.fixture(scope="module")
def g1_stand(g1):
    rows = (0, 0, Kinematics(g1).standing_height), (1, 0, 0, 0), g1.per_joint("default")
    return Clip("standing", "g1", 100, g1.joint_names, *(np.tile(np.array(row, float), (100, 1)) for row in rows))


def test_the_jacobians_are_the_derivatives(g1):
    random, anatomy = np.random.default_rng(0), Anatomy(g1)
    points = [(int(body), random.normal(0, 0.1, 3)) for body in random.choice(len(g1.bodies), 3)]
    jacobians = Jacobians(g1, [Goal(points[0], np.empty(0), 1), Goal(points[1], np.empty(0), 1, points[2])])
    start, step = random.normal(0, 0.8, (20, 35)), random.normal(0, 1e-6, (20, 35))
    before, after = (
        Frames.of(g1, at[:, 6:], at[:, :3], (Rotation.from_rotvec(at[:, 3:6] - start[:, 3:6])).as_matrix())
        for at in (start, start + step)
    )
    twists = jacobians.twists(before)
    moved = np.einsum("fuig,fu->fgi", jacobians.of_goals(before, twists), step)
    np.testing.assert_allclose(moved, jacobians.reached(after) - jacobians.reached(before), atol=1e-9)
    (rows, widths, _), (_, later, _) = (
        jacobians.of_gaps(limb_gaps(f, anatomy, 1, True), twists) for f in (before, after)
    )
    assert (widths < 0).sum() > 20
    np.testing.assert_allclose(np.einsum("fru,fu->fr", rows, step), later - widths, atol=3e-8)


def test_the_planned_path_is_the_cheapest_of_all():
    random = np.random.default_rng(0)
    for costs, places in zip(random.random((10, 4, 3)), random.random((10, 4, 3, 2)), strict=True):
        totals = {
            path: costs[range(4), path].sum() + np.square(np.diff(places[range(4), path], axis=0)).sum()
            for path in product(range(3), repeat=4)
        }
        assert tuple(arms._cheapest_path(costs, places)) == min(totals, key=totals.get)
