"""The source at the robot's size: each limb scaled by its own length, and hung from the robot's hip or shoulder."""

from dataclasses import dataclass

import numpy as np

from legged_amp.motion_data.editing import blur
from legged_amp.motion_data.skeletons.skeleton import turn_about, unit
from legged_amp.retargeting.anatomy import Anatomy
from legged_amp.retargeting.contacts import Contacts, fade
from legged_amp.retargeting.footprints import FootTurn
from legged_amp.retargeting.performer import Performer
from legged_amp.robots.roles import SIDES

_LONGEST_STRETCH = 0.99  # of the leg's reach, for all but a few frames of stance
_SITTING_LEGS = 0.25
_BODY_JITTER_S = 0.015
_FOOT_YAW_BLUR_S = 0.05
_ROLL_SLACK_RAD = 0.1  # a level sole is worth so much of the leg's lean
_FLAT_PITCH_RAD = 0.45  # of the line from a person's ankle to the toe


@dataclass(frozen=True)
class ScaledSource:
    scale: float
    root_pos: np.ndarray
    root_turn: np.ndarray
    points: dict[str, np.ndarray]
    torso_turn: np.ndarray
    feet: list[FootTurn]


def scale_to_robot(source: Performer, contacts: Contacts, anatomy: Anatomy) -> ScaledSource:
    lowest_hip = source.hips[..., 2].min(1) - contacts.floor.mean()
    stands = lowest_hip >= np.quantile(lowest_hip, 0.95) - _SITTING_LEGS * source.leg_length
    root_turn, torso_turn, heading = _orient(source, stands)
    scale, reach = anatomy.leg_length / source.leg_length, _LONGEST_STRETCH * anatomy.reach()
    for _ in range(4):  # an animal stands on straighter legs than a robot's knees may allow
        _, hips, ends = _place_legs(source, contacts, anatomy, scale, root_turn, heading)
        stretch = np.linalg.norm(ends - hips, axis=-1)[contacts.down & stands[:, None]]
        scale *= np.clip(reach / np.quantile(stretch, 0.95), 0.9, 1) if stretch.size else 1
    root_pos, hips, ends = _place_legs(source, contacts, anatomy, scale, root_turn, heading)
    points: dict[str, np.ndarray] = {}
    for index, leg in enumerate(source.legs):
        points |= {f"{leg}_hip": hips[:, index], f"{leg}_{anatomy.end}": ends[:, index]}
    bones = [(side, "hip", "knee") for side in SIDES if source.is_biped]
    for side in SIDES if anatomy.has_arms else ():
        points[f"{side}_shoulder"] = root_pos + torso_turn @ anatomy.standing[f"{side}_shoulder"]
        bones += [(side, "shoulder", "elbow"), (side, "elbow", "hand")]
    for side, start, end in bones:
        direction = unit(source.points[f"{side}_{end}"] - source.points[f"{side}_{start}"])
        points[f"{side}_{end}"] = points[f"{side}_{start}"] + anatomy.bone(side, start, end) * direction
    flat = np.zeros(len(root_pos))
    round_feet = [FootTurn(flat, flat, np.stack([flat, flat]), flat, flat, flat + 1)] * len(source.legs)
    feet = _orient_feet(source, contacts, anatomy, heading) if source.is_biped else round_feet
    return ScaledSource(float(scale), root_pos, root_turn, points, torso_turn, feet)


