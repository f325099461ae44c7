from copy import deepcopy

import pytest
import torch
from rsl_rl.algorithms import PPO
from tensordict import TensorDict
from torch.distributions import Normal

from tests.support import Wrapped, tiny_learner

PLAIN = {"mirror": False, "precision": "fp32"}


def filled(learner):
    steps = learner.collect()
    return steps, learner.compute_rewards(steps)


def updated(learner):
    return learner.ppo.update(learner.ppo.mini_batches())


def stock_twin(ours, **options):
    """rsl_rl's PPO on copies. Its gradients are autograd's."""
    ours.actor.distribution._distribution, settings = None, ours.experiment.ppo  # the last pass cannot be copied
    options |= {"num_learning_epochs": settings.epochs, "num_mini_batches": settings.mini_batches}
    options |= {"clip_param": settings.clip, "entropy_coef": settings.entropy, "gamma": settings.gamma}
    options |= {"lam": settings.gae_lambda, "learning_rate": float(ours.ppo.learning_rate)}
    actor, critic, storage = deepcopy((ours.actor, ours.critic, ours.storage))
    storage.actions_log_prob = Normal(*storage.distribution_params).log_prob(storage.actions).sum(-1, keepdim=True)
    stock = PPO(actor, critic, storage, use_clipped_value_loss=False, **options)
    stock.optimizer.load_state_dict(deepcopy(ours.ppo.state_dict()["optimizer"]))
    return stock


def assert_updates_agree(ours, stock):
    before = ours.actor.mlp[0].weight.clone()
    for update in (lambda: updated(ours), stock.update):
        torch.manual_seed(3)
        update()
    assert float(ours.ppo.learning_rate) == pytest.approx(stock.learning_rate)
    assert (before - ours.actor.mlp[0].weight).abs().max() > 1e-3
    for model in ("actor", "critic"):
        for mine, theirs in zip(getattr(ours, model).parameters(), getattr(stock, model).parameters(), strict=True):
            assert torch.allclose(mine, theirs, atol=5e-5)


@pytest.mark.parametrize(
    ("kl_target", "noise"), [(0.002, "scheduled"), (1e-5, "fixed"), (0.002, "learned"), (None, "state_dependent")]
)
def test_our_update_is_stock_ppo(robot, trot, kl_target, noise):
    given = {"ppo__kl_target": kl_target, "noise__kind": noise, "ppo__entropy": 0.01, "ppo__clip": 0.02}
    learner = tiny_learner(robot, [trot], ppo__mini_batches=5, **given, **PLAIN)
    filled(learner)
    ours, learning_rate = learner, float(learner.ppo.learning_rate)
    assert_updates_agree(ours, stock_twin(ours, desired_kl=kl_target))
    assert (ours.ppo.learning_rate == learning_rate) == (kl_target is None)
    assert ours.actor.obs_normalizer.count > 0 and ours.critic.obs_normalizer.count > 0


def test_a_step_with_a_bad_gradient_is_skipped_and_the_others_are_taken(robot, trot):
    learner = tiny_learner(robot, [trot], ppo__mini_batches=4, **PLAIN)
    filled(learner)
    ppo = learner
    before = ppo.actor.mlp[0].weight.clone()
    ppo.storage.returns[0, 0] = torch.nan
    assert updated(learner)["skipped"] == 0.25
    assert 0 < (ppo.actor.mlp[0].weight - before).abs().max() < 1 and ppo.critic.mlp[0].weight.isfinite().all()


def test_a_time_out_is_worth_its_true_last_state_and_a_fall_nothing(robot, trot):
    learner = tiny_learner(
        robot, [trot], env__num_envs=32, env__episode_seconds=0.4, noise__std=4, ppo__steps=60, **PLAIN
    )
    steps, rollout = filled(learner)
    ppo, last = learner, steps.last_critic_obs
    assert steps.truncated.any() and steps.terminated.any()
    expected = (
        0.1 * rollout.total + learner.experiment.ppo.gamma * ppo.critic({"critic": last})[..., 0] * steps.truncated
    )
    ended = steps.truncated | steps.terminated
    assert torch.allclose(ppo.storage.returns[..., 0][ended], expected[ended], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "task_part", "style_part"),
    [
        ({"amp__task_weight": 0}, 0, 1),
        ({"amp__task_weight": 1}, 1, 0),
        ({"amp__blend": "additive"}, 1, 1),  # 0.02 style against task x 0.02 s: neither is muted
    ],
)
def test_both_rewards_are_in_one_unit(robot, trot, options, task_part, style_part):
    steps, rollout = filled(tiny_learner(robot, [trot], **options))
    assert torch.allclose(rollout.total, task_part * steps.task_reward + style_part * rollout.style, atol=1e-5)


