"""Feet from geometry: the ends of the limbs that reach lowest when every joint is at zero."""

from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from legged_amp.robots.frames import Frames, as_matrix
from legged_amp.robots.model import MOST_CORNERS, Collider, Foot, Robot

_SOLE_THICKNESS_M = 0.01
_STEEPEST_SOLE_RAD = 0.7
_BALANCED_WITHIN_M = 0.005
_UP = np.array([0.0, 0.0, 1.0])


def at_zero(robot: Robot) -> Frames:
    return Frames.of(robot, np.zeros((1, len(robot.joints))))


def limb_ends(robot: Robot) -> dict[int, np.ndarray]:
    """For the last body of each limb, with every joint at zero: (x, y, z, radius) of what might touch the floor."""
    pose, ends = at_zero(robot), {}
    for index in sorted(set(range(len(robot.bodies))) - {body.parent for body in robot.bodies}):
        body = robot.bodies[index]
        known = [point for collider in body.colliders for point in extremes(collider)]
        known += [(*link.pos, 0) for link in robot.links.values() if link.body == index and any(link.pos)]
        points = np.array(known or [(*np.multiply(body.centre_of_mass, 2), 0)], dtype=float)
        points[:, :3] = pose.origins[0, index] + points[:, :3] @ pose.turns[0, index].T
        ends[index] = points
    return ends


def extremes(collider: Collider) -> list[tuple[float, ...]]:
    """Spheres at its ends or corners, as (x, y, z, radius)."""
    if collider.shape == "box":
        points, radius = np.array(list(product((-1, 1), repeat=3))) * collider.size, 0.0
    else:
        ends = (0,) if collider.shape == "sphere" else (-1, 1)
        points, radius = np.outer(ends, (0, 0, collider.size[1])), collider.size[0]
    return [(*point, radius) for point in points @ as_matrix(collider.quat).T + collider.pos]


def find_feet(robot: Robot) -> tuple[Foot, ...]:
    pose, ends = at_zero(robot), limb_ends(robot)
    bottoms = {body: (points[:, 2] - points[:, 3]).min() for body, points in ends.items()}
    floor, feet = min(bottoms.values()), []
    lowest = [body for body, bottom in bottoms.items() if bottom <= floor + 0.2 * abs(floor)]
    for body in lowest:
        points, has_ankle = ends[body], len(robot.leg_chain(body, lowest)) > 3  # without one, a leg stands on a point
        heights = points[:, :3] @ (_sole_normal(points) if has_ankle else _UP) - points[:, 3]
        sole = points[heights < heights.min() + _SOLE_THICKNESS_M]
        sole = sole[sole[:, 3] == sole[:, 3].max()]
        while len(sole) > MOST_CORNERS:
            sole = np.delete(sole, _least_needed(sole[:, :2]), axis=0)
        local = (sole[:, :3] - pose.origins[0, body]) @ pose.turns[0, body]
        corners = tuple(local.tolist()) if has_ankle and len(sole) > 1 else ()
        name = robot.bodies[body].name
        feet.append(Foot(name=name, body=body, pos=local.mean(0), radius=sole[0, 3], corners=corners))
    return tuple(feet)


def _least_needed(points: np.ndarray) -> int:
    """The point whose loss shrinks the outline least."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    reaches = points @ np.array([np.cos(angles), np.sin(angles)])
    return int((reaches - np.sort(reaches, axis=0)[-2]).clip(min=0).sum(1).argmin())


def _sole_normal(points: np.ndarray) -> np.ndarray:
    """Upwards from the largest face that the (x, y, z, radius) spheres could stand on, which need not be level."""
    bottoms = points[:, :3] - points[:, 3:] * _UP
    # Widened and given a top, so that a sole that is a point, a line or a plane has a hull too.
    shifts = _SOLE_THICKNESS_M * np.array([(0, 1, 0), (0, -1, 0), (0.01, 0, 0), _UP])
    solid = np.concatenate([bottoms + shift for shift in shifts])
    hull = ConvexHull(solid, qhull_options="QJ")
    normals, (a, b, c) = -hull.equations[:, :3], solid[hull.simplices].swapaxes(0, 1)
    areas = (normals @ normals.T > 0.9999) @ np.linalg.norm(np.cross(b - a, c - a), axis=1)
    areas *= normals @ _UP > np.cos(_STEEPEST_SOLE_RAD)
    return normals[areas.argmax()] if areas.any() else _UP


def is_wheel(robot: Robot, foot: Foot) -> bool:
    """It can turn round and round about a sideways axis, on which it is balanced."""
    joint = robot.joints[robot.joint_index_of_body(foot.body)]
    off_axis = np.linalg.norm(np.cross(robot.bodies[foot.body].centre_of_mass, joint.axis))
    is_sideways = abs((at_zero(robot).turns[0, foot.body] @ joint.axis)[1]) > 0.7
    return bool(joint.upper - joint.lower > 2 * np.pi and is_sideways and off_axis < _BALANCED_WITHIN_M)


def limbs_hang_along_y(robot: Robot) -> bool:
    hanging = np.mean([points[:, :3].mean(0) for points in limb_ends(robot).values()], 0)
    return bool(-hanging[1] > abs(hanging[2]))
