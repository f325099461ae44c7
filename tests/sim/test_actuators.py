from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from legged_amp.configs.experiment import ENGINES, ActuatorSettings
from legged_amp.robots.actuators import Motors, motor_table, with_actuator_settings
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import built_in_robot
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.options import RandomizedPhysics, SimOptions

CALF = 2


@given(st.floats(-21, 21), st.floats(-3, 3))
def test_torque_falls_with_speed_and_braking_does_not(speed, error):
    motors = Motors(motor_table(built_in_robot("a1"), True, RandomizedPhysics.nominal(1).motor_factors))
    wanted = 60 * error - 1.5 * speed
    available = 33.5 * (min(1, (1 - abs(speed) / 21) / 0.55) if wanted * speed > 0 else 1)
    torque = motors.torques(torch.tensor(error), torch.zeros(()), torch.tensor(speed))[0, 0]
    assert torque == pytest.approx(np.clip(wanted, -available, available), abs=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_gives_that_torque_and_that_friction(robot, kinematics, engine):
    """In one short step in the air, a calf's change of speed is in proportion to its torque."""
    speeds = torch.tensor([0, 9, 15.225, 21, -18, 15.225, 1, 1])
    errors = torch.tensor([2, 2, 2, 2, 2, 2, 0.025 + 1 / 60, 0.025 + 2 / 60])  # the last two ask for 1 and 2 N m
    start = kinematics.at_rest(kinematics.default_joint_pos.repeat(8, 1)).moved(torch.tensor([0, 0, 9]))
    start.joint_vel[:, CALF] = speeds
    physics = replace(RandomizedPhysics.nominal(8), strength=np.array([1, 1, 1, 1, 1, 0.5, 1, 1]))
    gritty = with_actuator_settings(robot, ActuatorSettings(friction={"FR_calf": 0.5, "hip": 0, "thigh": 0}))
    options = SimOptions(8, 0.001, 0.001, randomized=physics, realistic_actuators=True)
    with closing(make_simulator(engine, gritty, options)) as simulator:
        simulator.set_state(torch.ones(8, dtype=torch.bool), start)
        simulator.step(start.joint_pos + errors[:, None] * torch.eye(12)[CALF])
        changes = simulator.state().joint_vel[:, CALF] - speeds
    torques = changes / (changes[7] - changes[6])
    assert torques[:6].tolist() == pytest.approx([33, 33, 16.25, -0.5, 34, 7.9], abs=1)
    assert torques[6] == pytest.approx(0.5, abs=0.1)


def test_gains_are_set_for_all_joints_or_by_pattern(robot):
    def gains(**settings):
        changed = with_actuator_settings(robot, ActuatorSettings(**settings))
        return changed.per_joint("kp")[:6], changed.per_joint("kd")[0]

    assert gains() == ([60] * 6, 1.5) and gains(kp=30, kd=0) == ([30] * 6, 0)
    assert gains(kp={"calf": 40, ".*_hip_joint": 20, "F[L]*calf*": 45}) == ([20, 60, 40, 20, 60, 45], 1.5)
    assert gains(deployed_gains=True, kp={"calf": 40}) == ([25, 25, 40] * 2, 0.5)


@pytest.mark.parametrize(("engine", "kd"), [("pybullet", 1), ("pybullet", 4), ("isaacgym", 4)])
def test_explicit_damping_stays_stable_on_a_light_joint(g1, engine, kd):
    damped = with_actuator_settings(g1, ActuatorSettings(kd={"wrist": kd}))
    kinematics = Kinematics(damped)
    start = kinematics.at_rest(kinematics.default_joint_pos[None]).moved(torch.tensor([0, 0, 9]))
    with closing(make_simulator(engine, damped, SimOptions(1, 0.02, 0.004))) as simulator:
        simulator.set_state(torch.ones(1, dtype=torch.bool), start)
        for _ in range(40):
            simulator.step(start.joint_pos + 0.05)
        assert simulator.state().joint_vel.abs().max() < 0.3
