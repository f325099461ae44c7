"""Robots on rough ground: which tile each starts on, and the heights around it."""

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.robots.mirror import Reflection
from legged_amp.robots.posture import Posture
from legged_amp.sim.ground import Ground
from legged_amp.sim.terrain import TILE_M

_FAR_M = 2.0
_SCATTER_M, _REACH_M = 3.0, 0.35  # a robot is set down above the highest ground within its reach
_GOOD_SHARE, _POOR_SHARE = 0.8, 0.55  # of the distance that was asked for
# All within a tile's flat centre, so an episode's first scan is zeros on any tile.
_AHEAD_M = (-0.35, -0.2, -0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_LEFT_M = (-0.3, -0.13, 0.13, 0.3)


class Curriculum:
    """A robot that gets far moves up a level, and one that fails moves down."""

    def __init__(self, ground: Ground, count: int, control_dt: float, spread_out: bool = False) -> None:
        """``spread_out`` starts robots all over their tiles, and not at the flat middle."""
        self._ground, self._centres, self._dt, self._spread_out = ground, ground.centres, control_dt, spread_out
        self._footprint = torch.cartesian_prod(*[self._centres.new_tensor([-_REACH_M, 0, _REACH_M])] * 2)
        self.level = torch.randint(2, (count,), device=self._centres.device)
        self.centre = self._draw_centres()
        self._asked, self._made = (self.centre.new_zeros(count) for _ in range(2))
        self.tensors = {"level": self.level, "centre": self.centre, "asked": self._asked, "made": self._made}

    def adopt_levels(self, levels: Tensor) -> None:
        """From the next episodes on, those of another number of robots."""
        self.level.copy_(levels[torch.arange(len(self.level), device=levels.device) % len(levels)])

    def has_left(self, root_pos: Tensor) -> Tensor:
        first = self._centres[0, 0, :2]
        middle = first + TILE_M * ((self.centre[:, :2] - first) / TILE_M).round()
        return (root_pos[:, :2] - middle).abs().amax(1) > TILE_M / 2

    def update(self, command: Tensor, twist: Tensor, root_pos: Tensor, ended: Tensor, fell: Tensor) -> None:
        """Call every step. Afterwards ``centre`` is where the robots whose episodes ended start anew."""
        velocity = command[:, :2]
        speed = velocity.norm(dim=1)
        asked = self._asked + self._dt * speed
        made = self._made + self._dt * (velocity * twist[:, :2]).sum(1) / speed.clamp(min=1e-6)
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
        middles = self._centres[torch.randint_like(self.level, len(self._centres)), self.level]
        if not self._spread_out:
            return middles
        places = middles[:, :2] + _SCATTER_M * (2 * torch.rand_like(middles[:, :2]) - 1)
        return torch.cat([places, self._ground(places[:, None] + self._footprint).amax(1, keepdim=True)], 1)


class HeightScan:
    """For the critic alone."""

    def __init__(self, device: torch.device) -> None:
        self._ahead, self._left = torch.cartesian_prod(torch.tensor(_AHEAD_M), torch.tensor(_LEFT_M)).to(device).T
        order = torch.arange(len(self._ahead)).view(len(_AHEAD_M), -1).flip(1).flatten()
        self.reflection = Reflection(order, torch.ones(len(order)))

    def __call__(self, posture: Posture) -> Tensor:
        """Heights above the ground under the feet, on a grid that turns with the robot."""
        state = posture.state
        if posture.ground is None:
            return state.packed.new_zeros(len(state.packed), len(self._ahead))
        heading = rotations.heading(state.root_quat_w)[:, None]
        cos, sin = heading.cos(), heading.sin()
        offsets = torch.stack([cos * self._ahead - sin * self._left, sin * self._ahead + cos * self._left], -1)
        return posture.ground(state.root_pos_w[:, None, :2] + offsets) - posture.ground_heights.mean(-1, keepdim=True)
