"""Notice a discriminator that has won, and say how it won."""

from collections import deque
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from torch import Tensor

from legged_amp.amp.giveaways import find_giveaways
from legged_amp.amp.prior import MotionPrior
from legged_amp.amp.replay import draw_rows

SATURATED_GAP = 1.7  # of the 2 between the labels
_ITERATIONS = 30
_QUIET_ITERATIONS = 500
_WINDOWS = 512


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
