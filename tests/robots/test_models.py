"""The built-in robots, and bare models of others."""

from functools import partial

import mujoco
import numpy as np
import pytest
import torch

from legged_amp import LeggedAmpError
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import built_in_robot, load_source_robot
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model_files import read_xml
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import find_roles
from legged_amp.robots.spec import built_in_robots, find_model, find_spec, read_spec
from legged_amp.sim.conformance import run_check
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.mujoco_model import build_model
from legged_amp.sim.options import SimOptions

LEG = """<body name="{0}_thigh" pos="0 {1} 0" euler="0 10 0">
  <joint name="{0}_x" axis="1 0 0"/><joint name="{0}_y" axis="0 1 0" pos="0.01 0 0.02"/><geom size="0.05"/>
  <body name="{0}_shin" pos="0 0 -0.4"><joint name="{0}_knee" axis="0 1 0"/><geom size="0.04" material="skin"/>
    <body name="{0}_foot" pos="0 0 -0.4" euler="0 -10 0"><joint name="{0}_ankle" axis="0 1 0"/>
      <geom type="box" size="0.1 0.04 0.02" pos="0.04 0 -0.03"/>
      <body name="{0}_toe" pos="0.12 0 -0.02"/></body></body></body>"""


@pytest.mark.parametrize("name", sorted({*built_in_robots()} - {"h1"}))
def test_a_built_in_robot_stands_on_its_soles_and_touches_nothing_else(name):
    robot = built_in_robot(name)
    kinematics, model = Kinematics(robot), build_model(robot, SimOptions(1, 0.02, 0.02))
    rest, data = kinematics.at_rest(kinematics.default_joint_pos), mujoco.MjData(model)
    data.qpos[:] = torch.cat([rest.packed[:7], rest.joint_pos])
    data.qpos[2] -= 0.002
    mujoco.mj_forward(model, data)
    assert data.ncon == sum(len(foot.spheres) for foot in robot.feet)
    assert Posture(rest, kinematics).sole_heights.abs().max() < 1e-5 and Mirror(robot).joints.order.max() > 0
    masses = read_xml(find_model(read_spec(find_spec(name)).model, find_spec(name).parent)).findall(
        "link/inertial/mass"
    )
    assert robot.mass == pytest.approx(sum(float(mass.get("value")) for mass in masses))


@pytest.mark.parametrize("name", ["go1", "go2"])
def test_the_other_quadrupeds_keep_standing(name):
    run_check("standing", built_in_robot(name), partial(make_simulator, "mujoco"))


def test_a_flat_foots_height_is_that_of_its_lowest_corner(g1):
    kinematics = Kinematics(g1)
    tiptoe = kinematics.at_rest(kinematics.default_joint_pos)
    tiptoe.joint_pos[g1.joint_names.index("left_ankle_pitch_joint")] += 0.1
    assert Posture(tiptoe, kinematics).sole_heights.tolist() == pytest.approx([-0.012, 0], abs=5e-4)


def test_a_bare_mjcf_has_mujocos_own_kinematics_and_finds_its_feet(tmp_path):
    legs = LEG.format("left", 0.1) + LEG.format("right", -0.1)
    scene = '<mujoco>{}<worldbody><body name="hips"><freejoint/><geom size="0.1"/>{}</body></worldbody></mujoco>'
    (tmp_path / "legs.xml").write_text(f"<mujoco>{legs}</mujoco>")
    (tmp_path / "biped.xml").write_text(scene.format("", '<geom type="mesh" mesh="absent"/><include file="legs.xml"/>'))
    robot = load_source_robot(str(tmp_path / "biped.xml"))
    model = mujoco.MjModel.from_xml_string(scene.format('<asset><material name="skin"/></asset>', legs))
    data = mujoco.MjData(model)
    data.qpos[7:] = np.random.default_rng(0).normal(size=8)
    mujoco.mj_kinematics(model, data)
    frames = Frames.of(robot, data.qpos[None, 7:])
    for name, link in robot.links.items():
        assert np.allclose(frames.link_origin(link), data.body(name).xpos)
        assert np.allclose(frames.link_turn(link).ravel(), data.body(name).xmat)
    assert [len(foot.corners) for foot in robot.feet] == [4, 4] and robot.mass == pytest.approx(model.body_mass.sum())
    assert robot.bodies[find_roles(robot)["left_knee"].body].name == "left_shin"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<sdf/>", "URDF or an MJCF"),
        ("<mujoco><worldbody/></mujoco>", "no hinge"),
        ('<mujoco><include file="model.xml"/></mujoco>', "circle"),
        ("<mujoco>" + "<a>" * 200 + "</a>" * 200 + "</mujoco>", "100 levels"),
        ('<robot name="r"><joint name="j" type="revolute"/></robot>', "not a usable model"),
    ],
)
def test_a_bad_model_is_explained(tmp_path, text, message):
    (tmp_path / "model.xml").write_text(text)
    with pytest.raises(LeggedAmpError, match=f"model.xml.*{message}"):
        load_source_robot(str(tmp_path / "model.xml"))
