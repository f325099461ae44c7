"""Signed distances between spheres, capsules, cylinders and boxes, many pairs at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from legged_amp.robots.frames import as_matrix
from legged_amp.robots.model import Collider

_PROJECTIONS, _ROUNDS = 60, 12
_COMPASS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])


@dataclass(frozen=True)
class Solids:
    """Each is a box, swept by a disc in its XY plane and then by a ball. A capsule's box is a line along Z."""

    centre: np.ndarray
    turn: np.ndarray
    half: np.ndarray
    disc: np.ndarray
    ball: np.ndarray

    @classmethod
    def of(cls, colliders: Sequence[Collider]) -> "Solids":
        shape, size = np.array([c.shape for c in colliders]), np.array([c.size for c in colliders], dtype=float)
        line = np.outer(size[:, 1] * (shape != "sphere"), (0, 0, 1))
        return cls(
            np.array([c.pos for c in colliders], dtype=float),
            as_matrix([c.quat for c in colliders]),
            np.where(shape[:, None] == "box", size, line),
            size[:, 0] * (shape == "cylinder"),
            size[:, 0] * np.isin(shape, ("sphere", "capsule")),
        )

    def __getitem__(self, rows: np.ndarray) -> "Solids":
        return Solids(self.centre[rows], self.turn[rows], self.half[rows], self.disc[rows], self.ball[rows])

    def moved(self, origin: np.ndarray, turn: np.ndarray) -> "Solids":
        return replace(self, centre=origin + _turned(turn, self.centre), turn=turn @ self.turn)

    @property
    def axis_ends(self) -> np.ndarray:
        """(solids, 2, 3)"""
        reach = self.turn[..., 2] * self.half[:, 2:]
        return np.stack([self.centre - reach, self.centre + reach], 1)

    @property
    def width(self) -> np.ndarray:
        """The radius of the capsule around it, less the ball's. It is 0 for a sphere or a capsule."""
        return np.hypot(self.half[:, 0], self.half[:, 1]) + self.disc

    @property
    def bounding_radius(self) -> np.ndarray:
        return np.hypot(self.width, self.half[:, 2]) + self.ball

    def as_capsules(self) -> tuple[np.ndarray, np.ndarray]:
        """The (solids, 2, 3) ends and the radii. A box or a cylinder becomes the longest capsule that fits in it."""
        extents = self.half + self.disc[:, None] * (1, 1, 0)
        thinnest, longest = extents.min(1), extents.argmax(1)
        reach = self.turn[np.arange(len(extents)), :, longest] * (extents.max(1) - thinnest)[:, None]
        return np.stack([self.centre - reach, self.centre + reach], 1), thinnest + self.ball

    def reach(self, directions: np.ndarray) -> np.ndarray:
        """The support function: how far it reaches from its centre along (solids, n, 3) unit vectors."""
        own = directions @ self.turn
        flat = self.disc[:, None] * np.hypot(own[..., 0], own[..., 1])
        return (np.abs(own) @ self.half[..., None])[..., 0] + flat + self.ball[:, None]

    def furthest(self, direction: np.ndarray) -> np.ndarray:
        own = direction @ self.turn
        corner = np.sign(own) * self.half + self.disc[:, None] * _unit(own * (1, 1, 0))
        return self.centre + _turned(self.turn, corner) + self.ball[:, None] * direction

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """To each point, leaving out the ball."""
        own = _turned(self.turn.mT, points - self.centre)
        inside = own.clip(-self.half, self.half)
        rest = (own - inside)[:, :2]
        inside[:, :2] += rest * np.minimum(1, self.disc / (np.hypot(*rest.T) + 1e-12))[:, None]
        return self.centre + _turned(self.turn, inside)


