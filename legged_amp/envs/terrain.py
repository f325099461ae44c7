"""Robots on uneven ground: which tile each starts on, and the heights around it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.configs.experiment import RandomizationSettings
from legged_amp.envs.height_map import heights_around, places_of
from legged_amp.robots.mirror import Reflection
from legged_amp.robots.posture import Posture
from legged_amp.sim.terrain.ground import Ground

_FAR_M, _BEYOND_M = 2.0, 0.7
_POOR_SHARE = 0.35  # of the distance that was asked for
_PROMOTION = 2  # levels. Many fail in a turn or with no map, and would keep the rest from the hard ones
_ANY_HEADING_SHARE, _HEAD_ON_RAD = 0.25, 0.4
_WIDTH_M, _REACH_M = 8.0, 0.35  # a robot is set down above the highest ground within its reach
_AHEAD_M = (-0.35, -0.2, -0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_LEFT_M = (-0.3, -0.13, 0.13, 0.3)


class Curriculum:
    """Each robot keeps to one kind. It moves up when it gets across, and down when it fails."""

    def __init__(
        self, ground: Ground, shares: Sequence[float], count: int, control_dt: float, spread_out: bool = False
    ) -> None:
        """``spread_out`` starts robots all over their tiles, and not at the level middle."""
        self._ground, self._dt, rows = ground, control_dt, ground.terrain.rows
        kinds = np.searchsorted(np.cumsum(shares) / sum(shares), (np.arange(count) + 0.5) / count)
        self._levels, own = len(rows[0]), [rows[kind] for kind in kinds]
        self._middles = ground.tensor([[tile.centre for tile in row] for row in own])
        self._ends = ground.tensor([min(row[-1].end, _FAR_M) if row[-1].kind == "own" else row[-1].end for row in own])
        extents = [row[-1].relief.half_extent if row[-1].relief else (row[-1].end, _WIDTH_M) for row in own]
        self._limits = ground.tensor(extents) + _BEYOND_M
        self._scatter = ground.tensor(extents) * ground.tensor([[spread_out or r[0].kind == "own"] for r in own])
        self._footprint = torch.cartesian_prod(*[ground.tensor([-_REACH_M, 0, _REACH_M])] * 2)
        self._robots = torch.arange(count, device=self._ends.device)
        self.level = torch.randint_like(self._robots, (self._levels + 1) // 2)
        self.centre = self._draw_centres()
        self._asked, self._made = (self.centre.new_zeros(count) for _ in range(2))
        self.tensors = {"level": self.level, "centre": self.centre, "asked": self._asked, "made": self._made}

    def adopt_levels(self, levels: Tensor) -> None:
        """Those of another number of robots, or of another run. Episodes that are under way keep their tiles."""
        self.level.copy_(levels[torch.arange(len(self.level)) * len(levels) // len(self.level)])
        self.level.clamp_(max=self._levels - 1)

    def go_on_from(self, top_level: int) -> None:
        """For a policy that has trained up to that level. On easy ground alone it would forget the hard."""
        self.adopt_levels(torch.randint_like(self.level, top_level // 2, top_level + 1))

    def draw_headings(self) -> Tensor:
        """Most robots face the obstacles, which lie both ways along X."""
        kind, way, turn = torch.rand(3, len(self.level), device=self.level.device)
        return torch.pi * (way < 0.5) + (2 * turn - 1) * torch.where(kind < _ANY_HEADING_SHARE, torch.pi, _HEAD_ON_RAD)

    def has_left(self, root_pos: Tensor) -> Tensor:
        return ((root_pos[:, :2] - self._ground.middle_of(self.centre[:, :2])).abs() > self._limits).any(1)

    def update(self, command: Tensor, twist: Tensor, root_pos: Tensor, ended: Tensor, fell: Tensor) -> None:
        """Call every step. Afterwards ``centre`` is where the robots whose episodes ended start anew."""
        velocity = command[:, :2]
        speed = velocity.norm(dim=1)
        asked = self._asked + self._dt * speed
        made = self._made + self._dt * (velocity * twist[:, :2]).sum(1) / speed.clamp(min=1e-6)
        is_across = (root_pos - self.centre)[:, 0].abs() > self._ends
        up = ~fell & is_across
        down = fell | (~is_across & (asked > _FAR_M) & (made < _POOR_SHARE * asked))
        level = (self.level + ended * (_PROMOTION * up.long() - down.long())).clamp(min=0)
        # Past the top, any level: the easy ones must not be forgotten.
        any_level = torch.randint_like(level, self._levels).maximum(torch.randint_like(level, self._levels))
        is_done = ended & up & (self.level == self._levels - 1)
        torch.where(is_done, any_level, level.clamp(max=self._levels - 1), out=self.level)
        torch.where(ended[:, None], self._draw_centres(), self.centre, out=self.centre)
        self._asked.copy_(asked * ~ended)
        self._made.copy_(made * ~ended)

    def _draw_centres(self) -> Tensor:
        places = self._middles[self._robots, self.level] + self._scatter * (2 * torch.rand_like(self._scatter) - 1)
        return torch.cat([places, self._ground(places[:, None] + self._footprint).amax(1, keepdim=True)], 1)


class HeightScan:
    """For the critic of a policy that cannot see."""

    def __init__(self, device: torch.device) -> None:
        self._points = torch.cartesian_prod(torch.tensor(_AHEAD_M), torch.tensor(_LEFT_M)).to(device)
        order = torch.arange(len(self._points)).view(len(_AHEAD_M), -1).flip(1).flatten()
        self.reflection = Reflection(order, torch.ones(len(order)))

    def __call__(self, posture: Posture) -> Tensor:
        """Heights above the ground under the feet, on a grid that turns with the robot."""
        state = posture.state
        if posture.ground is None:
            return state.packed.new_zeros(len(state.packed), len(self._points))
        places = places_of(state.root_pos_w, rotations.heading(state.root_quat_w), self._points)
        return posture.ground.seen(places) - posture.ground_heights.mean(-1, keepdim=True)


class MapSensor:
    """The input ``heights`` as a robot's own mapping gives it: late, shifted, noisy, and with holes or not at all.

    Each robot has its own faults. A late map is read at the place where the robot was.
    """

    def __init__(self, settings: RandomizationSettings, points: Tensor, count: int) -> None:
        self._points, self._noise = points, settings.map_noise
        delay, holes, is_lost = torch.rand(3, count, 1, device=points.device)
        shift = settings.map_shift * (2 * torch.rand(count, 3, device=points.device) - 1)
        holes = torch.where(is_lost < settings.map_lost_share, 1, settings.map_holes * holes)
        self.tensors = {"delay": settings.map_delay * delay, "shift": shift, "holes": holes}

    def __call__(self, posture: Posture) -> Tensor:
        state, (delay, shift, holes) = posture.state, self.tensors.values()
        heading = rotations.heading(state.root_quat_w) - delay[:, 0] * state.ang_vel_b[:, 2]
        heights = heights_around(posture, state.root_pos_w - delay * state.lin_vel_w + shift, heading, self._points)
        heights = heights.add(torch.randn_like(heights), alpha=self._noise)
        return heights.masked_fill(torch.rand_like(heights) < holes, torch.nan)
