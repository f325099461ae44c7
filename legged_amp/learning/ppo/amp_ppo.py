"""PPO whose reward blends the task's with the prior's."""

from dataclasses import dataclass

import torch
from rsl_rl.storage import RolloutStorage
from tensordict import TensorDict
from torch import Tensor

from legged_amp.amp.prior import MotionPrior
from legged_amp.configs.experiment import LearnerSettings
from legged_amp.cuda_graphs import graphed_if
from legged_amp.envs.environment import Actuation, Environment, Step
from legged_amp.learning.networks import build_actor, build_critic, network_output
from legged_amp.learning.ppo.estimation import Estimation
from legged_amp.learning.ppo.trust_region import TrustRegion
from legged_amp.learning.ppo.update import ExtendedPpo
from legged_amp.learning.side_by_side import SideBySide
from legged_amp.learning.symmetry import learn_from_mirror_images

_VALUE_SCALE = 0.1  # keeps returns near the size that a fresh critic can reach


@dataclass(frozen=True)
class Rollout:
    """(steps, envs) of what happened, for the prior and the log."""

    reward: Tensor
    task_reward: Tensor
    style_reward: Tensor
    windows: Tensor
    has_style: Tensor
    terminated: Tensor
    truncated: Tensor
    blew_up: Tensor
    reward_terms: Tensor


class AmpPpo(ExtendedPpo):
    """Only the actor runs between physics steps. Critic and discriminator score the whole rollout at once."""

    def __init__(
        self, env: Environment, prior: MotionPrior, settings: LearnerSettings, bf16: bool, side_by_side: SideBySide
    ) -> None:
        interface, device = env.task.interface, env.task.device
        example = TensorDict(actor=env.actor_obs, critic=env.critic_obs, batch_size=[env.num_envs])
        trust_region = None
        if settings.trust_region.enabled:
            trust_region = TrustRegion(settings.trust_region, settings.ppo.clip, interface.num_joints, device)
        actor = build_actor(settings.policy, settings.noise, interface).to(device)
        critic, images = build_critic(settings.policy, env.critic_obs.shape[1]).to(device), {}
        critic_reflection = None
        if mirror := env.task.motion.mirror:
            critic_reflection = env.critic_reflection(mirror)
            images = learn_from_mirror_images(actor, interface.reflection(mirror), mirror.joints)
            images |= learn_from_mirror_images(critic, critic_reflection, mirror.scalar)
        storage = RolloutStorage("rl", env.num_envs, settings.ppo.steps, example, [interface.num_joints], device)
        storage.distribution_params = (torch.zeros_like(storage.actions), torch.zeros_like(storage.actions))
        estimation = Estimation(actor, env.estimated_columns, critic_reflection) if env.task.num_estimated else None
        super().__init__(actor, critic, storage, settings.ppo, images, trust_region, bf16, estimation, side_by_side)
        self._env, self._prior, self._has_discriminator = env, prior, settings.amp.discriminator
        self._trust_region_settings = settings.trust_region
        self.is_explored = torch.ones(interface.num_joints, dtype=torch.bool, device=device)
        self._before_physics = graphed_if(env.cuda_graphs, self._act)
        # The additive blend is stated for a task reward that is multiplied by the control period.
        self._task_unit = env.control_dt if settings.amp.blend == "additive" else 1.0

    def explore_only(self, joints: list[int]) -> None:
        """The others take the mean action, and are no part of PPO's loss."""
        self._explored = torch.tensor(joints, device=self.device)
        self.is_explored.zero_().index_fill_(0, self._explored, True)
        if self._trust_region:
            self._trust_region = TrustRegion(self._trust_region_settings, self.clip_param, len(joints), self.device)

    def collect(self) -> Step:
        """Fill the storage with observations and actions. Returns the steps, stacked."""
        env, storage, distribution = self._env, self.storage, self.actor.distribution
        actor_obs, critic_obs = storage.observations["actor"], storage.observations["critic"]
        steps, outputs = [], []
        # A capture in inference mode would leave the random generator's state unfit for the next one.
        with torch.inference_mode(not env.cuda_graphs), torch.no_grad():
            for index, noise in enumerate(torch.randn_like(storage.actions) * self.is_explored):
                actor_obs[index], critic_obs[index] = env.actor_obs, env.critic_obs
                output, storage.actions[index], actuation = self._before_physics(noise)
                outputs.append(output)
                steps.append(env.advance(actuation))
            distribution.update(torch.stack(outputs))
            for stored, values in zip(storage.distribution_params, distribution.params, strict=True):
                stored.copy_(values)
        return Step(*map(torch.stack, zip(*steps, strict=True)))

    def _act(self, noise: Tensor) -> tuple[Tensor, Tensor, Actuation]:
        output = network_output(self.actor, self._env.actor_obs, self.use_mixed_precision)
        self.actor.distribution.update(output)
        actions = torch.addcmul(self.actor.distribution.mean, self.actor.distribution.std, noise)
        return output, actions, self._env.actuate(actions)

    @torch.no_grad()
    def compute_rewards(self, steps: Step, style_share: Tensor | float = 1.0) -> Rollout:
        """Fill the storage with rewards, values and advantages."""
        task_reward, windows, has_style = steps.task_reward, steps.window, steps.has_style & self._has_discriminator
        style_reward, values = self._side_by_side(
            lambda: self._prior.style_reward(windows) if self._has_discriminator else task_reward,
            lambda: self._values(steps),
        )
        # Where the prior has no say, the task stands in for the style.
        style_reward = torch.where(has_style, style_reward, task_reward)
        ramped = torch.where(has_style, style_share * style_reward, style_reward)
        reward = self._prior.blend(task_reward * self._task_unit, ramped) / self._task_unit
        self._store_advantages(_VALUE_SCALE * reward[..., None], *values, steps.terminated | steps.truncated)
        others = (steps.terminated, steps.truncated, steps.blew_up, steps.reward_terms)
        return Rollout(reward, task_reward, style_reward, windows, has_style, *others)

    def _values(self, steps: Step) -> tuple[Tensor, Tensor]:
        """Before each step and after the last; and of the state that a time-out cut off, or else 0."""
        seen, truncated = torch.cat([self.storage.observations["critic"], self._env.critic_obs[None]]), steps.truncated
        values, cut_off = self._value(seen), torch.zeros_like(self.storage.values)
        # A time-out is worth the state that it cut off, not the one before it nor the next episode's first.
        rows = truncated if truncated.is_cpu else slice(None)  # a GPU would have to wait for their count
        cut_off[rows] = truncated[rows][..., None] * self._value(steps.last_critic_obs[rows])
        return values, cut_off

    def _value(self, critic_obs: Tensor) -> Tensor:
        return network_output(self.critic, critic_obs, self.use_mixed_precision)

    def _store_advantages(self, rewards: Tensor, values: Tensor, cut_off: Tensor, ended: Tensor) -> None:
        """Generalized advantage estimation, at one operation a step where rsl_rl's takes eleven."""
        storage, ended = self.storage, ended[..., None]
        storage.values, goes_on = values[:-1], (~ended).float()
        advantages = rewards.add(torch.where(ended, cut_off, values[1:]), alpha=self.gamma) - storage.values
        for step in reversed(range(len(advantages) - 1)):
            advantages[step].addcmul_(goes_on[step], advantages[step + 1], value=self.gamma * self.lam)
        storage.returns = advantages + storage.values
        if advantages.numel() > 1:
            std, mean = torch.std_mean(advantages)
            advantages = (advantages - mean) / (std + 1e-8)
        storage.advantages = advantages
