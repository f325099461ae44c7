"""PPO's update, from a full storage to new weights. It reads no value from the device."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from rsl_rl.models import MLPModel
from rsl_rl.storage import RolloutStorage
from torch import Tensor, nn

from legged_amp.amp.ranks import all_reduce_sum, world_size
from legged_amp.configs.experiment import Experiment
from legged_amp.learning.hardware import SideBySide
from legged_amp.learning.networks import first_layer_and_output, mlp_output
from legged_amp.learning.ppo.behavior_cloning import Examples
from legged_amp.learning.ppo.trust_region import TrustRegion
from legged_amp.learning.symmetry import Gradient, MirrorImages
from legged_amp.robots.mirror import Reflection

_NORMALIZER_STRIDE = 5  # a fifth of a rollout gives the same statistics for less
# A factor, a floor and a ceiling for the learning rate.
_HOLD, _RAISE, _LOWER = (1.0, 0.0, math.inf), (1.5, 0.0, 1e-2), (1 / 1.5, 1e-5, math.inf)
_READ_OUT_STD, _ESTIMATION_WEIGHT = 0.12, 0.5


class MiniBatch(NamedTuple):
    """What the old policy did, as (samples, ...), with all that stays the same from one epoch to the next."""

    actor_inputs: Tensor
    """Of the samples, and then of any examples."""
    critic_inputs: Tensor
    returns: Tensor
    actions: Tensor
    mean: Tensor
    std: Tensor
    negative_log_prob: Tensor
    entropy: Tensor
    costs: Tensor
    """The advantages' negatives, each weighted by its share of the mini-batch."""
    least_ratio: Tensor
    greatest_ratio: Tensor
    examples: Examples | None = None


class Estimation:
    """A loss that has the actor's first layer estimate values that only the critic is given.

    PPO alone is slow to work out the robot's velocity from its legs, and so tunes each command's gait with no feedback.
    The read-out is fixed and is used only here, so the policy and its checkpoints gain no weights.
    """

    def __init__(self, actor: MLPModel, columns: slice, critic_reflection: Reflection | None) -> None:
        weights = actor.mlp[0].weight
        draw = torch.Generator().manual_seed(0)
        own, twins = torch.randn(2, len(weights), columns.stop - columns.start, generator=draw)
        if critic_reflection:  # a mirrored actor's units are twins, counted from both ends
            twins = own.flip(0) * critic_reflection.sign[columns]
        self._read_out, self._columns = (_READ_OUT_STD * (own + twins)).to(weights), columns

    def loss(self, first_layer: Tensor, critic_inputs: Tensor) -> Tensor:
        """``critic_inputs`` are normalized, and are of its first rows."""
        estimates = (first_layer.float() @ self._read_out)[: len(critic_inputs)]
        return _ESTIMATION_WEIGHT * nn.functional.mse_loss(estimates, critic_inputs[:, self._columns])


