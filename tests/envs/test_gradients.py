"""A task's reward, endings and observations can be differentiated by the robot's state, and change nothing."""

import pytest
import torch

from legged_amp.envs.tensor_trees import copied, tensors_in
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.training.assembly import build_environment, build_simulator
from tests.support import task_of, tiny_layers, with_recipes

TERMS = {"torques": -1e-4, "dof_acc": -1e-7, "action_rate": -0.01}
KINDS = [{}, {"get_up": True}, {"task": "track"}, {"reward__kernel": "gaussian", "policy__estimates_velocity": True}]


def summed(env, packed, actions):
    """Over two steps, so that the memory and the history carry the gradient too."""
    episode, memory, totals = env.tensors["episode"], env.tensors["memory"], 0
    for _ in range(2):
        posture = Posture(RobotState(packed), env.task.motion.kinematics)
        outcome, _ = env.outcome(episode, memory, env.actuate(actions), posture)
        memory = {**memory, **outcome.memory}
        episode = env.observe(episode, memory, env.command, actions, posture)
        parts = (outcome.reward, outcome.margin, episode["actor_obs"].mean(1), episode["critic_obs"].mean(1))
        totals = totals + torch.stack(parts)
    return totals


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_gradients_are_finite_and_agree_with_differences(robot, trot, kind):
    experiment = with_recipes(
        tiny_layers(env__num_envs=32, reward__terms=TERMS, reward__tapping_weight=0, **kind), [trot]
    )
    task = task_of(experiment, robot, [trot])
    env = build_environment(experiment, task, build_simulator(experiment, task))
    before, actions, exact = copied(env.tensors), 0.1 * torch.randn(32, 12), env.simulator.state().packed
    assert torch.autograd.grad(summed(env, exact.requires_grad_(), actions).sum(), exact)[0].isfinite().all()

    packed, direction = (exact.detach() + 0.01 * torch.randn_like(exact)).requires_grad_(), torch.randn_like(exact)
    values = summed(env, packed, actions)
    with torch.no_grad():
        differences = (
            summed(env, packed + 3e-4 * direction, actions) - summed(env, packed - 3e-4 * direction, actions)
        ) / 6e-4
    for index, (value, expected) in enumerate(zip(values, differences, strict=True)):
        if not (index == 1 and experiment.get_up):  # which no fall ends
            found = (torch.autograd.grad(value.sum(), packed, retain_graph=True)[0] * direction).sum(1)
            assert (found - expected).abs().median() < 0.05 * expected.abs().median()
    assert all(map(torch.equal, tensors_in(before), tensors_in(env.tensors)))
