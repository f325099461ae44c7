"""Learning through a world model."""

import math

import numpy as np
import pytest
import torch

from legged_amp import rotations
from legged_amp.learning.model.imagination import clipped_to_the_median, lambda_returns
from legged_amp.learning.model.optimizer import Muon, orthogonalized
from legged_amp.learning.model.replay import Ring
from legged_amp.learning.model.world_model import Windows, WorldModel
from legged_amp.learning.registry import find_learner
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.training.assembly import build_environment, build_simulator
from tests.support import task_of, tiny_layers, with_recipes


def model_learner(robot, clips, **settings):
    experiment = with_recipes(tiny_layers(learner="model", **settings), clips)
    task = task_of(experiment, robot, clips)
    env = build_environment(experiment, task, build_simulator(experiment, task))
    learner = find_learner("model")(env, experiment)
    learner.warm_start(lambda: False)
    return learner


@pytest.mark.parametrize(
    ("trace", "first"), [(0, 1 + 0.5 * 10), (0.25, 1 + 0.5 * (7.5 + 0.25 * 18)), (1, 1 + 0.5 * 18)]
)
def test_the_lambda_return_by_hand(trace, first):
    rewards, discounts, values = torch.tensor([[1.0, 2], [0.5, 0.8], [10, 20]])[..., None]
    returns = lambda_returns(rewards, discounts, dict(enumerate(values)), trace)
    assert returns[:, 0].tolist() == pytest.approx([first, 2 + 0.8 * 20])
    assert lambda_returns(rewards, discounts, {1: values[1]}, trace)[0] == 1 + 0.5 * 18


def test_one_robots_gradient_is_held_to_four_times_the_median():
    gradient, units = torch.tensor([[1.0, 0], [0, 0.5], [60, 40], [math.nan, 1], [0.5, 0]]), torch.tensor([1.0, 2])
    expected = [[1, 0], [0, 0.5], [60 * 4 / 100, 40 * 4 / 100], [0, 1], [0.5, 0]]
    assert np.allclose(clipped_to_the_median(gradient, units), expected)


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_takes_torchs_steps_in_either_precision(shape):
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    optimizer = Muon([ours])
    settings = {key: value for key, value in optimizer.param_groups[0].items() if key != "params"}
    reference = torch.optim.Muon([theirs], **settings)
    for gradient in torch.randn(3, *shape, generator=torch.Generator().manual_seed(0)):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        optimizer.step(), reference.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()
    values = torch.linalg.svdvals(orthogonalized(gradient, 5))
    assert values.min() > 0.6 and values.max() < 1.25


def test_positions_follow_from_the_velocities_by_hand(kinematics):
    state = kinematics.at_rest(kinematics.default_joint_pos[None]).turned(torch.tensor([math.pi / 2]))
    state.lin_vel_w[0, 1], state.joint_vel[0, 0] = 1, 2
    changes = torch.zeros(1, 34)
    changes[0, [0, 6, 18, 22]] = torch.tensor([0.8, -1.6, 0.003, 0.01])  # ahead, a joint's rate, height, that joint
    model = WorldModel(kinematics, [8], 9, 0.02, False)
    after = RobotState(model.integrate(Posture(state, kinematics), changes))
    assert (after.root_pos_w - state.root_pos_w)[0].tolist() == pytest.approx([0, 0.02 * 1.5, 0.003], abs=1e-6)
    assert (after.lin_vel_w[0, 1], after.joint_vel[0, 0]) == pytest.approx((1.8, 0.4))
    assert after.joint_pos[0, 0] - state.joint_pos[0, 0] == pytest.approx(0.02 * 1 + 0.01)
    changes[0, 5] = 1.6
    turned = RobotState(model.integrate(Posture(state, kinematics), changes))
    assert rotations.heading(turned.root_quat_w) == pytest.approx(math.pi / 2 + 0.02, abs=1e-5)


