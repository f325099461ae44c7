"""A skeleton's pairs of limbs, found from its tree and the lengths of its bones, whatever their names."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from legged_amp.motion_data.skeletons.skeleton import Skeleton

_MOST_FRAMES = 200
_MOST_STRETCH = 0.25  # a bone keeps its length; the link from a fixed root, or to an IK target, does not
_MOST_MISMATCH = 0.2
_MOST_BRANCHES = 12
_MOST_JOINTS_IN_LIMB = 24
_STRAIGHT, _PER_TWIST_JOINT = 0.995, 0.87


@dataclass(frozen=True)
class LimbPair:
    chains: tuple[list[int], list[int]]
    """Each limb's joints, from where the two part to its furthest end."""
    length: float
    depth: float
    """How far from the root they part, along the bones."""


class Shape:
    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.rows = skeleton, slice(None, None, max(1, skeleton.frames // _MOST_FRAMES))
        self.at = np.stack([skeleton.position(joint)[self.rows] for joint in range(len(skeleton.names))])
        """(joints, frames, 3)"""
        parents = [parent if parent >= 0 else joint for joint, parent in enumerate(skeleton.parents)]
        low, middle, high = np.quantile(np.linalg.norm(self.at - self.at[parents], axis=-1), (0.05, 0.5, 0.95), axis=1)
        self.bones = np.where(high - low <= _MOST_STRETCH * middle, middle, 0)

    def distance(self, first: int, second: int, quantile: float = 0.5) -> float:
        return float(np.quantile(np.linalg.norm(self.at[first] - self.at[second], axis=-1), quantile))

    def limb_pairs(self) -> list[LimbPair]:
        """The longest first. Two limbs are a pair if they hang from one joint and are alike."""
        parents, reach = self.skeleton.parents, self.bones.copy()
        children: list[list[int]] = [[] for _ in parents]
        chains = [[joint] for joint in range(len(parents))]
        for joint in range(len(parents))[::-1]:
            children[joint].sort(key=lambda child: (-reach[child], child))
            for longest in children[joint][:1]:
                reach[joint] += reach[longest]
                chains[joint] += chains[longest]
            if parents[joint] >= 0:
                children[parents[joint]].append(joint)
        pairs = []
        for joint, branches in enumerate(children):
            limbs = [chains[child] for child in branches[:_MOST_BRANCHES] if self._is_limb(chains[child])]
            ranked = sorted((self._mismatch(*two), two) for two in combinations(limbs, 2))
            paired: set[int] = set()
            for mismatch, (one, other) in ranked:
                if mismatch < _MOST_MISMATCH and paired.isdisjoint((one[0], other[0])):
                    paired |= {one[0], other[0]}
                    depth = self.bones[self.skeleton.lineage(joint)].sum()
                    pairs.append(LimbPair((one, other), float(reach[one[0]]), float(depth)))
        return sorted(pairs, key=lambda pair: -pair.length)

    def long_bones(self, chain: list[int]) -> tuple[int, int, int] | None:
        """The three joints of thigh and shin, or of upper arm and forearm. Twist joints may lie along either."""
        chain = chain[:_MOST_JOINTS_IN_LIMB]
        along = np.cumsum(self.bones[chain])
        straight = {
            (i, j): along[j] - along[i]
            for i, j in combinations(range(len(chain)), 2)
            if along[j] > along[i]
            and (j == i + 1 or self.distance(chain[i], chain[j], 0.05) > _STRAIGHT * (along[j] - along[i]))
        }
        scores = {
            (chain[i], chain[j], chain[k]): _fit_of_bones(upper, lower)
            * _PER_TWIST_JOINT ** np.count_nonzero(self.bones[chain[i + 1 : k + 1]])
            for (i, j), upper in straight.items()
            for (start, k), lower in straight.items()
            if start == j
        }
        return max(scores, key=scores.__getitem__, default=None)

    def _is_limb(self, chain: list[int]) -> bool:
        return bool(np.count_nonzero(self.bones[chain[1:]]) >= 2)

    def _mismatch(self, one: list[int], other: list[int]) -> float:
        """Of their lengths and their longest bones. Among four limbs that are alike, neighbours match best."""
        lengths = [self.bones[chain].sum() for chain in (one, other)]
        longest = [np.sort(self.bones[chain])[-3:] for chain in (one, other)]
        unlike = max(abs(lengths[0] - lengths[1]), np.abs(longest[0] - longest[1]).sum())
        return float((unlike + 0.02 * self.distance(one[0], other[0])) / max(lengths))


def _fit_of_bones(upper: float, lower: float) -> float:
    """Both are long, and the lower is a little shorter. A collarbone above an upper arm is not so."""
    return max(0, min(upper, lower) - 1.5 * max(0, lower - 1.15 * upper) - 0.3 * max(0, 0.8 * upper - lower))
