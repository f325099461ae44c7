from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest
import torch

from legged_amp import LeggedAmpError, rotations
from legged_amp.configs.experiment import ENGINES
from legged_amp.configs.loading import load_experiment
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.state import RobotState
from legged_amp.sim.conformance import CHECKS, ConformanceError, bench_options, run_check, run_checks
from legged_amp.sim.engines import engine_device, make_simulator, options_for
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import is_sane
from tests.support import Wrapped

mujoco = partial(make_simulator, "mujoco")


@pytest.mark.parametrize("engine", ENGINES)
def test_engine_conforms(robot, engine):
    with closing(make_simulator(engine, robot, bench_options(robot))) as simulator:
        assert run_checks(robot, simulator) == dict.fromkeys(CHECKS, "passed")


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
        ("limbs collide", lambda robot, options: mujoco(robot, replace(options, all_colliders=False))),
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


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
@pytest.mark.parametrize("engine", ["warp", "isaacgym"])
def test_a_gpu_engine_with_no_gpu_trains_only_if_told_to_and_still_examines(engine, run, tmp_path):
    def settings(**more):
        return load_experiment("a1", {"sim": engine, **more}).engine

    code, _, said = run("train", "a1", "--sim", engine, "--out", tmp_path / "run")
    assert code == 2 and "--device cpu" in said and not (tmp_path / "run").exists()
    assert engine_device(settings(device="cpu")) == engine_device(settings(**{"physics.device": "cpu"})) == "cpu"
    assert options_for(settings(), 1, 0.002).device == "cpu"
    with pytest.raises(LeggedAmpError, match="sees none"):
        options_for(settings(device="cuda"), 1, 0.002)


def test_warps_default_buffers_hold_a_g1_that_falls_and_a_blow_up_is_no_overflow(g1, caplog):
    kinematics = Kinematics(g1)
    start = kinematics.at_rest(kinematics.default_joint_pos.repeat(4, 1))
    targets = start.joint_pos + 0.5 * torch.randn(4, len(g1.joints))
    start.joint_vel[0, 0] = 1e30
    with closing(make_simulator("warp", g1, SimOptions(4, 0.02, 0.007))) as simulator:
        simulator.set_state(torch.ones(4, dtype=torch.bool), start)
        for _ in range(60):
            simulator.step(targets)
            simulator.set_state(~is_sane(simulator.state()), kinematics.at_rest(targets))
        assert simulator.state().root_pos_w[1:, 2].max() < 0.4
    assert not caplog.text