def test_the_model_knows_no_place_or_heading(trot, kinematics):
    model, states = WorldModel(kinematics, [8], 9, 0.02, False), trot.posture(kinematics).state[::20]
    torch.nn.init.normal_(model.mlp[-1].weight, std=0.1)
    elsewhere = states.turned(6 * torch.rand(len(states.packed))).moved(torch.tensor([3.0, -2, 0]))
    here, there = (
        model.describe(start.of(model(start, states.joint_pos + 0.1, torch.zeros(len(states.packed), 9))))
        for start in (Posture(states, kinematics), Posture(elsewhere, kinematics))
    )
    assert torch.allclose(here, there, atol=1e-4)


def test_no_error_counts_across_a_reset(kinematics):
    rest = Posture(kinematics.at_rest(kinematics.default_joint_pos[None]), kinematics)
    model, states = WorldModel(kinematics, [8], 9, 0.02, False), rest.state.packed.repeat(3, 1, 1)
    states[2, 0, 2] += 1
    losses = [
        model.loss(Windows(states, torch.zeros(2, 1, 12), torch.tensor([[True], [second]]), torch.zeros(1, 9)), rest)
        for second in (False, True)
    ]
    assert losses[0] < 1e-9 < 0.01 < losses[1]


@pytest.mark.parametrize("added", [3, 5, 12])
def test_the_replay_gives_steps_in_a_row_of_one_robot(added):
    ring = Ring({"time": torch.zeros(2)}, 5)
    for time in range(added):
        ring.add({"time": torch.tensor([time, 100 + time])})
    drawn = ring.draw(torch.ones(200, dtype=torch.long), 3)["time"] - 100
    assert (drawn.diff(dim=0) == 1).all() and (drawn.min(), drawn.max()) == (max(0, added - 5), added - 1)


def test_it_learns_the_physics_and_to_follow_a_clip(robot, trot):
    sizes = {"env__num_envs": 64, "model__batch_size": 128, "model__horizon": 20, "warm_start__steps": 100}
    networks = {"model__hidden": [128, 128], "policy__hidden": [64, 64], "policy__critic_hidden": [64]}
    learner = model_learner(robot, [trot], task="track", **sizes, **networks, model__updates=1, randomization__push=0)
    rows = [learner.iterate(iteration) for iteration in range(60)]
    early, late = (
        {key: np.mean([row[key] for row in part]) for key in ("reward/task", "reward/imagined", "model/error")}
        for part in (rows[:15], rows[-15:])
    )
    assert late["reward/task"] > early["reward/task"] + 0.04 and late["model/error"] < 0.85 * early["model/error"]
    assert late["reward/imagined"] == pytest.approx(late["reward/task"], abs=0.05)


@pytest.mark.parametrize("kind", [{"task": "track", "track__reward": "adversarial"}, {"terrain__levels": 1}], ids=str)
def test_the_discriminators_gradient_reaches_the_actor(robot, trot, kind):
    learner = model_learner(robot, [trot], amp__task_weight=0, **kind)
    windows = torch.randn(5, *learner.env.task.sample_expert_windows(1).shape[1:], requires_grad=True)
    total = learner._rewards(torch.zeros(5), windows, torch.ones(5, dtype=torch.bool), 1)[0]
    assert torch.autograd.grad(total.sum(), windows)[0].abs().sum() > 0
    metrics = learner.iterate(0)
    assert "amp/loss" in metrics and 0 < metrics["model/policy_gradient"] < math.inf


def test_training_says_when_imagined_and_real_reward_part(robot, trot, caplog):
    learner = model_learner(robot, [trot], task="track")
    learner.iterate(0)
    for iteration, imagined in enumerate([0.55] * 100 + [0.9] * 100):
        weights = {f"largest_weight/{name}": 1.0 for name in learner.cures}
        learner.review({"reward/imagined": imagined, "reward/total": 0.5, **weights}, iteration)
        assert iteration > 100 or not caplog.text
    assert caplog.text.count("have parted") == 1
