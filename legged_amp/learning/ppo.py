"""rsl_rl's PPO, with the options that it has no hook for, and an update that reads no value from the device."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from torch import Tensor, nn

from legged_amp.configs.experiment import PpoSettings
from legged_amp.learning.descent import Descent
from legged_amp.learning.estimation import Estimation
from legged_amp.learning.gradient import MirrorImages
from legged_amp.learning.networks import first_layer_and_output, mlp_output
from legged_amp.learning.surrogate import Samples, Surrogate
from legged_amp.learning.trust_region import TrustRegion

_NORMALIZER_STRIDE = 5  # a fifth of a rollout gives the same statistics for less


class _MiniBatch(NamedTuple):
    actor_inputs: Tensor
    critic_inputs: Tensor
    returns: Tensor
    samples: Samples


class ExtendedPpo(PPO):
    """With no trust region or extra loss, and a squared value loss, ``update`` is stock PPO's."""

    def __init__(
        self,
        actor: MLPModel,
        critic: MLPModel,
        storage: RolloutStorage,
        settings: PpoSettings,
        images: MirrorImages,
        trust_region: TrustRegion | None = None,
        bf16: bool = False,
        estimation: Estimation | None = None,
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
        self._explored: Tensor | None = None
        self.extra_actor_loss: Callable[[], Tensor] | None = None

    def update(self) -> dict[str, Tensor]:
        """Returns the figures to log. ``skipped`` is the share of steps whose gradient was not finite."""
        # rsl_rl, too, deals the same mini-batches in every epoch.
        steps = [self._step(batch) for batch in self._mini_batches() * self.num_learning_epochs]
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

    def _mini_batches(self) -> list[_MiniBatch]:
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
        return [_MiniBatch(actor, critic, returns, Samples(*rest)) for actor, critic, returns, *rest in parts]

    def _of_explored(self, values: Tensor) -> Tensor:
        return values if self._explored is None else values.index_select(-1, self._explored)

    def _ratio_bounds(self, actions: Tensor, mean: Tensor, std: Tensor) -> tuple[Tensor, Tensor]:
        if self._trust_region:
            return self._trust_region.bounds(actions, mean, std)
        return std.new_full([len(std)], 1 - self.clip_param), std.new_full([len(std)], 1 + self.clip_param)

    def _step(self, batch: _MiniBatch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        distribution = self.actor.distribution
        first_layer, output = first_layer_and_output(self.actor, batch.actor_inputs, self.use_mixed_precision)
        distribution.update(output)
        mean, std = map(self._of_explored, distribution.params)
        surrogate = Surrogate.of(batch.samples, mean, std, self.entropy_coef)
        values = mlp_output(self.critic, batch.critic_inputs, self.use_mixed_precision)
        value_loss = self._value_loss(values, batch.returns)
        loss = value_loss + self.extra_actor_loss() if self.extra_actor_loss else value_loss
        if self._estimation:
            loss = loss + self._estimation.loss(first_layer, batch.critic_inputs)
        self.optimizer.gradient.find(loss, surrogate.slopes)
        return surrogate.losses, value_loss.detach(), surrogate.kl, self.optimizer.step(surrogate.kl)
