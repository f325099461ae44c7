"""Where a source's floor is, and when each foot is on it."""

from dataclasses import dataclass

import numpy as np

from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.editing import blur
from legged_amp.retargeting.performer import Performer
from legged_amp.robots.model import GRAVITY

_STILLEST_SHARE = 0.15
# Heights are in leg lengths, and speeds in sqrt(g leg length).
# A foot is down if it is low and slow. The lower it is, the more it may skate; a swinging foot outruns the body.
_HIGHEST, _FASTEST, _FASTEST_AGAINST_BODY = np.array([(0.05, 0.12, 0.45), (0.025, 0.22, 0.85)]).T
_LONGEST_SKATE = 0.07  # pinning a foot further than this from where it is would lose the motion
_MOST_FLOOR_SPREAD = 0.08
_STANDING_LEGS = 0.55
_SHORTEST_SWING_S, _SHORTEST_STANCE_S = 0.06, 0.03


@dataclass(frozen=True)
class Contacts:
    down: np.ndarray
    """(frames, legs)"""
    resting: np.ndarray
    """(frames, legs): where the leg's end is stillest, and so stands flat."""
    floor: np.ndarray
    """The height of each leg's end when it rests. A marker is never at the very sole."""


def find_contacts(source: Performer) -> Contacts:
    body_speed = _speed(blur(source.hips.mean(1) * (1, 1, 0), 0.05 * source.fps), source.fps)
    fastest = np.maximum(_FASTEST * np.sqrt(GRAVITY * source.leg_length), np.outer(body_speed, _FASTEST_AGAINST_BODY))
    contacts = _of_points(source.ends, fastest, source)
    down = contacts.down | _of_points(source.of_legs("toe"), fastest, source).down if source.is_biped else contacts.down
    for leg in down.T:
        for state, seconds in ((False, _SHORTEST_SWING_S), (True, _SHORTEST_STANCE_S)):
            for first, last in find_spans(leg == state):
                if last - first + 1 < seconds * source.fps and first > 0 and last < len(leg) - 1:
                    leg[first : last + 1] = not state
    return Contacts(down, contacts.resting, contacts.floor)


def _of_points(points: np.ndarray, fastest: np.ndarray, source: Performer) -> Contacts:
    speeds, heights = _speed(points, source.fps), points[..., 2]
    stands = _standing_frames(source)
    lower_half = heights <= np.median(heights[stands], axis=0) + 0.01 * source.leg_length
    ranked = np.where(lower_half & stands[:, None], speeds, np.inf)
    resting = ranked <= np.quantile(ranked[stands], _STILLEST_SHARE, axis=0, method="higher")
    floor = np.nanmedian(np.where(resting, heights, np.nan), axis=0)
    floor = np.minimum(floor, floor.min() + _MOST_FLOOR_SPREAD * source.leg_length)  # a foot may never come down
    is_low = (heights - floor)[..., None] < _HIGHEST * source.leg_length
    surely, skating = np.moveaxis(is_low & (speeds[..., None] < fastest[:, None]), -1, 0)
    down = surely | skating
    for leg, track in enumerate(points[..., :2].swapaxes(0, 1)):
        for first, last in find_spans(down[:, leg]):
            stance = slice(first, last + 1)
            slide = np.linalg.norm(track[stance] - np.median(track[stance], axis=0), axis=1)
            down[stance, leg] = surely[stance, leg] | (slide < _LONGEST_SKATE * source.leg_length)
    return Contacts(down, resting, floor)


def _standing_frames(source: Performer) -> np.ndarray:
    """The feet of a person who lies are the stillest of all, but they do not stand flat."""
    stands = (source.hips - source.ends)[..., 2].max(1) > _STANDING_LEGS * source.leg_length
    return stands if source.is_biped and 0.03 < stands.mean() < 0.9 else np.ones_like(stands)


def _speed(track: np.ndarray, fps: float) -> np.ndarray:
    return np.linalg.norm(np.gradient(track, axis=0), axis=-1) * fps
