"""Each kind of randomization, on each engine."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from legged_amp.configs.experiment import ENGINES, RandomizationSettings
from legged_amp.configs.loading import read_layers
from legged_amp.envs.observations import Groups
from legged_amp.envs.randomization import Disturbances
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.posture import Posture
from legged_amp.sim import isaacgym_sim
from legged_amp.sim.options import RandomizedPhysics
from legged_amp.training.preparation import prepare_new
from tests.support import settle, tiny_env, tiny_layers, tiny_learner, with_recipes


@pytest.mark.parametrize("engine", ENGINES)
def test_each_world_has_its_own_physics(robot, kinematics, engine):
    plain, pushed, slippery, laden, shifted, stiff, weak, damped = range(8)
    worlds = RandomizedPhysics(*(np.array(values) for values in vars(RandomizedPhysics.nominal(8)).values()))
    worlds.friction[slippery], worlds.payload[laden], worlds.centre_shift[shifted, 0] = 0.05, 8, 0.1
    worlds.stiffness[stiff], worlds.strength[weak], worlds.damping[damped] = 3, 0.5, 2.5
    start = kinematics.at_rest(kinematics.default_joint_pos.repeat(8, 1))
    start.lin_vel_w[[pushed, slippery], 0] = 0.6
    states = settle(engine, robot, start, 40, randomized=worlds)
    (x, _, z), pitch = states[-1].root_pos_w.T, Posture(states[-1], kinematics).gravity_b[:, 0]
    assert x[slippery] > x[pushed] + 0.15 and pitch[shifted] > pitch[plain] + 0.01
    assert z[laden] < z[plain] - 0.008 and z[stiff] > z[plain] + 0.008 and z[weak] < z[plain] - 0.015
    assert states[2].root_pos_w[damped, 2] > states[2].root_pos_w[plain, 2] + 0.001


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_soft_feet_resist_turning(robot, kinematics, engine):
    physics = replace(RandomizedPhysics.nominal(2), friction=np.full(2, 0.01), twist_friction=np.array([0, 0.03]))
    start = kinematics.at_rest(kinematics.default_joint_pos.repeat(2, 1))
    start.ang_vel_b[:, 2] = 2
    free, soft = settle(engine, robot, start, 15, randomized=physics)[-1].ang_vel_b[:, 2]
    assert free > 1.5 and soft < 0.6 * free


@pytest.mark.parametrize("engine", ["mujoco", "pybullet"])
def test_each_disturbance_changes_what_happens(robot, trot, engine):
    def outcome(**worlds):
        torch.manual_seed(0)
        env = tiny_env(robot, [trot], sim=engine, env__reference_state_init=0, **worlds)
        with closing(env.simulator) as simulator:
            env._age.zero_()
            for _ in range(3):
                env.step(torch.full((8, 12), 0.5))
            return simulator.state().packed, env.actor_obs[:, 11:]

    plain, sensed = outcome()
    for worlds in (
        {"randomization__joint_offset": 0.1},
        {"randomization__delay": [0.02, 0.03]},
        {"randomization__push": 1, "randomization__push_seconds": 0.01},
    ):
        assert (outcome(**worlds)[0] - plain).abs().amax(1).min() > 0.02, worlds
    noisy, noisily_sensed = outcome(randomization__sensor_noise=1)
    assert torch.equal(noisy, plain) and (noisily_sensed - sensed).abs().max() > 0.5


def test_a_delay_is_that_many_steps_and_an_offset_is_unseen(kinematics):
    settings = RandomizationSettings(delay=(0.03, 0.03), joint_offset=0.1)
    disturbances = Disturbances(settings, 1, Groups(ang_vel=3, gravity=3, joint_pos=12, joint_vel=24), 0.02, CPU)
    sent = disturbances.sent
    for step in range(5):
        angles, sent = disturbances.delayed(torch.full((1, 12), float(step)), sent)
    read = disturbances.sense(torch.cat([torch.zeros(1, 6), angles, torch.zeros(1, 24)], 1))[:, 6:18]
    assert angles.std() > 0.02 and torch.allclose(read, torch.tensor(4 - 1.5))


def test_robust_turns_everything_on_and_keeps_what_was_given(robot):
    experiment = with_recipes(read_layers("a1", {"robust": True, "randomization.push": 0.3}))
    unchanged = [key for key, value in experiment.randomization if value == getattr(RandomizationSettings(), key)]
    assert unchanged == ["push_seconds"] and experiment.randomization.push == 0.3
    assert experiment.actuators.realistic and experiment.actuators.deployed_gains and experiment.eval.max_jitter == 0.02


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine_trains_robustly_on_terrain(robot, trot, engine):
    worlds = with_recipes(read_layers("a1", {"robust": True})).randomization
    settings = {f"randomization__{key}": value for key, value in worlds} | {"device": "cpu"}
    learner = tiny_learner(robot, [trot], sim=engine, terrain__levels=1, actuators__realistic=True, **settings)
    with closing(learner.env.simulator):
        figures = [learner.iterate(iteration) for iteration in range(2)][-1]
    assert (
        np.isfinite(list(figures.values())).all() and not figures["episodes/non_finite"] and "terrain/level" in figures
    )


def test_isaac_gyms_gpu_pipeline_says_what_it_cannot_vary(tmp_path, run, robot, monkeypatch, caplog):
    monkeypatch.setattr(
        isaacgym_sim, "probe", lambda python: {"python": "3.8", "torch": "1.13", "gpus": 1, "gpu_fault": None}
    )
    code, _, said = run(
        "train", "a1", "--sim", "isaacgym", "--randomization.centre_of_mass", 0.02, "--out", tmp_path / "run"
    )
    assert code == 2 and "cannot move a centre of mass" in said and not (tmp_path / "run").exists()
    robust = with_recipes(read_layers("a1", {"robust": True, "sim": "isaacgym"}))
    prepare_new(tiny_layers(robust=True, sim="isaacgym", motions="synthetic:stand"))
    assert robust.randomization.centre_of_mass == 0 and "varies all but that" in caplog.text
