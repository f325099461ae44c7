"""Tilted worlds, drift, stairs and ramps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from legged_amp import LeggedAmpError
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.skeletons.registry import read_skeleton
from legged_amp.retargeting.pipeline import read_performer
from legged_amp.retargeting.profile import performer_of_skeleton
from legged_amp.retargeting.standardising import standardise
from tests import mocap
from tests.support import read_path, retarget_path

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """In metres, X forward and Z up."""
    folder, found = tmp_path_factory.mktemp("ground"), {}
    for name, motion in (("walk", mocap.person(4, fps=30)), ("stand", mocap.standing(2)), ("dog", mocap.dog(2))):
        (folder / "take.bvh").write_text(mocap.as_bvh(motion, Rotation.identity(), 1))
        found[name] = performer_of_skeleton(*read_skeleton(MotionFile(folder / "take.bvh"), ReadSettings()), None, True)
    return found


def standardised(source, may_drift=False, **settings):
    return standardise(replace(source, may_drift=may_drift), RetargetSettings(**settings), 1.0, "z")


def on_a_ramp(source, slope):
    return source.moved(lambda track: track + track[:, :1] * (0, 0, slope))


def test_the_sample_of_a_tilted_camera_is_turned_level(g1):
    result = retarget_path(SAMPLES / "tilted_camera.npz", g1, scale_time=False)
    assert "tilted by 8.0 degrees" in str(result.source.remarks) and "drifts" not in str(result.source.remarks)
    assert np.median(result.clip.root_turn.as_euler("ZYX", degrees=True)[:, 1]) == pytest.approx(-4.2, abs=2)


@pytest.mark.parametrize("may_drift", [False, True])
@pytest.mark.parametrize(
    ("name", "roll", "pitch"),
    [
        *(("walk", 0, pitch) for pitch in (-15, -5, -1, 1.5, 5, 20)),
        *(("walk", 8, 0), ("walk", -6, 10), ("stand", 9, 0), ("stand", -5, -9), ("dog", 0, 8)),
    ],
)
def test_a_tilted_world_is_turned_level(sources, name, roll, pitch, may_drift):
    tilted = sources[name].moved(
        lambda track: track @ Rotation.from_euler("xy", (roll, pitch), degrees=True).as_matrix().T
    )
    level, known = standardised(tilted, may_drift), standardised(sources[name], may_drift)
    assert "is tilted" in str(level.remarks) and "is tilted" not in str(known.remarks)
    found, wanted = (np.reshape([*one.points.values()], (-1, 3)) for one in (level, known))
    turn = Rotation.align_vectors(found - found.mean(0), wanted - wanted.mean(0))[0]
    assert np.degrees(np.arccos(turn.as_matrix()[2, 2])) < (3 if name == "stand" else 0.5)


def test_a_person_who_bows_or_stands_on_one_leg_is_on_level_ground(tmp_path):
    standing = mocap.standing(2)
    lifted = mocap.ramp(standing, 0.1, 0.3) * (0, 1.4, 0)
    motion = mocap.posed(standing, Spine=(0, 0.7, 0), LeftUpLeg=-lifted, LeftLeg=lifted)
    (tmp_path / "take.bvh").write_text(mocap.as_bvh(motion))
    source = read_performer(MotionFile(tmp_path / "take.bvh"), True, ReadSettings(), RetargetSettings())
    assert "levelled" not in str(source.remarks)


@pytest.mark.parametrize("metres_a_second", [-0.15, 0.07, 0.15])
def test_drift_is_neither_tilt_nor_stairs(sources, metres_a_second):
    drift = np.arange(121)[:, None] / 30 * (0, 0, metres_a_second)
    level = standardised(sources["walk"].moved(lambda track: track + drift), True)
    assert "drifts" in str(level.remarks) and "tilted" not in str(level.remarks) and np.ptp(level.hips[..., 2]) < 0.1


@pytest.mark.parametrize("name", ["stairs_up.npz", "stairs_up.bvh"])
def test_stairs_are_refused_and_levelled_if_asked(tmp_path, run, g1, name):
    words = ["retarget", SAMPLES / name, "--robot", "g1", "--no-plot", "--out", tmp_path / "out.npz"]
    code, _, said = run(*words)
    assert code == 2 and all(part in said for part in ("not flat", "0.64 m, at 1.1-3.3 s", "--level-ground true"))
    assert not (tmp_path / "out.npz").exists()
    code, _, said = run(*words, "--level-ground", "true")
    assert code == 0 and "is levelled" in said and np.ptp(read_path(tmp_path / "out.npz", g1).root_pos[:, 2]) < 0.12


@pytest.mark.parametrize("may_drift", [False, True])
@pytest.mark.parametrize("slope", [-0.2, 0.15])
def test_a_ramp_is_not_taken_for_a_tilt(sources, slope, may_drift):
    with pytest.raises(LeggedAmpError, match="not flat"):
        standardised(on_a_ramp(sources["walk"], slope), may_drift)


@pytest.mark.parametrize("may_drift", [False, True])
@pytest.mark.parametrize("height", [-0.15, 0.1])
def test_a_single_step_is_found_at_its_time(sources, height, may_drift):
    stepped = sources["walk"].moved(lambda track: track + np.clip((track[:, :1] - 2) / 0.1, 0, 1) * (0, 0, height))
    with pytest.raises(LeggedAmpError, match=rf"by {abs(height):.2f} m, at 1\.\d-2\.\d s"):
        standardised(stepped, may_drift)


def test_a_foot_that_hangs_still_at_the_top_of_a_hop_is_on_no_step(sources):
    hop = 0.12 * np.exp(-(((np.arange(61) - 30) / 6) ** 2))[:, None] * (0, 0, 1)
    assert "levelled" not in str(standardised(sources["stand"].moved(lambda track: track + hop)).remarks)


def test_a_real_fall_and_rise_are_on_flat_ground(corpus):
    file = MotionFile(corpus / "motions" / "unitree_csv" / "g1_skills" / "fallAndGetUp1_subject1.csv")
    assert "levelled" not in str(read_performer(file, True, ReadSettings(), RetargetSettings()).remarks)
