import pytest
import torch

from legged_amp.learning.networks import first_layer_and_output
from legged_amp.learning.ppo.update import Estimation
from tests.support import tiny_env, tiny_learner


@pytest.mark.parametrize("levels", [0, 1])
def test_what_is_estimated_is_the_error_in_forward_and_leftward_speed(robot, trot, levels):
    env = tiny_env(robot, [trot], policy__estimates_velocity=True, terrain__levels=levels)
    for _ in range(3):
        env.step(torch.randn(8, 12))
    error = env.tensors["memory"]["smoothed_twist"] - env.task.interface.groups.get(env.actor_obs, "goal")[:, :3]
    assert torch.allclose(
        env.critic_obs[:, env.critic_groups.columns["estimated"]], error[:, :2].clamp(-0.6, 0.6), atol=1e-5
    )


@pytest.mark.parametrize("mirror", [True, False])
def test_an_update_teaches_the_actor_to_estimate(robot, trot, mirror):
    torch.manual_seed(0)
    steady = {"ppo__kl_target": None, "ppo__learning_rate": 2e-3, "ppo__epochs": 10}
    learner = tiny_learner(robot, [trot], policy__estimates_velocity=True, mirror=mirror, **steady)
    env, ppo = learner.env, learner
    reflection = env.critic_reflection(env.task.motion.mirror) if mirror else None
    ppo.compute_rewards(ppo.collect())
    seen = ppo.storage.observations.flatten(0, 1)
    sensed, known = ppo.actor.obs_normalizer(seen["actor"]), ppo.critic.obs_normalizer(seen["critic"])

    def loss(sensed, known):
        first_layer, _ = first_layer_and_output(ppo.actor, sensed, bf16=False)
        return Estimation(ppo.actor, env.critic_groups.columns["estimated"], reflection).loss(first_layer, known).item()

    before = loss(sensed, known)
    learner.ppo.update(learner.ppo.mini_batches())
    assert loss(sensed, known) < before / 3
    if mirror:
        images = env.task.interface.reflection(env.task.motion.mirror)(sensed), reflection(known)
        assert loss(*images) == pytest.approx(loss(sensed, known), rel=1e-3)
