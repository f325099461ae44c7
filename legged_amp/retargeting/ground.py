"""The ground under a source. A tilted world is turned level, a drifting one is held still, and stairs are refused."""

from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import grey_opening
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.spans import describe_seconds, find_spans
from legged_amp.motion_data.editing import blur
from legged_amp.motion_data.skeletons.skeleton import unit
from legged_amp.retargeting.performer import Performer
from legged_amp.robots.model import GRAVITY

# Lengths are in leg lengths, and speeds in sqrt(g leg length).
_STILL_SPEED, _SHORTEST_REST_S = 0.1, 0.08
_SCATTER, _LEAST_RISE, _LEAST_FOOTPRINTS = 0.005, 0.02, 5
_CLEAR_LEAN = np.tan(np.radians(5))
_DOUBT = {True: _CLEAR_LEAN, False: np.tan(np.radians(15))}  # in the slope that a body shows, by whether it is a biped
_MASS_SHARES = {"ankle": 0.07, "knee": 0.14, "hip": 0.4, "shoulder": 0.32, "elbow": 0.04, "hand": 0.03}
_STANDING_HIP = {True: 0.55, False: 0.4}
_FIRM_REST_S = 0.2  # a foot at the top of a hop is still for less
_LOWEST_STEP_M, _LOWEST_CLIMB, _GENTLEST_STEP = 0.08, 0.3, 0.035
_LONGEST_FLIGHT_S, _LONGEST_STEP_S, _LEAST_DRIFT_M = 0.9, 0.25, 0.02


class _Rest(NamedTuple):
    first: int
    last: int
    leg: int


def on_level_ground(source: Performer, level_anyway: bool) -> Performer:
    source = source if source.is_robot else _without_tilt(source)
    rests = _bearing_rests(source)
    steps, height = _find_steps(source, rests)
    if not steps:
        return _without_drift(source) if source.may_drift else source
    problem = f"its ground is not flat: it rises or falls by {height:.2f} m, at {describe_seconds(steps, source.fps)}"
    if not level_anyway:
        raise LeggedAmpError(
            f"{source.origin}: {problem}. Only motion on a flat floor can be retargeted. "
            "Cut that part out, or give --level-ground true to level it anyway."
        )
    return _without_steps(source, rests).moved(lambda track: track, f"{problem}, and is levelled")


def _rests(source: Performer, points: np.ndarray) -> list[_Rest]:
    speeds = np.linalg.norm(np.gradient(points, axis=0), axis=-1) * source.fps
    is_still = speeds < _STILL_SPEED * np.sqrt(GRAVITY * source.leg_length)
    found = [_Rest(*span, leg) for leg, still in enumerate(is_still.T) for span in find_spans(still)]
    return sorted(rest for rest in found if rest.last - rest.first + 1 >= _SHORTEST_REST_S * source.fps)


def _without_tilt(source: Performer) -> Performer:
    """Half a degree is enough for the feet to miss the floor at one end of a walk."""
    balanced, share = _slope_by_balance(source) if source.is_biped else (np.zeros(2), 0)
    is_sure = share > 0.4 and np.linalg.norm(balanced) > _CLEAR_LEAN and _trunk_leans_too(source, balanced)
    slope = _slope_by_footprints(source, balanced * is_sure)
    if slope is None or (source.may_drift and _planted_feet_ride_along(source, slope)):
        slope = balanced * is_sure
    elif np.linalg.norm(slope - balanced) > max(_DOUBT[source.is_biped], np.linalg.norm(balanced)):
        return source  # the body stays upright over it, so it is a ramp or stairs
    if not slope.any():
        return source
    level = Rotation.align_vectors((0, 0, 1), np.append(-slope, 1))[0]
    return source.moved(
        lambda track: track @ level.as_matrix().T,
        f"its floor is tilted by {np.degrees(level.magnitude()):.1f} degrees, and is levelled",
    )


