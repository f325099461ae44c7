"""Notice a discriminator that has won, and say by which features it tells the policy from the clips."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from legged_amp.amp.prior import MotionPrior
from legged_amp.amp.replay import draw_rows

_PATH_POINTS = 16
SATURATED_GAP = 1.7  # of the 2 between the labels
_ITERATIONS = 30
_QUIET_ITERATIONS = 500
_WINDOWS = 512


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
        (gradient,) = torch.autograd.grad(prior.score(between).sum(), between)
        credit += (gradient * (clips - policy)).sum((0, 1))
    shares = credit.clamp(min=0) / credit.clamp(min=0).sum().clamp(min=1e-12)

    def mean_and_std(values: Tensor) -> tuple[float, float]:
        return float(values.mean()), float(values.std(correction=0))

    return [
        Giveaway(
            labels[column], float(shares[column]), mean_and_std(policy[..., column]), mean_and_std(clips[..., column])
        )
        for column in shares.argsort(descending=True).tolist()
    ]


class SaturationWatch:
    def __init__(self, prior: MotionPrior, sample_clip_windows: Callable[[int], Tensor], labels: Sequence[str]) -> None:
        self._prior, self._sample_clip_windows, self._labels = prior, sample_clip_windows, labels
        self._gaps: deque[float] = deque(maxlen=_ITERATIONS)
        self._quiet = 0

    def state_dict(self) -> dict[str, Any]:
        return {"gaps": list(self._gaps), "quiet": self._quiet}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._gaps, self._quiet = deque(state["gaps"], _ITERATIONS), state["quiet"]

    def check(self, scores: dict[str, float], policy_windows: Tensor) -> str | None:
        """Call once an iteration. Returns a warning, but not again for a good while."""
        self._gaps.append(scores["clip_score"] - scores["policy_score"])
        self._quiet -= 1
        if self._quiet > 0 or len(self._gaps) < _ITERATIONS or fmean(self._gaps) < SATURATED_GAP:
            return None
        if not len(policy_windows):
            return None
        self._quiet = _QUIET_ITERATIONS
        policy, clips = draw_rows(policy_windows, _WINDOWS), self._sample_clip_windows(_WINDOWS)
        giveaways = find_giveaways(self._prior, policy, clips, self._labels)[:3]
        return (
            f"The discriminator is saturated (clips score {scores['clip_score']:+.2f}, the policy "
            f"{scores['policy_score']:+.2f}), so the style reward may teach little. The policy is given away by: "
            f"{'; '.join(map(str, giveaways))}. Correct that in the clips, take it out of amp.features, "
            "or raise amp.gradient_penalty."
        )
