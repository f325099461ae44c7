"""The ground around each robot, for the critic alone."""

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.robots.mirror import Reflection
from legged_amp.robots.posture import Posture

# All within a tile's flat centre, so an episode's first scan is zeros on any tile.
_AHEAD_M = (-0.35, -0.2, -0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
_LEFT_M = (-0.3, -0.13, 0.13, 0.3)


class HeightScan:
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
