"""What a file may leave unsaid about its axes: their unit, and which one points up."""

import numpy as np

from legged_amp.motion_data.remarks import Doubt
from legged_amp.motion_data.skeletons.skeleton import CMU_UNIT_M
from legged_amp.retargeting.performer import Performer

_UNITS = {"metres": 1, "centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254, "CMU's": CMU_UNIT_M, "feet": 0.3048}
# By whether it is a biped.
_USUAL_LEG_M = {True: 0.85, False: 0.5}
_LIKELY_LEG_M = {True: (0.65, 1.08), False: (0.3, 0.75)}
_MOST_INFERRED_RATIO, _MOST_DECLARED_RATIO = 1.8, 3.0

_AXES = {f"{sign}{name}": int(f"{sign}1") * np.eye(3)[axis] for axis, name in enumerate("xyz") for sign in ("", "-")}
_USUAL = ("y", "z")
# Lengths are in legs.
_STANDING, _LEAST_STANDING_SHARE = 0.3, 0.02
_AT_ZERO = (-0.05, 0.08)  # where the lowest point of a body on the floor is, and up to _NEAR_ZERO further
_NEAR_ZERO = 0.17
_FLAT, _LYING_HIPS = 0.8, 0.07
# What counts against an axis, beside how far its floor moves.
_UNUSUAL, _FLOOR_ELSEWHERE, _OFF_ITS_FEET, _CRAWLING, _UNDECLARED = 0.25, 0.3, 0.1, 0.35, 0.5
_CLOSE = 0.1


def find_unit(source: Performer, asked: float | None, declared: float | None) -> tuple[float, list[str]]:
    """The unit in metres, and the remarks on it. It only decides how time is scaled: space is scaled by the legs."""
    legs, (shortest, longest) = source.leg_length, _LIKELY_LEG_M[source.is_biped]
    usual = _USUAL_LEG_M[source.is_biped] / legs
    if known := 1.0 if source.is_robot else asked:
        return known, [f"its legs are {legs * known:.2f} m long"]
    if declared and 1 / _MOST_DECLARED_RATIO < declared / usual < _MOST_DECLARED_RATIO:
        remark = f"by the file's unit, its legs are {legs * declared:.2f} m long (--unit sets another)"
        return declared, [
            Doubt(f"{remark}, which is unlikely") if source.is_biped and legs * declared > 1.2 else remark
        ]
    remarks = [f"the file's unit would give legs of {legs * declared:.3g} m, and is not used"] if declared else []
    name, unit = min(_UNITS.items(), key=lambda named: abs(np.log(named[1] / usual)))
    if abs(np.log(unit / usual)) > np.log(_MOST_INFERRED_RATIO):
        name, unit = "none of the usual ones", usual
    remarks.append(f"the unit is {name} ({unit:.4g} m; --unit sets it), for legs of {legs * unit:.2f} m")
    if not shortest <= legs * unit <= longest:
        remarks.append(
            Doubt(
                f"legs of {legs * unit:.2f} m are an unlikely length, so the unit and with it the speed may be wrong. "
                f"Give the metres in one unit: --unit {usual:.3g} makes them {legs * usual:.2f} m"
            )
        )
    return unit, remarks


def find_up_axis(source: Performer, asked: str | None, declared: str | None) -> tuple[np.ndarray, list[str]]:
    """Its vector, and a remark if it is in doubt."""
    if asked:
        return _AXES[asked], []
    costs = _costs(source, declared)
    best, *others = sorted(costs, key=costs.__getitem__)
    if declared and best != declared:
        doubt = f"the file says that {axis_name(_AXES[declared])} is up, but its motion shows {axis_name(_AXES[best])}"
    elif others and costs[others[0]] < costs[best] + _CLOSE:
        doubt = f"{axis_name(_AXES[best])} is taken for up, but {axis_name(_AXES[others[0]])} may be"
    else:
        return _AXES[best], []
    return _AXES[best], [Doubt(f"{doubt}. Look at the plot; --up-axis sets it")]


def axis_name(vector: np.ndarray) -> str:
    axis = int(np.abs(vector).argmax())
    return f"{'+' if vector[axis] > 0 else '-'}{'XYZ'[axis]}"


def _costs(source: Performer, declared: str | None) -> dict[str, float]:
    """A body that lies looks as if it stood along another axis. But along the true one, the floor stays in place."""
    points = np.array(list(source.points.values())) / source.leg_length
    legs = (source.hips - source.ends).mean(1) / source.leg_length
    hips = source.hips.mean(1) / source.leg_length
    stays = np.linalg.norm(np.ptp(hips, axis=0)) < 1
    likeliest = max(_AXES, key=lambda name: legs.mean(0) @ _AXES[name])
    costs = {}
    for name, axis in _AXES.items():
        standing = np.mean(legs @ axis > _STANDING)
        low, high = np.quantile((points @ axis).min(0), (0.05, 0.95))
        elsewhere = min(abs(low - np.clip(low, *_AT_ZERO)) / _NEAR_ZERO, 1)
        # A body that stands at the origin is also flat and at zero along its own depth, but its hips are not above it.
        is_flat = np.median(np.ptp(points @ axis, axis=0)) < _FLAT and np.median(hips @ axis) > _LYING_HIPS
        is_on_floor = name in _USUAL and _AT_ZERO[0] <= low <= high < _AT_ZERO[1] + _NEAR_ZERO
        if standing >= _LEAST_STANDING_SHARE or (is_flat and is_on_floor) or name in (declared, likeliest):
            costs[name] = float(
                min(high - low, 1)
                + _UNUSUAL * (name not in (*_USUAL, declared))
                + _FLOOR_ELSEWHERE * np.sqrt(elsewhere)
                + (_OFF_ITS_FEET if stays else _CRAWLING) * (1 - standing)
                + _UNDECLARED * (name != declared)
            )
    return costs
