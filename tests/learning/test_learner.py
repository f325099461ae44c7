import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from legged_amp.evaluation.evaluator import Evaluator
from tests.support import Wrapped, tiny_experiment, tiny_learner


def all_tensors(state):
    if isinstance(state, dict):
        return [tensor for value in state.values() for tensor in all_tensors(value)]
    return [state] if torch.is_tensor(state) else []


@pytest.mark.parametrize(
    "options",
    [
        {"env__num_envs": 1},
        {"env__num_envs": 1, "ppo__steps": 1, "amp__frames": 1, "policy__history": 1},
        {"env__num_envs": 7, "amp__spectral_norm": True, "amp__conditioned": False},
        {"env__num_envs": 4096, "ppo__steps": 4, "threads__physics": 2},
        {"sim": "pybullet"},
        {"precision": "bf16", "physics__all_colliders": True},
        {"commands__stand_share": 1},
        pytest.param({"device": "cuda", "trust_region__enabled": True}, marks=pytest.mark.cuda),
    ],
    ids=str,
)
def test_it_trains(robot, trot, options):
    learner = tiny_learner(robot, [trot], **options)
    learner.warm_start(lambda: False)
    before = learner.controller().actor.mlp[0].weight
    for iteration in range(2):
        assert all(map(math.isfinite, learner.iterate(iteration).values()))
    assert 0 < (learner.controller().actor.mlp[0].weight - before).abs().max() < 1


def test_an_iteration_makes_no_tensor_off_its_device(robot, trot):
    """With the default device moved away, a tensor made without naming its device breaks the iteration."""
    learner = tiny_learner(robot, [trot], trust_region__enabled=True, ppo__steps=50, mirror=True)
    learner.iterate(0)
    with torch.device("meta"):
        assert all(map(math.isfinite, learner.iterate(1).values()))


class BlowsUp(Wrapped):
    """Every fifth step, the first robot's state really becomes the given value, inside the engine."""

    value, steps = None, 0

    def step(self, targets):
        self.steps += 1
        self.inner.step(targets)
        if self.steps % 5 == 0:
            state = self.inner.state()
            state.joint_vel[0] = self.value
            self.inner.set_state(torch.arange(len(targets)) == 0, state)


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e20])
@pytest.mark.parametrize("num_envs", [1, 8])
def test_a_blow_up_is_reset_counted_and_reaches_nothing(robot, trot, value, num_envs):
    learner = tiny_learner(robot, [trot], BlowsUp, env__num_envs=num_envs, ppo__steps=20, amp__features=["joint_vel"])
    learner.env.simulator.value = value
    assert [learner.iterate(iteration)["episodes/non_finite"] for iteration in range(2)] == [4, 4]
    for part in learner.stateful_parts.values():
        assert all(tensor.abs().max() < 1e5 for tensor in all_tensors(part.state_dict()))
    rewards = learner.compute_rewards(steps := learner.collect())
    assert steps.terminated[steps.blew_up].all() and not rewards.has_style[steps.blew_up].any()
    assert not rewards.total[steps.blew_up].any()


def recorded_rollouts(learner):
    rollouts, compute_rewards = [], learner.compute_rewards

    def recording(steps, share):
        rewards = compute_rewards(steps, share)
        rollouts.append(SimpleNamespace(**steps._asdict() | rewards._asdict()))
        return rewards

    learner.compute_rewards = recording
    return rollouts


def test_episode_reward_is_summed_across_iterations(robot, trot):
    learner = tiny_learner(robot, [trot], env__num_envs=1, env__episode_seconds=0.2, ppo__steps=7, amp__task_weight=1)
    rollouts = recorded_rollouts(learner)
    logged = [learner.iterate(iteration).get("reward/episode") for iteration in range(6)]
    rewards, ends = (torch.cat([getattr(r, field)[:, 0] for r in rollouts]) for field in ("total", "truncated"))
    episodes = rewards.tensor_split((ends.nonzero()[:, 0] + 1).tolist())[:-1]
    assert [value for value in logged if value] == pytest.approx([0.02 * e.sum().item() for e in episodes], abs=1e-5)


def test_saturation_is_reported_with_the_offset_feature(robot, trot, caplog):
    floating = replace(trot, root_pos=np.add(trot.root_pos, [0, 0, 0.12]))
    settings = {"amp__features": ["height", "gravity", "joint_pos", "feet"], "amp__updates": 4}
    learner = tiny_learner(robot, [floating], env__num_envs=32, env__reference_state_init=0, **settings)
    for iteration in range(80):
        learner.iterate(iteration)
    assert caplog.text.count("saturated") == 1
    assert "given away by: height" in caplog.text
    assert learner.iterate(80)["reward/style"] < 0.2  # though the standardized reward is about a half


def test_evaluating_leaves_training_as_it_was(robot, trot):
    results = []
    for evaluate in (False, True):
        torch.manual_seed(0)
        learner = tiny_learner(robot, [trot])
        learner.iterate(0)
        if evaluate:
            Evaluator(learner.env.task, tiny_experiment().engine).evaluate(learner.controller(), 2)
        results.append(learner.iterate(1)["ppo/surrogate"])
    assert results[0] == results[1]


def test_the_style_reward_grows_to_its_weight(robot, trot):
    learner = tiny_learner(robot, [trot], amp__ramp_iterations=10, amp__task_weight=0.5, commands__stand_share=0)
    rollouts = recorded_rollouts(learner)
    for iteration, share in ((0, 0.25), (6, 0.7), (10, 1), (50, 1)):
        learner.iterate(iteration)
        assert torch.allclose(2 * rollouts[-1].total, rollouts[-1].task_reward + share * rollouts[-1].style)
