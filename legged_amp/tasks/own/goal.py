"""A user's commands, beside those of the built-in task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from legged_amp.envs.extensions import of_shape
from legged_amp.envs.observations import Goal, Groups
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.tasks.hooks import VELOCITY


@dataclass(frozen=True)
class Layout:
    """A whole command has any velocity, then the user's values, then any style. A built-in one lacks the user's."""

    own: Mapping[str, tuple[float, float]]
    has_velocity: bool
    built_in_size: int
    """Of the built-in task's command, without a style."""
    styles: int

    @property
    def names(self) -> list[str]:
        return [*VELOCITY * self.has_velocity, *self.own]

    @property
    def middles(self) -> list[float]:
        return [(low + high) / 2 for low, high in self.own.values()]

    def named(self, whole: Tensor) -> dict[str, Tensor]:
        return {name: whole[..., index] for index, name in enumerate(self.names)}

    def own_part(self, whole: Tensor) -> Tensor:
        return whole[..., len(self.names) - len(self.own) : len(self.names)]

    def style(self, whole: Tensor) -> Tensor:
        return whole[..., len(self.names) : len(self.names) + self.styles]

    def whole(self, built_in: Tensor, own: Tensor) -> Tensor:
        velocity, style = built_in[..., : self.built_in_size * self.has_velocity], built_in[..., self.built_in_size :]
        return torch.cat([velocity, own.expand(*built_in.shape[:-1], -1), style], -1)

    def built_in(self, whole: Tensor) -> Tensor:
        """Where the user's code makes the velocity, it is zeros here."""
        zeros = whole.new_zeros(*whole.shape[:-1], self.built_in_size)
        return torch.cat([whole[..., : self.built_in_size] if self.has_velocity else zeros, self.style(whole)], -1)


class NoGoal(Goal):
    size, inputs = 0, Groups(command=0)

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return command, state

    def reflection(self, mirror: Mirror) -> Reflection:
        return Reflection(torch.zeros(0, dtype=torch.long), torch.zeros(0))


class ExtendedGoal(Goal):
    """The built-in goal's observation, and then the user's commands."""

    def __init__(
        self,
        built_in: Goal,
        layout: Layout,
        signs: Mapping[str, int] | None,
        velocity: Callable[[Mapping[str, Tensor]], Tensor] | None,
    ) -> None:
        super().__init__()
        self.built_in, self._layout, self._velocity = built_in, layout, velocity
        self._signs = [(signs or {}).get(name, 1) for name in layout.own]
        self.size, self.state_size = built_in.size + len(layout.own), built_in.state_size
        self.inputs = Groups(command=len(layout.names), style=layout.styles)

    @property
    def labels(self) -> list[str]:
        return [*self.built_in.labels, *(f"command {name}" for name in self._layout.own)]

    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        layout = self._layout
        if self._velocity:
            velocity = of_shape("velocity", self._velocity(layout.named(command)), (None, len(VELOCITY)))
            seen, state = self.built_in(torch.cat([velocity, layout.style(command)], 1), state)
        else:
            seen, state = self.built_in(layout.built_in(command), state)
        return torch.cat([seen, layout.own_part(command)], -1), state

    def reflection(self, mirror: Mirror) -> Reflection:
        return Reflection.join(self.built_in.reflection(mirror), *self._of_own())

    def command_reflection(self, mirror: Mirror) -> Reflection:
        return Reflection.join(*[mirror.twist] * self._layout.has_velocity, *self._of_own())

    def pose_offset(self, observation: Tensor) -> Tensor | None:
        return self.built_in.pose_offset(observation)

    def expected_readings(self, observation: Tensor) -> Tensor | None:
        return self.built_in.expected_readings(observation)

    def _of_own(self) -> list[Reflection]:
        return [Reflection.of([sign]) for sign in self._signs]
