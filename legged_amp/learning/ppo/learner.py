"""An iteration of PPO with the prior: the rollout, its rewards and advantages, and then the updates."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import torch
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict
from torch import Tensor

from legged_amp.amp.ranks import all_reduce_sum, world_size
from legged_amp.configs.experiment import Experiment
from legged_amp.cuda_graphs import graphed_if
from legged_amp.envs.environment import Actuation, Environment, Step
from legged_amp.envs.mdp import ESTIMATED
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.errors import DivergenceError
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.networks import (
    AveragedActor,
    Controller,
    build_actor,
    build_critic,
    count_weights,
    network_output,
)
from legged_amp.learning.ppo.behavior_cloning import POOL_SIZE, BehaviorCloning, demonstrated_by, unfamiliar
from legged_amp.learning.ppo.update import Estimation, PpoUpdate
from legged_amp.learning.protocol import Floats, Learner, Metrics, Trained, largest_weights
from legged_amp.learning.style import Style
from legged_amp.learning.symmetry import learn_from_mirror_images
from legged_amp.learning.transfer import inherit_actor, inherit_critic, of_actor
from legged_amp.tasks.protocol import Task

_VALUE_SCALE = 0.1  # keeps returns near the size that a fresh critic can reach
_LEAST_NEW_SHARE = 0.02  # of the demonstrations, for fine-tuning to begin with behavior cloning


class Rewards(NamedTuple):
    """(steps, envs) of a rollout."""

    total: Tensor
    style: Tensor
    has_style: Tensor


class PpoLearner(Learner):
    """Only the actor runs between physics steps. Critic and discriminator score the whole rollout at once."""

    cures: ClassVar[Mapping[str, str]] = {
        "discriminator": "Lower amp.learning_rate, or the weights of its penalties",
        "actor": "Lower ppo.learning_rate",
        "critic": "Lower ppo.learning_rate",
    }

    def __init__(
        self, env: Environment[Task], experiment: Experiment, inheritance: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(env, experiment)
        task, interface, device, policy = env.task, env.task.interface, self.device, experiment.policy
        self.style = Style(task, experiment.amp, self.bf16)
        self.actor = actor = build_actor(policy, experiment.noise, interface).to(device)
        self.critic = critic = build_critic(policy, env.critic_groups.size).to(device)
        images, reflection = {}, None
        if mirror := task.symmetry:
            images = learn_from_mirror_images(actor, interface.reflection(mirror), mirror.joints)
            images |= learn_from_mirror_images(critic, reflection := env.critic_reflection(mirror), mirror.scalar)
        if inheritance:
            inherit_actor(actor, inheritance, interface, env.actor_obs)
            inherit_critic(critic, inheritance, interface, env.critic_obs)
            self.style.prior.load_state_dict(inheritance["prior"], strict=False)
        self._average = AveragedActor(actor)
        self.policy = Controller(interface, self._average.module)

        self.cloning: BehaviorCloning | None = None
        if experiment.warm_start.steps and experiment.amp.uses_style and (pool := task.demonstrations(POOL_SIZE)):
            is_new = unfamiliar(pool, interface, inheritance) if inheritance else None
            if is_new is None or _is_worth_cloning(is_new):
                self.cloning = BehaviorCloning(experiment.warm_start, pool, interface, actor, images, self.bf16, is_new)

        example = TensorDict(actor=env.actor_obs, critic=env.critic_obs, batch_size=[env.num_envs])
        self.storage = storage = RolloutStorage(
            "rl", env.num_envs, experiment.ppo.steps, example, [interface.num_joints], device
        )
        storage.distribution_params = (torch.zeros_like(storage.actions), torch.zeros_like(storage.actions))
        columns = env.critic_groups.columns.get(ESTIMATED)
        estimation = Estimation(actor, columns, reflection) if columns else None
        self.ppo = PpoUpdate(actor, critic, storage, experiment, images, self.bf16, self._side_by_side, estimation)
        self._before_physics = graphed_if(env.cuda_graphs, self._act)
        self._scheduled_update = graphed_if(env.cuda_graphs and world_size() == 1, self._update)

    @classmethod
    def steps_per_iteration(cls, experiment: Experiment) -> int:
        return experiment.ppo.steps

    @classmethod
    def estimate_floats(cls, experiment: Experiment, task: Task) -> Floats:
        """The factors count the copies that are alive at the peak."""
        observed, policy, ppo = task.interface.groups.size, experiment.policy, experiment.ppo
        samples, rollout = experiment.env.num_envs * ppo.steps, ("env.num_envs", "ppo.steps")
        return Style.estimate_floats(experiment, task) | {
            rollout: samples * (9 * observed + 4 * experiment.amp.frames * len(task.window_labels)),
            (*rollout, "ppo.mini_batches"): samples / ppo.mini_batches * 3 * sum(policy.hidden + policy.critic_hidden),
            ("policy.hidden",): 14 * count_weights(observed, *policy.hidden),
            ("policy.critic_hidden",): 12 * count_weights(observed, *policy.critic_hidden),
        }

    @classmethod
    def inheritance(cls, old: Trained, experiment: Experiment, task: Task) -> dict[str, Any]:
        return of_actor(old.controller) | {
            "critic": {key.removeprefix("obs_"): value for key, value in old.checkpoint["ppo"]["critic"].items()},
            "prior": Style.inheritance(old, experiment, task),
            "demonstrated": demonstrated_by(old.task) if old.experiment.amp.uses_style else torch.zeros(0),
        }

    @classmethod
    def essentials(cls, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        return {"ppo": {"critic": checkpoint["ppo"]["critic"]}, "prior": Style.weights_in(checkpoint["prior"])}

    def warm_start(self, should_stop: Callable[[], bool]) -> bool:
        if self.cloning is None or self.cloning.is_done:
            return True
        with torch_threads(1):
            self.cloning.clone(should_stop)
        self._average.follow(decay=0)
        self.broadcast_weights()
        return self.cloning.is_done

    def collect(self, progress: float = 0) -> Step:
        """Fill the storage with observations and actions."""
        env, storage, distribution = self.env, self.storage, self.actor.distribution
        distribution.follow_schedule(progress)
        actor_obs, critic_obs = storage.observations["actor"], storage.observations["critic"]
        steps, outputs = [], []
        # A capture in inference mode would leave the random generator's state unfit for the next one.
        with torch.inference_mode(not env.cuda_graphs), torch.no_grad():
            for index, noise in enumerate(torch.randn_like(storage.actions)):
                actor_obs[index], critic_obs[index] = env.actor_obs, env.critic_obs
                output, storage.actions[index], actuation = self._before_physics(noise)
                outputs.append(output)
                steps.append(env.advance(actuation))
            distribution.update(torch.stack(outputs))
            for stored, values in zip(storage.distribution_params, distribution.params, strict=True):
                stored.copy_(values)
        return Step(*map(torch.stack, zip(*steps, strict=True)))

    def _act(self, noise: Tensor) -> tuple[Tensor, Tensor, Actuation]:
        output = network_output(self.actor, self.env.actor_obs, self.bf16)
        self.actor.distribution.update(output)
        actions = torch.addcmul(self.actor.distribution.mean, self.actor.distribution.std, noise)
        return output, actions, self.env.actuate(actions)

    def learn(self, steps: Step, iteration: int, progress: float) -> Metrics:
        style_share = self._episode_rewards.new_full((), self.style.share(progress))
        fading = self.cloning.weight(progress) if self.cloning else 0.0
        cloning = style_share.new_full((), fading) if fading else None
        metrics, self._windows = self._scheduled_update(steps, style_share, cloning)
        # Early on the policy changes fast, and an average that reached far back would only lag.
        self._average.follow(min(self.experiment.policy.averaging, iteration / (iteration + 7)))
        return metrics

    def _update(self, steps: Step, style_share: Tensor, cloning: Tensor | None) -> tuple[Metrics, Tensor]:
        """``cloning`` is its weight, or None once that has faded."""
        rewards, count = self.compute_rewards(steps, style_share), self.ppo.num_mini_batches
        batches = self.ppo.mini_batches(
            self.cloning.examples(count, cloning) if self.cloning and cloning is not None else ()
        )
        windows = self.style.policy_windows(steps.window, rewards.has_style)

        def of_the_prior() -> Metrics:
            logged = self.style.logged_reward(steps.window, rewards.style, rewards.has_style)
            return self.summarise(steps, rewards.total, style=logged) | self.style.update(windows)

        of_ppo, metrics = self._side_by_side(lambda: self.ppo.update(batches), of_the_prior)
        metrics |= {f"ppo/{name}": value for name, value in of_ppo.items()}
        return metrics | largest_weights(discriminator=self.style.prior, actor=self.actor, critic=self.critic), windows

    @torch.no_grad()
    def compute_rewards(self, steps: Step, style_share: Tensor | float = 1.0) -> Rewards:
        """Fill the storage with values and advantages too."""
        task_reward, has_style = steps.task_reward, steps.has_style & self.style.is_on
        style, values = self._side_by_side(
            lambda: self.style.prior.style_reward(steps.window) if self.style.is_on else task_reward,
            lambda: self._values(steps),
        )
        # Where the prior has no say, the task stands in for the style.
        style = torch.where(has_style, style, task_reward)
        total = self.style.blend(task_reward, torch.where(has_style, style_share * style, style))
        self._store_advantages(_VALUE_SCALE * total[..., None], *values, steps.terminated | steps.truncated)
        return Rewards(total, style, has_style)

    def _values(self, steps: Step) -> tuple[Tensor, Tensor]:
        """Before each step and after the last; and of the state that a time-out cut off, or else 0."""
        seen, truncated = torch.cat([self.storage.observations["critic"], self.env.critic_obs[None]]), steps.truncated
        values, cut_off = network_output(self.critic, seen, self.bf16), torch.zeros_like(self.storage.values)
        # A time-out is worth the state that it cut off, not the one before it nor the next episode's first.
        rows = truncated if truncated.is_cpu else slice(None)  # a GPU would have to wait for their count
        cut_off[rows] = truncated[rows][..., None] * network_output(self.critic, steps.last_critic_obs[rows], self.bf16)
        return values, cut_off

    def _store_advantages(self, rewards: Tensor, values: Tensor, cut_off: Tensor, ended: Tensor) -> None:
        """Generalized advantage estimation, at one operation a step where rsl_rl's takes eleven."""
        storage, ended, ppo = self.storage, ended[..., None], self.experiment.ppo
        storage.values, goes_on = values[:-1], (~ended).float()
        advantages = rewards.add(torch.where(ended, cut_off, values[1:]), alpha=ppo.gamma) - storage.values
        for step in reversed(range(len(advantages) - 1)):
            advantages[step].addcmul_(goes_on[step], advantages[step + 1], value=ppo.gamma * ppo.gae_lambda)
        storage.returns = advantages + storage.values
        if advantages.numel() > 1:
            std, mean = torch.std_mean(advantages)
            advantages = (advantages - mean) / (std + 1e-8)
        storage.advantages = advantages

    def review(self, metrics: dict[str, float], iteration: int) -> None:
        super().review(metrics, iteration)
        if metrics.pop("ppo/skipped") == 1:
            raise DivergenceError(
                f"PPO's loss diverged in iteration {iteration + 1}: no gradient was finite. Look for a reward term "
                "or an observation that is huge or NaN, and for a setting of an absurd size."
            )
        self.style.watch(metrics, self._windows)

    @property
    def stateful_parts(self) -> dict[str, Any]:
        parts = {"ppo": self.ppo, "prior": self.style.prior, "policy": self.policy}
        return parts | ({"warm_start": self.cloning} if self.cloning else {})

    def shared_tensors(self) -> list[Tensor]:
        return list(tensors_in([self.ppo.state_dict(), self.style.shared_state(), self.policy.state_dict()]))

    def own_state(self) -> dict[str, Any]:
        return super().own_state() | self.style.own_state(self.stores_replays)

    def load_own_state(self, state: Mapping[str, Any]) -> None:
        super().load_own_state(state)
        self.style.load_own_state(state)


def _is_worth_cloning(is_new: Tensor) -> bool:
    """By the demonstrations of all ranks, so that they agree."""
    counts = torch.stack([is_new.sum(), torch.ones_like(is_new).sum()]).float()
    all_reduce_sum([counts])
    return bool(counts[0] > _LEAST_NEW_SHARE * counts[1])
