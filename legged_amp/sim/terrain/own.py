"""A user's own terrain, from a height image or a mesh."""

import io
import logging
import warnings
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageOps

from legged_amp.configs.experiment import TerrainSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, read_bytes
from legged_amp.sim.terrain.tiles import TILE_M, Relief

_IMAGES, _MESHES = (".png", ".tif", ".tiff", ".pgm", ".bmp", ".jpg", ".jpeg"), (".obj", ".stl", ".ply", ".glb")
_FINEST_CELL_M, _MOST_CELLS = 0.025, 320
_MOST_BYTES, _MOST_PIXELS, _MOST_TRIANGLES = 64 * MIB, 8192**2, 500_000
_WIDTHS_M, _HEIGHTS_M = (2.0, TILE_M - 4), (0.001, 10.0)


def read_own_terrain(settings: TerrainSettings) -> Relief | None:
    if settings.file is None:
        return None
    path = Path(settings.file)
    if path.suffix.lower() not in _IMAGES + _MESHES:
        raise LeggedAmpError(
            f"{path}: a terrain is a height image ({', '.join(_IMAGES)}) or a mesh ({', '.join(_MESHES)}). "
            "Export it as one of those."
        )
    data = io.BytesIO(read_bytes(path, _MOST_BYTES))
    heights, cell = (_of_image if path.suffix.lower() in _IMAGES else _of_mesh)(path, data, settings)
    if not _HEIGHTS_M[0] <= (span := float(np.ptp(heights))) <= _HEIGHTS_M[1]:
        raise LeggedAmpError(
            f"{path}: its heights span {span:.3g} m, outside the limits of {_HEIGHTS_M[0]:g} to {_HEIGHTS_M[1]:g} m. "
            "Give ground that is not flat, in metres."
        )
    return Relief((heights - heights.min()).astype(np.float32), cell)


def _of_image(path: Path, data: io.BytesIO, settings: TerrainSettings) -> tuple[np.ndarray, float]:
    """X is to the right in it, and Y is up."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(data) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise ValueError(f"it has over {_MOST_PIXELS:,} pixels")
            grey = ImageOps.exif_transpose(image).convert("F")
    except Exception as error:  # each format's reader fails in its own way
        cause = "it is damaged, or of another format" if isinstance(error, Image.UnidentifiedImageError) else error
        raise LeggedAmpError(f"{path}: cannot be read as an image: {cause}. Save it again, as a grey PNG.") from error
    values = np.asarray(grey)
    if not np.isfinite(values).all():
        raise LeggedAmpError(f"{path}: some of its heights are not numbers. Fill them in.")
    counts, cell = _grid(path, settings.own_width * np.array(grey.size) / max(grey.size))
    heights = np.asarray(grey.resize((int(counts[0]), int(counts[1])), Image.Resampling.BILINEAR))[::-1].T
    return (heights - values.min()) * settings.own_height / (np.ptp(values) or 1), cell


def _of_mesh(path: Path, data: io.BytesIO, settings: TerrainSettings) -> tuple[np.ndarray, float]:
    """Its top surface. Where nothing of it is under a point, the ground is at its lowest."""
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        mesh = trimesh.load_mesh(data, file_type=path.suffix.lower()[1:], process=False, skip_materials=True)
        vertices, triangles = np.array(mesh.vertices), np.array(mesh.faces)
        if not (len(triangles) and np.isfinite(vertices[triangles]).all()):
            raise ValueError
    except Exception as error:  # each format's reader fails in its own way
        raise LeggedAmpError(f"{path}: is damaged, or holds no triangles. Export it again.") from error
    if len(triangles) > _MOST_TRIANGLES:
        raise LeggedAmpError(
            f"{path}: {len(triangles):,} triangles are past the limit of {_MOST_TRIANGLES:,}. Decimate the mesh."
        )
    is_y_up = settings.own_up_axis == "y" or (settings.own_up_axis is None and path.suffix.lower() == ".glb")
    vertices = vertices[:, [0, 2, 1]] * (1, -1, 1) if is_y_up else vertices
    low, high = vertices.min(0), vertices.max(0)
    if settings.own_up_axis is None and (high - low)[2] > (high - low)[:2].min():
        raise LeggedAmpError(
            f"{path}: with {'Y' if is_y_up else 'Z'} up, it is taller than it is wide. "
            "Say which way is up in it, with --terrain.own_up_axis y or z."
        )
    counts, cell = _grid(path, (high - low)[:2])
    # A hair inside, so that no ray passes along the rim or an upright face.
    x, y = ((low + high)[i] / 2 + 0.9999 * cell * (np.arange(n) - (n - 1) / 2) + 1e-5 for i, n in enumerate(counts))
    depths = _depths(vertices, triangles, np.stack(np.meshgrid(x, y, high[2] + 1, indexing="ij"), -1).reshape(-1, 3))
    return np.where(depths < 0, low[2], high[2] + 1 - depths).reshape(counts), cell


def _grid(path: Path, extent: np.ndarray) -> tuple[np.ndarray, float]:
    if extent.min() < _WIDTHS_M[0] or extent.max() > _WIDTHS_M[1]:
        raise LeggedAmpError(
            f"{path}: it is {extent[0]:.3g} by {extent[1]:.3g} m, and each side must be {_WIDTHS_M[0]:g} to "
            f"{_WIDTHS_M[1]:g} m. Give a mesh in metres, or set terrain.own_width for an image, or crop it."
        )
    cell = max(_FINEST_CELL_M, float(extent.max()) / _MOST_CELLS)
    return (extent / cell + 1e-6).astype(int) + 1, cell


def _depths(vertices: np.ndarray, triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Straight down from each point to the mesh, or -1."""
    scene = mujoco.MjSpec()
    # A last vertex off any plane, since MuJoCo wants four.
    mesh = scene.add_mesh(name="own", uservert=[*vertices.ravel(), *vertices.min(0) - 1], userface=triangles.ravel())
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="own", contype=0, conaffinity=0)
    model = scene.compile()
    data, down = mujoco.MjData(model), np.array([0.0, 0, -1])
    mujoco.mj_kinematics(model, data)
    return np.array([mujoco.mj_rayMesh(model, data, 0, point, down) for point in points])
