"""rsl_rl's PPO with the options that it has no hook for."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from rsl_rl.algorithms import PPO
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from torch import Tensor, nn

from legged_amp.amp.ranks import all_reduce_sum, world_size
from legged_amp.configs.experiment import PpoSettings
from legged_amp.learning.networks import network_output
from legged_amp.learning.trust_region import TrustRegion

_LEARNING_RATES = (1e-5, 1e-2)
_NORMALIZER_STRIDE = 5  # a fifth of a rollout gives the same statistics for less


class ExtendedPpo(PPO):
    """With no trust region or extra loss, and a squared value loss, ``update`` is stock PPO's."""

    learning_rate: float

    def __init__(
        self,
        actor: MLPModel,
        critic: MLPModel,
        storage: RolloutStorage,
        settings: PpoSettings,
        trust_region: TrustRegion | None = None,
        bf16: bool = False,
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
            learning_rate=settings.learning_rate,
            max_grad_norm=settings.max_grad_norm,
            use_clipped_value_loss=False,
            desired_kl=settings.kl_target,
            use_mixed_precision=bf16,
            device=storage.device,
        )
        self.optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], self.learning_rate, fused=True)
        self._value_loss = nn.HuberLoss() if settings.value_loss == "huber" else nn.MSELoss()
        self._trust_region = trust_region
        self.extra_actor_loss: Callable[[], Tensor] | None = None
        self.skipped_every_step = False

    def update(self) -> tuple[dict[str, float], dict[str, float]]:
        self.skipped_every_step = True
        totals: dict[str, Any] = defaultdict(float)
        steps = self.num_mini_batches * self.num_learning_epochs
        # rsl_rl deals the same mini-batches in every epoch, so they are gathered once.
        batches = list(self.storage.mini_batch_generator(self.num_mini_batches, 1))
        for batch, bounds in [(batch, self._ratio_bounds(batch)) for batch in batches] * self.num_learning_epochs:
            terms = self._loss_terms(batch, *bounds)
            loss = terms["surrogate"] + self.value_loss_coef * terms["value"] - self.entropy_coef * terms["entropy"]
            self._descend(loss + self.extra_actor_loss() if self.extra_actor_loss else loss, terms["kl"])
            for name, value in terms.items():
                totals[name] += value.detach() / steps
        observations = self.storage.observations.flatten(0, 1)[::_NORMALIZER_STRIDE]
        self.actor.update_normalization(observations)
        self.critic.update_normalization(observations)
        statistics = {"learning_rate": self.learning_rate, "std": float(self.storage.distribution_params[1].mean())}
        self.storage.clear()
        return {name: float(value) for name, value in totals.items()}, statistics

    def state_dict(self) -> dict[str, Any]:
        parts = {"actor": self.actor, "critic": self.critic, "optimizer": self.optimizer}
        return {name: part.state_dict() for name, part in parts.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in ("actor", "critic", "optimizer"):
            getattr(self, name).load_state_dict(state[name])
        self.learning_rate = self.optimizer.param_groups[0]["lr"]

    def _loss_terms(self, batch: RolloutStorage.Batch, lower: Any, upper: Any) -> dict[str, Tensor]:
        distribution = self.actor.distribution
        distribution.update(network_output(self.actor, batch.observations["actor"], self.use_mixed_precision))
        values = network_output(self.critic, batch.observations["critic"], self.use_mixed_precision)
        ratio = (distribution.log_prob(batch.actions) - batch.old_actions_log_prob[:, 0]).exp()
        advantages = batch.advantages[:, 0]
        with torch.no_grad():
            kl = distribution.kl_divergence(batch.old_distribution_params, distribution.params).mean()
        return {
            "surrogate": -torch.minimum(advantages * ratio, advantages * ratio.clamp(lower, upper)).mean(),
            "value": self._value_loss(values, batch.returns),
            "entropy": distribution.entropy.mean(),
            "kl": kl,
        }

    def _ratio_bounds(self, batch: RolloutStorage.Batch) -> tuple[Any, Any]:
        if self._trust_region:
            return self._trust_region.bounds(batch.actions, *batch.old_distribution_params)
        return 1 - self.clip_param, 1 + self.clip_param

    def _adapt_learning_rate(self, kl: float) -> None:
        if self.desired_kl is None:
            return
        if kl > 2 * self.desired_kl:
            self.learning_rate = max(_LEARNING_RATES[0], self.learning_rate / 1.5)
        elif 0 < kl < self.desired_kl / 2:
            self.learning_rate = min(_LEARNING_RATES[1], self.learning_rate * 1.5)
        self.optimizer.param_groups[0]["lr"] = self.learning_rate

    def _descend(self, loss: Tensor, kl: Tensor) -> None:
        """Ranks share the gradient and the divergence, so they agree on the rate, and on skipping a step."""
        self.optimizer.zero_grad()
        (loss / world_size()).backward()
        kl = kl / world_size()
        all_reduce_sum([kl, *(w.grad for w in self.optimizer.param_groups[0]["params"] if w.grad is not None)])
        self._adapt_learning_rate(float(kl))
        norms = [
            nn.utils.clip_grad_norm_(model.parameters(), self.max_grad_norm, foreach=True)
            for model in (self.actor, self.critic)
        ]
        if (norms[0] + norms[1]).isfinite():
            self.optimizer.step()
            self.skipped_every_step = False
