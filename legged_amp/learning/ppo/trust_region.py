"""Trust-region clipping (Wang et al. 2019): each sample's range of ratios, over Gaussians within a KL bound."""

import math

import torch
from torch import Tensor

from legged_amp.configs.experiment import TrustRegionSettings

_LARGEST_DEVIATION = 8.0
_TABLE_SIZE = 513
_BOUNDARY_POINTS = 2048


class TrustRegion:
    """The bounds depend on one number per sample, so they are solved once for a table and then interpolated."""

    def __init__(self, settings: TrustRegionSettings, epsilon: float, num_actions: int, device: torch.device) -> None:
        self.delta = settings.delta or _delta_for(epsilon, settings, num_actions)
        deviations = torch.linspace(0, _LARGEST_DEVIATION, _TABLE_SIZE, dtype=torch.float64)
        solve = _held_log_bounds if settings.std == "shared" else _free_log_bounds
        log_bounds = solve(deviations, 2 * self.delta / num_actions, settings.direction)
        self._table = (num_actions * log_bounds).float().to(device)

    def bounds(self, actions: Tensor, mean: Tensor, std: Tensor) -> tuple[Tensor, Tensor]:
        """The least and greatest ratio for each sample of the old policy."""
        deviation = ((actions - mean) / std).square().mean(-1, keepdim=True).sqrt()
        position = deviation.clamp(max=_LARGEST_DEVIATION) * ((_TABLE_SIZE - 1) / _LARGEST_DEVIATION)
        row = position.long().clamp(max=_TABLE_SIZE - 2)
        lower, upper = torch.lerp(self._table[row[:, 0]], self._table[row[:, 0] + 1], position - row).exp().unbind(-1)
        return lower, upper


def _twice_kl(mean: Tensor, log_variance: Tensor, direction: str) -> Tensor:
    """Between N(mean, variance), the new, and N(0, 1), the old."""
    if direction == "new_old":
        return log_variance.expm1() - log_variance + mean**2
    return log_variance + (1 + mean**2) * (-log_variance).exp() - 1


def _delta_for(epsilon: float, settings: TrustRegionSettings, num_actions: int) -> float:
    """The bound that makes the upper ratio 1 + epsilon: at deviation 0, or at 1 if the standard deviation is held."""
    log_ratio = torch.tensor(math.log1p(epsilon) / num_actions, dtype=torch.float64)
    zero = torch.zeros_like(log_ratio)
    mean, log_variance = (1 - (1 - 2 * log_ratio).sqrt(), zero) if settings.std == "shared" else (zero, -2 * log_ratio)
    return float(_twice_kl(mean, log_variance, settings.direction)) * num_actions / 2


def _held_log_bounds(deviations: Tensor, budget: float, direction: str) -> Tensor:
    """With equal standard deviations the two directions are the same, and the mean moves at most sqrt(budget)."""
    reach = math.sqrt(budget)
    means = torch.stack([torch.full_like(deviations, -reach), deviations.clamp(max=reach)], -1)
    return deviations[:, None] * means - means**2 / 2


def _free_log_bounds(deviations: Tensor, budget: float, direction: str) -> Tensor:
    """The ratio has no stationary point, so its extremes lie on the region's edge, found by bisection along rays."""
    angles = torch.arange(_BOUNDARY_POINTS, dtype=torch.float64) * (2 * math.pi / _BOUNDARY_POINTS)
    inside, outside = torch.zeros_like(angles), torch.full_like(angles, 32.0)
    for _ in range(50):
        radius = (inside + outside) / 2
        mean, log_variance = radius * angles.cos(), radius * angles.sin()
        within = _twice_kl(mean, log_variance, direction) <= budget
        inside, outside = torch.where(within, radius, inside), torch.where(within, outside, radius)
    b = deviations[:, None]
    log_ratios = (b**2 - (b - mean) ** 2 / log_variance.exp() - log_variance) / 2
    return torch.stack(log_ratios.aminmax(dim=1), -1)
