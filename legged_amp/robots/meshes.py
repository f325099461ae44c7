"""The shapes in a makers' model, as triangles in the frames of our bodies."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from legged_amp.files import MIB
from legged_amp.robots.body_tree import compile_file
from legged_amp.robots.frames import as_matrix
from legged_amp.robots.model import Link, Robot
from legged_amp.robots.model_files import missing_mjcf_meshes, read_xml

GREY = (0.62, 0.64, 0.68)
_LARGEST_MESH = 256 * MIB

Colour = tuple[float, float, float]


@dataclass(frozen=True)
class Mesh:
    body: int
    vertices: np.ndarray
    faces: np.ndarray
    colour: Colour = GREY


def read_meshes(robot: Robot, path: Path, purpose: Literal["visual", "collision"]) -> tuple[list[Mesh], list[str]]:
    """The meshes, and the files that are missing or cannot be read. Of visuals, boxes and the like count too."""
    document, missing = read_xml(path), list[str]()
    found = _of_urdf(document, path, purpose, missing) if document.tag == "robot" else _of_mjcf(path, purpose, missing)
    meshes = [_placed(robot.links[link], *rest) for link, *rest in found if link in robot.links]
    return meshes, list(dict.fromkeys(missing))


def find_mesh_file(name: str, model: Path) -> Path | None:
    """A package is a folder of that name beside the model or above it, or in ROS_PACKAGE_PATH."""
    above = list(model.absolute().parents)
    if name.startswith(("package://", "model://")):
        package, _, inside = name.partition("://")[2].partition("/")
        searched = [*above, *map(Path, filter(None, os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)))]
        # A package's folder is often renamed, as by a download.
        candidates = [folder / package / inside for folder in searched] + [folder / inside for folder in above[:4]]
    else:
        candidates = [above[0] / (unquote(name.removeprefix("file://")) if name.startswith("file://") else name)]
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _placed(link: Link, vertices: np.ndarray, faces: np.ndarray, colour: Colour) -> Mesh:
    return Mesh(link.body, vertices @ as_matrix(link.quat).T + link.pos, np.asarray(faces), colour)


def _of_urdf(urdf: Element, path: Path, purpose: str, missing: list[str]) -> Iterator[tuple[Any, ...]]:
    named = {material.get("name"): material.find("color") for material in urdf.iterfind(".//material[color]")}
    for link in urdf.findall("link"):
        for element in link.findall(purpose):
            shape, material = element.find("geometry/*"), element.find("material")
            if shape is None or (purpose == "collision" and shape.tag != "mesh"):
                continue
            try:
                origin = element.find("origin")
                turn = Rotation.from_euler("xyz", _numbers(origin, "rpy", "0 0 0")).as_matrix()
                paint = None if material is None else named.get(material.get("name"))
                colour = GREY if paint is None else tuple(_numbers(paint, "rgba", "1 1 1 1")[:3])
                for part, pose in _parts(shape, path):
                    scaled = trimesh.transform_points(part.vertices, pose) * _numbers(shape, "scale", "1")
                    vertices = scaled @ turn.T + _numbers(origin, "xyz", "0")
                    own = getattr(getattr(part.visual, "material", None), "baseColorFactor", None)
                    yield link.get("name"), vertices, part.faces, colour if own is None else tuple(own[:3] / 255)
            except Exception:  # each mesh format's reader fails in its own way
                missing.append(shape.get("filename", shape.tag))


def _parts(shape: Element, model: Path) -> list[tuple[Any, np.ndarray]]:
    """Each with its 4 x 4 pose. To have trimesh apply that would copy every texture."""
    if shape.tag == "box":
        return [(trimesh.creation.box(_numbers(shape, "size", "")), np.eye(4))]
    if shape.tag == "sphere":
        return [(trimesh.creation.icosphere(2, float(shape.attrib["radius"])), np.eye(4))]
    if shape.tag != "mesh":
        return [(trimesh.creation.cylinder(float(shape.attrib["radius"]), float(shape.attrib["length"])), np.eye(4))]
    file = find_mesh_file(shape.attrib["filename"], model)
    if file is None or file.stat().st_size > _LARGEST_MESH:
        raise FileNotFoundError
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    scene = trimesh.load_scene(file)
    in_metres = np.diag([*[trimesh.units.unit_conversion(scene.units or "meters", "meters")] * 3, 1])
    nodes = (scene.graph[node] for node in scene.graph.nodes_geometry)
    placed = [(scene.geometry[name], in_metres @ pose) for pose, name in nodes]
    if parts := [(part, pose) for part, pose in placed if len(getattr(part, "faces", ()))]:
        return parts
    raise ValueError


def _of_mjcf(path: Path, purpose: str, missing: list[str]) -> Iterator[tuple[Any, ...]]:
    try:
        model = compile_file(path)
    except ValueError as error:
        missing += missing_mjcf_meshes(path) or [" ".join(str(error).split())]
        return
    geoms = [model.geom(index) for index in np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)]
    solid = [geom for geom in geoms if geom.contype[0] or geom.conaffinity[0]]
    for geom in solid if purpose == "collision" else [geom for geom in geoms if geom not in solid] or solid:
        mesh = geom.dataid[0]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        colour = tuple((model.mat_rgba[geom.matid[0]] if geom.matid[0] >= 0 else geom.rgba)[:3])
        yield model.body(geom.bodyid[0]).name, vertices @ as_matrix(geom.quat).T + geom.pos, faces.copy(), colour


def _numbers(element: Element | None, key: str, default: str) -> np.ndarray:
    return np.array((default if element is None else element.get(key, default)).split(), dtype=float)
