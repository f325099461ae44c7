"""Where a skeleton's hands point, from its joints' rotations, whatever their axes."""

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.skeletons.skeleton import Skeleton, unit

_IN_LINE = np.cos(np.radians(60))
_MOST_MEAN_TURN = np.radians(110)
_SHORTEST_BONE = 0.01  # of the arm's own


def find_hand(skeleton: Skeleton, shoulder: int, elbow: int, wrist: int, ahead: np.ndarray) -> list[np.ndarray] | None:
    """The directions of the elbow's crook, the fingers and the thumb. None if the source holds only positions.

    With its joints at rest, a rig's wrist is straight and its thumb is on the crook's side, as in a T-pose.
    """
    if not {shoulder, elbow} < set(skeleton.lineage(wrist)) or shoulder not in skeleton.lineage(elbow)[1:]:
        return None
    at = {joint: skeleton.position(joint) for joint in (shoulder, elbow, wrist)}
    upper, fore = unit(at[elbow] - at[shoulder]), unit(at[wrist] - at[elbow])
    base, forearm, hand = map(skeleton.rotation, _carriers(skeleton, elbow, wrist))
    if forearm is None or hand is None:
        return None
    base, rest_upper = (forearm, fore) if base is None else (base, upper)
    # A straight arm shows no plane, so there it is the one that the elbow mostly bends in, or else it bends forward.
    bending = np.cross(upper, fore)
    usual = base @ unit(_within(base, bending + 0.02 * np.cross(upper, ahead)).mean(0))
    crook = unit(np.cross(bending + 0.4 * usual, fore))
    rest = unit(_within(forearm, fore).mean(0))
    straight = base @ _shortest_turn(rest, _within(base, fore))
    if (
        unit(_within(base, rest_upper).mean(0)) @ rest < _IN_LINE
        or Rotation.from_matrix(straight.mT @ hand).mean().magnitude() > _MOST_MEAN_TURN
    ):  # each bone has axes of its own, so the rest pose is unknown, and the mean pose stands in for it
        straight = forearm @ Rotation.from_matrix(forearm.mT @ hand).mean().as_matrix()
    return [crook, *((hand @ _within(straight, vector)[..., None])[..., 0] for vector in (fore, crook))]


def _within(turn: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (vectors[:, None] @ turn)[:, 0]


def _shortest_turn(start: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return Rotation.from_quat(np.column_stack([np.cross(start, ends), ends @ start + 1 + 1e-9])).as_matrix()


def _carriers(skeleton: Skeleton, elbow: int, wrist: int) -> tuple[int, int, int]:
    """The joints whose rotations are those of the upper arm, the forearm and the hand."""
    parents, offsets = skeleton.parents, np.reshape(skeleton.local_pose(elbow)[0], (-1, 3))
    children = [j for j, parent in enumerate(parents) if parent == wrist and "thumb" not in skeleton.names[j].lower()]
    if parents[elbow] in skeleton.turned and offsets.std(0).max() > _SHORTEST_BONE * np.linalg.norm(offsets[0]):
        return elbow, wrist, [*children, wrist][0]  # as in ASF, each joint is the far end of the bone that it turns
    # Some rigs twist in one joint, and bend in a second at the same place.
    gaps = [np.linalg.norm(skeleton.position(j)[0] - skeleton.position(wrist)[0]) for j in (*children, elbow)]
    second = [j for j, gap in zip(children, gaps, strict=False) if gap < _SHORTEST_BONE * gaps[-1]]
    return parents[elbow], parents[wrist], [*(j for j in second if j in skeleton.turned), wrist][0]
