"""Files are written here from each format's description, not by our own writers."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import joblib
import mujoco
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from legged_amp import LeggedAmpError, register_motion_format
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.editing import resample
from legged_amp.motion_data.formats import native, registry
from legged_amp.motion_data.formats.writing import encode
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import built_in_robot, load_source_robot
from legged_amp.sim.mujoco_model import build_model
from legged_amp.sim.options import SimOptions
from tests.support import REPOSITORY, amp_for_hardware_document, assert_same_motion, read_path

SAMPLES = Path(__file__).parent / "samples"
ISAAC_ORDER = (
    "hip_pitch waist_yaw hip_roll waist_roll hip_yaw waist_pitch knee shoulder_pitch ankle_pitch shoulder_roll "
    "ankle_roll shoulder_yaw elbow wrist_roll wrist_pitch wrist_yaw"
)


def xyzw(clip):
    return np.roll(clip.root_quat_wxyz, -1, 1)


def bodies_by_mujoco(clip, robot):
    """Names, positions and quaternions."""
    model = build_model(robot, SimOptions(1, 0.02, 0.02))
    data, positions, quats = mujoco.MjData(model), [], []
    for row in np.hstack([clip.root_pos, clip.root_quat_wxyz, clip.joint_pos]):
        data.qpos[:] = row
        mujoco.mj_kinematics(model, data)
        positions.append(data.xpos[1:].copy())
        quats.append(data.xquat[1:].copy())
    return [body.name for body in robot.bodies], np.array(positions), np.array(quats)


def save_csv(path, clip, robot):
    np.savetxt(path, np.hstack([clip.root_pos, xyzw(clip), clip.joint_pos]), delimiter=",")


def save_gmr(path, clip, robot, protocol=4):
    document = {"fps": np.float64(clip.fps), "root_pos": clip.root_pos, "root_rot": xyzw(clip)}
    document |= {"dof_pos": np.asfortranarray(clip.joint_pos), "local_body_pos": None, "link_body_list": None}
    path.write_bytes(pickle.dumps(document, protocol))


def save_mimickit(path, clip, robot):
    frames = np.hstack([clip.root_pos, clip.root_turn.as_rotvec(), clip.joint_pos])
    path.write_bytes(pickle.dumps({"loop_mode": 0, "fps": 30, "frames": frames.tolist()}))


def save_isaac_lab(path, clip, robot):
    names, positions, quats = bodies_by_mujoco(clip, robot)
    joints = {"dof_names": clip.joint_names[::-1], "dof_positions": clip.joint_pos[:, ::-1]}
    bodies = {"body_names": names[::-1], "body_positions": positions[:, ::-1], "body_rotations": quats[:, ::-1]}
    with path.open("wb") as file:
        np.savez(file, fps=30, **joints, **bodies)


def save_mjlab(path, clip, robot, order=range(29), bodies=30):
    _, positions, quats = bodies_by_mujoco(clip, robot)
    kept = [0, *(1 + joint for joint in order)][:bodies]
    arrays = {"joint_pos": clip.joint_pos[:, order], "body_pos_w": positions[:, kept], "body_quat_w": quats[:, kept]}
    with path.open("wb") as file:
        np.savez_compressed(file, fps=[30], **arrays)


def save_beyond_mimic(path, clip, robot, bodies=30):
    order = [i for part in ISAAC_ORDER.split() for i, name in enumerate(clip.joint_names) if f"{part}_joint" in name]
    save_mjlab(path, clip, robot, order, bodies)


def save_amp_rsl_rl(path, clip, robot, joints=slice(None, None, -1)):
    document = {"joints_list": list(clip.joint_names[joints]), "joint_positions": list(clip.joint_pos[:, joints])}
    with path.open("wb") as file:
        np.save(
            file, document | {"root_position": list(clip.root_pos), "root_quaternion": list(xyzw(clip)), "fps": 30.0}
        )


def asap_take(clip, robot, left_out=()):
    kept = [index for index, name in enumerate(clip.joint_names) if not any(part in name for part in left_out)]
    turns = clip.joint_pos[:, kept, None] * np.array(robot.per_joint("axis"))[kept]
    take = {"root_trans_offset": clip.root_pos, "root_rot": xyzw(clip), "dof": clip.joint_pos[:, kept], "fps": 30}
    return take | {"pose_aa": np.concatenate([clip.root_turn.as_rotvec()[:, None], turns, 0 * turns[:, :3]], 1)}


def save_asap(path, clip, robot):
    joblib.dump({"/home/lab/walk": asap_take(clip, robot)}, path)


def save_tensors(path, clip, robot):
    arrays = {"root_pos": clip.root_pos, "root_rot": xyzw(clip), "dof_pos": clip.joint_pos}
    torch.save({"fps": clip.fps} | {key: torch.tensor(values) for key, values in arrays.items()}, path)


def save_tienkung(path, clip, robot, lift=0.0):
    poses = np.hstack([np.add(clip.root_pos, (0, 0, lift)), clip.root_turn.as_euler("XYZ"), clip.joint_pos])
    frames = np.hstack([poses, np.gradient(poses, axis=0) * clip.fps])
    path.write_text(json.dumps({"LoopMode": "Wrap", "FrameDuration": 0.033, "Frames": frames.round(7).tolist()}))


def save_loco_mujoco(path, clip, robot):
    qpos = np.hstack([clip.root_pos, clip.root_quat_wxyz, clip.joint_pos[:, ::-1]])
    model = {"joint_names": ["root", *clip.joint_names[::-1]], "jnt_type": [0] + [3] * len(clip.joint_names)}
    with path.open("wb") as file:
        np.savez(file, qpos=qpos, frequency=clip.fps, split_points=[0, len(qpos)], metadata=None, **model)


def save_holosoma(path, clip, robot):
    names, positions, quats = bodies_by_mujoco(clip, robot)
    bodies = {
        "body_pos_w": np.pad(positions, [(0, 0), (1, 0), (0, 0)]),
        "body_quat_w": np.insert(quats, 0, (1, 0, 0, 0), 1),
        "body_names": ["world", *names],
    }
    qpos = np.hstack([clip.root_pos, clip.root_quat_wxyz, clip.joint_pos[:, ::-1]])
    with path.open("wb") as file:
        np.savez(file, fps=[30], joint_pos=qpos, joint_names=clip.joint_names[::-1], **bodies)


def save_soma(path, clip, robot):
    header = ["Frame", *(f"root_{part}{axis}" for part in ("translate", "rotate") for axis in "XYZ")]
    angles = np.degrees(np.hstack([clip.root_turn.as_euler("ZYX")[:, ::-1], clip.joint_pos]))
    rows = np.column_stack([np.arange(len(angles)), 100 * clip.root_pos, angles])
    np.savetxt(path, rows, "%.6f", ",", header=",".join(header + [f"{n}_dof" for n in clip.joint_names]), comments="")


SAVERS = [save_csv, save_gmr, save_mimickit, save_isaac_lab, save_mjlab, save_beyond_mimic, save_amp_rsl_rl]
SAVERS += [save_asap, save_tensors, save_tienkung, save_loco_mujoco, save_holosoma]


@pytest.mark.parametrize("save", SAVERS)
def test_each_format_is_recognised_by_its_content(tmp_path, g1, g1_walk, save):
    save(tmp_path / "Walk é.DAT", g1_walk, g1)
    assert_same_motion(read_path(tmp_path / "Walk é.DAT", g1), g1_walk)
    assert read_path(tmp_path / "Walk é.DAT", None).robot == "g1"
    with pytest.raises(LeggedAmpError, match=r"fits 'g1'.*retarget"):
        read_path(tmp_path / "Walk é.DAT", built_in_robot("go2"))


@pytest.mark.parametrize("save", SAVERS)
def test_a_mutated_file_is_a_sound_clip_or_our_own_error(tmp_path, g1, g1_walk, save):
    path, random = tmp_path / "mutant", np.random.default_rng(0)
    save(path, resample(g1_walk, 6), g1)
    whole, refusals = path.read_bytes(), 0
    for attempt in range(60):
        at = random.integers(len(whole) if attempt % 2 else 400)
        noise = random.bytes(random.integers(1, 4))
        path.write_bytes(
            [whole[:at], whole[:at] + noise + whole[at + len(noise) :], whole[:at] + whole[at + 9 :]][attempt % 3]
        )
        try:
            clip = read_path(path, g1)
            assert clip.joint_names == g1.joint_names and np.isfinite(clip.states().packed.numpy()).all()
        except LeggedAmpError as error:
            assert "mutant" in str(error)
            refusals += 1
    assert refusals > 18


@pytest.mark.parametrize("protocol", range(6))
def test_every_pickle_protocol_and_both_numpys(tmp_path, g1, g1_walk, protocol):
    save_gmr(tmp_path / "walk.pkl", g1_walk, g1, protocol)
    assert_same_motion(read_path(tmp_path / "walk.pkl", g1), g1_walk)
    if protocol < 4:
        (tmp_path / "old.pkl").write_bytes((tmp_path / "walk.pkl").read_bytes().replace(b"numpy._core", b"numpy.core"))
        assert_same_motion(read_path(tmp_path / "old.pkl", g1), g1_walk)


def test_an_order_that_kinematics_cannot_tell_needs_its_flag(tmp_path, g1, g1_walk):
    save_beyond_mimic(tmp_path / "few.npz", g1_walk, g1, bodies=1)
    with pytest.raises(LeggedAmpError, match="--joint-order isaac"):
        read_path(tmp_path / "few.npz", g1)
    assert_same_motion(read_path(tmp_path / "few.npz", g1, joint_order="isaac"), g1_walk)
    save_beyond_mimic(tmp_path / "all.npz", g1_walk, g1)
    with pytest.raises(LeggedAmpError, match="Leave out --joint-order"):
        read_path(tmp_path / "all.npz", g1, joint_order="urdf")


@pytest.mark.parametrize("left_out", [["wrist"], ["waist_roll", "waist_pitch", "wrist_pitch", "wrist_yaw"]])
def test_asaps_axes_tell_which_23_joints_it_has_and_a_take_is_chosen(tmp_path, g1, g1_walk, left_out):
    take = asap_take(g1_walk, g1, left_out)
    joblib.dump({"/lab/walk": take, "/lab/odd": take | {"dof": take["dof"][:, ::-1]}}, tmp_path / "two.pkl", 3)
    has = [not any(part in name for part in left_out) for name in g1.joint_names]
    assert_same_motion(
        read_path(tmp_path / "two.pkl", g1, take="walk"), replace(g1_walk, joint_pos=g1_walk.joint_pos * has)
    )
    for take, message in ((None, "2 takes.*'/lab/walk', '/lab/odd'"), ("odd", "do not turn about the axes")):
        with pytest.raises(LeggedAmpError, match=message):
            read_path(tmp_path / "two.pkl", g1, take=take)


def test_tienkungs_heights_meet_the_floor_and_its_rootless_kind_is_refused(tmp_path, g1, g1_walk):
    save_tienkung(tmp_path / "walk.txt", g1_walk, g1, lift=-0.3)
    assert_same_motion(read_path(tmp_path / "walk.txt", g1), g1_walk, 1e-3)
    ends = [0, 0.2, 0, 0, -0.2, 0, 0, 0.1, -0.9, 0, -0.1, -0.9]
    (tmp_path / "expert.txt").write_text(json.dumps({"FrameDuration": 0.033, "Frames": [[0.1] * 40 + ends] * 9}))
    with pytest.raises(LeggedAmpError, match=r"no root.*motion_visualization"):
        read_path(tmp_path / "expert.txt", g1)


def test_loco_mujocos_old_root_is_what_mujoco_makes_of_it(tmp_path, g1, g1_walk):
    slides = zip(("tx", "tz", "ty"), ("1 0 0", "0 1 0", "0 0 1"), strict=True)
    hinges = zip(("tilt", "list", "rotation"), ("0 -1 0", "1 0 0", "0 0 1"), strict=True)
    joints = [
        f'<joint name="{n}" type="{t}" axis="{a}"/>' for t, of in (("slide", slides), ("hinge", hinges)) for n, a in of
    ]
    body = f'<body pos="0 0 0.755"><geom size="1"/>{"".join(joints)}</body>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
    data, frames = mujoco.MjData(model), 12
    data.qpos[:] = 1, 2, g1_walk.root_pos[0, 2] - 0.755, 0.02, -0.01, 0.7
    mujoco.mj_kinematics(model, data)
    tracks = {f"pelvis_{model.joint(index).name}": value for index, value in enumerate(data.qpos)}
    renamed = {"waist_yaw_joint": "torso_joint", "left_elbow_joint": "left_elbow_pitch_joint"}
    tracks |= {renamed.get(name, name): angle for name, angle in zip(g1.joint_names, g1_walk.joint_pos[0], strict=True)}
    np.savez(
        tmp_path / "old.npz", split_points=[0, 5, frames], **{f"q_{k}": np.full(frames, v) for k, v in tracks.items()}
    )
    clip = read_path(tmp_path / "old.npz", g1, take=2)
    assert (clip.fps, len(clip.root_pos)) == (500, 7) and np.allclose(clip.joint_pos, g1_walk.joint_pos[0])
    assert np.allclose(clip.root_pos, data.xpos[1]) and np.allclose(clip.root_quat_wxyz, data.xquat[1])
    np.savez(tmp_path / "rootless.npz", **{f"{q}_{name}": np.zeros(9) for name in g1.joint_names for q in ("q", "dq")})
    with pytest.raises(LeggedAmpError, match="no root"):
        read_path(tmp_path / "rootless.npz", g1)


def test_somas_table_is_in_centimetres_and_degrees_at_120_frames(tmp_path, g1, robot, trot):
    walk = resample(generate_gait(g1, "walk", (1.2, 0, 0), 1), 120)  # so that x rises by 1 a row, as Frame does
    for clip, owner in ((walk, g1), (resample(trot, 120), robot)):
        save_soma(tmp_path / "a.csv", clip, owner)
        assert_same_motion(read_path(tmp_path / "a.csv", owner), clip)


@pytest.mark.parametrize("has_object", [False, True])
@pytest.mark.parametrize("is_quaternion_first", [False, True])
def test_the_qpos_of_holosomas_retargeter(tmp_path, g1, g1_walk, has_object, is_quaternion_first):
    root = np.hstack([g1_walk.root_pos, g1_walk.root_quat_wxyz][:: -1 if is_quaternion_first else 1])
    qpos = np.hstack([root, g1_walk.joint_pos, root][: 2 + has_object])
    np.savez(tmp_path / "a.npz", qpos=qpos, fps=30, human_joints=np.ones((len(qpos), 52, 3)), cost=0.1)
    assert_same_motion(read_path(tmp_path / "a.npz", None), g1_walk)


@pytest.mark.parametrize(
    ("name", "flags", "frames", "fps", "quat", "joints"),
    [
        ("euler_cm.csv", ["--fps", 120], 121, 120, (0.706, -0.035, 0.035, 0.706), {"knee": 0.4, "elbow": 1.1}),
        ("root_in_joints.npz", [], 51, 50, (0.878, 0, 0, 0.479), {"elbow": 1.068}),
    ],
)
def test_the_samples_of_soma_and_holosoma(tmp_path, g1, run, name, flags, frames, fps, quat, joints):
    assert run("motions", "convert", SAMPLES / name, "--robot", "g1", "--out", tmp_path / "a.npz", *flags)[0] == 0
    clip = read_path(tmp_path / "a.npz", g1)
    assert (len(clip.root_pos), clip.fps) == (frames, fps)
    assert [*clip.root_pos[0], *clip.root_quat_wxyz[0]] == pytest.approx([0.3, -0.2, 0.779, *quat], abs=1e-3)
    first = {part: clip.joint_pos[0, g1.joint_names.index(f"left_{part}_joint")] for part in joints}
    assert first == pytest.approx(joints, abs=1e-3)


def test_amp_for_hardware_is_written_in_the_leg_order_that_is_asked(tmp_path, trot, robot, run):
    native.write(trot, tmp_path / "in.npz")
    words = ["motions", "convert", tmp_path / "in.npz", "--out-leg-order", "FL", "FR", "RL", "RR", "--out"]
    assert run(*words, tmp_path / "fork.txt")[0] == 0 and run(*words, tmp_path / "other.csv")[0] == 2
    frames = np.array(json.loads((tmp_path / "fork.txt").read_text())["Frames"])
    assert np.allclose(frames[:, 7:10], trot.joint_pos[:, 3:6]) and (frames[:, 20] > 0).all()
    assert_same_motion(read_path(tmp_path / "fork.txt", robot), trot)


def test_a_g1s_gmr_file_has_the_links_of_twist2s_own(corpus, g1):
    path = min((corpus / "motions" / "gmr_pkl" / "twist2").glob("*.pkl"))
    theirs, ours = MotionFile(path).fields.values, pickle.loads(encode(read_path(path, g1), g1, "gmr")[1])
    assert ours["link_body_list"] == theirs["link_body_list"]
    np.testing.assert_allclose(ours["local_body_pos"], theirs["local_body_pos"], atol=1e-3)


def test_empty_feet_columns_need_the_leg_order(tmp_path, trot, kinematics):
    document = amp_for_hardware_document(trot, kinematics, legs=(1, 0, 3, 2))
    document["Frames"] = [row[:19] + [0] * 42 for row in document["Frames"]]
    (tmp_path / "clip.txt").write_text(json.dumps(document))
    assert_same_motion(read_path(tmp_path / "clip.txt", kinematics.robot, leg_order="fl,fr,rl,rr"), trot)


@pytest.mark.parametrize(("made_for", "read_for"), [("a1", "go1"), ("go1", "go2"), ("go2", "go1")])
def test_a_similar_robots_clip_is_not_taken_for_ours(tmp_path, made_for, read_for):
    robot = built_in_robot(made_for)
    document = amp_for_hardware_document(generate_gait(robot, "trot", (0.8, 0, 0)), Kinematics(robot))
    (tmp_path / "clip.txt").write_text(json.dumps(document))
    with pytest.raises(LeggedAmpError, match=f"fits '{made_for}'"):
        read_path(tmp_path / "clip.txt", built_in_robot(read_for))


def test_nineteen_columns_follow_the_stated_or_the_documented_leg_order(tmp_path, trot, robot):
    for legs, stated in (([0, 1, 2, 3], {}), ([3, 2, 1, 0], {"LegOrder": ["HL", "HR", "FL", "FR"]})):
        frames = np.hstack([trot.root_pos, xyzw(trot), trot.joint_pos.reshape(-1, 4, 3)[:, legs].reshape(-1, 12)])
        (tmp_path / "clip").write_text(json.dumps({"FrameDuration": 1 / trot.fps, "Frames": frames.tolist()} | stated))
        assert_same_motion(read_path(tmp_path / "clip", robot), trot)


def test_named_joints_may_lack_an_arm_but_not_a_leg(tmp_path, g1, g1_walk, run):
    save_amp_rsl_rl(tmp_path / "arm.npy", g1_walk, g1, slice(0, 26))
    code, _, said = run("motions", "convert", tmp_path / "arm.npy", "--robot", "g1", "--out", tmp_path / "arm.npz")
    assert code == 0 and "held at 0: right_wrist_roll_joint" in said
    save_amp_rsl_rl(tmp_path / "leg.npy", g1_walk, g1, slice(1, 29))
    with pytest.raises(LeggedAmpError, match=r"lacks joints.*left_hip_pitch_joint"):
        read_path(tmp_path / "leg.npy", g1)


def test_a_wrong_quaternion_order_is_refused_until_the_flag_is_given(tmp_path, g1, g1_walk):
    np.savetxt(tmp_path / "walk.csv", np.hstack([g1_walk.root_pos, g1_walk.root_quat_wxyz, g1_walk.joint_pos]))
    with pytest.raises(LeggedAmpError, match="--quat-order"):
        read_path(tmp_path / "walk.csv", g1)
    assert_same_motion(read_path(tmp_path / "walk.csv", g1, quat_order="wxyz"), g1_walk)


@pytest.mark.parametrize("name", ["amp_for_hardware", "unitree_csv", "gmr", "isaac-lab"])
@pytest.mark.parametrize("robot_name", ["a1", "go2", "g1"])
def test_round_trips(tmp_path, run, g1_walk, name, robot_name):
    robot = built_in_robot(robot_name)
    clip = g1_walk if robot_name == "g1" else resample(generate_gait(robot, "walk", (0.4, 0.1, 2), 2), 30)
    native.write(clip, tmp_path / "in.npz")
    code, _, said = run("motions", "convert", tmp_path / "in.npz", "--format", name, "--out", tmp_path / "out")
    if (name, robot_name) == ("amp_for_hardware", "g1"):
        assert code == 2 and "four legs" in said
    else:
        assert_same_motion(read_path(tmp_path / "out", robot), clip)


def test_written_files_hold_what_other_tools_read(tmp_path, robot, trot):
    written = encode(trot, robot, "gmr")[1]
    assert b"numpy._core" not in written and np.allclose(np.abs(pickle.loads(written)["root_rot"]), np.abs(xyzw(trot)))
    frames = np.array(json.loads(encode(trot, robot, "amp_for_hardware")[1])["Frames"])
    assert frames[:, 31:37].mean(0) == pytest.approx([0.8, 0.1, 0, 0, 0, 0.3], abs=0.01)
    (tmp_path / "lab.npz").write_bytes(encode(trot, robot, "isaac_lab")[1])
    lab, (names, positions, _) = np.load(tmp_path / "lab.npz"), bodies_by_mujoco(trot, robot)
    assert np.allclose(
        lab["body_positions"][:, [list(lab["body_names"]).index(n) for n in names]], positions, atol=1e-5
    )
    assert np.allclose(lab["body_angular_velocities"][:, 0], [0, 0, 0.3], atol=1e-3)
    as_csv = encode(trot, robot, "unitree_csv")[0]
    assert (as_csv.fps, as_csv.duration) == (30, pytest.approx(trot.duration))


@pytest.mark.parametrize("fps", [24, 30, 59.94, 120])
def test_duration_and_speed_do_not_depend_on_the_frame_rate(tmp_path, robot, kinematics, run, fps):
    clip = resample(generate_gait(robot, "trot", (0.8, 0, 0), seconds=2), fps)
    (tmp_path / "clip.txt").write_text(json.dumps(amp_for_hardware_document(clip, kinematics)))
    (figures,) = json.loads(run("motions", "inspect", tmp_path / "clip.txt", "--json")[1])["clips"]
    assert abs(figures["duration_s"] - 2) <= 1 / fps
    assert figures["velocity_range"]["forward"] == pytest.approx([0.8, 0.8], rel=0.01)


def test_a_users_own_format_is_read_and_checked(tmp_path, robot, trot, run, monkeypatch):
    monkeypatch.setattr(registry.ADDED_FORMATS, "by_name", {})

    def read(path):
        scale = float(path.read_text().split()[1])
        tracks = {"root_pos": scale * trot.root_pos, "root_quat_wxyz": trot.root_quat_wxyz, "joint_pos": trot.joint_pos}
        return {"fps": trot.fps, "joint_names": trot.joint_names} | tracks

    register_motion_format("mine", lambda data: data.startswith(b"MINE"), read)
    for content, message in (("MINE 100", "metres"), ("MINE", "'mine' failed"), ("MINE 1", "read as mine")):
        (tmp_path / "clip").write_text(content)
        assert message in run("motions", "convert", tmp_path / "clip", "--robot", "a1", "--out", tmp_path / "a.npz")[2]
    assert_same_motion(read_path(tmp_path / "a.npz", robot), trot)


def test_a_robot_with_y_up_is_read_with_its_own_model(tmp_path, run):
    import pybullet_data

    urdf = Path(pybullet_data.getDataPath()) / "laikago" / "laikago_toes_limits.urdf"
    laikago = load_source_robot(str(urdf))
    crouched = tuple(j.model_copy(update={"default": -0.7 * ("lower" in j.name[:9])}) for j in laikago.joints)
    clip = generate_gait(laikago.model_copy(update={"joints": crouched}), "trot", (0.5, 0, 0), 1)
    turn, centre = clip.root_turn * Rotation.from_quat([0.5] * 4), [0, 0.03, 0.043794]
    frames = np.hstack([clip.root_pos + turn.apply(centre), turn.as_quat(), clip.joint_pos])
    (tmp_path / "dog.txt").write_text(json.dumps({"FrameDuration": 1 / clip.fps, "Frames": frames.tolist()}))
    words = ["motions", "convert", tmp_path / "dog.txt", "--robot", "a1", "--out", tmp_path / "dog.npz"]
    code, _, said = run(*words)
    assert code == 2 and "--source-robot" in said and "retarget" in said
    code, _, said = run(*words, "--source-robot", urdf)
    assert code == 0 and "legged-amp retarget" in said
    assert_same_motion(read_path(tmp_path / "dog.npz", laikago), replace(clip, robot=laikago.name))


@pytest.mark.parametrize(
    ("pattern", "robot_name"),
    [
        ("gmr_pkl/twist2/*.pkl", "g1"),
        ("isaaclab_npz/g1/*.npz", "g1"),
        ("unitree_csv/g1/*.csv", "g1"),
        ("joblib_pkl/*/[jS]*.pkl", "g1"),
        ("mimickit_pkl/g1_*.pkl", "g1"),
        ("mimickit_pkl/go2_*.pkl", "go2"),
    ],
)
def test_real_files_need_no_flag_but_the_robot(corpus, run, pattern, robot_name):
    paths = sorted((corpus / "motions").glob(pattern))
    code, out, _ = run("motions", "inspect", *paths, "--robot", robot_name, "--json")
    clips = json.loads(out)["clips"]
    assert code == 0 and len(clips) == len(paths) > 0
    assert all(clip["penetration_m"] < 0.06 and "another version" not in str(clip["remarks"]) for clip in clips)


def test_the_manuals_own_format_works_as_an_installed_plug_in(tmp_path, robot, trot, run, monkeypatch):
    code = (REPOSITORY / "docs" / "formats.md").read_text().partition("```python")[2].partition("```")[0]
    (tmp_path / "my_log.py").write_text(code)
    (package := tmp_path / "my_log-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: my-log\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[legged_amp.motion_formats]\nmine = my_log\n")
    clip = resample(trot, 50)
    rows, header = np.hstack([clip.root_pos, clip.root_quat_wxyz, clip.joint_pos]), " ".join(clip.joint_names)
    np.savetxt(tmp_path / "walk.log", rows, header=f"MYLOG\n{header}", comments="")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry.ADDED_FORMATS, "by_name", {})
    monkeypatch.setattr(registry.ADDED_FORMATS, "_is_loaded", False)
    said = run("motions", "convert", tmp_path / "walk.log", "--robot", "a1", "--out", tmp_path / "walk.npz")[2]
    assert "read as my log" in said
    assert_same_motion(read_path(tmp_path / "walk.npz", robot), clip)
