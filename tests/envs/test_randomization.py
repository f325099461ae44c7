"""Each kind of randomization, and the terrain, on each engine."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from legged_amp import rotations
from legged_amp.configs.experiment import RandomizationSettings
from legged_amp.configs.loading import read_layers
from legged_amp.envs.observations import Groups
from legged_amp.envs.randomization import Disturbances
from legged_amp.envs.terrain import Curriculum, HeightScan
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.posture import Posture
from legged_amp.sim import isaacgym_sim
from legged_amp.sim.engines import ENGINES, make_simulator
from legged_amp.sim.ground import Ground
from legged_amp.sim.options import RandomizedPhysics, SimOptions
from legged_amp.sim.terrain import KINDS, make_terrain
from legged_amp.training.preparation import prepare_new
from tests.support import tiny_env, tiny_layers, tiny_learner, tiny_task, with_recipes


@pytest.fixture(scope="module")
def ground():
    return Ground(make_terrain(4), CPU)


def settle(engine, robot, start, steps, **options):
    """The states on the way, as the motors hold the first pose."""
    with closing(make_simulator(engine, robot, SimOptions(len(start.packed), 0.02, 0.005, **options))) as simulator:
        simulator.set_state(torch.ones(len(start.packed), dtype=torch.bool), start)
        return [simulator.step(start.joint_pos) or simulator.state() for _ in range(steps)]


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


@pytest.mark.parametrize("engine", ENGINES)
def test_robots_stand_on_the_terrain_that_the_critic_sees(robot, kinematics, ground, engine):
    # Off the centre, along both axes, so that a height field that was turned over would show.
    places = torch.cat([ground.centres[:, 2] + torch.tensor(step) for step in ([1.85, 0.3, 0], [0.3, -1.85, 0])])
    start = kinematics.at_rest(kinematics.default_joint_pos.repeat(len(places), 1)).moved(places)
    start.root_pos_w[:, 2] -= Posture(start, kinematics, ground).sole_heights.amin(1)
    end = Posture(settle(engine, robot, start, 50, terrain_levels=4)[-1], kinematics, ground)
    assert not end.has_fallen.any() and end.sole_heights.abs().median() < 0.005 and end.sole_heights.min() > -0.015
    assert end.ground_heights.abs().max() > 0.25 and end.gravity_b[0, 0] < -0.1 < 0.05 < end.gravity_b[1, 0]


def test_level_four_has_the_stated_slopes_and_steps(ground):
    line = torch.stack([torch.arange(0, 3.6, 0.05), torch.zeros(72)], 1)
    rises = {kind: ground(centre[:2] + line).diff() for kind, centre in zip(KINDS, ground.centres[:, 4], strict=True)}
    assert np.degrees(np.arctan(rises["slope up"][20:].mean().item() / 0.05)) == pytest.approx(15, abs=0.1)
    assert (rises["stairs up"].max(), rises["stairs down"].min()) == pytest.approx((0.08, -0.08), abs=1e-3)
    assert rises["rough"][:15].abs().max() < 1e-5 < 0.005 < rises["rough"].abs().max()


def test_the_prior_sees_a_plateau_as_the_floor_and_only_the_critic_sees_heights(robot, trot, ground):
    flat, rough = tiny_task(robot, [trot]), tiny_task(robot, [trot], terrain__levels=4)
    state = trot.posture(flat.motion.kinematics).state[:10]
    raised = Posture(state.moved(ground.centres[1, 4]), flat.motion.kinematics, ground)
    assert raised.state.root_pos_w[0, 2] > 1
    assert torch.allclose(
        rough.motion.features(raised), flat.motion.features(Posture(state, flat.motion.kinematics)), atol=1e-4
    )
    on_flat, on_rough = (tiny_env(robot, [trot], terrain__levels=levels) for levels in (0, 4))
    assert on_flat.actor_obs.shape == on_rough.actor_obs.shape
    assert on_rough.critic_obs.shape[1] == on_flat.critic_obs.shape[1] + 36


def test_the_scan_turns_and_mirrors_with_the_robot(kinematics, ground):
    rest, scan = kinematics.at_rest(kinematics.default_joint_pos.repeat(3, 1)), HeightScan(CPU)
    state = rest.turned(torch.tensor([0, 1, -1]) * torch.pi / 2).moved(ground.centres[0, 4] + torch.tensor([2, 0, 0]))
    uphill, to_left, to_right = scan(Posture(state, kinematics, ground))
    assert uphill[-1] == pytest.approx(0.7 * np.tan(np.radians(15)), abs=0.01)
    assert to_left.std() > 0.05 and torch.allclose(scan.reflection(to_left), to_right, atol=2e-3)
    assert torch.allclose(rotations.heading(state.root_quat_w), torch.tensor([0, 1, -1]) * torch.pi / 2)


def test_the_curriculum_promotes_the_able_and_demotes_the_stuck_and_the_fallen(ground):
    curriculum, command = Curriculum(ground, 4, control_dt=5.0), torch.tensor([[0.6, 0, 0]]).repeat(4, 1)
    curriculum.adopt_levels(torch.tensor([2]))
    twist = command * torch.tensor([[1], [0.1], [1], [1]])
    ended, fell = torch.tensor([True, True, True, False]), torch.tensor([False, False, True, False])
    before = curriculum.centre.clone()
    curriculum.update(command, twist, before + 5 * twist, ended, fell)
    assert curriculum.level.tolist() == [3, 1, 1, 2] and torch.equal(curriculum.centre[3], before[3])
    assert curriculum.centre[0, 1] == ground.centres[0, 3, 1]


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


def test_robots_that_are_spread_out_start_above_the_ground_and_leave_at_their_tiles_rim():
    ground = Ground(make_terrain(1), torch.device("cpu"))
    curriculum = Curriculum(ground, 500, control_dt=0.02, spread_out=True)
    starts = curriculum.centre
    feet = starts[:, None, :2] + 0.5 * (torch.rand(500, 8, 2) - 0.5)
    assert (starts[:, 2:] - ground(feet)).min() > -0.015 and not curriculum.has_left(starts).any()
    middles = ground.centres.flatten(0, 1)[torch.cdist(starts, ground.centres.flatten(0, 1)).argmin(1)]
    assert not curriculum.has_left(middles + 3.9).any() and curriculum.has_left(middles + 4.1).all()