def _slope_by_balance(source: Performer) -> tuple[np.ndarray, float]:
    """On average, a person's mass is straight above the planted feet. With the share of frames that show it."""
    mass = np.sum([share * source.of_legs(part).mean(1) for part, share in _MASS_SHARES.items()], 0)
    feet = 0.6 * source.ends + 0.4 * source.of_legs("toe")
    planted = np.zeros(feet.shape[:2])
    for first, last, leg in _rests(source, source.ends) + _rests(source, source.of_legs("toe")):
        planted[first : last + 1, leg] = 1
    above = mass[:, None] - feet
    planted *= above[..., 2] > np.maximum(0.7 * source.leg_length, 0.75 * np.linalg.norm(above, axis=-1))
    planted *= above[..., 2] > above[..., 2].max(1, keepdims=True) - 0.3 * source.leg_length
    if planted.any(1).mean() < 0.15:
        return np.zeros(2), 0.0
    up = (above * (planted / np.maximum(planted.sum(1, keepdims=True), 1))[..., None]).sum((0, 1))
    velocity = np.gradient(blur(source.hips.mean(1), 0.1 * source.fps), axis=0) * source.fps
    acceleration = (velocity[-1] - velocity[0]) * source.fps / len(velocity)  # which it leans into
    return acceleration[:2] / GRAVITY - up[:2] / up[2], float(planted.any(1).mean())


def _planted_feet_ride_along(source: Performer, slope: np.ndarray) -> bool:
    """Drift lifts a planted foot with the rest of the body. On a slope it stays at one height."""
    soles, climb = _soles(source), np.gradient(source.hips.mean(1)[:, :2] @ slope)
    rests = [(slice(first, last + 1), leg) for first, last, leg in _rests(source, soles)]
    rise = np.gradient(soles[..., 2], axis=0)
    together = sum(np.median(rise[frames, leg]) * climb[frames].mean() for frames, leg in rests)
    return bool(together > 0.6 * sum(climb[frames].mean() ** 2 for frames, _ in rests))


def _trunk_leans_too(source: Performer, slope: np.ndarray) -> bool:
    """A tilted world tilts all of a body alike, and a pose seldom does."""
    bones = np.diff([source.of_legs(part).mean(1) for part in ("ankle", "hip", "shoulder")], axis=0)
    is_tall = bones[0, :, 2] > np.median(bones[0, :, 2]) - 0.05 * source.leg_length
    return bool((unit(bones[:, is_tall].mean(1))[:, :2] @ -slope > 0.3 * slope @ slope).all())


def _slope_by_footprints(source: Performer, expected: np.ndarray) -> np.ndarray | None:
    """The rise along X and along Y, if the footprints show it. A straight path shows none to its side."""
    least, tracks = max(_LEAST_FOOTPRINTS, len(source.legs) + 3), source.ends
    if is_rough := len(_rests(source, tracks)) < least:  # as in a run, where only the toes rest
        least, tracks = least - 2, _soles(source)
    ends, rests = tracks / source.leg_length, _rests(source, tracks)
    if len(rests) < least:
        return None
    legs = np.array([rest.leg for rest in rests])
    prints = ends[[first + ends[first : last + 1, leg, 2].argmin() for first, last, leg in rests], legs]
    across = prints[:, :2] - prints[:, :2].mean(0)

    def misfit(unknowns: np.ndarray) -> np.ndarray:
        slope, heights = unknowns[:2], unknowns[2:]  # each foot's marker has its own height
        return np.append(across @ slope + heights[legs] - prints[:, 2], 0.3 * (slope - expected))

    start = np.append(expected, np.full(len(source.legs), np.median(prints[:, 2])))
    fit = least_squares(misfit, start, loss="soft_l1", f_scale=_SCATTER)
    slope, scatter = fit.x[:2], np.quantile(np.abs(fit.fun[:-2]), 0.8)
    if is_rough and np.linalg.norm(slope) < _CLEAR_LEAN:
        return None
    if np.ptp(across @ slope) > max(_LEAST_RISE, 4 * scatter):
        return slope
    return slope if np.ptp(across @ expected) > max(2 * _LEAST_RISE, 4 * scatter) else None


def _soles(source: Performer) -> np.ndarray:
    """(frames, legs, 3). A toe stays down while the heel rises, and is the lower point on a flat foot too."""
    if not source.is_biped:
        return source.ends
    toes, heels = source.of_legs("toe"), source.ends - (0, 0, 0.04 * source.leg_length)
    return np.dstack([toes[..., :2], np.minimum(toes[..., 2], heels[..., 2])])


