"""``pretrained:go2-stairs``: in plain MuJoCo, and through the robot's script."""

import json

import numpy as np
import pytest

from benchmarks.plain_mujoco import add_boxes
from benchmarks.plain_stairs import STEPS, TREAD_M, crossings, stairs
from legged_amp.deploy.unitree.folder import write_unitree_folder
from legged_amp.robots.loading import load_robot
from legged_amp.runs.location import SHIPPED
from tests.deploy.driving import RUN, stick_for, with_stand_in

FOLDER = SHIPPED / "go2-stairs"
WALK = [5.5, {"sticks": [stick_for(0.6, 1.2), 0, 0]}]


@pytest.fixture
def drive(tmp_path):
    write_unitree_folder(FOLDER / "policy.onnx", tmp_path / "folder")
    return lambda events, **settings: with_stand_in(
        tmp_path / "folder", tmp_path, load_robot("go2"), events, **settings
    )


@pytest.mark.parametrize("goes_up", [True, False])
def test_it_takes_stairs_in_plain_mujoco(goes_up):
    assert json.loads((FOLDER / "eval.json").read_text())["passed"]
    assert crossings(FOLDER, stairs(0.12, goes_up), TREAD_M * (STEPS - 1), 2)["crossed"] == "2 of 2"


@pytest.mark.system
def test_the_robots_own_map_takes_it_up_stairs(drive):
    boxes = [(near + 1, far + 1, top) for near, far, top in stairs(0.12, True)]
    done = drive([*RUN, WALK, [14, {"signal": "SIGTERM"}]], edit=lambda scene: add_boxes(scene, boxes))
    assert done.between(13, 14, "height").min() > STEPS * 0.12 + 0.22 and done.between(5, 14, "tilt").max() < 35
    assert not any(row.get("blind") for row in done.rows[-400:]), done.said


@pytest.mark.system
def test_with_a_stale_map_it_says_so_and_goes_on_blind_and_slow(drive):
    done = drive([*RUN, WALK, [8, {"map_hangs": True}], [12, {"map_hangs": False}], [16, {"signal": "SIGTERM"}]])
    speeds = [done.between(start, start + 1.5, "forward").mean() for start in (6.5, 10, 14.2)]
    assert np.allclose(speeds, [0.6, 0.3, 0.6], atol=0.12) and done.between(5, 16, "tilt").max() < 15
    assert "Blind: the height map is stale" in done.said and any(row.get("blind") for row in done.rows)
