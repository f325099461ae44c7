"""What the solver is asked for, and how much each goal counts. Weights are per metre or radian of error."""

from dataclasses import dataclass

import numpy as np

from legged_amp.motion_data.editing import blur
from legged_amp.retargeting.anatomy import Anatomy, Balls
from legged_amp.retargeting.arms import follow_arms
from legged_amp.retargeting.contacts import Contacts, fade
from legged_amp.retargeting.footprints import plant_foot
from legged_amp.retargeting.performer import Performer
from legged_amp.retargeting.scaling import ScaledSource
from legged_amp.robots.model import Link
from legged_amp.robots.roles import SIDES

_PINNED = 40.0
_SWINGING_END = 3.0
_SWINGING_SOLE = 0.7
_THIGH = 0.5
_ARM = 1.0
_TORSO = 0.4
_JOINT, _WRIST = 0.03, 0.25
_HANDS_TOGETHER, _HANDS_NEAR = 2.0, (0.2, 0.5)  # in leg lengths, between the palms
_RESTING, _TRAILING, _GRIP = 4.0, 1.0, 2.0  # the last is per m/s
_PART_RADIUS = {"hand": 0.1, "ankle": 0.1, "elbow": 0.14, "knee": 0.14, "hip": 0.2, "shoulder": 0.3}  # in leg lengths

Point = tuple[int, np.ndarray]
"""A body, and a place on it."""


@dataclass(frozen=True)
class Goal:
    point: Point
    target: np.ndarray
    weight: np.ndarray | float
    start: Point | None = None
    """If given, the target is the vector from there to the point."""
    grip: np.ndarray | float = 0.0
    """The weight against sliding along the floor."""


@dataclass(frozen=True)
class Support:
    """A part of the body that rests on the floor, with whichever of these of ``Anatomy.balls`` is lowest."""

    balls: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Problem:
    fps: float
    root_pos: np.ndarray
    root_turn: np.ndarray
    goals: list[Goal]
    soles: Balls
    """Their radii are (frames, balls), since a swinging foot keeps clear of the floor."""
    trailing: np.ndarray
    """(frames, those balls): whether the foot only trails a body that lies."""
    supports: list[Support]
    joint_pos: np.ndarray
    """(frames, J): where the joints start, and what they are pulled towards with ``joint_weights``."""
    joint_weights: np.ndarray
    joint_speeds: np.ndarray
    """(frames, J): the most that they may have, if that is under the robot's limit."""


def set_problem(source: Performer, scaled: ScaledSource, contacts: Contacts, anatomy: Anatomy, fps: float) -> Problem:
    goals, soles = _feet(scaled, contacts, anatomy, fps)
    goals += _limbs(scaled, anatomy)
    if anatomy.has_arms:
        goals += _hands_together(source, scaled, anatomy)
    trailing = np.repeat(contacts.steered < 0.5, [len(anatomy.robot.feet[i].spheres) for i in anatomy.feet.values()], 1)
    supports = []
    for role, touch in contacts.touches.items():
        if role in anatomy.roles and len(balls := _balls_of(role, anatomy)):
            supports.append(Support(balls, (_TRAILING if "ankle" in role else _RESTING) * touch))
            if role in contacts.grips:
                goals.append(
                    Goal(_point(anatomy.roles[role]), scaled.points[role], 0, grip=_GRIP * contacts.grips[role])
                )
    joint_pos, speeds = follow_arms(source, scaled.torso_turn, anatomy, fps)
    weights = np.full(joint_pos.shape[1], _JOINT)
    weights[[joint for arm in anatomy.arms.values() for joint in arm.wrist]] = _WRIST
    return Problem(fps, scaled.root_pos, scaled.root_turn, goals, soles, trailing, supports, joint_pos, weights, speeds)


def _feet(scaled: ScaledSource, contacts: Contacts, anatomy: Anatomy, fps: float) -> tuple[list[Goal], Balls]:
    goals, soles = [], []
    for index, leg in enumerate(anatomy.feet):
        foot, end = anatomy.robot.feet[anatomy.feet[leg]], f"{leg}_{anatomy.end}"
        sole = np.concatenate([anatomy.pose.point(foot.body, pos) for pos in foot.spheres]) - anatomy.standing[end]
        path = plant_foot(scaled.points[end], scaled.feet[index], contacts.down[:, index], sole, foot.radius, fps)
        goals.append(Goal(_point(anatomy.roles[end]), path.end, _SWINGING_END))
        swinging = _SWINGING_SOLE * contacts.steered[:, index]
        for pos, target, pinned in zip(foot.spheres, path.spheres.swapaxes(0, 1), path.pinned.T, strict=True):
            goals.append(Goal((foot.body, np.array(pos)), target, np.where(pinned, _PINNED, swinging)))
            soles.append((foot.body, (*pos, 1), path.lowest))
    bodies, centres, radii = map(np.array, zip(*soles, strict=True))
    return goals, Balls(bodies, centres, radii.T)


def _limbs(scaled: ScaledSource, anatomy: Anatomy) -> list[Goal]:
    goals, bones = [], [(side, "hip", "knee", _THIGH) for side in SIDES if anatomy.is_biped]
    if anatomy.has_arms:
        bones += [(side, *bone, _ARM) for side in SIDES for bone in (("shoulder", "elbow"), ("elbow", "hand"))]
        for axis in (1, 2):
            torso, direction = anatomy.torso, anatomy.pose.turns[0, anatomy.torso, axis]
            goals.append(Goal((torso, direction), scaled.torso_turn[..., axis], _TORSO, (torso, np.zeros(3))))
    for side, start, end, weight in bones:
        first, last = f"{side}_{start}", f"{side}_{end}"
        vector = scaled.points[last] - scaled.points[first]
        goals.append(Goal(_point(anatomy.roles[last]), vector, weight, _point(anatomy.roles[first])))
    return goals


def _hands_together(source: Performer, scaled: ScaledSource, anatomy: Anatomy) -> list[Goal]:
    """Arms and hands of other proportions that keep their directions would miss each other, or cross."""
    between = source.palm("left") - source.palm("right")
    near = blur(fade(np.linalg.norm(between, axis=1) / source.leg_length, *_HANDS_NEAR), 0.05 * source.fps).clip(0, 1)
    left, right = [hand[:2] for hand in anatomy.round_hands] or [_point(anatomy.roles[f"{s}_hand"]) for s in SIDES]
    return [Goal(left, scaled.scale * between, _HANDS_TOGETHER * near, right)] if near.any() else []


def _balls_of(role: str, anatomy: Anatomy) -> np.ndarray:
    """Those about a role's point, on the bodies that a person would rest on there."""
    bodies, centres, _ = anatomy.balls
    part, own = role.rpartition("_")[2], set(anatomy.robot.chain(anatomy.roles[role].body))
    places = (anatomy.pose.poses[bodies, 0] @ centres[..., None])[..., 0]
    is_near = np.linalg.norm(places - anatomy.standing[role], axis=1) < _PART_RADIUS[part] * anatomy.leg_length
    chains = [set(anatomy.robot.chain(body)) for body in range(len(anatomy.robot.bodies))]
    further_out, further_in = (
        np.array(flags)[bodies] for flags in zip(*((own <= c, c <= own) for c in chains), strict=True)
    )
    return np.flatnonzero(is_near & (further_in | further_out) | further_out & (part in ("hand", "ankle")))


def _point(link: Link) -> Point:
    return link.body, np.array(link.pos)
