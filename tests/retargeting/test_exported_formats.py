"""SMPL, FBX, glTF and C3D."""

import json
import pickle
import sys
from dataclasses import replace
from types import ModuleType

import numpy as np
import pytest
import torch
from scipy.interpolate import make_interp_spline
from scipy.sparse import csc_matrix
from scipy.spatial.transform import Rotation

from legged_amp import LeggedAmpError
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.configs.motion_sources import MotionSource
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.skeletons import smpl_body
from legged_amp.motion_data.skeletons.marker_gaps import without_gaps
from legged_amp.motion_data.skeletons.registry import read_skeleton
from legged_amp.motion_data.skeletons.workers import process
from legged_amp.retargeting.pipeline import read_performer
from legged_amp.retargeting.sources import load_clips
from tests import mocap
from tests.retargeting import exports
from tests.support import REPOSITORY, read_path, retarget_path

SAMPLES = REPOSITORY / "tests" / "motion_data" / "samples"
WALK, SHORT = mocap.person(1, fps=30), mocap.person(0.2, fps=30)
TRUE = mocap.world_positions(WALK)


def skeleton_of(path, **flags):
    return read_skeleton(MotionFile(path), ReadSettings(**flags))[0]


def performer_of(path, **flags):
    return read_performer(MotionFile(path), True, ReadSettings(**flags), RetargetSettings())


def assert_is_the_walk(skeleton, in_file, tolerance=1e-3):
    assert (skeleton.fps, skeleton.frames, skeleton.up_axis) == (pytest.approx(30), 31, "y")
    for name, points in TRUE.items():
        joint = next(index for index, given in enumerate(skeleton.names) if given.rpartition(":")[2] == name)
        np.testing.assert_allclose(skeleton.position(joint) / 100, in_file(points), atol=tolerance)


def save_amass(path, motion=WALK):
    poses, trans = exports.smpl_poses(motion, 52)
    with path.open("wb") as file:
        np.savez(file, poses=poses, trans=trans, betas=[2.0, 0], gender="female", mocap_framerate=motion.fps)


def save_gvhmr(path, motion=WALK):
    poses, trans = map(torch.tensor, exports.smpl_poses(motion, 22, Rotation.identity()))
    body = {"global_orient": poses[:, :3], "body_pose": poses[:, 3:], "transl": trans.T.contiguous().T}
    torch.save({"smpl_params_incam": body | {"transl": -trans}, "smpl_params_global": body}, path)


def save_fbx(path, motion=WALK):
    path.write_text(exports.as_fbx({"Take 001": None, "mixamo.com": motion}))


def save_glb(path, motion=WALK):
    path.write_bytes(exports.as_glb({"walk": motion}))


def save_gltf(path, motion=WALK):
    path.write_text(exports.as_gltf({"walk": motion}))


def save_c3d(path, motion=WALK):
    exports.save_c3d(path.with_suffix(".c3d"), exports.plug_in_gait_markers(motion), motion.fps)
    path.with_suffix(".c3d").rename(path)


def test_smpls_layouts_give_one_motion(tmp_path):
    save_amass(tmp_path / "amass.npz")
    save_gvhmr(tmp_path / "gvhmr.pt")
    (poses, trans), wide = exports.smpl_poses(WALK), exports.smpl_poses(WALK, 55)[0]
    np.savez(tmp_path / "asap.npz", poses=poses.reshape(-1, 24, 3), trans=trans, mocap_framerate=30)
    np.savez(tmp_path / "x.npz", poses=wide, trans=trans, mocap_frame_rate=30.0, markers_latent_vids=np.array(range))
    np.savez(tmp_path / "parts.npz", root_orient=poses[:, :3], pose_body=poses[:, 3:66], trans=trans)
    first, *others = (performer_of(path) for path in sorted(tmp_path.iterdir()))
    assert first.hips[-1].mean(0) == pytest.approx([0.93, 0, 0], abs=0.03) and first.hips[0, 0, 1] > 0
    assert (first.of_legs("toe") - first.ends)[..., 0].min() > 0.1
    for other in others:
        assert other.fps == first.fps and np.allclose(other.ends, first.ends, atol=1e-6)
    assert "assumed 30 frames a second" in str(others[1].remarks) and "--body-model" in str(first.remarks)


