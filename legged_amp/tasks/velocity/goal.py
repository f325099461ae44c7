"""What the actor sees of a velocity command."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.configs.experiment import CommandSettings
from legged_amp.envs.observations import Goal, Groups
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.tasks.velocity.clock import StrideClock
from legged_amp.tasks.velocity.commands import TWIST, is_zero

_PER_ACCELERATION = (1.0, 1.0, 2.0)
_LEAST_FADING = 0.12  # of the acceleration, so that a stop does end


class Easing(nn.Module):
    """It keeps the gait going while the robot brakes. A sudden zero would stop the steps at full speed."""

    _greatest_change: Tensor

    def __init__(self, commands: CommandSettings, control_dt: float) -> None:
        super().__init__()
        self._fading = control_dt / commands.stopping_seconds if commands.stopping_seconds else None
        change = (commands.acceleration or 1e9) * control_dt * torch.tensor(_PER_ACCELERATION)
        self.register_buffer("_greatest_change", change, persistent=False)

    def forward(self, velocity: Tensor, before: Tensor) -> Tensor:
        change = self._greatest_change
        if self._fading is not None:
            faded = (self._fading * before.abs()).maximum(_LEAST_FADING * change)
            change = torch.where(is_zero(velocity)[..., None], faded.minimum(change), change)
        return velocity.maximum(before - change).minimum(before + change)


class VelocityGoal(Goal):
    """The velocity to follow now, the stride clock and any style. Its state is the phase and any eased velocity."""

    def __init__(self, num_feet: int, control_dt: float, commands: CommandSettings, styles: Sequence[str] = ()) -> None:
        super().__init__()
        new_clock = partial(StrideClock, num_feet, control_dt, not commands.steps_on_the_spot, commands.match_turning)
        self.clock, self._easing = new_clock(), Easing(commands, control_dt)
        self.eases = commands.acceleration is not None
        self.other_clocks = nn.ModuleList(new_clock() for _ in styles[1:])
        self.styles, self.inputs = list(styles), Groups(command=TWIST, style=len(styles))
        self.groups = Groups(velocity=TWIST, clock=2 * num_feet, style=len(styles))
        """The clock is the cosines and then the sines of the feet's phases. The style is one-hot."""
        self.size, self.state_size = self.groups.size, 1 + TWIST * self.eases

    @property
    def clocks(self) -> list[Any]:
        """One for each style. They share the phase, so that a change of style keeps the front legs in step."""
        return [self.clock, *self.other_clocks]

    @property
    def labels(self) -> list[str]:
        return [*super().labels[: self.groups.columns["style"].start], *(f"style {name}" for name in self.styles)]

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        velocity, style = self.inputs.get(command, "command"), self.inputs.get(command, "style")
        if self.eases:
            velocity = self._easing(velocity, state[..., 1:])
        if not self.styles:
            signal, phase = self.clock(velocity, state[..., :1])
            return self.groups.join(velocity=velocity, clock=signal), self.state_of(phase, velocity)
        ticks = torch.stack([torch.cat(clock(velocity, state[..., :1]), -1) for clock in self.clocks], -1)
        chosen = (ticks * style[..., None, :]).sum(-1)
        return self.groups.join(velocity=velocity, clock=chosen[..., :-1], style=style), self.state_of(
            chosen[..., -1:], velocity
        )

    def state_of(self, phase: Tensor, command: Tensor) -> Tensor:
        return torch.cat([phase, command[..., :TWIST]], -1) if self.eases else phase

    def reflection(self, mirror: Mirror) -> Reflection:
        return Reflection.join(mirror.twist, mirror.per_foot, mirror.per_foot, *[mirror.scalar] * len(self.styles))
