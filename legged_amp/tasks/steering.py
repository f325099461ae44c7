"""How a person drives a task's policy and watches it, in the viewer and in videos."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from legged_amp.envs.reference_gaits import ReferenceGait
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

Command = tuple[float, ...]


@dataclass(frozen=True)
class Slider:
    label: str
    low: float
    high: float
    rest: float = 0.0
    """Where it begins."""
    step: float = 0.05


@dataclass(frozen=True)
class Script:
    """A motion that is due at set times after a start from rest. Its last row lasts."""

    name: str
    states: RobotState
    control_dt: float
    stages: Sequence[str]
    """What to call each row."""
    starts_lying: bool = False

    @property
    def seconds(self) -> float:
        return len(self.stages) * self.control_dt

    def row_at(self, seconds: float) -> int:
        return min(round(seconds / self.control_dt), len(self.stages) - 1)


class Steering:
    """By default the command is zero, and there is nothing to steer."""

    sliders: Sequence[Slider] = ()
    """One for each of the command's first values."""
    styles: Sequence[str] = ()
    """To choose from. The command ends in the choice, one-hot."""
    script: Script | None = None
    """To show beside the robot, whatever the command."""

    def __init__(self, command_size: int) -> None:
        self._command_size = command_size

    def command(self, values: Sequence[float], style: str | None = None) -> Command:
        """From its first values, as the sliders or a command line give them. The first style is the default."""
        if style is not None and style not in self.styles:
            known = suggest(style, self.styles) if self.styles else "It has only one, so leave that out."
            raise LeggedAmpError(f"The policy has no style '{style}'. {known}")
        chosen = [float(name == (style or self.styles[0])) for name in self.styles]
        if len(values) > self._command_size - len(chosen):
            raise LeggedAmpError(f"The policy's command has {self._command_size - len(chosen)} values. Give no more.")
        return (*values, *[0.0] * (self._command_size - len(values) - len(chosen)), *chosen)

    def tour(self, on_terrain: bool = False, styles: Sequence[str] = ()) -> list[Command]:
        """What a video shows, in turn: by default of every style."""
        return [self.command((), style) for style in styles or self.styles] or [self.command(())]

    def measured(self, posture: Posture) -> Tensor:
        """What the robot does, in the terms of a command's first values."""
        return torch.zeros_like(posture.twist_b[..., :0])

    def describe(self, values: Sequence[float]) -> str:
        """A command, or what was measured."""
        return ", ".join(f"{value:.2f}" for value in values)

    def ghost(self, command: Command) -> ReferenceGait | None:
        """The motion to show beside the robot."""
        return None
