"""Rough ground as one height field: a tile for each kind and level. Workers import this, so it needs no torch."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import zoom

KINDS = ("slope up", "slope down", "stairs up", "stairs down", "rough")
CELL_M = 0.05
TILE_M = 8.0
FLAT_CENTRE_M = 0.8
"""From a tile's centre to where its slope, stairs or bumps begin."""
DEGREES_PER_LEVEL, STEP_PER_LEVEL_M, BUMP_PER_LEVEL_M = 3.75, 0.02, 0.015
_TREAD_M = 0.3
_BUMP_WIDTH_M = 0.2
_RIM_M = 0.2
_APRON_M = 2.0


@dataclass(frozen=True, eq=False)
class Terrain:
    heights: np.ndarray
    """(x, y) samples, ``CELL_M`` apart, whose middle is the world's origin."""
    centres: np.ndarray
    """(kinds, levels, 3): the ground at the middle of each tile. Level 0 is flat."""

    @property
    def half_extent(self) -> np.ndarray:
        return (np.array(self.heights.shape) - 1) * CELL_M / 2


@cache
def make_terrain(top_level: int) -> Terrain:
    """Slopes and stairs are pyramids, so they are met whichever way a robot sets off. Every rim is at height 0."""
    side, apron = round(TILE_M / CELL_M), round(_APRON_M / CELL_M)
    random = np.random.default_rng(0)
    tiles = [[_tile(kind, level, side, random) for level in range(top_level + 1)] for kind in KINDS]
    heights = np.pad(np.block(tiles), (apron, apron + 1)).round(3).astype(np.float32)
    cells = apron + side // 2 + side * np.indices((len(KINDS), top_level + 1)).transpose(1, 2, 0)
    places = (cells - (np.array(heights.shape) - 1) / 2) * CELL_M
    return Terrain(heights, np.dstack([places, heights[cells[..., 0], cells[..., 1]]]))


def describe_level(kind: str, level: int) -> str:
    if kind.startswith("slope"):
        return f"level {level}, {level * DEGREES_PER_LEVEL:g} deg"
    return f"level {level}, {100 * level * (BUMP_PER_LEVEL_M if kind == 'rough' else STEP_PER_LEVEL_M):g} cm"


def _tile(kind: str, level: int, side: int, random: np.random.Generator) -> np.ndarray:
    along = np.abs(np.arange(side) - side // 2) * CELL_M
    width = TILE_M / 2 - _RIM_M - FLAT_CENTRE_M
    run = (np.maximum.outer(along, along) - FLAT_CENTRE_M).clip(0, width)
    if kind == "rough":
        knots = round(TILE_M / _BUMP_WIDTH_M)
        bumps = zoom(random.uniform(-0.5, 0.5, (knots, knots)), side / knots, order=1)
        return level * BUMP_PER_LEVEL_M * bumps * (run > 1e-6) * (run < width - 1e-6)
    if kind.startswith("slope"):
        rise = run * math.tan(math.radians(level * DEGREES_PER_LEVEL))
    else:
        rise = np.ceil(run / _TREAD_M - 1e-6) * level * STEP_PER_LEVEL_M
    return (rise - rise.max()) * (1 if kind.endswith("up") else -1)
