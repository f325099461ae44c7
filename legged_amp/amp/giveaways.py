"""Which features the discriminator uses to tell the policy from the clips."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from legged_amp.amp.prior import MotionPrior

_PATH_POINTS = 16


@dataclass(frozen=True)
class Giveaway:
    label: str
    share: float
    """Of the gap between the clips' score and the policy's."""
    policy: tuple[float, float]
    """Mean and standard deviation."""
    clips: tuple[float, float]

    def __str__(self) -> str:
        return "{} ({:.0%} of the gap; policy {:.3g} +- {:.2g}, clips {:.3g} +- {:.2g})".format(
            self.label, self.share, *self.policy, *self.clips
        )


@torch.enable_grad()
def find_giveaways(prior: MotionPrior, policy: Tensor, clips: Tensor, labels: Sequence[str]) -> list[Giveaway]:
    """Every feature, the most telling first, from equally many windows of each kind.

    A saturated network is flat at both ends, so its gradient is integrated along the way from one to the other.
    """
    credit = torch.zeros(len(labels), device=policy.device)
    for point in range(_PATH_POINTS):
        between = torch.lerp(policy, clips, (point + 0.5) / _PATH_POINTS).requires_grad_()
        (slope,) = torch.autograd.grad(prior.score(between).sum(), between)
        credit += (slope * (clips - policy)).sum((0, 1))
    shares = credit.clamp(min=0) / credit.clamp(min=0).sum().clamp(min=1e-12)

    def spread(values: Tensor) -> tuple[float, float]:
        return float(values.mean()), float(values.std(correction=0))

    return [
        Giveaway(labels[column], float(shares[column]), spread(policy[..., column]), spread(clips[..., column]))
        for column in shares.argsort(descending=True).tolist()
    ]
