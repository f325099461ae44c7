import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from legged_amp import LeggedAmpError
from legged_amp.configs.motion_files import ReadSettings
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.skeletons.registry import read_skeleton
from legged_amp.robots.loading import built_in_robot
from tests import mocap
from tests.support import retarget_path

PERSON = mocap.person(seconds=0.2)


def save_bvh(folder):
    (folder / "take").write_text(mocap.as_bvh(PERSON, order="YXZ", six_channels=True))
    return lambda points: mocap.Y_UP.apply(points) * 100


def save_acclaim(folder):
    for name, text in zip(("TAKE.ASF", "take"), mocap.as_acclaim(PERSON), strict=True):
        (folder / name).write_text(text)
    (folder / "other.asf").write_text(":bonedata")
    return lambda points: mocap.Y_UP.apply(points) / 0.056444


def save_deepmimic(folder):
    (folder / "characters").mkdir()
    for name, text in zip(("characters/person.txt", "take"), mocap.as_deepmimic(PERSON), strict=True):
        (folder / name).write_text(text)
    return mocap.Y_UP.apply


def save_poselib(folder, is_local=True):
    with (folder / "take").open("wb") as file:
        np.save(file, mocap.as_poselib(PERSON, is_local))
    return lambda points: points


def save_global_poselib(folder):
    return save_poselib(folder, is_local=False)


@pytest.mark.parametrize("save", [save_bvh, save_acclaim, save_deepmimic, save_poselib, save_global_poselib])
def test_each_format_puts_the_joints_where_they_were(tmp_path, save):
    in_file = save(tmp_path)
    skeleton, _ = read_skeleton(MotionFile(tmp_path / "take"), ReadSettings(fps=60))
    names = [name.lower() for name in skeleton.names]
    assert skeleton.fps == pytest.approx(60)
    for name, points in list(mocap.world_positions(PERSON).items())[1:]:
        np.testing.assert_allclose(skeleton.position(names.index(name.lower())), in_file(points), atol=1e-4)


@pytest.mark.parametrize("save", [save_bvh, save_acclaim, save_deepmimic, save_poselib, save_global_poselib])
def test_each_format_hands_on_rotations_and_takes_a_given_rate(tmp_path, save):
    save(tmp_path)
    skeleton, _ = read_skeleton(MotionFile(tmp_path / "take"), ReadSettings(fps=45))
    # Acclaim's joint is turned as the bone that leads to it.
    elbow = [name.lower() for name in skeleton.names].index("lefthand" if save is save_acclaim else "leftforearm")
    bend = skeleton.rotation(skeleton.parents[elbow]).mT @ skeleton.rotation(elbow)
    assert np.allclose(Rotation.from_matrix(bend).magnitude(), 0.6, atol=1e-4)
    assert skeleton.fps == 45 and ("states 60 frames" in str(skeleton.remarks)) == (save is not save_acclaim)


@pytest.mark.parametrize("save", [save_bvh, save_acclaim, save_deepmimic, save_poselib])
def test_a_mutated_file_is_retargeted_or_gets_our_own_error(tmp_path, save, g1):
    save(tmp_path)
    random, refusals = np.random.default_rng(0), 0
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file() and path.stem != "other"}
    for attempt in range(30):
        path = sorted(files)[attempt % len(files)]
        whole = files[path]
        at, noise = random.integers(min(len(whole), 3000)), bytes(random.choice(list(b"0-.e{} \n,x\xff"), 2).tolist())
        path.write_bytes([whole[:at], whole[:at] + noise + whole[at + 2 :], whole[:at] + whole[at + 30 :]][attempt % 3])
        try:
            assert np.isfinite(retarget_path(tmp_path / "take", g1, profile="mixamo").quality.key_point_error_m)
        except LeggedAmpError as error:
            assert str(tmp_path) in str(error)
            refusals += 1
        path.write_bytes(whole)
    assert refusals > 9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.rsplit("\n", 3)[0], "says 'Frames: 13', and holds 11"),
        (lambda text: text[:-30], r"line \d+: has \d+ columns"),
        (lambda text: text.replace("Zrotation", "Wrotation", 1), "line 5: a channel is unknown"),
        (lambda text: text.replace("}", "", 1), "out of place|closing brace"),
        (lambda text: text.replace("Frame Time: 0.0", "Frame Time: 3"), "frames a second"),
        (lambda text: text.replace("MOTION", ""), "no 'MOTION'"),
        (lambda text: text.replace("JOINT Spine", "JOINT a { OFFSET 0 0 0\n" * 2000 + "JOINT Spine"), "1,000 joints"),
    ],
)
def test_a_broken_bvh_is_explained(tmp_path, g1, change, message):
    (tmp_path / "bad.bvh").write_text(change(mocap.as_bvh(PERSON)))
    with pytest.raises(LeggedAmpError, match=f"bad.bvh.*({message})"):
        retarget_path(tmp_path / "bad.bvh", g1)


def test_a_motion_without_its_skeleton_says_where_to_put_it(tmp_path, g1):
    (tmp_path / "07_01.amc").write_text(mocap.as_acclaim(PERSON)[1])
    with pytest.raises(LeggedAmpError, match=r"as 07\.asf"):
        retarget_path(tmp_path / "07_01.amc", g1)


def test_keypoints_give_the_same_dog_as_its_bvh(tmp_path):
    (tmp_path / "dog.txt").write_text(mocap.as_keypoints(mocap.dog()))
    (tmp_path / "dog.bvh").write_text(mocap.as_bvh(mocap.dog()))
    table, tree = (retarget_path(tmp_path / name, built_in_robot("go2")).clip for name in ("dog.txt", "dog.bvh"))
    assert np.abs(table.joint_pos - tree.joint_pos).max() < 0.01


def test_cmus_own_files_agree_with_their_conversion(corpus):
    names = ("asf_amc/02_01.amc", "bvh/cmu_converted/02_01.bvh")
    own, bvh = (read_skeleton(MotionFile(corpus / "motions" / name), ReadSettings())[0] for name in names)
    for bone, joint in (("lfoot", "LeftToeBase"), ("rfemur", "RightLeg")):
        np.testing.assert_allclose(own.position(own.names.index(bone)), bvh.position(bvh.names.index(joint)), atol=0.01)