class PpoUpdate:
    """With no trust region or further loss, and a squared value loss, it gives the weights that rsl_rl's PPO does."""

    def __init__(
        self,
        actor: MLPModel,
        critic: MLPModel,
        storage: RolloutStorage,
        experiment: Experiment,
        images: MirrorImages,
        bf16: bool,
        side_by_side: SideBySide,
        estimation: Estimation | None,
    ) -> None:
        self._actor, self._critic, self._storage, self._settings = actor, critic, storage, experiment.ppo
        self._bf16, self._side_by_side, self._estimation = bf16, side_by_side, estimation
        self.num_mini_batches = min(experiment.ppo.mini_batches, storage.actions.shape[:2].numel())
        self._value_loss = nn.HuberLoss() if experiment.ppo.value_loss == "huber" else nn.MSELoss()
        self._trust_region, joints = None, storage.actions.shape[-1]
        if experiment.trust_region.enabled:
            self._trust_region = TrustRegion(experiment.trust_region, experiment.ppo.clip, joints, storage.device)
        self._actor_weights, self._critic_weights = list(actor.parameters()), list(critic.parameters())
        self._gradient = Gradient([*self._actor_weights, *self._critic_weights], images)
        flat = self._gradient.flat
        self._of_each_network = flat.tensor_split([sum(map(torch.numel, self._actor_weights))])
        self.optimizer = torch.optim.Adam(self._gradient.weights, fused=True)
        self.optimizer.param_groups[0]["lr"] = self.learning_rate = flat.new_tensor(experiment.ppo.learning_rate)
        self._kl_edges = flat.new_tensor([0, 0.5, 2]) * (experiment.ppo.kl_target or 0)
        self._rate_rules = flat.new_tensor([_HOLD, _RAISE, _HOLD, _LOWER])

    def mini_batches(self, examples: Sequence[Examples] = ()) -> list[MiniBatch]:
        """``examples`` has a batch to clone for each, or none."""
        storage, count, clip = self._storage, self.num_mini_batches, self._settings.clip
        order = torch.randperm(storage.actions.shape[:2].numel(), device=storage.device)
        cuts = [index * len(order) // count for index in range(1, count)]

        def shuffled(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, order)

        actions, mean, std = map(shuffled, (storage.actions, *storage.distribution_params))
        costs, log_std = shuffled(storage.advantages)[:, 0], std.log()
        for part in costs.tensor_split(cuts):
            part /= -len(part)
        if self._trust_region:
            bounds = self._trust_region.bounds(actions, mean, std)
        else:
            bounds = torch.full_like(costs, 1 - clip), torch.full_like(costs, 1 + clip)
        fields = (
            self._actor.obs_normalizer(shuffled(storage.observations["actor"])),
            self._critic.obs_normalizer(shuffled(storage.observations["critic"])),
            *(shuffled(storage.returns), actions, mean, std),
            _negative_log_prob((actions - mean) / std, log_std),
            _negative_log_prob(torch.ones_like(std), log_std),
            *(costs, *bounds),
        )
        batches = map(MiniBatch, *(field.tensor_split(cuts) for field in fields))
        return [
            batch._replace(actor_inputs=torch.cat([batch.actor_inputs, own.inputs]), examples=own) if own else batch
            for batch, own in zip_longest(batches, examples)
        ]

    def update(self, batches: Sequence[MiniBatch]) -> dict[str, Tensor]:
        """It draws no random number. ``skipped`` is the share of steps with no finite gradient."""
        steps = []
        for batch in [*batches] * self._settings.epochs:  # rsl_rl, too, deals the same mini-batches in every epoch
            (surrogate, kl, of_actor), (value_loss, of_critic) = self._side_by_side(
                lambda: self.actor_gradient(batch),  # noqa: B023
                lambda: self._critic_gradient(batch),  # noqa: B023
            )
            self._gradient.set([*of_actor, *of_critic])
            steps.append((surrogate, value_loss, kl, self._step(kl)))
        losses, values, divergences, skips = zip(*steps, strict=True)
        metrics = {
            "surrogate": torch.cat(losses).sum() / len(steps),
            "value": torch.stack(values).mean(),
            "entropy": self._actor.distribution.entropy.detach().mean(),
            "kl": torch.stack(divergences).mean(),
            "skipped": torch.stack(skips).mean(),
            "learning_rate": self.learning_rate,
            "std": self._storage.distribution_params[1].mean(),
        }
        observations = self._storage.observations.flatten(0, 1)[::_NORMALIZER_STRIDE]
        self._actor.update_normalization(observations)
        self._critic.update_normalization(observations)
        return metrics

    def actor_gradient(self, old: MiniBatch) -> tuple[Tensor, Tensor, Sequence[Tensor]]:
        """The samples' clipped losses, the KL divergence, and the gradient by the actor's weights.

        That by the Gaussian's mean and standard deviation is in closed form, to save operations.
        """
        distribution, count, gradients = self._actor.distribution, len(old.returns), {}
        first_layer, output = first_layer_and_output(self._actor, old.actor_inputs, self._bf16)
        if old.examples:
            output, of_examples = output.split([count, len(output) - count])
            cloned = distribution.deterministic_output(of_examples)
            gradients[cloned] = old.examples.gradient(cloned)
        if self._estimation:
            loss = self._estimation.loss(first_layer, old.critic_inputs)
            gradients[loss] = torch.ones_like(loss)
        distribution.update(output)
        mean, std = distribution.params
        with torch.no_grad():
            deviation, log_std = (old.actions - mean) / std, std.log()
            ratio = (old.negative_log_prob - _negative_log_prob(deviation, log_std)).exp()
            unclipped = old.costs * ratio
            losses = torch.maximum(unclipped, old.costs * ratio.clamp(old.least_ratio, old.greatest_ratio))
            pull = (unclipped * (unclipped == losses))[:, None] / std
            gradients[mean] = pull * deviation
            if std.requires_grad:
                gradients[std] = pull * (deviation.square() - 1) - self._settings.entropy / len(std) / std
            kl = (_negative_log_prob(torch.hypot(old.std, old.mean - mean) / std, log_std) - old.entropy).mean()
        return losses, kl, torch.autograd.grad([*gradients], self._actor_weights, [*gradients.values()])

    def _critic_gradient(self, batch: MiniBatch) -> tuple[Tensor, Sequence[Tensor]]:
        loss = self._value_loss(mlp_output(self._critic, batch.critic_inputs, self._bf16), batch.returns)
        return loss.detach(), torch.autograd.grad(loss, self._critic_weights)

    def _step(self, kl: Tensor) -> Tensor:
        """Adapt the learning rate, clip and step. Returns 1 if the gradient was not finite, so that it was skipped."""
        if (ranks := world_size()) > 1:  # they share both, so they agree on the rate, and on skipping a step
            all_reduce_sum([kl := kl / ranks, self._gradient.flat.div_(ranks)])
        if self._settings.kl_target:
            factor, floor, ceiling = self._rate_rules.index_select(0, torch.bucketize(kl[None], self._kl_edges))[0]
            self.learning_rate.mul_(factor).clamp_(floor, ceiling)
        norms = torch.stack([part.norm() for part in self._of_each_network])
        for part, excess in zip(
            self._of_each_network, (norms / self._settings.max_grad_norm).clamp(min=1), strict=True
        ):
            part /= excess
        skipped = (0 * norms.sum()).nan_to_num(1)
        self.optimizer.found_inf = skipped  # type: ignore[attr-defined]  # as torch's GradScaler tells a fused Adam
        self.optimizer.step()
        return skipped

    def state_dict(self) -> dict[str, Any]:
        optimizer = self.optimizer.state_dict()
        optimizer["param_groups"][0]["lr"] = float(self.learning_rate)
        return {"actor": self._actor.state_dict(), "critic": self._critic.state_dict(), "optimizer": optimizer}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in (("actor", self._actor), ("critic", self._critic), ("optimizer", self.optimizer)):
            part.load_state_dict(state[name])
        group = self.optimizer.param_groups[0]
        group["lr"] = self.learning_rate.fill_(group["lr"])


def _negative_log_prob(deviation: Tensor, log_std: Tensor) -> Tensor:
    """Of a Gaussian, less its constant. At the RMS deviation of another Gaussian, it is their cross-entropy."""
    return torch.addcmul(log_std, deviation, deviation, value=0.5).sum(-1)
