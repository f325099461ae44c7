"""What terrain is made of: tiles of boxes, some with a height field on top. Workers import this, so it has no torch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

TILE_M = 24.0
"""From one tile's middle to the next. The outermost boxes fill what the obstacles leave."""
EDGE_GRID_M = 0.005
"""Every edge of a box lies on a multiple of this."""
_THICKNESS_M = 0.5  # below the tile's lowest top
_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_SIDES = np.array([[1, 5, 7, 3], [0, 2, 6, 4], [4, 6, 7, 5], [0, 1, 3, 2], [2, 3, 7, 6], [0, 4, 5, 1]])


class Relief(NamedTuple):
    """A height field about the origin."""

    heights: np.ndarray
    """(x, y) samples, m, none of them below 0."""
    cell: float

    @property
    def half_extent(self) -> np.ndarray:
        return (np.array(self.heights.shape) - 1) * self.cell / 2

    def height_at(self, xy: np.ndarray) -> np.ndarray:
        cells = ((xy + self.half_extent) / self.cell).reshape(-1, 2).T
        return map_coordinates(self.heights, cells, order=1).reshape(xy.shape[:-1])

    def mesh(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = (np.linspace(-half, half, n) for half, n in zip(self.half_extent, self.heights.shape, strict=True))
        vertices = np.stack([*np.meshgrid(x, y, indexing="ij"), self.heights], -1)
        corners, row = np.arange(self.heights.size).reshape(self.heights.shape)[:-1, :-1, None], len(y)
        return vertices.reshape(-1, 3), np.add(corners, [0, row, row + 1, 0, row + 1, 1]).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Tile:
    """A grid of boxes, which may slope along X. Robots set off from its middle, and the exam goes along X."""

    kind: str
    level: int
    size: float
    """Of its obstacles, in the kind's own unit."""
    centre: tuple[float, float]
    end: float
    """From the middle to where the obstacles end."""
    x_edges: np.ndarray
    y_edges: np.ndarray
    """Between the boxes, from the middle."""
    tops: np.ndarray
    """(columns, rows): each top's height, or for a sloping one the height that it would have at X = 0."""
    slopes: np.ndarray
    """(columns,)."""
    footing: np.ndarray
    """Like ``tops``, with the gaps filled to their rims."""
    relief: Relief | None = None
    relief_scale: float = 1.0

    def height_at(self, xy: np.ndarray, in_gaps: bool = True) -> np.ndarray:
        local = np.asarray(xy) - self.centre
        column, row = (np.searchsorted(edges, local[..., i], "right") for i, edges in enumerate(self._edges))
        heights = (self.tops if in_gaps else self.footing)[column, row] + self.slopes[column] * local[..., 0]
        return heights + self.relief_scale * self.relief.height_at(local) if self.relief else heights

    def holds(self, xy: np.ndarray) -> bool:
        return bool(np.abs(xy - self.centre).max() < TILE_M / 2 - 1)

    @cached_property
    def outlines(self) -> np.ndarray:
        """(boxes, 2, 2): the least and the greatest corner of each top, from the middle and seen from above."""
        x, y = (np.array([-TILE_M / 2, *edges, TILE_M / 2]) for edges in self._edges)
        corners = np.stack(np.meshgrid(x, y, indexing="ij"), -1)
        return np.stack([corners[:-1, :-1], corners[1:, 1:]], 2).reshape(-1, 2, 2)

    @cached_property
    def boxes(self) -> np.ndarray:
        """(boxes, 10): the centre, the orientation as wxyz, and the half sizes."""
        middle, half = self.outlines.mean(1), np.diff(self.outlines, axis=1)[:, 0] / 2
        slope = self.slopes.repeat(self.tops.shape[1])
        top, angle = self.tops.ravel() + slope * middle[:, 0], np.arctan(slope)
        depth, zero = np.where(slope, _THICKNESS_M, top - top.min() + _THICKNESS_M) / 2, 0 * top
        x, y = (middle + self.centre).T
        place = [x + depth * np.sin(angle), y, top - depth * np.cos(angle)]
        turn = [np.cos(angle / 2), zero, -np.sin(angle / 2), zero]
        return np.column_stack([*place, *turn, half[:, 0] / np.cos(angle), half[:, 1], depth])

    def mesh(self) -> tuple[np.ndarray, np.ndarray]:
        """Vertices, and triangles that face outward."""
        boxes, (x, y, z) = self.boxes, (self.boxes[:, None, 7:] * _CORNERS).transpose(2, 0, 1)
        angle = -2 * np.arctan2(boxes[:, 5:6], boxes[:, 3:4])
        turned = np.stack([x * np.cos(angle) - z * np.sin(angle), y, x * np.sin(angle) + z * np.cos(angle)], -1)
        vertices = (boxes[:, None, :3] + turned).reshape(-1, 3)
        triangles = (8 * np.arange(len(boxes))[:, None, None] + _SIDES[:, [0, 1, 2, 0, 2, 3]]).reshape(-1, 3)
        if self.relief is None:
            return vertices, triangles
        points, faces = self.relief.mesh()
        return joined([(vertices, triangles), (points * (1, 1, self.relief_scale) + (*self.centre, 0), faces)])

    def add_relief_to(self, scene: Any, **looks: Any) -> None:
        """To MuJoCo's ``MjSpec``, as a height field."""
        if relief := self.relief:
            (columns, rows), top, name = relief.heights.shape, float(relief.heights.max()), f"{self.kind} {self.level}"
            size, shares = (*relief.half_extent, top * self.relief_scale, 1), relief.heights.T.flatten() / top
            scene.add_hfield(name=name, size=size, nrow=rows, ncol=columns, userdata=shares)
            geom = scene.worldbody.add_geom(hfieldname=name, pos=(*self.centre, 0), contype=0, **looks)
            geom.type = type(geom.type).mjGEOM_HFIELD

    @property
    def _edges(self) -> tuple[np.ndarray, np.ndarray]:
        return self.x_edges, self.y_edges


@dataclass(frozen=True, eq=False)
class Terrain:
    rows: tuple[tuple[Tile, ...], ...]
    """A row for each kind, along Y, with a tile for each level. The middle of them all is the origin."""

    @property
    def tiles(self) -> list[Tile]:
        return [tile for row in self.rows for tile in row]

    def most_boxes_within(self, reach: float) -> int:
        """Of any one place."""
        places = np.stack(np.meshgrid(*[np.arange(-4, 4, 0.1)] * 2), -1).reshape(-1, 1, 2)
        outlines = (row[-1].outlines for row in self.rows)
        distances = (np.linalg.norm(places - places.clip(own[:, 0], own[:, 1]), axis=-1) for own in outlines)
        return max(int((own < reach).sum(1).max()) for own in distances)

    def for_a_worker(self) -> dict[str, Any]:
        """As JSON can hold it. The levels of a row share their relief."""
        reliefs = [
            {
                "heights": tiles[0].relief.heights.tolist(),
                "cell": tiles[0].relief.cell,
                "places": [(*tile.centre, tile.relief_scale) for tile in tiles],
            }
            for row in self.rows
            if (tiles := [tile for tile in row if tile.relief]) and tiles[0].relief
        ]
        return {"boxes": np.concatenate([tile.boxes for tile in self.tiles]).tolist(), "reliefs": reliefs}


def joined(meshes: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    firsts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    triangles = [own + first for (_, own), first in zip(meshes, firsts, strict=False)]
    return np.concatenate([vertices for vertices, _ in meshes]), np.concatenate(triangles)
