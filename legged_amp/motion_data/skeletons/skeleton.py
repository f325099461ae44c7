"""A tree of named joints that moves, in the file's own units and axes."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from legged_amp.errors import LeggedAmpError

MAX_JOINTS = 1000
MAX_FRAMES = 200_000
CMU_UNIT_M = 0.0254 / 0.45

Pose = tuple[np.ndarray, np.ndarray]
"""A position and a rotation matrix, each for every frame or one for all."""


@dataclass(frozen=True)
class Skeleton:
    origin: Path
    names: Sequence[str]
    parents: Sequence[int]
    """-1 for a root. Each comes before its children."""
    frames: int
    fps: float
    local_pose: Callable[[int], Pose]
    """Of a joint in its parent's frame. It is asked only for the joints that are used."""
    unit_m: float | None = None
    """None if the format does not say."""
    remarks: tuple[str, ...] = ()
    up_axis: str | None = None
    """Such as "y" or "-z". None if the format does not say."""
    may_drift: bool = False
    """Whether such motion is often estimated from video, whose floor does not stay at one height."""
    states_fps: bool = True
    """If not, ``fps`` is the format's usual rate."""
    feet: tuple[str, ...] = ()
    """Where the format fixes their names: the joints whose steps show whether that rate is possible."""
    turned: Container[int] = range(MAX_JOINTS)
    """The joints whose rotation the source holds. The others have the world's axes."""
    _poses: dict[int, Pose] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 4 <= self.frames <= MAX_FRAMES:
            raise self._error(f"it has {self.frames:,} frame(s). Use a motion of 4 to {MAX_FRAMES:,}.")
        if len(self.names) > MAX_JOINTS:
            raise self._error(f"it is past the limit of {MAX_JOINTS:,} joints. Export the body alone.")
        if len(self.parents) != len(self.names) or any(not -1 <= p < i for i, p in enumerate(self.parents)):
            raise self._error("its joints do not form a tree with parents first. Export it again.")

    def pose(self, joint: int) -> Pose:
        """In the world."""
        pose: Pose = np.zeros(3), np.eye(3)
        for index in self.lineage(joint)[::-1]:
            if index not in self._poses:
                with np.errstate(all="ignore"):
                    pos, turn = self.local_pose(index)
                    self._poses[index] = pose[0] + (pose[1] @ pos[..., None])[..., 0], pose[1] @ turn
                if not all((np.abs(part) < 1e12).all() for part in self._poses[index]):
                    raise self._error(f"{self.names[index]!r:.60} is at NaN, or hugely far away. Export it again.")
            pose = self._poses[index]
        return pose

    def position(self, joint: int, offset: ArrayLike = (0, 0, 0)) -> np.ndarray:
        """(frames, 3) of a point in a joint's frame."""
        pos, turn = self.pose(joint)
        return np.broadcast_to(pos + turn @ np.asarray(offset, float), (self.frames, 3))

    def rotation(self, joint: int) -> np.ndarray | None:
        """(frames, 3, 3) in the world, without any scale. None if the source holds only the joint's position."""
        if joint not in self.turned:
            return None
        left, _, right = np.linalg.svd(self.pose(joint)[1])
        return np.broadcast_to(left @ right, (self.frames, 3, 3))

    def lineage(self, joint: int) -> list[int]:
        """The joint, its parent, and so on."""
        line = [joint]
        while self.parents[line[-1]] >= 0:
            line.append(self.parents[line[-1]])
        return line

    def _error(self, problem: str) -> LeggedAmpError:
        return LeggedAmpError(f"{self.origin}: {problem}")


def parents_first(parents: Sequence[int], origin: Path) -> tuple[list[int], list[int]]:
    """The joints in an order that has each after its parent, and their parents' places in that order."""
    children: dict[int, list[int]] = {}
    for joint, parent in enumerate(parents):
        children.setdefault(parent, []).append(joint)
    order, waiting = [], children.get(-1, [])[::-1]
    while waiting:
        order.append(waiting.pop())
        waiting += children.get(order[-1], [])[::-1]
    if len(order) < len(parents):
        raise LeggedAmpError(f"{origin}: its joints do not form a tree. Export it again.")
    places = {joint: place for place, joint in enumerate(order)}
    return order, [places.get(parents[joint], -1) for joint in order]


def skeleton_of_points(
    origin: Path,
    names: Sequence[str],
    parents: Sequence[int],
    positions: np.ndarray,
    fps: float,
    rotations: Mapping[str, np.ndarray] | None = None,
    **others: Any,
) -> Skeleton:
    """From (frames, joints, 3) places in the world, and the world rotations of any joints that have one."""
    order, tree = parents_first(parents, origin)
    names, positions = [names[joint] for joint in order], positions[:, order]
    turned = {names.index(name): turn for name, turn in (rotations or {}).items()}

    def local_pose(joint: int) -> Pose:
        offset = positions[:, joint] - (positions[:, tree[joint]] if tree[joint] >= 0 else 0)
        to_parent = turned.get(tree[joint], np.eye(3)).mT
        return (to_parent @ offset[..., None])[..., 0], to_parent @ turned.get(joint, np.eye(3))

    return Skeleton(origin, names, tree, len(positions), fps, local_pose, turned=turned, **others)


def turn_about(axes: str, radians: np.ndarray) -> np.ndarray:
    """Intrinsic Euler angles, (..., axes), as matrices."""
    return Rotation.from_euler(axes.upper(), radians).as_matrix() if axes else np.eye(3)


def turn_of(quats_xyzw: np.ndarray, path: Path) -> np.ndarray:
    """Published files have quaternions that were blended and not normalised."""
    for frame in np.flatnonzero(np.abs(np.linalg.norm(quats_xyzw, axis=-1) - 1) > 0.7)[:1]:
        raise LeggedAmpError(f"{path}: a quaternion of frame {frame} is far from length 1. Check the columns.")
    return Rotation.from_quat(quats_xyzw).as_matrix()


def to_numbers(words: Sequence[str], count: int, where: str) -> np.ndarray:
    try:
        values = np.array([float(word.replace(",", ".")) for word in words])
    except ValueError:
        values = np.array([np.nan])
    if len(values) != count or not (np.abs(values) < 1e9).all():
        raise LeggedAmpError(
            f"{where}: expected {count} number(s), and found {' '.join(words)!r:.60}. Repair that line."
        )
    return values


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