def test_a_floor_that_drifts_as_in_a_video_is_levelled(tmp_path):
    walk = mocap.person(4, fps=30)
    save_gvhmr(tmp_path / "video.pt", replace(walk, root_pos=walk.root_pos + walk.root_pos[:, :1] * (0, 0, 0.05)))
    assert np.ptp(performer_of(tmp_path / "video.pt").hips[..., 2]) < 0.05


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: arrays.pop("trans"), "no root"),
        (lambda arrays: arrays.update(poses=arrays["poses"][:, :60]), "22, 24, 52 or 55"),
        (lambda arrays: arrays.update(poses=np.degrees(arrays["poses"])), "radians"),
        (lambda arrays: arrays.pop("poses"), "no motion"),
    ],
)
def test_a_bad_smpl_file_is_explained(tmp_path, change, message):
    save_amass(tmp_path / "bad.npz")
    change(arrays := dict(np.load(tmp_path / "bad.npz")))
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(LeggedAmpError, match=f"bad.npz.*{message}"):
        skeleton_of(tmp_path / "bad.npz")


def test_a_body_model_gives_the_true_joints(tmp_path, monkeypatch):
    joints = smpl_body.ordinary_offsets()
    for joint, parent in list(enumerate(smpl_body.PARENTS))[1:]:
        joints[joint] += joints[parent]
    vertices, regressor = np.vstack([joints + 0.1, joints - 0.1]), np.hstack([np.eye(22)] * 2) / 2
    shapes = np.stack([0.05 * vertices, vertices, vertices], -1)
    (tmp_path / "models" / "smplh" / "female").mkdir(parents=True)
    np.savez(tmp_path / "models/smplh/female/model.npz", v_template=vertices, J_regressor=regressor, shapedirs=shapes)
    for other in ("SMPLH_MALE.npz", "SMPL_FEMALE.npz"):
        (tmp_path / "models" / other).write_text("not this one")
    monkeypatch.setitem(sys.modules, "chumpy", chumpy := ModuleType("chumpy"))
    chumpy.Ch = type("Ch", (), {"__module__": "chumpy"})
    vars(wrapped := chumpy.Ch()).update(x=shapes, _dirty_vars={"x"})
    document = {"v_template": vertices, "J_regressor": csc_matrix(regressor), "shapedirs": wrapped}
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(document, 2))
    save_amass(tmp_path / "walk.npz")
    ordinary = performer_of(tmp_path / "walk.npz").leg_length
    for model in ("models", "model.pkl"):
        assert performer_of(tmp_path / "walk.npz", body_model=str(tmp_path / model)).leg_length == pytest.approx(
            1.1 * ordinary
        )
    with pytest.raises(LeggedAmpError, match="not an SMPL body model"):
        performer_of(tmp_path / "walk.npz", body_model=str(tmp_path / "walk.npz"))


@pytest.mark.parametrize(("scale", "encoding"), [(1, "utf-8"), (100, "utf-16")])
def test_fbx_puts_the_joints_where_they_were(tmp_path, scale, encoding):
    text = exports.as_fbx({"Take 001": None, "mixamo.com": WALK}, scale)
    (tmp_path / "wälk").write_text(text, encoding, newline="\r\n")
    skeleton = skeleton_of(tmp_path / "wälk")
    assert_is_the_walk(skeleton, Rotation.from_euler("x", -90, degrees=True).apply)
    assert skeleton.unit_m == pytest.approx(0.01 * scale)
    assert performer_of(tmp_path / "wälk").leg_length == pytest.approx(0.86)


