"""A stride clock that gives each foot the cadence and phase of the clips nearest to the command.

Without one, standing is a fixed point that only exploration noise leaves, and gaits drift to quick, safe steps.
No reward refers to the clock, and the actor is free to ignore it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from legged_amp.motion_data.analysis.rhythm import Rhythm
from legged_amp.motion_data.analysis.segments import TURN_TO_SPEED
from legged_amp.tasks.velocity.commands import is_zero

_MOST_ENTRIES = 128
_BLUR_M_PER_S = 0.12
_STRETCH_M_PER_S = 0.1
_HZ_PER_M_PER_S, _UP_TO_HEIGHT_M = 1.5, 0.35  # a taller robot lengthens its stride instead


class StrideClock(nn.Module):
    """Its table is part of the policy, and is stored with the weights."""

    table: Tensor
    log_weights: Tensor
    _to_speed: Tensor
    quickening: Tensor

    def __init__(
        self, num_feet: int, control_dt: float, stops: bool = True, turn_to_speed: float = TURN_TO_SPEED
    ) -> None:
        super().__init__()
        self._control_dt, self._stops, self._scales = control_dt, stops, (1.0, 1.0, turn_to_speed)
        self._columns = [3, 1, num_feet, num_feet]  # velocity, cadence, and the cosines and sines of the offsets
        self.signal_size = 2 * num_feet
        self.register_buffer("table", torch.zeros(_MOST_ENTRIES, sum(self._columns)))
        self.register_buffer("log_weights", torch.zeros(_MOST_ENTRIES))
        self.register_buffer("_to_speed", torch.tensor(self._scales), persistent=False)
        self.register_buffer("quickening", torch.zeros(()))

    def fit(self, rhythms: Sequence[Rhythm], standing_height: float = _UP_TO_HEIGHT_M) -> None:
        self.quickening.fill_(_HZ_PER_M_PER_S * min(1.0, _UP_TO_HEIGHT_M / standing_height))
        steady = [rhythm for rhythm in rhythms if rhythm.cadence_hz]
        if not steady:
            return
        speeds = torch.stack([rhythm.twist for rhythm in steady]) * torch.tensor(self._scales)
        timing = torch.tensor([[rhythm.cadence_hz, *rhythm.foot_offsets] for rhythm in steady]).float()
        angles = 2 * torch.pi * timing[:, 1:]
        rows = torch.cat([speeds, timing[:, :1], angles.cos(), angles.sin()], 1)
        weights = torch.tensor([rhythm.weight for rhythm in steady])
        # Many segments are pooled around those that lie furthest apart in velocity.
        distance, entry = torch.full((len(rows),), torch.inf), torch.zeros(len(rows), dtype=torch.long)
        for index in range(min(len(rows), _MOST_ENTRIES)):
            to_new = (speeds - speeds[distance.argmax()]).norm(dim=1)
            entry, distance = entry.masked_fill(to_new < distance, index), distance.minimum(to_new)
        totals = torch.zeros(_MOST_ENTRIES).index_add(0, entry, weights)
        self.table.copy_(torch.zeros(self.table.shape).index_add(0, entry, rows * (weights / totals[entry])[:, None]))
        self.log_weights.copy_(totals.log().clamp(min=-5e4))

    def forward(self, command: Tensor, phase: Tensor) -> tuple[Tensor, Tensor]:
        """The signal for the actor, and the (..., 1) phase a step later. Both are zero where it stops."""
        speeds, known = command * self._to_speed, self.table[:, :3]
        closeness = (speeds @ known.T - known.square().sum(1) / 2) / _BLUR_M_PER_S**2
        blend = torch.softmax(closeness + self.log_weights, -1) @ self.table
        nearest, cadence, along, across = blend.split(self._columns, -1)
        # Where the clips show nothing like the command, quicker steps are the safer guess.
        beyond = ((speeds - nearest).square().sum(-1, keepdim=True).sqrt() - _STRETCH_M_PER_S).clamp(min=0)
        runs = ~is_zero(command)[..., None] & (cadence > 0) if self._stops else cadence > 0
        # Between two gaits the offsets partly cancel. Back at full strength they are a gait in between.
        gain = runs / (along.square() + across.square() + 1e-3).sqrt()
        advance = (cadence + self.quickening * beyond) * self._control_dt
        along, across = gain * along, gain * across
        angle, later = 2 * torch.pi * phase, phase + advance
        signal = torch.cat([along, across], -1) * angle.cos() + torch.cat([-across, along], -1) * angle.sin()
        return signal, (later - later.floor()) * runs
