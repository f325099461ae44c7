"""Where a source's floor is, and when each foot, hand, knee or other part is on it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.editing import blur
from legged_amp.motion_data.skeletons.skeleton import unit
from legged_amp.retargeting.performer import Performer
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.roles import SIDES

_STILLEST_SHARE = 0.15
# Heights are in leg lengths, and speeds in sqrt(g leg length).
# A foot is down if it is low and slow. The lower it is, the more it may skate; a swinging foot outruns the body.
_HIGHEST, _FASTEST, _FASTEST_AGAINST_BODY = np.array([(0.05, 0.12, 0.45), (0.025, 0.22, 0.85)]).T
_LONGEST_SKATE = 0.07  # pinning a foot further than this from where it is would lose the motion
_MOST_FLOOR_SPREAD = 0.08
_STANDING_LEGS, _UPRIGHT_LEGS = 0.55, 0.75
# How high a person's joint is when its part lies on the floor, and how much higher it may be and still touch.
_THICKNESS = {"toe": 0.025, "ankle": 0.09, "knee": 0.05, "hip": 0.12, "shoulder": 0.14, "elbow": 0.07, "hand": 0.05}
_TOUCHING = (0.035, 0.08)
_GRIPPING_SPEED = (0.03, 0.08)
_LYING, _LOW_SLOPE = (0.35, 0.5), (0.3, 0.6)  # the hips' height, and the sine of a leg's slope
_ON_ITS_SIDE = (0.6, 0.8)  # the sine of a foot's roll
_SHORTEST_SWING_S, _SHORTEST_STANCE_S = 0.06, 0.03


@dataclass(frozen=True)
class Contacts:
    down: np.ndarray
    """(frames, legs)"""
    resting: np.ndarray
    """(frames, legs): where the leg's end is stillest, and so stands flat. Nowhere, if the source never stands."""
    floor: np.ndarray
    """The height of each leg's end when it stands flat. A marker is never at the very sole."""
    steered: np.ndarray
    """(frames, legs): 1 where a foot's yaw and pitch count. 0 where it is on its side, or trails a body that lies."""
    touches: dict[str, np.ndarray]
    """For each other role that ever does: how surely it rests on the floor in each frame, from 0 to 1."""
    grips: dict[str, np.ndarray]
    """Likewise, how surely a part of a limb also stays in its place."""


def fade(values: np.ndarray, full: float, none: float) -> np.ndarray:
    """From 1 to 0, smoothly."""
    share = np.clip((values - none) / (full - none), 0, 1)
    return share**2 * (3 - 2 * share)


def find_contacts(source: Performer) -> Contacts:
    if not source.is_biped:
        resting, floor = _stillest(source.ends, np.ones(len(source.ends), bool), source)
        down = _down(source.ends, floor, source)
        return Contacts(_without_flicker(down, source.fps), resting, floor, np.ones(down.shape), {}, {})
    toes, length = source.of_legs("toe"), source.leg_length
    raised = (source.hips - source.ends)[..., 2].max(1) / length
    stands = raised > _STANDING_LEGS
    if (raised > _UPRIGHT_LEGS).mean() > 0.03 or stands.mean() > 0.9:
        (resting, floor), (_, toe_floor) = (_stillest(points, stands, source) for points in (source.ends, toes))
        ground = (floor.mean() + toe_floor.mean() - (_THICKNESS["ankle"] + _THICKNESS["toe"]) * length) / 2
    else:  # its feet are never seen flat, so the floor is under whichever parts are lowest
        under = np.hstack([source.of_legs(part)[..., 2] - size * length for part, size in _THICKNESS.items()])
        ground = np.median(np.vecdot(under, softmax(-under / (_HIGHEST[0] * length), 1)))
        resting = np.zeros(toes.shape[:2], bool)
        floor, toe_floor = (np.full(2, ground + _THICKNESS[part] * length) for part in ("ankle", "toe"))
    lies = fade((source.hips[..., 2].mean(1, keepdims=True) - ground) / length, *_LYING)
    trails = lies * fade(unit(source.of_legs("knee") - source.ends)[..., 2], *_LOW_SLOPE)
    trails *= fade(unit(source.hips - source.ends)[..., 2], *_LOW_SLOPE)  # but not under a crouch
    steered = blur(_level_feet(source) * (1 - trails), 0.08 * source.fps).clip(0, 1)
    down = (_down(source.ends, floor, source) | _down(toes, toe_floor, source)) & (steered > 0.5)
    return Contacts(_without_flicker(down, source.fps), resting, floor, steered, *_touches(source, ground, steered))