@pytest.mark.parametrize("saving", [{}, {"interpolation": "STEP"}, {"interpolation": "CUBICSPLINE"}, {"packed": True}])
def test_gltf_puts_the_joints_where_they_were(tmp_path, saving):
    (tmp_path / "a.glb").write_bytes(exports.as_glb({"walk": WALK}, **saving))
    (tmp_path / "b.gltf").write_text(exports.as_gltf({"walk": WALK}, **saving), "utf-8-sig")
    for name in ("a.glb", "b.gltf"):
        assert_is_the_walk(skeleton := skeleton_of(tmp_path / name), mocap.Y_UP.apply)
        assert skeleton.unit_m == pytest.approx(0.01)


@pytest.mark.parametrize(("interpolation", "tolerance"), [("LINEAR", 0.07), ("CUBICSPLINE", 0.05)])
def test_sparse_gltf_keys_are_interpolated(tmp_path, interpolation, tolerance):
    (tmp_path / "a.glb").write_bytes(exports.as_glb({"walk": mocap.person(1, fps=15)}, interpolation=interpolation))
    assert_is_the_walk(skeleton_of(tmp_path / "a.glb"), mocap.Y_UP.apply, tolerance / 3)


def test_a_gltf_buffer_is_read_from_its_own_folder_alone(tmp_path):
    document, content = exports.gltf_document({"walk": WALK})
    (tmp_path / "in").mkdir()
    for folder in (tmp_path, tmp_path / "in"):
        (folder / "a b.bin").write_bytes(content)

    def read_with(uri):
        (tmp_path / "in/a.gltf").write_text(
            json.dumps(document | {"buffers": [{"byteLength": len(content), "uri": uri}]})
        )
        return skeleton_of(tmp_path / "in/a.gltf")

    assert_is_the_walk(read_with("a%20b.bin"), mocap.Y_UP.apply)
    for uri in ("gone.bin", "../a b.bin", str(tmp_path / "a b.bin"), (tmp_path / "a b.bin").as_uri()):
        with pytest.raises(LeggedAmpError, match="is not in its folder"):
            read_with(uri)


@pytest.mark.parametrize("export", [exports.as_fbx, exports.as_gltf])
def test_takes_are_listed_and_chosen_by_name(tmp_path, export):
    (tmp_path / "two").write_text(export({"Armature|Idle": SHORT, "Armature|Walk": WALK}))
    for take, problem in ((None, "holds 2 takes"), ("Run", "no one take is called 'Run'")):
        with pytest.raises(LeggedAmpError, match=rf"{problem}.*--take.*'Armature\|Idle', 'Armature\|Walk'"):
            skeleton_of(tmp_path / "two", take=take)
    assert [skeleton_of(tmp_path / "two", take=take).frames for take in ("walk", "Armature|Idle")] == [31, 7]


def test_c3d_markers_give_the_joints_through_gaps_and_with_other_people(tmp_path):
    markers = exports.plug_in_gait_markers(WALK)
    markers["LKNE"][10:12], markers["RASI"][:2], markers["RTOE"][20] = np.nan, np.nan, 0
    legs_alone = {f"B:{name}": track for name, track in markers.items() if name[1:] not in ("SHO", "ELB", "WRA")}
    exports.save_c3d(tmp_path / "two.c3d", {f"A:{name}": t for name, t in markers.items()} | legs_alone, 30, "m")
    whole, legs = (skeleton_of(tmp_path / "two.c3d", take=take) for take in "AB")
    for centre, joint in (("LHJC", "LeftUpLeg"), ("RKJC", "RightLeg"), ("LAJC", "LeftFoot"), ("RWJC", "RightHand")):
        np.testing.assert_allclose(whole.position(whole.names.index(centre)), TRUE[joint][2:], atol=0.01)
    assert whole.unit_m == 1 and "2 gap(s) are filled" in whole.remarks[0] and "arms hang" in legs.remarks[-1]


def test_a_c3d_of_other_markers_or_with_a_long_gap_is_explained(tmp_path):
    markers = exports.plug_in_gait_markers(WALK)
    exports.save_c3d(tmp_path / "other.c3d", {name.replace("KNE", "FLE"): t for name, t in markers.items()}, 30)
    markers["LHEE"][5:25] = np.nan
    exports.save_c3d(tmp_path / "gap.c3d", markers, 30)
    for name, message in (
        ("other", "lacks the Plug-in Gait markers LKNE, RKNE"),
        ("gap", "LHEE is not seen in frames 5-24"),
    ):
        with pytest.raises(LeggedAmpError, match=message):
            skeleton_of(tmp_path / f"{name}.c3d")


