"""The terrain on a device: its height under any point, and the boxes that are nearest to a robot."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot
from legged_amp.sim.terrain.tiles import EDGE_GRID_M, TILE_M, Terrain

_BINS = round(TILE_M / EDGE_GRID_M)
_FAR_BELOW = [0.0, 0, -100, 1, 0, 0, 0, 0.1, 0.1, 0.1]
_STRIDE_OF_HEIGHT = 0.6


class _Tiles:
    def __init__(self, terrain: Terrain, device: torch.device) -> None:
        self.terrain, self._levels, self._device = terrain, len(terrain.rows[0]), device
        counts = np.array([len(terrain.rows), self._levels])
        self._corner, self._last = self.tensor(-counts * TILE_M / 2), self.tensor(counts - 1)

    def tensor(self, values: object) -> Tensor:
        return torch.tensor(np.array(values), dtype=torch.float32, device=self._device)

    def middle_of(self, xy: Tensor) -> Tensor:
        """Of the tile that holds each point."""
        return xy - self._locate(xy)[1]

    def _locate(self, xy: Tensor) -> tuple[Tensor, Tensor]:
        """Each point's tile, and its place from that tile's middle."""
        places = xy.nan_to_num() - self._corner
        cell = (places.detach() / TILE_M).floor().clamp(min=0).minimum(self._last)
        return (cell[..., 0] * self._levels + cell[..., 1]).long(), places - TILE_M * (cell + 0.5)


class Ground(_Tiles):
    """Exact at the edges. A gap counts as filled, since nothing stands in one, and only ``seen`` shows it."""

    def __init__(self, terrain: Terrain, device: torch.device) -> None:
        super().__init__(terrain, device)
        tiles, middles = terrain.tiles, (np.arange(_BINS) + 0.5) * EDGE_GRID_M - TILE_M / 2
        firsts = np.cumsum([0, *(tile.tops.size for tile in tiles)])
        # A box's index is the sum of a number for its place along X and one for its place along Y.
        along_x = [t.x_edges.searchsorted(middles) * t.tops.shape[1] + n for t, n in zip(tiles, firsts, strict=False)]
        along_y = [tile.y_edges.searchsorted(middles) for tile in tiles]
        self._along_x, self._along_y = (self.tensor(table).long().flatten() for table in (along_x, along_y))
        self._tops = self.tensor(np.concatenate([tile.tops.ravel() for tile in tiles]))
        self._footing = self.tensor(np.concatenate([tile.footing.ravel() for tile in tiles]))
        self._slopes = self.tensor(np.concatenate([tile.slopes.repeat(tile.tops.shape[1]) for tile in tiles]))
        self._reliefs = [
            (
                self.tensor(relief.heights.T)[None, None],
                self.tensor(relief.half_extent),
                self.tensor([tile.relief_scale * (tile.relief is relief) for tile in tiles]),
            )
            for row in terrain.rows
            if (relief := row[-1].relief)
        ]

    def __call__(self, xy: Tensor) -> Tensor:
        return self._heights(xy, self._footing)

    def seen(self, xy: Tensor) -> Tensor:
        return self._heights(xy, self._tops)

    def _heights(self, xy: Tensor, tops: Tensor) -> Tensor:
        tile, local = self._locate(xy)
        bins = (local.detach() / EDGE_GRID_M + _BINS / 2).clamp(0, _BINS - 1).long() + _BINS * tile[..., None]
        box = self._along_x.take(bins[..., 0]) + self._along_y.take(bins[..., 1])
        heights = torch.addcmul(tops.take(box), self._slopes.take(box), local[..., 0])
        for image, half_extent, scales in self._reliefs:
            points = local / half_extent
            sampled = grid_sample(image, points.reshape(1, 1, -1, 2), align_corners=True).view_as(heights)
            heights = heights + sampled * scales.take(tile) * (points.abs().amax(-1) <= 1)
        return heights


class NearbyBoxes(_Tiles):
    """MuJoCo would test every collider against every box. So each robot has a few, which are moved along with it."""

    def __init__(self, terrain: Terrain, count: int, device: torch.device) -> None:
        super().__init__(terrain, device)
        self._count, self._most = count, max(count, *(len(tile.boxes) for tile in terrain.tiles))

        def padded(rows: np.ndarray, filling: object) -> np.ndarray:
            return np.concatenate([rows, np.full((self._most - len(rows), *rows.shape[1:]), filling)])

        self._boxes = self.tensor([padded(tile.boxes, _FAR_BELOW) for tile in terrain.tiles]).flatten(0, 1)
        outlines = self.tensor([padded(tile.outlines, 10 * TILE_M) for tile in terrain.tiles])
        self._lows, self._highs = outlines.permute(2, 0, 3, 1).contiguous()

    def __call__(self, xy: Tensor) -> Tensor:
        """(robots, count, 10), as ``Tile.boxes`` has them."""
        tile, local = self._locate(xy)
        local = local[..., None]
        apart = local - local.clamp(self._lows.index_select(0, tile), self._highs.index_select(0, tile))
        nearest = apart.square().sum(1).topk(self._count, largest=False, sorted=False).indices
        return self._boxes[self._most * tile[:, None] + nearest]


def reach_of(robot: Robot) -> float:
    """How far from under its root a walking robot touches the ground."""
    pose = Frames.at_default(robot)
    feet = np.concatenate([pose.point(foot.body, foot.pos) for foot in robot.feet])
    return float(np.linalg.norm(feet[:, :2], axis=1).max() + _STRIDE_OF_HEIGHT * np.abs(feet[:, 2]).max())