def _orient(source: Performer, stands: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The root's and the torso's rotations, and the heading's angle."""
    hips = blur(source.hips, _BODY_JITTER_S * source.fps)
    left = unit((hips[:, 0::2] - hips[:, 1::2]).mean(1))
    if source.is_biped:
        shoulders = blur(source.of_legs("shoulder"), _BODY_JITTER_S * source.fps)
        spine = unit(shoulders.mean(1) - hips.mean(1))
        ahead, chest = unit(np.cross(left, spine)), unit(np.cross(shoulders[:, 0] - shoulders[:, 1], spine))
        root = np.stack([ahead, left, np.cross(ahead, left)], -1)
        torso = np.stack([chest, np.cross(spine, chest), spine], -1)
    else:
        ahead = unit((hips[:, :2] - hips[:, 2:]).mean(1))
        left = unit(np.cross(np.cross(ahead, left), ahead))
        root = torso = np.stack([ahead, left, np.cross(ahead, left)], -1)
        if not source.is_robot:  # an animal's shoulders and hips differ in height, and a robot's do not
            root = torso = root @ turn_about("y", np.arcsin(np.median(ahead[stands, 2:], axis=0)))
    # The mean of what the forward and the left axes say, so that it holds through a bow or a roll.
    heading = np.arctan2(root[:, 1, 0] - root[:, 0, 1], root[:, 0, 0] + root[:, 1, 1])
    return root, torso, np.unwrap(heading)


def _place_legs(
    source: Performer, contacts: Contacts, anatomy: Anatomy, scale: float, root_turn: np.ndarray, heading: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Root, hips and leg ends. The ends are scaled in the world, where the planted ones stay still."""
    own_hips = np.array([anatomy.standing[f"{leg}_hip"] for leg in source.legs])
    lift = (0, 0, anatomy.end_height)
    middle, facing = source.hips.mean(1), turn_about("z", heading[:, None])
    root_pos = scale * (middle - (0, 0, contacts.floor.mean())) + lift - root_turn @ own_hips.mean(0)
    spread = ((source.hips - middle[:, None]) @ facing).mean(0)
    shift = (own_hips - own_hips.mean(0) - scale * spread) * (1, 1, 0)
    ends = scale * (source.ends - np.outer(contacts.floor, (0, 0, 1))) + lift + shift @ facing.mT
    return root_pos, root_pos[:, None] + own_hips @ root_turn.mT, ends


def _orient_feet(source: Performer, contacts: Contacts, anatomy: Anatomy, heading: np.ndarray) -> list[FootTurn]:
    facing, bones = turn_about("z", heading[:, None]), source.of_legs("toe") - source.ends
    feet, shins = unit(bones) @ facing, unit(source.of_legs("knee") - source.ends) @ facing
    # A foot that points down says little of its yaw, and takes that of the frames around it, or of a bent knee.
    trust = np.clip(1 - feet[..., 2:] ** 2, 0, 1) ** 2 * np.clip(2 * feet[..., :1] + 0.5, 0, 1)
    squats = fade(np.vecdot(unit(source.hips - source.of_legs("knee")) @ facing, shins), -0.5, 0)[..., None]
    level = blur(feet * trust + 0.5 * squats * shins * (shins[..., :1] > 0), _FOOT_YAW_BLUR_S * source.fps)
    toe_out = np.arctan2(level[..., 1], np.maximum(level[..., 0], 0) + 0.01)
    ahead = [vectors[..., 0] * np.cos(toe_out) + vectors[..., 1] * np.sin(toe_out) for vectors in (feet, shins)]
    pitch, lean = np.arctan2(-feet[..., 2], ahead[0]), np.arctan2(ahead[1], shins[..., 2])
    flat = (
        np.nanmedian(np.where(contacts.resting, pitch, np.nan), axis=0) if contacts.resting.any() else _FLAT_PITCH_RAD
    )
    pitch = (pitch - flat + np.pi) % (2 * np.pi) - np.pi
    lean = pitch + (lean - pitch + np.pi) % (2 * np.pi) - np.pi
    slide, swing = (np.gradient(track[..., :2], axis=0) * source.fps for track in (source.ends, bones))
    along, total = blur(np.stack([-np.vecdot(slide, swing), np.vecdot(swing, swing)], -1), 0.1 * source.fps).T
    pivots = along / (np.abs(total) + 1e-6)
    sideways = np.arcsin((shins[..., 0] * np.sin(toe_out) - shins[..., 1] * np.cos(toe_out)).clip(-1, 1))
    turns = []
    for index, leg in enumerate(source.legs):
        pitches, rolls = (anatomy.ankle_range(leg, axis)[:, None] for axis in (1, 0))
        roll = np.clip(0, *(sideways[:, index] + rolls + [[-_ROLL_SLACK_RAD], [_ROLL_SLACK_RAD]]))
        turns.append(
            FootTurn(
                yaw=heading + toe_out[:, index],
                pitch=pitch[:, index],
                pitch_range=lean[:, index] + pitches,
                roll=blur(roll, _BODY_JITTER_S * source.fps),
                pivot=pivots[index],
                trust=contacts.steered[:, index],
            )
        )
    return turns