@pytest.mark.parametrize("lost", [slice(20, None), slice(0, 100), slice(30, 90)])
def test_a_lost_elbow_is_filled_in_from_the_arm_and_no_frame_is_dropped(tmp_path, lost):
    markers = exports.plug_in_gait_markers(mocap.person(4, fps=30))
    true = markers["LELB"].copy()
    markers["LELB"][lost] = np.nan
    filled, remarks = without_gaps(markers, list(markers), 30, tmp_path)
    assert remarks == ["1 gap(s) are filled, in LELB"]
    np.testing.assert_allclose(filled["LELB"], true, atol=0.04)


def test_markers_are_cropped_only_where_the_person_is_out_of_view(tmp_path):
    markers = exports.plug_in_gait_markers(mocap.person(4, fps=30))
    true = markers["LHEE"].copy()
    markers["LHEE"][46:59] = np.nan  # a whole swing
    for track in markers.values():
        track[:25] = np.nan
    np.testing.assert_allclose(without_gaps(markers, list(markers), 30, tmp_path)[0]["LHEE"], true[25:], atol=0.03)
    markers["RTOE"][60:] = np.nan
    with pytest.raises(LeggedAmpError, match="RTOE is not seen in frames 60-120"):
        without_gaps(markers, list(markers), 30, tmp_path)


def test_a_real_trial_keeps_its_frames_when_an_elbow_is_lost(corpus, tmp_path):
    import ezc3d

    trial = ezc3d.c3d(str(next((corpus / "motions" / "c3d" / "btk").glob("*.c3d"))))
    labels, points = trial["parameters"]["POINT"]["LABELS"]["value"][:35], trial["data"]["points"][:3].T / 1000
    markers = dict(zip(labels, points.swapaxes(0, 1), strict=False))
    exports.save_c3d(tmp_path / "whole.c3d", markers, 100)
    markers["RELB"][150:] = np.nan
    exports.save_c3d(tmp_path / "lost.c3d", markers, 100)
    whole, lost = (skeleton_of(tmp_path / name) for name in ("whole.c3d", "lost.c3d"))
    np.testing.assert_allclose(*(s.position(s.names.index("REJC")) for s in (whole, lost)), atol=35)


def test_c3d_wrist_markers_give_the_forearms_twist_and_the_hands_bend(tmp_path):
    markers = exports.plug_in_gait_markers(WALK)
    angles = np.linspace(0, 1, 31)
    for side, name, sign in (("L", "Left", 1), ("R", "Right", -1)):
        wrist, along = TRUE[f"{name}Hand"], TRUE[f"{name}Hand"] - TRUE[f"{name}ForeArm"]
        along /= 0.25
        ahead = np.cross((0, -1, 0), along) / np.linalg.norm(np.cross((0, -1, 0), along), axis=1, keepdims=True)
        thumb = Rotation.from_rotvec(sign * along * angles[:, None]).apply(ahead)
        back = sign * np.cross(thumb, along)
        markers |= {f"{side}WRA": wrist + 0.03 * thumb, f"{side}WRB": wrist - 0.03 * thumb}
        markers[f"{side}FIN"] = wrist + 0.08 * (np.cos(0.5) * along + np.sin(0.5) * back) + 0.02 * back
    exports.save_c3d(tmp_path / "a.c3d", markers, 30)
    skeleton = skeleton_of(tmp_path / "a.c3d")
    forearm, hand = (skeleton.rotation(skeleton.names.index(name)) for name in ("REJC", "RWJC"))
    np.testing.assert_allclose(forearm, np.stack([-along, back, thumb], -1), atol=0.03)
    np.testing.assert_allclose(Rotation.from_matrix(forearm.mT @ hand).as_rotvec(), [[0, 0, -0.5]] * 31, atol=0.05)
    np.testing.assert_allclose(skeleton.position(skeleton.names.index("RWJC")) / 1000, wrist, atol=1e-5)
    assert skeleton.rotation(skeleton.names.index("RKJC")) is None