@pytest.mark.parametrize("noise", ["learned", "state_dependent"])
def test_mirror_augmentation_equals_stock_ppo_on_the_doubled_batch(robot, trot, noise):
    learner = tiny_learner(
        robot,
        [trot],
        precision="fp32",
        ppo__kl_target=None,
        ppo__epochs=1,
        ppo__mini_batches=1,
        policy__hidden=[33, 20],
        noise__kind=noise,
    )
    learner.warm_start(lambda: False)
    learner.iterate(0)
    filled(learner)
    ours, task = learner, learner.env.task
    reflect = {
        "actor": task.interface.reflection(task.motion.mirror),
        "critic": learner.env.critic_reflection(task.motion.mirror),
    }

    def doubled(env, obs, actions):
        if obs is not None:
            images = TensorDict({key: reflect[key](values) for key, values in obs.items()}, obs.batch_size)
            obs = torch.cat([obs, images])
        return obs, None if actions is None else torch.cat([actions, task.motion.mirror.joints(actions)])

    symmetry = {"env": None, "data_augmentation_func": doubled, "use_data_augmentation": True}
    # Gradients are compared, since Adam blows up the rounding in those that are almost zero.
    stock = stock_twin(ours, desired_kl=None, symmetry_cfg=symmetry)
    updated(ours)
    stock.update()
    for mine, theirs in zip(
        *([*ppo.actor.parameters(), *ppo.critic.parameters()] for ppo in (ours, stock)), strict=True
    ):
        assert (mine.grad - theirs.grad).norm() <= 1e-3 * theirs.grad.norm() > 0
    observation = torch.randn(5, task.interface.groups.size)
    actions, of_images = (ours.actor({"actor": values}) for values in (observation, reflect["actor"](observation)))
    assert torch.allclose(task.motion.mirror.joints(actions), of_images, atol=1e-4)


@pytest.mark.parametrize(("kind", "expected"), [("squared", 100), ("huber", 9.5)])
def test_value_loss(robot, trot, kind, expected):
    learner = tiny_learner(robot, [trot], ppo__value_loss=kind, ppo__epochs=1, ppo__mini_batches=1, **PLAIN)
    filled(learner)
    learner.storage.returns = learner.storage.values + 10
    assert float(updated(learner)["value"]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("kind", ["learned", "state_dependent", "fixed", "scheduled"])
def test_exploration_noise(robot, trot, kind):
    noise = {"noise__kind": kind, "noise__std": 0.5, "noise__floor": 0.3, "noise__iterations": 4}
    learner = tiny_learner(robot, [trot], ppo__entropy=1, **noise)
    stds = [learner.iterate(iteration)["ppo/std"] for iteration in range(6)]
    std_over_states = learner.storage.distribution_params[1].flatten(0, 1).std(0).max()
    assert stds[0] == pytest.approx(0.5)
    assert (std_over_states > 1e-4) == (kind == "state_dependent")
    if kind in ("fixed", "scheduled"):
        assert stds == pytest.approx([0.5] * 6 if kind == "fixed" else [0.5, 0.45, 0.4, 0.35, 0.3, 0.3])
    else:
        assert stds[-1] > 0.505
        learner.actor.distribution.log_excess.data[:] = -50
        assert learner.iterate(6)["ppo/std"] == pytest.approx(0.3)


class RecordsTargets(Wrapped):
    largest = 0.0

    def step(self, targets):
        self.largest = max(self.largest, float(targets[:, 0].abs().max()))
        self.inner.step(targets)


@pytest.mark.parametrize("bound", ["clip", "tanh"])
def test_actions_are_bounded_but_learned_from_as_they_were_drawn(robot, trot, bound):
    learner = tiny_learner(
        robot,
        [trot],
        RecordsTargets,
        policy__bound=bound,
        policy__action_limit=0.5,
        **PLAIN,
    )
    ppo = learner
    ppo.actor.mlp[-1].weight.data.zero_()
    ppo.actor.mlp[-1].bias.data[:] = 0.8
    filled(learner)
    mean, _ = ppo.storage.distribution_params
    expected_mean = 0.8 if bound == "clip" else 0.5 * torch.tanh(torch.tensor(1.6)).item()
    assert torch.allclose(mean, torch.tensor(expected_mean))
    assert ppo.storage.actions.max() > 1
    assert learner.env.simulator.largest == pytest.approx(0.5 * 0.3)
    learner._average.follow(decay=0)
    controller = learner.controller()
    targets, _ = controller(*torch.randn(3, 1, 3), *torch.randn(2, 1, 12), torch.zeros(1, controller.state_size))
    assert targets[0, 0].item() == pytest.approx(0.3 * min(expected_mean, 0.5))


def test_advantages_are_stock_ppos(robot, trot):
    learner = tiny_learner(
        robot, [trot], env__num_envs=32, env__episode_seconds=0.4, noise__std=4, ppo__steps=60, **PLAIN
    )
    steps, rollout = filled(learner)
    ours, stock = learner, stock_twin(learner)
    assert steps.truncated.any() and steps.terminated.any()
    cut_off = ours.critic({"critic": steps.last_critic_obs}) * steps.truncated[..., None]
    stock.storage.rewards = 0.1 * rollout.total[..., None] + stock.gamma * cut_off
    stock.storage.dones = (steps.truncated | steps.terminated)[..., None]
    stock.compute_returns(TensorDict(critic=learner.env.critic_obs))
    assert torch.allclose(ours.storage.returns, stock.storage.returns, atol=1e-5)
    assert torch.allclose(ours.storage.advantages, stock.storage.advantages, atol=1e-4)


def test_examples_add_the_gradient_of_their_weighted_mean_square(robot, trot):
    learner = tiny_learner(robot, [trot], ppo__mini_batches=2, policy__bound="tanh", **PLAIN)
    filled(learner)
    ppo, joint_weights = learner, torch.rand(12)
    examples, gradients = learner.cloning.examples(2, joint_weights), []
    for given in (examples, ()):
        torch.manual_seed(0)
        gradients.append(learner.ppo.actor_gradient(learner.ppo.mini_batches(given)[1])[2])
    mean = ppo.actor.distribution.deterministic_output(ppo.actor.mlp(examples[1].inputs))
    loss = (joint_weights * (mean - examples[1].actions).square()).mean()
    for both, alone, expected in zip(*gradients, torch.autograd.grad(loss, [*ppo.actor.parameters()]), strict=True):
        assert (both - alone - expected).norm() < 1e-3 * expected.norm()
