"""The kinds of terrain, and the tile of each at a level."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from legged_amp.configs.experiment import TERRAIN_KINDS, TerrainSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.sim.terrain.tiles import EDGE_GRID_M, TILE_M, Relief, Terrain, Tile

FLAT_CENTRE_M = 0.8
"""From a tile's middle to where its obstacles begin."""
_END_M, _GAP_DEPTH_M, _BUMP_WIDTH_M = 2.6, 0.6, 0.2
_NARROWEST_GAP_M = 0.08  # a map would miss a narrower one, and the curriculum would never get past it
_USUAL_SHARE_OF_LEVELS = 2 / 3
_OTHER_SPACING = (0.85, 1.25)  # on the side that the exam does not cross, so that no one rhythm is learned


@dataclass(frozen=True, eq=False)
class Landscape:
    """What a run's terrains are made from."""

    settings: TerrainSettings = field(default_factory=TerrainSettings)
    own: Relief | None = None
    """From ``terrain.file``."""

    @property
    def shares(self) -> dict[str, float]:
        """Of the kinds that are trained on. The two ways of a slope or of stairs halve theirs."""
        every = {
            kind: getattr(self.settings, f"{kind.split()[0]}_share") / len(kind.split())
            for kind in TERRAIN_KINDS
            if kind != "own" or self.own
        }
        return {kind: share for kind, share in every.items() if share}

    @cached_property
    def for_training(self) -> Terrain | None:
        """None is a flat floor."""
        return self.terrain(list(self.shares), range(self.settings.levels + 1)) if self.settings.levels else None

    def terrain(self, kinds: Sequence[str], levels: Sequence[int]) -> Terrain:
        x, y = (TILE_M * (np.arange(len(each)) - (len(each) - 1) / 2) for each in (kinds, levels))
        rows = [
            tuple(self._tile(kind, level, (float(ahead), float(left))) for level, left in zip(levels, y, strict=True))
            for kind, ahead in zip(kinds, x, strict=True)
        ]
        return Terrain(tuple(rows))

    def tile(self, kind: str, level: int) -> Tile:
        """By itself, at the origin."""
        return self._tile(kind, level, (0.0, 0.0))

    def usual_tile(self, level: int | None = None) -> Tile | None:
        """What shows a run on its ground: its own terrain, or else stairs. By default at two thirds of the top."""
        if not self.settings.levels:
            return None
        kind = next(kind for kind in ("own", "stairs up", *self.shares) if kind in self.shares)
        return self.tile(kind, level or math.ceil(_USUAL_SHARE_OF_LEVELS * self.settings.levels))

    def _tile(self, kind: str, level: int, centre: tuple[float, float]) -> Tile:
        random = np.random.default_rng([TERRAIN_KINDS.index(kind), level])
        size, none, flat = self._size(kind, level), np.zeros(0), np.zeros((1, 1))
        if kind in ("rough", "own") or not size:
            relief = None if not size else self.own if kind == "own" else _BUMPS
            end = float(self.own.half_extent[0]) if kind == "own" and self.own else _END_M
            return Tile(kind, level, size, centre, end, none, none, flat, flat[0], flat, relief, size)
        if kind == "boxes":
            count = max(1, round((_END_M - FLAT_CENTRE_M) / self.settings.spacing))
            outward = _on_the_grid(FLAT_CENTRE_M + self.settings.spacing * np.arange(count + 1))
            edges = np.concatenate([-outward[::-1], outward])
            tops = size * random.uniform(-0.5, 0.5, [len(edges) + 1] * 2)
            # The way of the exam has the whole size, up and down.
            tops[count + 1 :, count + 1] = size * (np.arange(count + 2) % 2 - 0.5)
            return Tile(kind, level, size, centre, edges[-1], edges, edges, tops, 0 * tops[0], tops)
        ahead, behind = (self._outward(kind, size, random, spread) for spread in ((1.0, 1.0), _OTHER_SPACING))
        starts, tops, slopes, footing = np.concatenate([behind[::-1] * (-1, 1, -1, 1), np.zeros((1, 4)), ahead]).T
        edges = _on_the_grid(np.delete(starts, len(behind)))
        return Tile(kind, level, size, centre, edges[-1], edges, none, tops[:, None], slopes, footing[:, None])

    def _size(self, kind: str, level: int) -> float:
        if kind != "own":
            least = _NARROWEST_GAP_M * (kind == "gaps" and level > 0)
            return round(least + level * getattr(self.settings, _SIZES[kind.split()[0]]), 6)
        if self.own is None:
            raise LeggedAmpError("The run has no terrain of its own. Choose another kind, or give --terrain.file.")
        return min(1.0, level / max(1, self.settings.levels))

    def _outward(self, kind: str, size: float, random: np.random.Generator, spread: tuple[float, float]) -> np.ndarray:
        """For each box beyond the middle: where it starts, its top, its slope and its footing."""
        settings, way = self.settings, -1 if kind.endswith("down") else 1
        if kind.startswith("slope"):
            slope = way * math.tan(math.radians(size))
            foot, head = -slope * FLAT_CENTRE_M, slope * (_END_M - FLAT_CENTRE_M)
            return np.array([[FLAT_CENTRE_M, foot, slope, foot], [_END_M, head, 0, head]])
        if kind.startswith("stairs"):
            widths = settings.tread * random.uniform(*spread, settings.steps - 1)
            tops = way * size * np.arange(1, settings.steps + 1)
        elif kind == "kerbs":
            widths, tops = settings.spacing * random.uniform(*spread, 2), size * np.array([1, 0, 1])
        else:
            widths = np.array([size, settings.spacing * random.uniform(*spread), size])
            tops = -_GAP_DEPTH_M * np.array([1, 0, 1, 0])
        return np.column_stack([FLAT_CENTRE_M + np.cumsum([0, *widths]), tops, 0 * tops, tops * (kind != "gaps")])


def describe_size(kind: str, size: float) -> str:
    if kind == "own":
        return f"{size:.0%} of its height"
    return f"{size:g} deg" if kind.startswith("slope") else f"{100 * size:g} cm"


def _on_the_grid(edges: np.ndarray) -> np.ndarray:
    return (edges / EDGE_GRID_M).round() * EDGE_GRID_M


def _bumps() -> Relief:
    """From 0 to 1, with a level middle and a rim that meets the floor."""
    knots = round(2 * _END_M / _BUMP_WIDTH_M) + 1
    heights = np.pad(np.random.default_rng(0).uniform(0, 1, [knots - 2] * 2), 1)
    is_central = np.abs(np.arange(knots) - knots // 2) * _BUMP_WIDTH_M < FLAT_CENTRE_M + 1e-6
    heights[np.ix_(is_central, is_central)] = 0.5
    return Relief(heights.astype(np.float32), _BUMP_WIDTH_M)


_SIZES = {"slope": "slope", "stairs": "step", "rough": "bump", "kerbs": "kerb", "boxes": "box", "gaps": "gap"}
_BUMPS = _bumps()
