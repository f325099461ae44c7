"""Velocity commands: forward m/s, leftward m/s and yaw rad/s, and then any one-hot style."""

import torch
from torch import Tensor

from legged_amp.configs.experiment import CommandSettings
from legged_amp.envs.extensions import COMMAND_SOURCES

TWIST = 3
"""Values in a velocity."""
# Which parts of a command are used, and how often. Uniform draws would never ask for a straight line.
_KINDS = {(1, 0, 0): 8, (1, 0, 1): 3, (1, 1, 1): 4, (1, 1, 0): 1, (0, 0, 1): 2, (0, 1, 0): 2}
_PASSING_SHARE = 0.25


def slowest_velocity(settings: CommandSettings) -> Tensor:
    """Of those that are commanded. Unless it is zero, easing leads through slower ones that never are."""
    return torch.zeros(TWIST).clamp(*torch.tensor(list(settings.ranges.values())).T)


class CommandSampler:
    def __init__(self, settings: CommandSettings, device: torch.device, styles: int = 0) -> None:
        self._low, self._high = torch.tensor(list(settings.ranges.values()), device=device).T
        reach = torch.tensor(list(settings.ranges.values()))
        # A kind whose parts all have the range 0 to 0 would be a command to stand.
        kinds = [kind for kind in _KINDS if (torch.tensor(kind) * reach.T).clamp(*reach.T).any()] or [*_KINDS]
        kinds = [(1, 1, 1)] if settings.uniform else kinds
        self._kinds = torch.tensor([kind for kind in kinds for _ in range(_KINDS[kind])], device=device)
        self._stand_share, self._limit_share, self._source = settings.stand_share, settings.limit_share, settings.source
        self._passes_slower = settings.acceleration is not None and bool(slowest_velocity(settings).any())
        self._styles, self._steps_on_the_spot = torch.eye(styles, device=device), settings.steps_on_the_spot

    def check_source(self) -> None:
        if self._source:
            COMMAND_SOURCES.find(self._source)

    def stands(self, command: Tensor) -> Tensor:
        return is_zero(command) & (not self._steps_on_the_spot)

    def moving(self, count: int) -> Tensor:
        return self.sample(count) if self._steps_on_the_spot else self._with_styles(self._velocities(count))

    def sample(self, count: int) -> Tensor:
        velocity = self._velocities(count)
        return self._with_styles(velocity * (torch.rand(count, 1, device=velocity.device) >= self._stand_share))

    def as_eased(self, commands: Tensor) -> Tensor:
        """With some slowed to what the robot is asked for on its way from rest."""
        if not self._passes_slower:
            return commands
        share = (torch.rand_like(commands[:, :1]) / _PASSING_SHARE).clamp(max=1)
        return torch.cat([commands[:, :TWIST] * share, commands[:, TWIST:]], 1)

    def _with_styles(self, velocity: Tensor) -> Tensor:
        if not len(self._styles):
            return velocity
        drawn = torch.randint(len(self._styles), (len(velocity),), device=velocity.device)
        return torch.cat([velocity, self._styles[drawn]], 1)

    def _velocities(self, count: int) -> Tensor:
        device = self._low.device
        if name := self._source:
            return COMMAND_SOURCES.checked(name, COMMAND_SOURCES.find(name)(count, device), (count, 3)).to(device)
        places = (torch.rand(count, 3, device=device) - self._limit_share / 2) / (1 - self._limit_share)
        values = torch.lerp(self._low, self._high, places.clamp(0, 1))
        used = self._kinds[torch.randint(len(self._kinds), (count,), device=device)]
        return (values * used).clamp(self._low, self._high)


def is_zero(command: Tensor) -> Tensor:
    return ~command[..., :TWIST].any(-1)
