"""What the actor sees of a velocity command."""

import torch
from torch import Tensor

from legged_amp.envs.tasks.goal import COMMAND_SIZE, Goal
from legged_amp.envs.tasks.velocity.clock import StrideClock
from legged_amp.robots.mirror import Mirror, Reflection

_PER_ACCELERATION = (1.0, 1.0, 2.0)


class VelocityGoal(Goal):
    """The velocity to follow now, and the stride clock. Its state is the clock's phase and, if it eases, that velocity.

    Easing keeps the clock and the prior at work while the robot brakes. A sudden zero would stop both at full speed.
    """

    _greatest_change: Tensor

    def __init__(self, num_feet: int, control_dt: float, acceleration: float | None) -> None:
        super().__init__()
        self.clock, self.eases = StrideClock(num_feet, control_dt), acceleration is not None
        self.size, self.state_size = COMMAND_SIZE + self.clock.signal_size, 1 + COMMAND_SIZE * self.eases
        change = (acceleration or 0) * control_dt * torch.tensor(_PER_ACCELERATION)
        self.register_buffer("_greatest_change", change, persistent=False)

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        if self.eases:
            before = state[..., 1:]
            command = command.maximum(before - self._greatest_change).minimum(before + self._greatest_change)
        signal, phase = self.clock(command, state[..., :1])
        return torch.cat([command, signal], -1), self.state_of(phase, command)

    def state_of(self, phase: Tensor, velocity: Tensor) -> Tensor:
        return torch.cat([phase, velocity], -1) if self.eases else phase

    def split(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """The velocity, and the cosine of each foot's phase."""
        return observation[..., :COMMAND_SIZE], observation[..., COMMAND_SIZE:].chunk(2, -1)[0]

    def reflection(self, mirror: Mirror) -> Reflection:
        return Reflection.join(mirror.twist, mirror.per_foot, mirror.per_foot)
