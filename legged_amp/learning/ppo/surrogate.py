"""PPO's clipped loss for a Gaussian policy. Its slopes are in closed form, to save operations."""

from typing import NamedTuple

import torch
from torch import Tensor


class Samples(NamedTuple):
    """What the old policy did, as (samples, ...), with all that stays the same from one epoch to the next."""

    actions: Tensor
    mean: Tensor
    std: Tensor
    surprise: Tensor
    entropy: Tensor
    costs: Tensor
    least_ratio: Tensor
    greatest_ratio: Tensor

    @classmethod
    def of(cls, actions: Tensor, mean: Tensor, std: Tensor, costs: Tensor, bounds: tuple[Tensor, Tensor]) -> "Samples":
        """``costs`` are the advantages' negatives, each weighted by its share of a mini-batch."""
        log_std = std.log()
        surprise, entropy = _surprise((actions - mean) / std, log_std), _surprise(torch.ones_like(std), log_std)
        return cls(actions, mean, std, surprise, entropy, costs, *bounds)


class Surrogate(NamedTuple):
    losses: Tensor
    kl: Tensor
    slopes: dict[Tensor, Tensor]
    """By the mean, and by the spread if that is learned. They include the entropy bonus."""

    @classmethod
    def of(cls, old: Samples, mean: Tensor, std: Tensor, entropy_weight: float) -> "Surrogate":
        with torch.no_grad():
            deviation, log_std = (old.actions - mean) / std, std.log()
            ratio = (old.surprise - _surprise(deviation, log_std)).exp()
            unclipped = old.costs * ratio
            losses = torch.maximum(unclipped, old.costs * ratio.clamp(old.least_ratio, old.greatest_ratio))
            pull = (unclipped * (unclipped == losses))[:, None] / std
            cross_entropy = _surprise(torch.hypot(old.std, old.mean - mean) / std, log_std)
            slopes = {mean: pull * deviation}
            if std.requires_grad:
                slopes[std] = pull * (deviation.square() - 1) - entropy_weight / len(std) / std
            return cls(losses, (cross_entropy - old.entropy).mean(), slopes)


def _surprise(deviation: Tensor, log_std: Tensor) -> Tensor:
    """A Gaussian's negative log-density, less its constant. At the RMS deviation of another, their cross-entropy."""
    return torch.addcmul(log_std, deviation, deviation, value=0.5).sum(-1)
