"""Which joints play which roles, in a skeleton that no profile knows."""

from dataclasses import dataclass

import numpy as np

from legged_amp.motion_data.formats.column_names import words_of
from legged_amp.motion_data.skeletons.skeleton import Skeleton, unit
from legged_amp.retargeting.limbs import LimbPair, Shape
from legged_amp.robots.roles import ARM_PARTS, SIDES

_SHORTEST_LIMB = 0.35  # of the longest
_SHORTEST_FOOT, _USUAL_FOOT = 0.08, 0.16  # of the leg
_HELPERS = {"end", "nub", "tip"}  # these show where a last bone points, and may lie far below the floor
_ACROSS_SPINE = 0.6  # a quadruped's limbs have a smaller cosine with its spine


@dataclass(frozen=True)
class Place:
    joint: int
    offset: tuple[float, ...] = (0, 0, 0)


def map_by_shape(skeleton: Skeleton) -> dict[str, Place]:
    """Empty, or lacking roles, if the shape is not that of a biped with arms or of a quadruped."""
    shape = Shape(skeleton)
    pairs = shape.limb_pairs()[:2]
    if len(pairs) < 2 or pairs[1].length < _SHORTEST_LIMB * pairs[0].length:
        return {}
    lower, upper = sorted(pairs, key=lambda pair: round(20 * pair.depth / pairs[0].length))  # a root is at the pelvis
    tops, tips = ([_middle(shape, pair, place) for pair in (lower, upper)] for place in (0, -1))
    spine, hanging = unit(tops[1] - tops[0]), unit(np.subtract(tips, tops))
    on_all_fours = np.abs(np.median((hanging * spine).sum(-1), axis=1)).max() < _ACROSS_SPINE
    return _quadruped(shape, lower, upper) if on_all_fours else _biped(shape, lower, upper)


def _middle(shape: Shape, pair: LimbPair, place: int) -> np.ndarray:
    return shape.at[[chain[place] for chain in pair.chains]].mean(0)


def _biped(shape: Shape, leg_pair: LimbPair, arm_pair: LimbPair) -> dict[str, Place]:
    legs, arms = (
        [bones for chain in pair.chains if (bones := shape.long_bones(chain))] for pair in (leg_pair, arm_pair)
    )
    if len(legs + arms) < 4:
        return {}
    hips, knees, ankles = shape.at[np.transpose(legs)]
    length, across = shape.distance(*legs[0][:2]) + shape.distance(*legs[0][1:]), unit(hips[0] - hips[1])
    toes = [
        next(
            (
                joint
                for joint in chain[chain.index(leg[2]) :]
                if shape.distance(joint, leg[2]) > _SHORTEST_FOOT * length
            ),
            None,
        )
        for chain, leg in zip(leg_pair.chains, legs, strict=True)
    ]
    # Knees and feet point forward.
    ahead = (
        knees
        - (hips + ankles) / 2
        + [0 * across if toe is None else shape.at[toe] - ankle for toe, ankle in zip(toes, ankles, strict=True)]
    )
    handedness = np.sign((np.cross(hips - ankles, ahead) * across).sum())
    if ((shape.at[arms[0][0]] - shape.at[arms[1][0]]) * across).sum() < 0:
        arms.reverse()
    roles: dict[str, Place] = {}
    for index, side in enumerate(_sides(shape, [legs[0][0], legs[1][0]], handedness > 0)):
        parts = zip(("hip", "knee", "ankle", *ARM_PARTS), legs[index] + arms[index], strict=True)
        roles |= {f"{side}_{part}": Place(joint) for part, joint in parts}
        forward = unit(np.cross(handedness * across, knees[index] - ankles[index]))
        toe = toes[index]
        if (
            place := _toe_without_joint(shape, legs[index][2], _USUAL_FOOT * length * forward)
            if toe is None
            else Place(toe)
        ):
            roles[f"{side}_toe"] = place
    return roles


def _toe_without_joint(shape: Shape, ankle: int, forward: np.ndarray) -> Place | None:
    """The point in the ankle's frame that is mostly straight ahead of the shin."""
    turns = np.broadcast_to(shape.skeleton.pose(ankle)[1], (shape.skeleton.frames, 3, 3))[shape.rows]
    offsets = (np.linalg.pinv(turns) @ forward[..., None])[..., 0]
    if np.linalg.norm(unit(offsets).mean(0)) < 0.75:
        return None
    return Place(ankle, tuple(float(f"{value:.3g}") for value in offsets.mean(0)))


def _quadruped(shape: Shape, hind: LimbPair, front: LimbPair) -> dict[str, Place]:
    if abs(hind.depth - front.depth) < 0.2 * hind.length:  # the root tells nothing, so it is taken to go forward
        hips = _middle(shape, hind, 0)
        if (np.diff(hips, axis=0) * (_middle(shape, front, 0) - hips)[1:]).sum() < 0:
            hind, front = front, hind
    ahead = _middle(shape, front, 0) - _middle(shape, hind, 0)
    roles: dict[str, Place] = {}
    for end, pair in (("front", front), ("hind", hind)):
        apart = [shape.distance(*two, 0.1) for two in zip(*pair.chains, strict=False)]
        top = next(place for place, gap in enumerate(apart) if gap >= 0.6 * max(apart[:3]))
        tops = [chain[top] for chain in pair.chains]
        up = _middle(shape, pair, top) - _middle(shape, pair, -1)
        first_is_left = (np.cross(up, ahead) * (shape.at[tops[0]] - shape.at[tops[1]])).sum() > 0
        for side, chain in zip(_sides(shape, tops, first_is_left), pair.chains, strict=True):
            bones = [joint for joint in chain[top:] if shape.bones[joint] or joint == chain[top]]
            while len(bones) > 4 and _HELPERS.intersection(words_of(shape.skeleton.names[bones[-1]])):
                bones.pop()
            roles |= {f"{end}_{side}_hip": Place(bones[0]), f"{end}_{side}_foot": Place(bones[-1])}
    return roles


def _sides(shape: Shape, joints: list[int], first_is_left: bool) -> tuple[str, ...]:
    """Shape cannot tell left from right in left-handed axes, so names decide where they say."""
    first, second = (set(words_of(shape.skeleton.names[joint])) for joint in joints)
    for left, right in (("left", "right"), ("l", "r")):
        if (first - second, second - first) in (({left}, {right}), ({right}, {left})):
            first_is_left = left in first - second
    return SIDES if first_is_left else SIDES[::-1]