@pytest.mark.parametrize("save", [save_fbx, save_glb])
def test_a_scaled_scene_hands_on_pure_rotations(tmp_path, save):
    save(tmp_path / "walk")
    skeleton = skeleton_of(tmp_path / "walk")
    elbow = next(joint for joint, name in enumerate(skeleton.names) if name.endswith("LeftForeArm"))
    bend = skeleton.rotation(skeleton.parents[elbow]).mT @ skeleton.rotation(elbow)
    assert np.allclose(np.linalg.det(bend), 1) and np.allclose(Rotation.from_matrix(bend).magnitude(), 0.6, atol=1e-4)


@pytest.mark.parametrize("save", [save_amass, save_fbx, save_glb, save_c3d])
def test_a_given_rate_beats_the_files(tmp_path, save):
    save(tmp_path / "walk", mocap.person(1, fps=15))
    skeleton = skeleton_of(tmp_path / "walk", fps=60)
    assert (skeleton.fps, skeleton.frames) == (60, 16) and "states 15 frames a second" in skeleton.remarks[-1]


@pytest.mark.parametrize(("name", "fps", "seconds"), [("wrong_rate.npz", 60, 3), ("joints22.npy", 20, 4)])
def test_the_samples_of_smpl_are_upright_walks_at_the_given_rate(tmp_path, g1, run, name, fps, seconds):
    words = ["--robot", "g1", "--no-plot", "--scale-time", "false", "--out", tmp_path / "a.npz", "--fps", fps]
    code, _, said = run("retarget", SAMPLES / name, *words)
    clip = read_path(tmp_path / "a.npz", g1)
    assert code == 0 and clip.duration == pytest.approx(seconds) and clip.root_turn.as_matrix()[:, 2, 2].min() > 0.95
    if name == "joints22.npy":
        assert clip.root_pos[-1, 0] - clip.root_pos[0, 0] == pytest.approx(2.7, rel=0.15)
    else:
        assert "states 120 frames a second" in said


def test_smpls_joint_positions_in_every_layout(tmp_path):
    points = np.load(SAMPLES / "joints22.npy")
    padded = np.pad(points, [(0, 9), (0, 0), (0, 0)]).transpose(1, 2, 0)
    for name, content in {
        "24": np.concatenate([points, points[:, 20:]], 1),
        "z_up_mm": 1000 * points[..., [2, 0, 1]],
        "batch": points[None],
        "mdm": {"motion": np.stack([0 * padded, padded]), "lengths": np.array([90, 81]), "text": ["a", "b"]},
    }.items():
        np.save(tmp_path / name, content)
    np.savez(tmp_path / "keyed", global_joint_positions=np.pad(points, [(0, 0), (0, 105), (0, 0)]), height=1.7)
    np.savez(tmp_path / "shaped", joint_positions=points, betas=np.zeros(10), fps=20)
    torch.save(torch.tensor(points), tmp_path / "tensor.pt")
    first = performer_of(SAMPLES / "joints22.npy")
    assert "assumed 20 frames" in str(first.remarks) and skeleton_of(tmp_path / "24.npy").rotation(20) is None
    for path in tmp_path.iterdir():
        other = performer_of(path, take="2" if path.stem == "mdm" else None)
        assert other.fps == first.fps and np.allclose(other.ends, first.ends, atol=1e-4), path.name


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda points: points[:, :21], "21 joints"),
        (lambda points: points[:, ::-1], "SMPL's order"),
        (lambda points: np.stack([points] * 2), "2 takes"),
        (lambda points: np.where(np.arange(81)[:, None, None] == 7, np.nan, points), "frame 7"),
        (lambda points: make_interp_spline(range(81), points)(np.arange(481) / 6), "too slow.*--fps"),
    ],
)
def test_bad_joint_positions_are_explained(tmp_path, change, message):
    np.save(tmp_path / "bad.npy", change(np.load(SAMPLES / "joints22.npy")))
    with pytest.raises(LeggedAmpError, match=f"bad.npy.*{message}"):
        skeleton_of(tmp_path / "bad.npy")


