from contextlib import closing
from functools import partial

import pytest
import torch

from legged_amp import rotations
from legged_amp.robots.state import RobotState
from legged_amp.sim.conformance import CHECKS, ConformanceError, run_check
from legged_amp.sim.engines import ENGINES, make_simulator
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import is_sane
from tests.support import Wrapped

mujoco = partial(make_simulator, "mujoco")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("check", CHECKS)
def test_engine_conforms(robot, engine, check):
    run_check(check, robot, partial(make_simulator, engine))


class SpinsInTheWorldFrame(Wrapped):
    def state(self):
        state = self.inner.state()
        state.ang_vel_b[:] = rotations.rotate(state.root_quat_w, state.ang_vel_b)
        return state

    def set_state(self, mask, state):
        state = RobotState(state.packed.clone())
        state.ang_vel_b[:] = rotations.rotate_inverse(state.root_quat_w, state.ang_vel_b)
        self.inner.set_state(mask, state)


class ResetsEveryone(Wrapped):
    def set_state(self, mask, state):
        self.inner.set_state(torch.ones_like(mask), state)


class StepsTwice(Wrapped):
    def step(self, targets):
        self.inner.step(targets)
        self.inner.step(targets)


def with_joints(change):
    return lambda robot, options: mujoco(robot.model_copy(update={"joints": change(robot.joints)}), options)


def with_gain(**gain):
    return with_joints(lambda joints: tuple(joint.model_copy(update=gain) for joint in joints))


@pytest.mark.parametrize(
    ("check", "faulty"),
    [
        ("state round trip", lambda *given: SpinsInTheWorldFrame(mujoco(*given))),
        ("one-hot action", with_joints(lambda joints: joints[6:] + joints[:6])),
        ("one-hot action", with_joints(lambda joints: joints[3:6] + joints[:3] + joints[9:] + joints[6:9])),
        ("free fall", lambda *given: StepsTwice(mujoco(*given))),
        ("PD step response", with_gain(kd=3.0)),
        ("standing", with_gain(effort_limit=2.0)),
        ("partial reset", lambda *given: ResetsEveryone(mujoco(*given))),
    ],
)
def test_each_check_catches_its_fault(robot, check, faulty):
    with pytest.raises(ConformanceError):
        run_check(check, robot, faulty)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_blow_up_is_visible_contained_quiet_and_curable(robot, kinematics, engine, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    targets, everyone = kinematics.default_joint_pos.repeat(3, 1), torch.ones(3, dtype=torch.bool)
    spoilt = kinematics.at_rest(targets)
    spoilt.joint_vel[1, 0] = torch.nan
    with closing(make_simulator(engine, robot, SimOptions(3, 0.02, 0.01, threads=2))) as simulator:
        simulator.set_state(everyone, spoilt)
        simulator.step(targets)
        assert is_sane(simulator.state()).tolist() == [True, False, True]
        simulator.set_state(~is_sane(simulator.state()), kinematics.at_rest(targets))
        simulator.step(targets)
        assert is_sane(simulator.state()).all()
    assert (tuple(capfd.readouterr()), list(tmp_path.iterdir())) == (("", ""), [])
