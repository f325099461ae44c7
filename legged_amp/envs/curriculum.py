"""Which tile of the terrain each robot starts on. One that gets far moves up a level, and one that fails moves down."""

import torch
from torch import Tensor

from legged_amp.sim.ground import Ground
from legged_amp.sim.terrain import TILE_M

_FAR_M = 2.0
_GOOD_SHARE, _POOR_SHARE = 0.8, 0.55  # of the distance that was asked for


class Curriculum:
    def __init__(self, ground: Ground, count: int, control_dt: float) -> None:
        self._centres, self._dt = ground.centres, control_dt
        self.level = torch.randint(2, (count,), device=self._centres.device)
        self.centre = self._draw_centres()
        self._asked, self._made = (self.centre.new_zeros(count) for _ in range(2))
        self.tensors = {"level": self.level, "centre": self.centre, "asked": self._asked, "made": self._made}

    def adopt_levels(self, levels: Tensor) -> None:
        """From the next episodes on, those of another number of robots."""
        self.level.copy_(levels[torch.arange(len(self.level), device=levels.device) % len(levels)])

    def has_left(self, root_pos: Tensor) -> Tensor:
        return self._distance(root_pos) > TILE_M / 2

    def update(self, command: Tensor, twist: Tensor, root_pos: Tensor, ended: Tensor, fell: Tensor) -> None:
        """Call every step. Afterwards ``centre`` is where the robots whose episodes ended start anew."""
        speed = command[:, :2].norm(dim=1)
        asked = self._asked + self._dt * speed
        made = self._made + self._dt * (command[:, :2] * twist[:, :2]).sum(1) / speed.clamp(min=1e-6)
        up = ~fell & (self._distance(root_pos) > _FAR_M) & (made > _GOOD_SHARE * asked)
        down = fell | ((asked > _FAR_M) & (made < _POOR_SHARE * asked))
        level = (self.level + ended * (up.long() - down.long())).clamp(min=0)
        # Past the top, any level: the easy ones must not be forgotten.
        levels = self._centres.shape[1]
        torch.where(level < levels, level, torch.randint_like(level, levels), out=self.level)
        torch.where(ended[:, None], self._draw_centres(), self.centre, out=self.centre)
        self._asked.copy_(asked * ~ended)
        self._made.copy_(made * ~ended)

    def _distance(self, root_pos: Tensor) -> Tensor:
        return (root_pos - self.centre)[:, :2].abs().amax(1)

    def _draw_centres(self) -> Tensor:
        return self._centres[torch.randint_like(self.level, len(self._centres)), self.level]
