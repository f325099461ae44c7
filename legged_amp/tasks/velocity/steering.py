"""Driving a velocity policy by hand, and what its video shows."""

from collections.abc import Sequence

import torch
from torch import Tensor

from legged_amp.configs.experiment import CommandSettings
from legged_amp.envs.reference_gaits import ReferenceGait, ReferenceGaits
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import describe_twist
from legged_amp.tasks.steering import Command, Slider, Steering
from legged_amp.tasks.velocity.commands import TWIST
from legged_amp.tasks.velocity.trials import STAND, steady_commands, style_command, terrain_command

_LABELS = ("Forward, m/s", "Left, m/s", "Turn, rad/s")


class VelocitySteering(Steering):
    def __init__(
        self,
        settings: CommandSettings,
        gaits: Sequence[ReferenceGaits],
        styles: Sequence[str],
        style_speed: float | None,
    ) -> None:
        super().__init__(TWIST + len(styles))
        self._settings, self._gaits, self.styles, self._style_speed = settings, gaits, styles, style_speed
        self.sliders = [Slider(label, *ends) for label, ends in zip(_LABELS, settings.ranges.values(), strict=True)]

    def tour(self, on_terrain: bool = False, styles: Sequence[str] = ()) -> list[Command]:
        """Several styles are shown in turn, at one speed, and then a stop."""
        if len(styles := styles or self.styles) < 2:
            return [self.command(velocity, *styles) for velocity in self._velocities(on_terrain)]
        held = terrain_command(self._settings) if on_terrain else style_command(self._settings, self._style_speed)
        stop = [self.command(STAND, styles[-1])] * (self._settings.stand_share > 0 and not on_terrain)
        return [*(self.command(held, style) for style in styles), *stop]

    def _velocities(self, on_terrain: bool) -> list[Command]:
        """From rest: a middling speed, a turn on the move, the greatest speed, and a sudden stop."""
        if on_terrain:
            return [terrain_command(self._settings)]
        commands = steady_commands(self._settings)
        straight = sorted((c for c in commands if c[0] and not any(c[1:])), key=lambda command: abs(command[0]))
        turning = [command for command in commands if command[2]]
        turn = [max(turning, key=lambda command: command[0])] if turning else []
        shown = [*straight[(len(straight) - 1) // 2 :][:1], *turn, *straight[-1:]] or commands[-1:]
        return [*shown, *[STAND] * (STAND in commands)]

    def measured(self, posture: Posture) -> Tensor:
        return posture.twist_b

    def describe(self, values: Sequence[float]) -> str:
        chosen = [style for style, is_chosen in zip(self.styles, values[TWIST:], strict=False) if is_chosen]
        return ", ".join([describe_twist(values[:TWIST]), *chosen])

    def ghost(self, command: Command) -> ReferenceGait | None:
        velocity, style = command[:TWIST], command[TWIST:]
        gaits = self._gaits[style.index(1) if style else 0]
        return gaits.nearest_gait(torch.tensor(velocity)) if any(velocity) else None
