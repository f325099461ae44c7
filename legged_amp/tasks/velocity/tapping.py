"""The cost of a foot that bounces or grazes the floor. That lasts a frame or two, which a discriminator overlooks."""

import torch
from torch import Tensor

from legged_amp.tasks.velocity.measures import landing_height

_LEAST_SWING_S, _LEAST_STANCE_S = 0.12, 0.08
# A slow robot rocks on two feet, and a third comes up again more slowly than it would bounce.
_LEAST_SLOW_SWING_S, _LEAST_SLOW_STANCE_S, _SLOW_M_PER_S, _BRISK_M_PER_S = 0.16, 0.2, 0.3, 0.6


class Tapping:
    """A foot's air time is the seconds since it lifted or, negative, since it landed."""

    def __init__(self, standing_height: float, control_dt: float) -> None:
        self._height, self._dt = landing_height(standing_height), control_dt

    def settled_air_time(self, sole_heights: Tensor) -> Tensor:
        """As if each foot had long been up or down."""
        return torch.where(sole_heights > self._height, 1.0, -1.0)

    def __call__(self, sole_heights: Tensor, air_time: Tensor, commanded_speed: Tensor) -> Tensor:
        """Up to 1 for each foot that cuts a swing or a stance short. Advances the (envs, feet) air time in place."""
        sign = self.settled_air_time(sole_heights)
        has_switched = air_time * sign < 0
        slowness = ((_BRISK_M_PER_S - commanded_speed[:, None]) / (_BRISK_M_PER_S - _SLOW_M_PER_S)).clamp(0, 1)
        least = torch.where(air_time > 0, _LEAST_SWING_S, _LEAST_STANCE_S).lerp(
            torch.where(air_time > 0, _LEAST_SLOW_SWING_S, _LEAST_SLOW_STANCE_S), slowness
        )
        shortfall = 1 - air_time.abs() / least
        air_time.masked_fill_(has_switched, 0).add_(sign, alpha=self._dt)
        return (has_switched * shortfall.clamp(min=0)).sum(-1)
