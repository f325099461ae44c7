"""A gait for each style at a grid of velocities, as harmonics of the stride. It is part of the policy."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from legged_amp.configs.experiment import CommandSettings
from legged_amp.motion_data.steering import Cycles
from legged_amp.robots.kinematics import Kinematics
from legged_amp.tasks.reference_rows import ReferenceRows

_HARMONICS = 7
_STEPS, _MOST_ON_A_SIDE = (0.32, 0.5, 1.0), (8, 2, 2)  # of forward speed, leftward speed and yaw rate


class GaitTable(nn.Module):
    """Between its velocities it is linear, and beyond them it keeps the nearest."""

    harmonics: Tensor
    cadence_hz: Tensor
    _knots: Tensor
    _orders: Tensor

    def __init__(self, commands: CommandSettings, styles: int, width: int) -> None:
        super().__init__()
        axes = [_axis(*given) for given in zip(commands.ranges.values(), _STEPS, _MOST_ON_A_SIDE, strict=True)]
        self.twists = torch.cartesian_prod(*axes)
        # For each entry and part of a velocity: the knot before, its own and the next. The outermost are far off.
        padded = [torch.cat([axis[:1] - 1e6, axis, axis[-1:] + 1e6]) for axis in axes]
        knots = [torch.cartesian_prod(*(axis[first:][: len(axis) - 2] for axis in padded)) for first in range(3)]
        self.register_buffer("_knots", torch.stack(knots).float(), persistent=False)
        self.register_buffer("_orders", math.tau * torch.arange(1.0, _HARMONICS + 1), persistent=False)
        self.register_buffer("harmonics", torch.zeros(styles * len(self.twists), 1 + 2 * _HARMONICS, width))
        self.register_buffer("cadence_hz", torch.zeros(styles * len(self.twists), 1))

    def fit(self, gaits: Sequence[Cycles], rows: ReferenceRows, kinematics: Kinematics) -> None:
        cycles = torch.cat([rows.of(gait.states, kinematics) for gait in gaits])
        # A pelvis that leans would otherwise sense less than the command.
        sensed = rows.groups.split(cycles)
        lack = self.twists.repeat(len(gaits), 1) - torch.cat(
            [sensed["lin_vel"][..., :2], sensed["ang_vel"][..., 2:]], -1
        ).mean(1)
        sensed["lin_vel"][..., :2] += lack[:, None, :2]
        sensed["ang_vel"][..., 2:] += lack[:, None, 2:]
        spectrum = torch.fft.rfft(cycles, dim=1, norm="forward")[:, : 1 + _HARMONICS]
        self.harmonics.copy_(torch.cat([spectrum[:, :1].real, 2 * spectrum[:, 1:].real, -2 * spectrum[:, 1:].imag], 1))
        self.cadence_hz.copy_(torch.cat([gait.cadence_hz for gait in gaits])[:, None])

    def forward(self, velocity: Tensor, style: Tensor, phase: Tensor, seconds: Tensor) -> tuple[Tensor, Tensor]:
        """The (robots, times, row) rows that are ``seconds`` after the (robots, 1) phases, and the cadences.

        ``style`` has the share of each, or no column if there is one style.
        """
        before, own, after = self._knots
        rising, falling = (velocity[:, None] - before) / (own - before), (after - velocity[:, None]) / (after - own)
        forward, leftward, turning = rising.minimum(falling).clamp(min=0).unbind(-1)
        shares = forward * leftward * turning
        shares = (style[..., None] * shares[:, None]).flatten(1) if style.shape[1] else shares
        cadence = shares @ self.cadence_hz
        angles = (phase + cadence * seconds)[..., None] * self._orders
        waves = torch.cat([torch.ones_like(angles[..., :1]), angles.cos(), angles.sin()], -1)
        return waves @ (shares @ self.harmonics.flatten(1)).unflatten(1, self.harmonics.shape[1:]), cadence


def _axis(ends: tuple[float, float], step: float, most: int) -> Tensor:
    """It includes zero, through which every start and stop passes."""
    sides = [
        np.linspace(0, end, 1 + min(most, math.ceil(abs(end) / step - 1e-6))) for end in (min(0, *ends), max(0, *ends))
    ]
    return torch.tensor(np.unique(np.concatenate(sides)))
