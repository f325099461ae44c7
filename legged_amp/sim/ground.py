"""The terrain's height under any point, on a device."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from legged_amp.sim.terrain import Terrain


class Ground:
    def __init__(self, terrain: Terrain, device: torch.device) -> None:
        self._image = torch.tensor(terrain.heights.T.copy(), device=device)[None, None]
        self._half_extent = torch.tensor(terrain.half_extent, dtype=torch.float32, device=device)
        self.centres = torch.tensor(terrain.centres, dtype=torch.float32, device=device)

    def __call__(self, xy: Tensor) -> Tensor:
        points = (xy / self._half_extent).reshape(1, 1, -1, 2)
        return grid_sample(self._image, points, padding_mode="border", align_corners=True).reshape(xy.shape[:-1])
