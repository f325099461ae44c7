"""Where in the reference episodes start: anywhere, and more often shortly before the places where they fail."""

import torch
from torch import Tensor

_LEAD_S = 1.5
_HALF_LIFE_STEPS = 100
_MOST_AT_FAILURES = 0.6
_FEW_FAILURES_A_SECOND = 0.02  # of one robot. Fewer than this draw few starts


class Failures:
    def __init__(self, steps: int, control_dt: float, device: torch.device) -> None:
        self.rates = torch.zeros(steps, device=device)
        """For each row, the recent failures there in a robot's second."""
        self._dt, self._fading = control_dt, 0.5 ** (1 / _HALF_LIFE_STEPS)

    def note(self, rows: Tensor, failed: Tensor) -> None:
        weight = (1 - self._fading) / (len(rows) * self._dt)
        self.rates.mul_(self._fading).index_add_(0, rows.clamp(max=len(self.rates) - 1), failed * weight)

    def draw_rows(self, count: int) -> Tensor:
        totals, (choice, place, lead) = self.rates.cumsum(0), torch.rand(3, count, device=self.rates.device)
        before_failure = torch.searchsorted(totals, place * totals[-1]) - lead * _LEAD_S / self._dt
        share = _MOST_AT_FAILURES * totals[-1] / (totals[-1] + _FEW_FAILURES_A_SECOND)
        return torch.where(choice < share, before_failure, place * len(totals)).long().clamp(0, len(totals) - 1)
