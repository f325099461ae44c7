"""Frames as line drawings, for machines with no OpenGL library."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from legged_amp.viewing.shapes import bones
from legged_amp.viewing.take import FIELD_OF_VIEW_DEGREES, Take, frames_of

_OVERSAMPLING = 2
_GRID_CELLS = 7


def paint(take: Take, width: int, height: int) -> Iterator[Image.Image]:
    figures = [(_lines(take, take.poses), "#30343c")]
    figures += [] if take.ghost is None else [(_lines(take, take.ghost), "#7fb0f5")]
    figures += [] if take.skeleton is None else [(take.skeleton, "#f2801a")]
    size = np.array([width, height]) * _OVERSAMPLING
    for frame, (target, away) in enumerate(zip(*take.cameras(), strict=True)):
        image = Image.new("RGB", tuple(size), "#eef1f7")
        pen, thickness = ImageDraw.Draw(image), max(1, size[1] // 110)
        layers = [(_grid(take, target), "#bfc6d2", 1 + thickness // 5)]
        if take.seen is not None:
            layers.append((take.seen[frame, :, None] + [[0, 0, 0], [0, 0, 0.01]], "#e64026", thickness))
        layers += [(lines[frame], colour, thickness) for lines, colour in figures[::-1]]
        for lines, colour, line_width in layers:
            for line in _project(lines, target, away, size):
                pen.line(line.ravel().tolist(), colour, int(line_width))
        yield image.reduce(_OVERSAMPLING)


def _lines(take: Take, poses: np.ndarray) -> np.ndarray:
    frames = frames_of(take.robot, poses)
    return np.array([(frames.origins[:, body], frames.point(body, end)) for body, end in bones(take.robot)]).transpose(
        2, 0, 1, 3
    )


def _grid(take: Take, around: np.ndarray) -> np.ndarray:
    """Lines along X and along Y, each of many points, so that they can follow the terrain."""
    cell, steps = take.size / 4, np.linspace(-_GRID_CELLS, _GRID_CELLS, 8 * _GRID_CELLS + 1)
    across, along = np.meshgrid(steps[::4], steps, indexing="ij")
    xy = (np.concatenate([np.dstack([across, along]), np.dstack([along, across])]) + (around[:2] / cell).round()) * cell
    return np.dstack([xy, take.tile.height_at(xy) if take.tile else np.zeros(xy.shape[:2])])


def _project(points: np.ndarray, target: np.ndarray, away: np.ndarray, size: np.ndarray) -> np.ndarray:
    forward = -away / np.linalg.norm(away)
    right = np.cross(forward, (0, 0, 1)) / np.linalg.norm(forward[:2])
    seen = (points - target - away) @ np.stack([right, np.cross(forward, right), forward], 1)
    focal = size[1] / 2 / np.tan(np.radians(FIELD_OF_VIEW_DEGREES / 2))
    return size / 2 + focal * seen[..., :2] / seen[..., 2:].clip(min=0.05)