def _bearing_rests(source: Performer) -> list[_Rest]:
    """Those of a foot that is at some time the lowest part of a body that stands. One in the air never is."""
    soles = _soles(source)
    lowest = np.min([soles[..., 2].min(1), *(track[:, 2] for track in source.points.values())], 0)
    is_lowest = soles[..., 2] < lowest[:, None] + 0.04 * source.leg_length
    is_lowest &= (source.hips - soles)[..., 2] > _STANDING_HIP[source.is_biped] * source.leg_length
    return [rest for rest in _rests(source, soles) if is_lowest[rest.first : rest.last + 1, rest.leg].any()]


def _find_steps(source: Performer, rests: list[_Rest]) -> tuple[list[tuple[int, int]], float]:
    """The frames in which the ground changes its height, and by how many metres in all."""
    if len(rests) < 2:
        return [], 0.0
    heights, rises = _soles(source)[..., 2] / source.leg_length, np.zeros(len(rests) - 1)
    is_firm, wanders = np.zeros(len(rises), bool), source.may_drift or source.is_robot  # many robots' are from video
    for index, (before, after) in enumerate(pairwise(rests)):
        left, reached = (heights[first : last + 1, leg] for first, last, leg in (before, after))
        is_firm[index] = min(len(left), len(reached)) >= _FIRM_REST_S * source.fps
        if not wanders:
            rises[index] = np.median(reached) - np.median(left)
            continue
        # Drift moves both feet alike, so they are compared at one time. Over a flight that cannot be done.
        at = min(after.first + len(reached) // 4, after.last)
        rise = heights[at, after.leg] - heights[min(at, before.last - len(left) // 4), before.leg]
        is_step = after.first - before.last < _LONGEST_STEP_S * source.fps
        rises[index] = rise * (is_step or abs(rise) > _LOWEST_CLIMB)
    climb = np.ptp(np.append(0, rises).cumsum())
    steep = is_firm * np.abs(rises) * source.leg_length > _LOWEST_STEP_M
    is_ramp = climb > _LOWEST_CLIMB and (not wanders or abs(np.median(rises)) > _GENTLEST_STEP)
    changing = np.zeros(len(heights), bool)
    for before, after in compress(pairwise(rests), np.abs(rises) > np.abs(rises).max() / 3 if is_ramp else steep):
        changing[max(before.first, min(before.last, after.first) - round(0.6 * source.fps)) : after.first + 1] = True
    return find_spans(changing), float(climb * source.leg_length)


def _without_steps(source: Performer, rests: list[_Rest]) -> Performer:
    """Each foot is lowered by the ground under it, and the body by the mean of those."""
    heights, frames, grounds = _soles(source)[..., 2], np.arange(len(source.hips)), {}
    for index, leg in enumerate(source.legs):
        own = [rest for rest in rests if rest.leg == index] or rests
        levels = [np.median(heights[first : last + 1, foot]) for first, last, foot in own]
        ground = np.interp(frames, [frame for rest in own for frame in rest[:2]], np.repeat(levels, 2))
        grounds[leg] = np.outer(np.minimum(ground, heights[:, index]), (0, 0, 1))
    body = blur(np.mean(list(grounds.values()), 0), 0.1 * source.fps)
    level = source.moved(lambda track: track - body)
    for leg, ground in grounds.items():
        for part, share in (("knee", 0.5), ("ankle", 1), ("toe", 1), ("foot", 1)):
            if f"{leg}_{part}" in level.points:
                level.points[f"{leg}_{part}"] += share * (body - ground)
    return level


def _without_drift(source: Performer) -> Performer:
    """In a motion that is estimated from video, the floor wanders up and down."""
    lowest = np.min([track[:, 2] for track in source.points.values()], 0)
    floor = blur(grey_opening(lowest, round(_LONGEST_FLIGHT_S * source.fps), mode="reflect"), 0.1 * source.fps)
    if np.ptp(floor) < _LEAST_DRIFT_M:
        return source
    remark = f"its floor drifts by {np.ptp(floor):.2f} m, and is levelled"
    return source.moved(lambda track: track - floor[:, None] * (0, 0, 1), remark)