def separation(a: Solids, b: Solids, within: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are nearer than ``within``, and for those the distance, the normal and the witness points.

    It is exact between spheres and capsules. With a box or a cylinder it is searched for, to within 2 mm.
    """
    on_a, on_b = nearest_on_segments(a.axis_ends, b.axis_ends)
    between = np.linalg.norm(on_b - on_a, axis=1)
    rows = np.flatnonzero(between - a.width - a.ball - b.width - b.ball < within)
    a, b, on_a, on_b, between = a[rows], b[rows], on_a[rows], on_b[rows], between[rows]
    distance, normal = between - a.ball - b.ball, _unit(on_b - on_a)
    if (crossing := between < 1e-9).any():
        normal[crossing] = _unit(
            np.cross(a.turn[crossing, :, 2], b.turn[crossing, :, 2]) + 1e-9 * a.turn[crossing, :, 0]
        )
    if len(hard := np.flatnonzero(a.width + b.width)):
        distance[hard], normal[hard] = _widest_gap(a[hard], b[hard], _usual_normals(a[hard], b[hard], normal[hard]))
    if len(hard := hard[distance[hard] < within]):  # no direction shows more than the true distance
        distance[hard], normal[hard], on_a[hard] = _searched(a[hard], b[hard], normal[hard], on_a[hard])
    on_a += a.ball[:, None] * normal
    points, near = np.stack([on_a, on_a + distance[:, None] * normal], 1), distance < within
    return rows[near], distance[near], normal[near], points[near]


def nearest_on_segments(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the (..., 2, 3) ends of two segments: the (..., 3) point of each that is nearest to the other."""
    start, other = first[..., 0, :], second[..., 0, :]
    u, v, gap = first[..., 1, :] - start, second[..., 1, :] - other, other - start
    uu, vv, uv = np.vecdot(u, u) + 1e-18, np.vecdot(v, v) + 1e-18, np.vecdot(u, v)
    along_u, along_v = np.vecdot(gap, u), np.vecdot(gap, v)
    s = ((vv * along_u - uv * along_v) / np.maximum(uu * vv - uv**2, 1e-12 * uu * vv)).clip(0, 1)
    t = ((s * uv - along_v) / vv).clip(0, 1)
    s = ((t * uv + along_u) / uu).clip(0, 1)
    return start + s[..., None] * u, other + t[..., None] * v


def _usual_normals(a: Solids, b: Solids, guess: np.ndarray) -> np.ndarray:
    """The separating axes of two boxes, and those of a cylinder's side."""
    axes = np.concatenate([a.turn.mT, b.turn.mT], 1)
    edges = np.cross(a.turn.mT[:, :, None], b.turn.mT[:, None]).reshape(-1, 9, 3)
    sides = np.cross(axes[:, [2, 5]], np.cross(guess[:, None], axes[:, [2, 5]]))
    return np.concatenate([guess[:, None], axes, edges, sides], 1)


def _widest_gap(a: Solids, b: Solids, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signed distance is the widest gap between the two along any direction. Here, along any of these."""
    directions = _unit(directions)
    along = (directions @ (b.centre - a.centre)[..., None])[..., 0]
    gaps = np.abs(along) - a.reach(directions) - b.reach(directions)
    gaps[np.vecdot(directions, directions) < 0.5] = -np.inf
    best = np.arange(len(gaps)), gaps.argmax(1)
    return gaps[best], directions[best] * np.where(along[best] < 0, -1, 1)[:, None]


def _searched(a: Solids, b: Solids, normal: np.ndarray, on_a: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    on_a, on_b = _nearest_points(a, b, on_a)
    distance, normal = _widest_gap(a, b, np.stack([normal, on_b - on_a], 1))
    for step in 0.5 * 0.65 ** np.arange(_ROUNDS):
        # The gap has creases where the normal is square to an axis, so each step is also tried along those.
        axes = np.stack([a.turn[..., 2], b.turn[..., 2]], 1)
        along = _unit(np.cross(axes, normal[:, None]))
        frames = np.stack([along, np.cross(along, normal[:, None])], 2)
        tries = normal[:, None] + step * (_COMPASS @ frames).reshape(len(normal), -1, 3)
        distance, normal = _widest_gap(a, b, np.concatenate([normal[:, None], tries], 1))
    touching = replace(b, centre=b.centre - (distance + a.ball + b.ball)[:, None] * normal)
    return distance, normal, _nearest_points(a, touching, on_a)[0]


def _nearest_points(a: Solids, b: Solids, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By projecting on each in turn, with Nesterov's momentum."""
    on_a = ahead = start
    for step in range(_PROJECTIONS):
        last, on_a = on_a, a.nearest(b.nearest(ahead))
        ahead = on_a + step / (step + 3) * (on_a - last)
    return on_a, b.nearest(on_a)


def _turned(turn: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nj->ni", turn, vectors)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None]
