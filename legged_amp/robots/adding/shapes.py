"""Simple colliders: fitted to meshes so that feet can be found, and then a few that are quick to simulate."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.robots.adding.capsules import fit_capsules
from legged_amp.robots.frames import Frames, as_matrix, as_quat
from legged_amp.robots.meshes import Mesh
from legged_amp.robots.model import NO_TURN, Collider, Foot, Link, Robot
from legged_amp.robots.roles import ARM_PARTS, SIDES, UNDER_AN_ANKLE, feet_by_leg, find_roles

_LEAST_FOOT_RADIUS, _SOLE_RADIUS, _LIMB_RADIUS = 0.02, 0.007, 0.035  # in leg lengths
_USUAL_SOLE = np.array([(x, y, 0) for x in (-0.14, 0.14) for y in (-0.05, 0.05)])
_TRUNK_SHARE = 0.8  # so that a raised thigh clears it


def with_mesh_colliders(robot: Robot, meshes: Sequence[Mesh]) -> Robot:
    fitted = [(mesh.body, _fit(mesh.vertices, flat=len(robot.chain(mesh.body)) > 4)) for mesh in meshes]
    return robot.with_colliders(robot.colliders + fitted)


def rounded(foot: Foot, level: np.ndarray, leg_length: float) -> Foot:
    """A foot that ends in a point or in corners is given spheres that reach just as low.

    A point just under an ankle is all that is known of a flat foot, so it is given a sole of the usual proportions.
    """
    up = level[2]
    if not (foot.radius or foot.corners) and np.linalg.norm(foot.pos) < UNDER_AN_ANKLE * leg_length:
        foot = foot.model_copy(update={"corners": tuple(map(tuple, foot.pos + leg_length * _USUAL_SOLE @ level))})
    if foot.radius >= (1e-6 if foot.corners else _LEAST_FOOT_RADIUS * leg_length):
        return foot
    radius = leg_length * (_SOLE_RADIUS if foot.corners else 0.05)
    lift = up * (radius - foot.radius)
    corners = tuple(tuple(corner + lift) for corner in foot.corners)
    return foot.model_copy(update={"radius": radius, "pos": tuple(foot.pos + lift), "corners": corners})


def colliders_for(robot: Robot, meshes: Sequence[Mesh], leg_length: float) -> list[tuple[int, Collider]]:
    """Capsules that follow the meshes, and simple shapes on the bodies that have none."""
    meshed = {mesh.body for mesh in meshes}
    simple = [(body, shape) for body, shape in _simple_colliders(robot, leg_length) if body not in meshed]
    return fitted_colliders(robot, meshes) + simple


def fitted_colliders(robot: Robot, meshes: Sequence[Mesh]) -> list[tuple[int, Collider]]:
    return [(body, _capsule(row[:3], row[3:6], row[6])) for body, row in fit_capsules(robot, meshes)]


def _simple_colliders(robot: Robot, leg_length: float) -> list[tuple[int, Collider]]:
    """A trunk, and a rod for each long part of a limb. They clear each other in any usual pose."""
    radius, pose, roles = _LIMB_RADIUS * leg_length, Frames.at_default(robot), find_roles(robot)
    rods, legs = list[tuple[int, Collider]](), feet_by_leg(robot)
    for leg, index in legs.items():
        foot = robot.feet[index]
        end = roles.get(f"{leg}_ankle", Link(body=foot.body, pos=foot.pos, quat=NO_TURN))
        thickness = min(radius, max(foot.radius, radius / 2))
        rods += _rods(robot, pose, [roles[f"{leg}_hip"], roles[f"{leg}_knee"], end], thickness, 0.75)
    for side in (side for side in SIDES if f"{side}_elbow" in roles):
        rods += _rods(robot, pose, [roles[f"{side}_{part}"] for part in ARM_PARTS], radius, 1.0)
    if len(legs) == 2:
        return [_upright_trunk(robot, pose, radius), *rods]
    hips = np.concatenate([pose.link_origin(roles[f"{leg}_hip"]) for leg in legs])
    low, high = hips.min(0), hips.max(0)
    half = np.maximum((high - low) / 2 * [1, 0.5, 0], [3 * radius, radius, 3 * radius])
    return [(0, Collider(shape="box", size=tuple(half), pos=tuple((low + high) / 2), quat=NO_TURN)), *rods]


def _rods(robot: Robot, pose: Frames, limb: list[Link], radius: float, reach: float) -> Iterator[tuple[int, Collider]]:
    """On each side of a knee or an elbow, from a fifth of the way along the bone to ``reach``."""
    points, lower = np.concatenate([pose.link_origin(link) for link in limb]), limb[1].body
    for body, (start, end) in zip((robot.bodies[lower].parent, lower), pairwise(points), strict=True):
        ends = (start + np.outer((0.2, reach), end - start) - pose.origins[0, body]) @ pose.turns[0, body]
        yield body, _capsule(ends[0], ends[1], radius)


def _upright_trunk(robot: Robot, pose: Frames, least_half: float) -> tuple[int, Collider]:
    """A box of about the inertia of the heaviest body that is no leg, cut off at the hips."""
    legs = [[robot.joints[joint].body for joint in robot.leg_chain(foot.body)] for foot in robot.feet]
    index = max(set(range(len(robot.bodies))).difference(*legs), key=lambda index: robot.bodies[index].mass)
    body, turn, origin = robot.bodies[index], pose.turns[0, index], pose.origins[0, index]
    moments = np.square(turn @ as_matrix(body.inertia_quat)) @ body.inertia
    half = np.maximum(_TRUNK_SHARE * np.sqrt(1.5 * (moments.sum() - 2 * moments).clip(0) / body.mass), least_half)
    centre = origin + turn @ body.centre_of_mass
    bottom = max(centre[2] - half[2], *(pose.origins[0, leg[-1], 2] for leg in legs))
    half[2] = max((centre[2] + half[2] - bottom) / 2, least_half)
    centre[2] = bottom + half[2]
    return index, Collider(
        shape="box", size=tuple(half), pos=tuple((centre - origin) @ turn), quat=tuple(as_quat(turn.T))
    )


def _fit(vertices: np.ndarray, flat: bool) -> Collider:
    centre, half = (vertices.max(0) + vertices.min(0)) / 2, np.ptp(vertices, axis=0) / 2
    short, middle, long = np.sort(half)
    if flat:
        return Collider(shape="box", size=tuple(half), pos=tuple(centre), quat=NO_TURN)
    if long < 1.5 * middle:
        return Collider(shape="sphere", size=(middle, 0, 0), pos=tuple(centre), quat=NO_TURN)
    reach = np.eye(3)[half.argmax()] * (long - short)
    return _capsule(centre - reach, centre + reach, short)


def _capsule(start: np.ndarray, end: np.ndarray, radius: float) -> Collider:
    axis = (end - start) * (1 if end[2] > start[2] else -1)
    if np.linalg.norm(axis) < radius / 10:
        return Collider(shape="sphere", size=(radius, 0, 0), pos=tuple((start + end) / 2), quat=NO_TURN)
    quat = Rotation.align_vectors([axis], [[0, 0, 1]])[0].as_quat(scalar_first=True)
    size = (radius, float(np.linalg.norm(axis)) / 2, 0)
    return Collider(shape="capsule", size=size, pos=tuple((start + end) / 2), quat=tuple(quat))
