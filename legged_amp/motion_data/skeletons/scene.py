"""What FBX and glTF share: a tree of nodes, each with a translation, a rotation and a scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import NoMotionError
from legged_amp.motion_data.skeletons.skeleton import Pose, Skeleton, parents_first


@dataclass(frozen=True)
class Take:
    name: str
    frames: int
    fps: float
    unit_m: float
    up_axis: str | None


def no_animation(path: Path) -> NoMotionError:
    return NoMotionError(f"{path}: holds no animation of bones. Export it with its animation, baked to the bones.")


def pose_of(translation: np.ndarray, quat_xyzw: np.ndarray, scale: np.ndarray, path: Path) -> Pose:
    lengths = np.linalg.norm(quat_xyzw, axis=-1)
    if not ((lengths > 1e-3) & (lengths < 1e3)).all():
        raise LeggedAmpError(f"{path}: a node's rotation is far from length 1. Export it again.")
    return translation, Rotation.from_quat(quat_xyzw).as_matrix() * scale[..., None, :]


def skeleton_of_scene(
    path: Path,
    names: Sequence[str],
    parents: Sequence[int],
    animated: set[int],
    node_pose: Callable[[int], Pose],
    take: Take,
) -> Skeleton:
    """Of the animated nodes and those above and below them, in the unit of the bones' own offsets."""
    order, tree = parents_first(parents, path)
    kept = {place for place, node in enumerate(order) if node in animated}
    for place, parent in enumerate(tree):
        kept |= {place} if parent in kept else set()
    for place in range(len(tree))[::-1]:
        kept |= {tree[place]} if place in kept and tree[place] >= 0 else set()
    nodes = [order[place] for place in sorted(kept)]
    joint_of = {node: joint for joint, node in enumerate(nodes)}
    skeleton = Skeleton(
        path,
        [names[node] for node in nodes],
        [joint_of.get(parents[node], -1) for node in nodes],
        take.frames,
        take.fps,
        lambda joint: node_pose(nodes[joint]),
        remarks=(f"the take is {take.name!r:.80}",) * bool(take.name),
        up_axis=take.up_axis,
    )
    some = sorted(animated)[:: max(1, len(animated) // 5)]
    scale = float(
        np.median([np.abs(np.linalg.det(skeleton.pose(joint_of[node])[1])).mean() for node in some]) ** (1 / 3)
    )
    if not scale > 1e-9:
        raise LeggedAmpError(f"{path}: its bones are scaled to nothing. Export it again.")

    def local_pose(joint: int) -> Pose:
        pos, turn = skeleton.local_pose(joint)
        return (pos, turn) if skeleton.parents[joint] >= 0 else (pos / scale, turn / scale)

    return replace(skeleton, local_pose=local_pose, unit_m=take.unit_m * scale, _poses={})
