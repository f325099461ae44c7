"""Feet from geometry: the ends of the limbs that reach lowest when every joint is at zero."""

from itertools import product

import numpy as np

from legged_amp.robots.frames import Frames, as_matrix
from legged_amp.robots.model import Collider, Foot, Robot

_SOLE_THICKNESS_M = 0.01


def at_zero(robot: Robot) -> Frames:
    return Frames.of(robot, np.zeros((1, len(robot.joints))))


def limb_ends(robot: Robot) -> dict[int, np.ndarray]:
    """For the last body of each limb, with every joint at zero: (x, y, z, radius) of what might touch the floor."""
    pose, ends = at_zero(robot), {}
    for index in sorted(set(range(len(robot.bodies))) - {body.parent for body in robot.bodies}):
        body = robot.bodies[index]
        known = [point for collider in body.colliders for point in _extremes(collider)]
        known += [(*link.pos, 0) for link in robot.links.values() if link.body == index and any(link.pos)]
        points = np.array(known or [(*np.multiply(body.centre_of_mass, 2), 0)], dtype=float)
        points[:, :3] = pose.origins[0, index] + points[:, :3] @ pose.turns[0, index].T
        ends[index] = points
    return ends


def _extremes(collider: Collider) -> list[tuple[float, ...]]:
    if collider.shape == "box":
        points, radius = np.array(list(product((-1, 1), repeat=3))) * collider.size, 0.0
    else:
        points, radius = (
            np.outer((0,) if collider.shape == "sphere" else (-1, 1), (0, 0, collider.size[1])),
            collider.size[0],
        )
    return [(*point, radius) for point in points @ as_matrix(collider.quat).T + collider.pos]


def find_feet(robot: Robot) -> tuple[Foot, ...]:
    pose, ends = at_zero(robot), limb_ends(robot)
    bottoms = {body: points[:, 2] - points[:, 3] for body, points in ends.items()}
    floor, feet = min(bottom.min() for bottom in bottoms.values()), []
    for body, bottom in bottoms.items():
        if bottom.min() > floor + 0.2 * abs(floor):
            continue
        sole = ends[body][bottom < bottom.min() + _SOLE_THICKNESS_M]
        sole = sole[sole[:, 3] == sole[:, 3].max()]
        local = (sole[:, :3] - pose.origins[0, body]) @ pose.turns[0, body]
        is_flat = len(sole) > 1 and len(robot.chain(body)) > 3  # without an ankle, a leg stands on a point
        corners = tuple(local[:8].tolist()) if is_flat else ()
        name = robot.bodies[body].name
        feet.append(Foot(name=name, body=body, pos=local.mean(0), radius=sole[0, 3], corners=corners))
    return tuple(feet)


def limbs_hang_along_y(robot: Robot) -> bool:
    hanging = np.mean([points[:, :3].mean(0) for points in limb_ends(robot).values()], 0)
    return bool(-hanging[1] > abs(hanging[2]))
