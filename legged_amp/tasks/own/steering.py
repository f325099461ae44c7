"""Driving a user's task by hand: a slider for each of its commands."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from legged_amp.envs.reference_gaits import ReferenceGait
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.posture import Posture
from legged_amp.tasks.own.episodes import OwnEpisodes, the_same_draws
from legged_amp.tasks.steering import Command, Slider, Steering

_COMMANDS_IN_A_TOUR = 4


class OwnSteering(Steering):
    def __init__(self, episodes: OwnEpisodes, built_in: Steering | None, styles: Sequence[str]) -> None:
        self._layout, self._built_in, self.styles = episodes.layout, built_in, styles
        super().__init__(len(self._layout.names) + len(styles))
        own = [
            Slider(name, low, high, middle, 10 ** math.floor(math.log10((high - low) / 20 or 1)))
            for (name, (low, high)), middle in zip(self._layout.own.items(), self._layout.middles, strict=True)
        ]
        self.sliders = [*(built_in.sliders if built_in else ()), *own]
        with the_same_draws():
            self._drawn = episodes.draw(_COMMANDS_IN_A_TOUR, CPU).tolist()

    def command(self, values: Sequence[float], style: str | None = None) -> Command:
        return super().command([*values, *(slider.rest for slider in self.sliders[len(values) :])], style)

    def tour(self, on_terrain: bool = False, styles: Sequence[str] = ()) -> list[Command]:
        if self._built_in is None:
            return [self.command(own, *styles[turn : turn + 1]) for turn, own in enumerate(self._drawn)]
        built_in = torch.tensor(self._built_in.tour(on_terrain, styles)).float()
        own = torch.tensor(self._drawn)[torch.arange(len(built_in)) % len(self._drawn)]
        return [*map(tuple, self._layout.whole(built_in, own).tolist())]

    def measured(self, posture: Posture) -> Tensor:
        return self._built_in.measured(posture) if self._built_in else super().measured(posture)

    def describe(self, values: Sequence[float]) -> str:
        whole = torch.tensor(values)
        is_a_command = len(values) >= len(self._layout.names)
        own = zip(self._layout.own, self._layout.own_part(whole).tolist(), strict=True) if is_a_command else ()
        built_in = [self._built_in.describe(self._layout.built_in(whole).tolist())] if self._built_in else []
        return ", ".join([*built_in, *(f"{name} {value:.2f}" for name, value in own)])

    def ghost(self, command: Command) -> ReferenceGait | None:
        built_in = self._layout.built_in(torch.tensor(command, dtype=torch.float64))
        return self._built_in.ghost(tuple(built_in.tolist())) if self._built_in else None
