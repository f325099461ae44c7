"""What the solver is asked for, and how much each goal counts. Weights are per metre of error."""

from dataclasses import dataclass

import numpy as np

from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.footprints import plant_foot
from legged_amp.retargeting.scaling import ScaledSource
from legged_amp.robots.model import Link
from legged_amp.robots.roles import SIDES

_PINNED = 40.0
_SWINGING_END = 3.0
_SWINGING_SOLE = 0.7
_THIGH = 0.5
_ARM = 1.0
_TORSO = 0.4

Point = tuple[int, np.ndarray]
"""A body, and a place on it."""


@dataclass(frozen=True)
class Goal:
    point: Point
    target: np.ndarray
    weight: np.ndarray | float
    start: Point | None = None
    """If given, the target is the vector from there to the point."""
    lowest: np.ndarray | None = None
    """The height that the point must keep, frame by frame."""


def set_goals(scaled: ScaledSource, down: np.ndarray, anatomy: Anatomy, fps: float) -> list[Goal]:
    goals = []
    for index, leg in enumerate(anatomy.feet):
        foot, end = anatomy.robot.feet[anatomy.feet[leg]], f"{leg}_{anatomy.end}"
        sole = np.concatenate([anatomy.pose.point(foot.body, pos) for pos in foot.spheres]) - anatomy.standing[end]
        yaw, pitch = scaled.foot_yaw[:, index], scaled.foot_pitch[:, index]
        path = plant_foot(scaled.points[end], yaw, pitch, down[:, index], sole, foot.radius, fps)
        ankle = _point(anatomy.roles[end])
        goals.append(Goal(ankle, path.end, _SWINGING_END))
        for pos, target, pinned in zip(foot.spheres, path.spheres.swapaxes(0, 1), path.pinned.T, strict=True):
            goals.append(
                Goal((foot.body, np.array(pos)), target, np.where(pinned, _PINNED, _SWINGING_SOLE), None, path.lowest)
            )
    bones = [(side, "hip", "knee", _THIGH) for side in SIDES if anatomy.is_biped]
    if anatomy.has_arms:
        bones += [(side, *bone, _ARM) for side in SIDES for bone in (("shoulder", "elbow"), ("elbow", "hand"))]
        torso = _torso(anatomy)
        for axis in (1, 2):
            direction = anatomy.pose.turns[0, torso, axis]
            goals.append(Goal((torso, direction), scaled.torso_turn[..., axis], _TORSO, (torso, np.zeros(3))))
    for side, start, end, weight in bones:
        first, last = f"{side}_{start}", f"{side}_{end}"
        vector = scaled.points[last] - scaled.points[first]
        goals.append(Goal(_point(anatomy.roles[last]), vector, weight, _point(anatomy.roles[first])))
    return goals


def _point(link: Link) -> Point:
    return link.body, np.array(link.pos)


def _torso(anatomy: Anatomy) -> int:
    """The body where the arms part."""
    robot = anatomy.robot
    left, right = (robot.chain(anatomy.roles[f"{side}_shoulder"].body) for side in SIDES)
    return next((robot.joints[joint].body for joint in left if joint in right), 0)