def _stillest(points: np.ndarray, stands: np.ndarray, source: Performer) -> tuple[np.ndarray, np.ndarray]:
    """Where each foot is, among the frames that stand, and its height then. A person who lies is stiller yet."""
    speeds, heights = _speed(points, source.fps), points[..., 2]
    lower_half = heights <= np.median(heights[stands], axis=0) + 0.01 * source.leg_length
    ranked = np.where(lower_half & stands[:, None], speeds, np.inf)
    resting = ranked <= np.quantile(ranked[stands], _STILLEST_SHARE, axis=0, method="higher")
    floor = np.nanmedian(np.where(resting, heights, np.nan), axis=0)
    return resting, np.minimum(floor, floor.min() + _MOST_FLOOR_SPREAD * source.leg_length)  # one may never come down


def _down(points: np.ndarray, floor: np.ndarray, source: Performer) -> np.ndarray:
    body_speed = _speed(blur(source.hips.mean(1) * (1, 1, 0), 0.05 * source.fps), source.fps)
    fastest = np.maximum(_FASTEST * np.sqrt(GRAVITY * source.leg_length), np.outer(body_speed, _FASTEST_AGAINST_BODY))
    is_low = (points[..., 2] - floor)[..., None] < _HIGHEST * source.leg_length
    surely, skating = np.moveaxis(is_low & (_speed(points, source.fps)[..., None] < fastest[:, None]), -1, 0)
    down = surely | skating
    for leg, track in enumerate(points[..., :2].swapaxes(0, 1)):
        for first, last in find_spans(down[:, leg]):
            stance = slice(first, last + 1)
            slide = np.linalg.norm(track[stance] - np.median(track[stance], axis=0), axis=1)
            down[stance, leg] = surely[stance, leg] | (slide < _LONGEST_SKATE * source.leg_length)
    return down


def _without_flicker(down: np.ndarray, fps: float) -> np.ndarray:
    down = down.copy()
    for leg in down.T:
        for state, seconds in ((False, _SHORTEST_SWING_S), (True, _SHORTEST_STANCE_S)):
            for first, last in find_spans(leg == state):
                if last - first + 1 < seconds * fps and first > 0 and last < len(leg) - 1:
                    leg[first : last + 1] = not state
    return down


def _level_feet(source: Performer) -> np.ndarray:
    """The knee and the ankle bend about one sideways axis, and a foot on its side has that axis upright."""
    knees = source.of_legs("knee")
    thigh, shin, foot = unit(knees - source.hips), unit(source.ends - knees), unit(source.of_legs("toe") - source.ends)
    roll = np.abs(unit(np.cross(foot, shin) + np.cross(thigh, shin))[..., 2])
    # A runner who leans into a bend still stands on the foot.
    return np.maximum(fade(roll, *_ON_ITS_SIDE), fade(-thigh[..., 2] - shin[..., 2], 1.1, 0.8))


def _touches(source: Performer, ground: float, steered: np.ndarray) -> tuple[dict[str, np.ndarray], ...]:
    def height(part: str) -> np.ndarray:
        return (source.of_legs(part)[..., 2] - ground) / source.leg_length - _THICKNESS[part]

    touching = {part: fade(height(part), *_TOUCHING) for part in ("knee", "hip", "shoulder", "elbow", "hand")}
    touching["ankle"] = fade(np.minimum(height("ankle"), height("toe")), *_TOUCHING) * fade(steered, 0.1, 0.5)
    touches, grips = {}, {}
    for part, by_side in touching.items():
        speeds = _speed(blur(source.of_legs(part), 0.04 * source.fps), source.fps)
        still = fade(speeds / np.sqrt(GRAVITY * source.leg_length), *_GRIPPING_SPEED)
        for index, side in enumerate(SIDES):
            if by_side[:, index].any():
                touches[f"{side}_{part}"] = touch = blur(by_side[:, index], 0.05 * source.fps).clip(0, 1)
                if part not in ("hip", "shoulder"):
                    grips[f"{side}_{part}"] = touch * blur(still[:, index], 0.03 * source.fps).clip(0, 1)
    return touches, grips


def _speed(track: np.ndarray, fps: float) -> np.ndarray:
    return np.linalg.norm(np.gradient(track, axis=0), axis=-1) * fps
