"""A few capsules that follow the convex hull of each of a robot's meshes."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import ConvexHull

from legged_amp.robots.frames import Frames
from legged_amp.robots.meshes import Mesh
from legged_amp.robots.model import Robot

# For a robot of 35 kg, and in proportion to the size of others.
_STICKS_OUT_M, _BULGES_M, _ABOVE_SOLE_M, _AT_KG = 0.007, 0.011, 0.003, 35.0
_LOOSER_ON_FOUR_LEGS = 2.5  # with no arms, little comes near the body, and half as many capsules will do
_COUNTS = (1, 2, 3, 4, 6)
_WORTH_A_CAPSULE = 0.25  # of the bulge that is aimed for
_PART_OF_A_FOOT = 2.5  # radii from a round foot
_FLIP_Y = np.array([1.0, -1.0, 1.0])
_MIRRORED = np.array([*_FLIP_Y, *_FLIP_Y, 1.0])


def fit_capsules(robot: Robot, meshes: Sequence[Mesh]) -> list[tuple[int, np.ndarray]]:
    """Each as its body, and its two ends on that body followed by its radius.

    No hull sticks out of the capsules by more than a set depth, and the capsules bulge out of it as little as they can.
    The largest hulls go first, so a part that stays inside another's capsules gets none.
    """
    pose, scale = Frames.at_default(robot), (robot.mass / _AT_KG) ** (1 / 3)
    scale *= 1 if len(robot.feet) == 2 else _LOOSER_ON_FOUR_LEGS
    origins, turns, sticks_out = pose.origins[0], pose.turns[0], scale * _STICKS_OUT_M
    swept = _swept(robot)
    hulls = [_Hull(mesh.body, origins[mesh.body] + mesh.vertices @ turns[mesh.body].T) for mesh in meshes]
    soles = {
        foot.body: min(pose.point(foot.body, pos)[0, 2] for pos in foot.spheres) - foot.radius for foot in robot.feet
    }
    fitted: list[tuple[int, np.ndarray]] = []
    done: list[tuple[_Hull, np.ndarray]] = []
    for hull in sorted(hulls, key=lambda hull: -hull.volume):
        # The feet's own spheres carry the robot, so capsules stay above them.
        floor = soles.get(hull.body, -np.inf) + scale * _ABOVE_SOLE_M
        twins = (capsules * _MIRRORED for other, capsules in done if hull.mirrors(other, sticks_out / 4))
        if (capsules := next(twins, None)) is None:
            on_body = (hull.points - origins[hull.body]) @ turns[hull.body]
            bare = _outside_others(robot, swept, hull.body, on_body, fitted) > sticks_out
            bare &= hull.points[:, 2] > floor + sticks_out
            for foot in (foot for foot in robot.feet if foot.body == hull.body and not foot.corners):
                bare &= np.linalg.norm(on_body - foot.pos, axis=1) > _PART_OF_A_FOOT * foot.radius
            capsules = _fit(hull, hull.points[bare], floor, scale) if bare.any() else np.zeros((0, 7))
            done.append((hull, capsules))
        for capsule in capsules:
            ends = (capsule[:6].reshape(2, 3) - origins[hull.body]) @ turns[hull.body]
            fitted.append((hull.body, np.append(ends, capsule[6])))
    return sorted(fitted, key=lambda pair: pair[0])


class _Hull:
    """In the root's frame, in the standing pose."""

    def __init__(self, body: int, vertices: np.ndarray) -> None:
        hull = ConvexHull(np.concatenate([vertices[:1] + 1e-4 * np.eye(3), vertices]), qhull_options="QJ")  # if flat
        self.body, self.volume, self.vertices = body, hull.volume, hull.points[hull.vertices]
        triangles = hull.points[hull.simplices]
        areas = np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1)
        random = np.random.default_rng(0)
        faces = random.choice(len(areas), 4000, p=areas / areas.sum())
        self.surface = (random.dirichlet([0.5] * 3, len(faces))[:, None] @ triangles[faces])[:, 0]
        self.points = np.concatenate([self.vertices, self.surface])
        planes = hull.equations[np.argsort(-areas)]
        self.planes = planes[np.unique((8 * planes[:, :3]).round(), axis=0, return_index=True)[1]]

    def mirrors(self, other: "_Hull", within: float) -> bool:
        if other.body == self.body or abs(self.volume - other.volume) > 0.1 * self.volume:
            return False
        reaches = [(points @ self.planes[:, :3].T).max(0) for points in (self.vertices, other.vertices * _FLIP_Y)]
        return bool(np.abs(reaches[0] - reaches[1]).max() < within)

    def bulges(self, capsules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each end of each capsule reaches out of the hull, and in which direction."""
        beyond = capsules[:, :6].reshape(-1, 2, 3) @ self.planes[:, :3].T + self.planes[:, 3]
        return beyond.max(-1) + capsules[:, 6:], self.planes[beyond.argmax(-1), :3]


def _swept(robot: Robot) -> Frames:
    """Every joint at five places in its range."""
    lower, upper = np.clip([robot.per_joint("lower"), robot.per_joint("upper")], -np.pi, np.pi)
    return Frames.of(robot, np.linspace(lower, upper, 5))


def _outside_others(
    robot: Robot, swept: Frames, body: int, points: np.ndarray, fitted: list[tuple[int, np.ndarray]]
) -> np.ndarray:
    """How far points on a body get from the capsules of that body, its parent and its children."""
    gaps = np.full((len(swept.origins), len(points)), np.inf)
    for other, capsule in fitted:
        if body in (other, robot.bodies[other].parent) or other == robot.bodies[body].parent:
            ends = np.stack([swept.point(other, end) for end in capsule[:6].reshape(2, 3)], 1)
            ends = ((ends - swept.origins[:, body, None]) @ swept.turns[:, body]).reshape(-1, 6)
            gaps = np.minimum(gaps, _gaps(np.insert(ends, 6, capsule[6], 1), points)[0])
    return gaps.max(0)


def _gaps(capsules: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(capsules, points): each point's distance from the surface, and the share of the axis that it is nearest to."""
    starts, axes = capsules[:, :3], capsules[:, 3:6] - capsules[:, :3]
    along, squares = axes @ points.T - np.vecdot(axes, starts)[:, None], np.vecdot(axes, axes)[:, None]
    shares = (along / (squares + 1e-12)).clip(0, 1)
    from_starts = np.vecdot(points, points) - 2 * starts @ points.T + np.vecdot(starts, starts)[:, None]
    return np.sqrt(np.abs(from_starts - shares * (2 * along - shares * squares))) - capsules[:, 6:], shares


def _fit(hull: _Hull, points: np.ndarray, floor: float, scale: float) -> np.ndarray:
    """The fewest capsules that cover the points and bulge little, or else those past which one more gains little."""
    sticks_out, bulges = scale * _STICKS_OUT_M, scale * _BULGES_M
    cells = (points / (0.07 * np.ptp(points, axis=0).max() + 1e-9)).round()
    few = points[np.unique(cells, axis=0, return_index=True)[1]]
    best, least = np.zeros((0, 7)), np.inf
    for count in _COUNTS:
        if least < bulges + _WORTH_A_CAPSULE * bulges * count:
            break
        tries = [_improve(start, hull, few, floor, sticks_out, 25) for start in _starts(few, count)]
        capsules = _improve(min(tries, key=lambda pair: pair[1])[0], hull, points, floor, sticks_out, 60)[0]
        gaps = _gaps(capsules, points)[0]
        capsules[:, 6] += np.where(gaps == gaps.min(0), gaps, -np.inf).max(1) - sticks_out
        capsules = capsules[np.isfinite(capsules[:, 6])]
        capsules[:, 6] = capsules[:, 6].clip(min=sticks_out)
        capsules[:, [2, 5]] = capsules[:, [2, 5]].clip(min=floor + capsules[:, 6:])
        cost = max(hull.bulges(capsules)[0].max(), bulges) + _WORTH_A_CAPSULE * bulges * len(capsules)
        cost += 2 * max(0, _gaps(capsules, points)[0].min(0).max() - sticks_out)
        if cost < least:
            best, least = capsules, cost
    return best


def _starts(points: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """The box around the points, cut into that many cells in each way, with a capsule along each cell."""
    axes = np.linalg.eigh((points - points.mean(0)).T @ (points - points.mean(0)))[1]
    low, size = (points @ axes).min(0), np.ptp(points @ axes, axis=0)
    for cuts in product(range(1, count + 1), repeat=3):
        if np.prod(cuts) == count and cuts[0] <= min(2, *cuts[1:]):
            half = size / cuts / 2
            centres, radius = low + (2 * np.array(list(np.ndindex(cuts))) + 1) * half, half.min()
            reach = np.eye(3)[half.argmax()] * (half.max() - 0.9 * radius)
            yield np.column_stack([(centres - reach) @ axes.T, (centres + reach) @ axes.T, [radius] * count])


def _improve(
    start: np.ndarray, hull: _Hull, points: np.ndarray, floor: float, unit: float, steps: int
) -> tuple[np.ndarray, float]:
    """Descends on a smooth maximum of the bulges, and of how far points stick out."""

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        capsules = unit * flat.reshape(-1, 7)
        ends = capsules[:, :6].reshape(-1, 2, 3)
        gaps, shares = _gaps(capsules, points)
        owned = gaps.argmin(0), np.arange(len(points))
        owner, gap, share = owned[0], gaps[owned], shares[owned][:, None]
        away = (points - ends[owner, 0] * (1 - share) - ends[owner, 1] * share) / (gap + capsules[owner, 6] + 1e-9)[
            :, None
        ]
        bulge, outward = hull.bulges(capsules)
        sunk = floor + capsules[:, 6:] - ends[..., 2]
        # Each is 1 at what is aimed for. Their 8-norm is the smooth maximum.
        out, over = (gap / unit).clip(0), (bulge / unit * _STICKS_OUT_M / _BULGES_M).clip(0)
        under = (1 + 3 * sunk / unit).clip(0)
        by_out, by_over, by_under = 30 * out**7 / len(points), over**7, under**7
        total = by_out @ out + np.vdot(by_over, over) + np.vdot(by_under, under) + 1e-12
        by_over, by_under = by_over * _STICKS_OUT_M / _BULGES_M, 3 * by_under
        pulls = np.column_stack([away * (1 - share), away * share, np.ones(len(points))])
        gradient = -((owner == np.arange(len(capsules))[:, None]) * by_out) @ pulls
        gradient[:, :6] += (by_over[..., None] * outward - by_under[..., None] * (0, 0, 1)).reshape(-1, 6)
        gradient[:, 6] += (by_over + by_under).sum(1)
        return total ** (1 / 8), gradient.flatten() * total ** (-7 / 8)

    found = minimize(loss, start.flatten() / unit, jac=True, method="L-BFGS-B", options={"maxiter": steps})
    return unit * found.x.reshape(-1, 7), found.fun
