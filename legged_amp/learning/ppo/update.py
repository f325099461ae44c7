"""rsl_rl's PPO, with the options that it has no hook for, and an update that reads no value from the device."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from torch import Tensor, nn

from legged_amp.configs.experiment import PpoSettings
from legged_amp.learning.gradient import MirrorImages
from legged_amp.learning.networks import first_layer_and_output, mlp_output
from legged_amp.learning.ppo.behavior_cloning import Examples
from legged_amp.learning.ppo.descent import Descent
from legged_amp.learning.ppo.estimation import Estimation
from legged_amp.learning.ppo.surrogate import Samples, Surrogate
from legged_amp.learning.ppo.trust_region import TrustRegion
from legged_amp.learning.side_by_side import SideBySide

_NORMALIZER_STRIDE = 5  # a fifth of a rollout gives the same statistics for less


class MiniBatch(NamedTuple):
    actor_inputs: Tensor
    """Of the samples, and then of any examples."""
    critic_inputs: Tensor
    returns: Tensor
    samples: Samples
    examples: Examples | None


class ExtendedPpo(PPO):
    """With no trust region or further loss, and a squared value loss, ``update`` is stock PPO's."""

    _explored: Tensor | None

    def __init__(
        self,
        actor: MLPModel,
        critic: MLPModel,
        storage: RolloutStorage,
        settings: PpoSettings,
        images: MirrorImages,
        trust_region: TrustRegion | None,
        bf16: bool,
        estimation: Estimation | None,
        side_by_side: SideBySide,
    ) -> None:
        super().__init__(
            actor,
            critic,
            storage,
            num_learning_epochs=settings.epochs,
            num_mini_batches=min(settings.mini_batches, storage.num_envs * storage.num_transitions_per_env),
            clip_param=settings.clip,
            gamma=settings.gamma,
            lam=settings.gae_lambda,
            entropy_coef=settings.entropy,
            use_mixed_precision=bf16,
            device=storage.device,
        )
        self.images, self.optimizer = images, Descent(actor, critic, settings, images)
        self._value_loss = nn.HuberLoss() if settings.value_loss == "huber" else nn.MSELoss()
        self._trust_region, self._estimation = trust_region, estimation
        self._side_by_side, self._explored = side_by_side, None
        self._actor_weights, self._critic_weights = list(actor.parameters()), list(critic.parameters())

    def update(self, batches: Sequence[MiniBatch] = ()) -> dict[str, Tensor]:
        """Given its batches, it draws no random number. ``skipped`` is the share of steps with no finite gradient."""
        # rsl_rl, too, deals the same mini-batches in every epoch.
        steps = [self._step(batch) for batch in [*(batches or self.mini_batches())] * self.num_learning_epochs]
        losses, values, divergences, skips = zip(*steps, strict=True)
        figures = {
            "surrogate": torch.cat(losses).sum() / len(steps),
            "value": torch.stack(values).mean(),
            "entropy": self.actor.distribution.entropy.detach().mean(),
            "kl": torch.stack(divergences).mean(),
            "skipped": torch.stack(skips).mean(),
            "learning_rate": self.optimizer.learning_rate,
            "std": self.storage.distribution_params[1].mean(),
        }
        observations = self.storage.observations.flatten(0, 1)[::_NORMALIZER_STRIDE]
        self.actor.update_normalization(observations)
        self.critic.update_normalization(observations)
        self.storage.clear()
        return figures

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name).state_dict() for name in ("actor", "critic", "optimizer")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in ("actor", "critic", "optimizer"):
            getattr(self, name).load_state_dict(state[name])

    def mini_batches(self, examples: Sequence[Examples] = ()) -> list[MiniBatch]:
        """``examples`` has a batch to clone for each, or none."""
        storage, count = self.storage, self.num_mini_batches
        order = torch.randperm(storage.num_envs * storage.num_transitions_per_env, device=self.device)
        cuts = [index * len(order) // count for index in range(1, count)]

        def shuffled(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, order)

        actions, mean, std = (self._of_explored(shuffled(x)) for x in (storage.actions, *storage.distribution_params))
        costs = shuffled(storage.advantages)[:, 0]
        for part in costs.tensor_split(cuts):
            part /= -len(part)
        fields = (
            self.actor.obs_normalizer(shuffled(storage.observations["actor"])),
            self.critic.obs_normalizer(shuffled(storage.observations["critic"])),
            shuffled(storage.returns),
            *Samples.of(actions, mean, std, costs, self._ratio_bounds(actions, mean, std)),
        )
        parts = zip(*(field.tensor_split(cuts) for field in fields), strict=True)
        return [
            MiniBatch(torch.cat([actor, cloned.inputs]) if cloned else actor, critic, returns, Samples(*rest), cloned)
            for (actor, critic, returns, *rest), cloned in zip_longest(parts, examples)
        ]

    def _of_explored(self, values: Tensor) -> Tensor:
        return values if self._explored is None else values.index_select(-1, self._explored)

    def _ratio_bounds(self, actions: Tensor, mean: Tensor, std: Tensor) -> tuple[Tensor, Tensor]:
        if self._trust_region:
            return self._trust_region.bounds(actions, mean, std)
        return std.new_full([len(std)], 1 - self.clip_param), std.new_full([len(std)], 1 + self.clip_param)

    def _step(self, batch: MiniBatch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        (surrogate, of_actor), (value_loss, of_critic) = self._side_by_side(
            lambda: self._actor_gradient(batch), lambda: self._critic_gradient(batch)
        )
        self.optimizer.gradient.set([*of_actor, *of_critic])
        return surrogate.losses, value_loss, surrogate.kl, self.optimizer.step(surrogate.kl)

    def _actor_gradient(self, batch: MiniBatch) -> tuple[Surrogate, Sequence[Tensor]]:
        distribution, count, slopes = self.actor.distribution, len(batch.returns), {}
        first_layer, output = first_layer_and_output(self.actor, batch.actor_inputs, self.use_mixed_precision)
        if batch.examples:
            output, of_examples = output.split([count, len(output) - count])
            cloned = distribution.deterministic_output(of_examples)
            slopes[cloned] = batch.examples.slope(cloned)
        if self._estimation:
            loss = self._estimation.loss(first_layer, batch.critic_inputs)
            slopes[loss] = torch.ones_like(loss)
        distribution.update(output)
        mean, std = map(self._of_explored, distribution.params)
        surrogate = Surrogate.of(batch.samples, mean, std, self.entropy_coef)
        slopes |= surrogate.slopes
        return surrogate, torch.autograd.grad([*slopes], self._actor_weights, [*slopes.values()])

    def _critic_gradient(self, batch: MiniBatch) -> tuple[Tensor, Sequence[Tensor]]:
        loss = self._value_loss(mlp_output(self.critic, batch.critic_inputs, self.use_mixed_precision), batch.returns)
        return loss.detach(), torch.autograd.grad(loss, self._critic_weights)
