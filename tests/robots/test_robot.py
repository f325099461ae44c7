import mujoco
import numpy as np
import pytest
import torch

from legged_amp import LeggedAmpError
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.posture import Posture
from legged_amp.robots.spec import find_spec
from legged_amp.robots.state import RobotState
from legged_amp.sim.mujoco_model import build_model
from legged_amp.sim.options import SimOptions
from tests.support import REPOSITORY


def test_a1_is_the_makers(robot, kinematics):
    assert robot.mass == pytest.approx(13.741, abs=1e-3)
    assert set(robot.per_joint("effort_limit")) == {33.5}
    assert kinematics.standing_height == pytest.approx(0.4 * np.cos(0.8) + 0.02, abs=1e-5)


def test_feet_agree_with_mujoco(robot, kinematics):
    model = build_model(robot, SimOptions(1, 0.02, 0.01, all_colliders=False))
    data = mujoco.MjData(model)
    for joint_pos in torch.randn(10, 12):
        data.qpos[:7] = [0, 0, 0, 1, 0, 0, 0]
        for name, angle in zip(robot.joint_names, joint_pos.tolist(), strict=True):
            data.joint(name).qpos = angle
        mujoco.mj_kinematics(model, data)
        feet = [data.geom_xpos[model.body_geomadr[foot.body + 1]] for foot in robot.feet]
        assert np.allclose(kinematics.feet_b(joint_pos), feet, atol=1e-5)


def test_a_mirrored_state_has_mirrored_feet_and_twist(robot, kinematics, trot):
    mirror, packed = Mirror(robot), trot.states().packed.float()
    original, image = RobotState(packed), RobotState(mirror.state(packed))
    assert torch.equal(mirror.state(image.packed), packed)
    assert torch.allclose(
        kinematics.feet_w(image), mirror.vector(kinematics.feet_w(original))[:, [1, 0, 3, 2]], atol=1e-5
    )
    twist = Posture(original, kinematics).twist_b
    assert torch.allclose(Posture(image, kinematics).twist_b, twist * torch.tensor([1, -1, -1]), atol=1e-5)


def test_joints_follow_the_specs_order(tmp_path, kinematics):
    lines = find_spec("a1").read_text().splitlines()
    rows = [index for index, line in enumerate(lines) if "_joint," in line]
    lines[rows[0] : rows[-1] + 1] = [lines[row] for row in reversed(rows)]
    (tmp_path / "reversed.yaml").write_text("\n".join(lines))
    joint_pos = torch.randn(12)
    backwards = Kinematics(load_robot(str(tmp_path / "reversed.yaml")))
    assert torch.allclose(backwards.feet_b(joint_pos.flip(0)), kinematics.feet_b(joint_pos))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("FR_hip_joint", "FR_hip", "Did you mean 'FR_hip_joint'"),
        ("default: 0.8", "default: 45", "radians"),
        ("format_version: 1", "format_version: 2", "Upgrade"),
        ("a1.urdf", "a2.urdf", "no such file"),
        ("name: a1", "base: g2", "not a built-in robot"),
        ("link: FR_foot", "link: FL_foot", "listed twice"),
    ],
)
def test_a_wrong_spec_is_explained(tmp_path, old, new, message):
    (tmp_path / "spec.yaml").write_text(find_spec("a1").read_text().replace(old, new))
    with pytest.raises(LeggedAmpError, match=message):
        load_robot(str(tmp_path / "spec.yaml"))


def test_a_spec_takes_the_colliders_off_the_links_that_it_names(g1, tmp_path):
    spec = tmp_path / "spec.yaml"
    spec.write_text("format_version: 1\nname: g1\nbase: g1\nwithout_colliders: [left_rubber_hand]")
    changed = [new for old, new in zip(g1.bodies, load_robot(str(spec)).bodies, strict=True) if old != new]
    assert [(body.name, body.colliders) for body in changed] == [("left_wrist_yaw_link", ())]
    spec.write_text(spec.read_text().replace("hand", "hnad"))
    with pytest.raises(LeggedAmpError, match="Did you mean 'left_rubber_hand'"):
        load_robot(str(spec))


def test_a_spec_takes_from_its_base_all_that_it_does_not_say(g1):
    assert len(load_robot(str(REPOSITORY / "tests" / "stored" / "spec_1_base.yaml")).joints) == 27
    locked = load_robot("g1-locked-waist")
    assert set(g1.joint_names) - set(locked.joint_names) == {"waist_roll_joint", "waist_pitch_joint"}
    assert locked.mass == pytest.approx(g1.mass) and len(locked.all_colliders) == len(g1.all_colliders)
