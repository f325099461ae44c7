"""A robot's looks: its makers' meshes, thinned until software can draw them, or else simple shapes."""

import logging
from collections import defaultdict
from pathlib import Path

import fast_simplification
import numpy as np
import trimesh

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.frames import as_matrix
from legged_amp.robots.meshes import Mesh, read_meshes
from legged_amp.robots.model import Collider, Robot
from legged_amp.robots.spec import find_model
from legged_amp.viewing.take import size_of

log = logging.getLogger(__name__)

_TRIANGLES, _LEAST_IN_A_PART = 24_000, 150
_DARK = (0.25, 0.26, 0.3)


def robot_shapes(robot: Robot) -> list[Mesh]:
    """One for each body and colour."""
    try:
        meshes, missing = read_meshes(robot, find_model(robot.model_file or "", Path()), "visual")
    except LeggedAmpError:
        meshes, missing = [], [robot.model_file] if robot.model_file else []
    if missing:
        log.warning("%s: missing or unreadable, so simple shapes stand in for '%s'.", missing[0], robot.name)
    groups = defaultdict(list)
    for mesh in meshes if meshes and not missing else _simple_shapes(robot):
        groups[mesh.body, mesh.colour].append(trimesh.Trimesh(mesh.vertices, mesh.faces))
    joined = {key: trimesh.util.concatenate(parts) for key, parts in groups.items()}
    area = sum(whole.area for whole in joined.values())
    return [
        Mesh(body, *_thinned(whole, max(_LEAST_IN_A_PART, round(_TRIANGLES * whole.area / area))), colour)
        for (body, colour), whole in joined.items()
        if len(whole.faces) > 3
    ]


def bones(robot: Robot) -> list[tuple[int, np.ndarray]]:
    """Each as a body and the point on it that a line from its origin reaches."""
    ends = [(body.parent, body.pos) for body in robot.bodies[1:]]
    ends += [(foot.body, pos) for foot in robot.feet for pos in foot.spheres]
    return [(body, np.array(end)) for body, end in ends if np.linalg.norm(end) > 1e-3]


def _thinned(mesh: trimesh.Trimesh, triangles: int) -> tuple[np.ndarray, np.ndarray]:
    if len(mesh.faces) <= triangles:
        return np.array(mesh.vertices), np.array(mesh.faces)
    # Its thresholds suit millimetres.
    vertices, faces = fast_simplification.simplify(1000 * mesh.vertices, mesh.faces, target_count=triangles)
    return vertices / 1000, faces


def _simple_shapes(robot: Robot) -> list[Mesh]:
    thickness = 0.018 * size_of(robot)
    rods = [
        (body, trimesh.creation.cylinder(thickness, segment=[(0, 0, 0), end], sections=12))
        for body, end in bones(robot)
    ]
    solids = [(index, _solid(collider)) for index, collider in robot.colliders]
    balls = [(index, trimesh.creation.icosphere(1, 1.5 * thickness)) for index in range(1, len(robot.bodies))]
    balls += [
        (foot.body, trimesh.creation.icosphere(1, max(foot.radius, 1e-3)).apply_translation(pos))
        for foot in robot.feet
        for pos in foot.spheres
    ]
    grey = [Mesh(body, shape.vertices, shape.faces) for body, shape in rods + solids]
    return grey + [Mesh(body, shape.vertices, shape.faces, _DARK) for body, shape in balls]


def _solid(collider: Collider) -> trimesh.Trimesh:
    radius, half_length, _ = collider.size
    if collider.shape == "box":
        shape = trimesh.creation.box(2 * np.array(collider.size))
    elif collider.shape == "sphere":
        shape = trimesh.creation.icosphere(1, radius)
    else:
        shape = trimesh.creation.cylinder(radius, 2 * half_length, sections=12)
    return trimesh.Trimesh(shape.vertices @ as_matrix(collider.quat).T + collider.pos, shape.faces)