@pytest.mark.parametrize(
    ("library", "message"),
    [
        ("import os; os.abort()", "ufbx crashed on it"),
        ("import time; time.sleep(60)", "still reading"),
        (None, r"legged-amp\[fbx\]"),
    ],
)
def test_a_parser_that_crashes_hangs_or_is_missing_gives_an_error(tmp_path, monkeypatch, library, message):
    save_fbx(tmp_path / "walk.fbx", SHORT)
    if library:
        (tmp_path / "ufbx.py").write_text(library)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setattr(process, "_PATIENCE_S", 0.2 if "sleep" in library else 20)
    else:
        monkeypatch.setitem(sys.modules, "ufbx", None)
    with pytest.raises(LeggedAmpError, match=f"walk.fbx.*{message}"):
        skeleton_of(tmp_path / "walk.fbx")


@pytest.mark.parametrize(
    ("save", "attempts"),
    [(save_amass, 60), (save_gvhmr, 60), (save_glb, 24), (save_gltf, 24), (save_fbx, 12), (save_c3d, 6)],
)
def test_a_mutated_file_is_read_or_gets_our_own_error(tmp_path, save, attempts):
    path, random, refusals = tmp_path / "mutant", np.random.default_rng(0), 0
    save(path, SHORT)
    whole = path.read_bytes()
    for attempt in range(attempts):
        at, noise = random.integers(len(whole)), bytes(random.choice(list(b"09-e{\0\xff"), 2).tolist())
        path.write_bytes([whole[:at], whole[:at] + noise + whole[at + 2 :], whole[:at] + whole[at + 9 :]][attempt % 3])
        try:
            assert np.isfinite(performer_of(path).ends).all()
        except LeggedAmpError as error:
            assert "mutant" in str(error)
            refusals += 1
    assert refusals >= attempts / 3


def test_a_folder_of_each_serves_training_and_inspection(tmp_path, g1, run):
    (takes := tmp_path / "takes").mkdir()
    for save in (save_amass, save_gvhmr, save_fbx, save_glb, save_c3d):
        save(takes / save.__name__)
    np.savez(takes / "shape.npz", betas=np.zeros(16))
    clips = load_clips([MotionSource(source=str(takes))], g1, ReadSettings(), RetargetSettings(), list)
    assert [clip.root_pos[-1, 0] / clip.duration for clip in clips] == pytest.approx([0.82] * 5, abs=0.05)
    code, out, _ = run("motions", "inspect", takes, "--robot", "g1", "--json")
    assert code == 0 and [clip["format"][:4] for clip in json.loads(out)["clips"]] == [
        "SMPL",
        "C3D",
        "FBX",
        "glTF",
        "SMPL",
    ]
    assert json.loads(run("motions", "inspect", takes / "save_glb", "--json")[1])["clips"][0]["robot"] == "g1"


@pytest.mark.parametrize(
    ("pattern", "speed"),
    [("fbx/cmu/*.fbx", 1.36), ("c3d/btk/*.c3d", 1.09), ("gltf/*.glb", 0.6), ("smpl_npz/asap/*walk*", 0.35)],
)
def test_real_walks_are_upright_clean_and_at_their_own_speed(corpus, g1, pattern, speed):
    result = retarget_path(next((corpus / "motions").glob(pattern)), g1)
    clip, quality = result.clip, result.quality
    assert not quality.is_poor and quality.penetration_m < 0.005 and clip.root_turn.as_matrix()[:, 2, 2].min() > 0.9
    travel = clip.root_pos[-1] - clip.root_pos[0]
    assert travel[0] > 0 and np.linalg.norm(travel) / clip.duration == pytest.approx(
        speed * quality.scale**0.5, rel=0.06
    )
