import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
import trimesh

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.spec import find_model
from tests.support import FEW_CLIPS, TINY_FLAGS, quadruped_mjcf

PACKAGE = "package://example-robot-data/robots"
SOLO = f"{PACKAGE}/solo_description/robots/solo12.urdf"


@pytest.fixture
def add(tmp_path, run, monkeypatch):
    monkeypatch.setattr("legged_amp.robots.adding.stance._TRIES", 6)

    def add(model):
        code, printed, said = run("robots", "add", model, "--out", tmp_path / "spec.yaml")
        assert code == 0 and "It stands" in printed, said
        return load_robot(str(tmp_path / "spec.yaml")), said

    return add


@pytest.mark.parametrize(
    ("model", "kilograms", "foot_radius", "remark"),
    [
        (SOLO, 2.5, 0.016, "placeholder"),
        (f"{PACKAGE}/anymal_c_simple_description/urdf/anymal.urdf", 52.1, 0.03, "impossible inertias"),
        ("tencent_max/max.urdf", 13.0, 0.025, "missing or unreadable"),
        ("go2/mjcf/go2_nomesh.xml", 15.2, 0.022, ""),
        ("h1/urdf/h1.urdf", 59.3, None, "missing or unreadable"),
    ],
)
def test_a_makers_model_stands(add, request, model, kilograms, foot_radius, remark):
    robot, said = add(model if model.startswith(PACKAGE) else request.getfixturevalue("corpus") / "robots" / model)
    assert robot.mass == pytest.approx(kilograms, abs=0.06) and remark in said
    assert not Collisions(robot).stuck_together() and len(robot.colliders) < 50
    assert all(foot.radius == foot_radius if foot_radius else foot.corners for foot in robot.feet)
    assert not foot_radius or generate_gait(robot, "trot", (1.2, 0.3, 1), 0.6).duration > 0.5
    kinematics, mirror = Kinematics(robot), Mirror(robot)
    pose = kinematics.default_joint_pos + 0.2 * torch.rand(len(robot.joints))
    images = mirror.vector(kinematics.feet_b(pose))[mirror.per_foot.order]
    assert np.allclose(kinematics.feet_b(mirror.joints(pose)), images, atol=5e-3)


def test_an_mjcf_gives_its_motors_limits_and_its_spec_trains_wherever_it_is_moved(tmp_path, add, run, no_export):
    (tmp_path / "dog: #1 é.xml").write_text(quadruped_mjcf())
    robot, _ = add(tmp_path / "dog: #1 é.xml")
    assert robot.per_joint("effort_limit") == [25] * 12 and max(robot.per_joint("default")[2::3]) < -1
    moved = shutil.move(shutil.copytree(tmp_path, tmp_path.with_name("copy")), tmp_path / "moved")
    (tmp_path / "dog: #1 é.xml").unlink()
    assert (
        run("train", moved / "spec.yaml", "--out", tmp_path / "run", "--max-iterations", 1, *TINY_FLAGS, *FEW_CLIPS)[0]
        == 0
    )


def test_mass_that_comes_from_a_mesh_is_kept_or_its_loss_refused(tmp_path, add, run):
    trimesh.creation.box((0.4, 0.1, 0.1)).export(tmp_path / "trunk.stl")
    model = tmp_path / "dog.xml"
    model.write_text(quadruped_mjcf('<geom type="mesh" mesh="trunk"/>', '<asset><mesh file="trunk.stl"/></asset>'))
    assert add(model)[0].bodies[0].mass == pytest.approx(4, abs=0.01)
    (tmp_path / "trunk.stl").unlink()
    code, _, said = run("robots", "check", tmp_path / "spec.yaml")
    assert code == 2 and "takes its mass from a mesh" in said


def test_feet_whose_meshes_are_missing_are_named_as_guesses(tmp_path, add):
    urdf = ElementTree.parse(find_model(SOLO, tmp_path))
    urdf.write(tmp_path / "solo.urdf")
    assert "size and place are guesses" in add(tmp_path / "solo.urdf")[1]


def test_a_spec_that_does_not_stand_or_mirrors_wrongly_is_told(tmp_path, add, run):
    add(SOLO)
    spec = tmp_path / "spec.yaml"
    text = spec.read_text()
    assert run("robots", "add", SOLO, "--out", spec)[0] == 2 and spec.read_text() == text
    spec.write_text(text.replace("effort_limit: 4.7", "effort_limit: 0.2"))
    code, _, said = run("robots", "check", spec)
    assert code == 2 and "does not stand" in said
    spec.write_text(text.replace("mirror: -FR_HAA", "mirror: FR_HAA"))
    with pytest.raises(LeggedAmpError, match="Twins must name each other"):
        load_robot(str(spec))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<robot", "not valid XML"),
        ("<sdf/>", "not <robot> or <mujoco>"),
        ('<robot xmlns:xacro="http://wiki.ros.org/xacro"><xacro:leg/></robot>', "xacro FILE"),
        (quadruped_mjcf().replace('axis="0 1 0"', 'axis="0 0 1"'), "not two or four legs"),
    ],
    ids=range(4),
)
def test_what_is_no_legged_robot_is_refused(tmp_path, run, text, message):
    (tmp_path / "model.xml").write_text(text)
    code, _, said = run("robots", "add", tmp_path / "model.xml", "--out", tmp_path / "spec.yaml")
    assert code == 2 and message in said and not (tmp_path / "spec.yaml").exists()
