"""Which of a source's axes points up."""

import numpy as np

from legged_amp.motion_data.formats.remarks import Doubt
from legged_amp.retargeting.performer import Performer

_AXES = {f"{sign}{name}": int(f"{sign}1") * np.eye(3)[axis] for axis, name in enumerate("xyz") for sign in ("", "-")}
_USUAL = ("y", "z")
# Lengths are in legs.
_STANDING, _LEAST_STANDING_SHARE = 0.3, 0.02
_AT_ZERO = (-0.15, 0.25)
# What counts against an axis, beside how far its floor moves.
_UNUSUAL, _FLOOR_ELSEWHERE, _OFF_ITS_FEET, _UNDECLARED = 0.25, 0.3, 0.2, 0.5
_CLOSE = 0.1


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
    stays = np.linalg.norm(np.ptp(source.hips.mean(1), axis=0)) < source.leg_length
    likeliest = max(_AXES, key=lambda name: legs.mean(0) @ _AXES[name])
    costs = {}
    for name, axis in _AXES.items():
        standing = np.mean(legs @ axis > _STANDING)
        low, high = np.quantile((points @ axis).min(0), (0.05, 0.95))
        lies_on_floor = stays and (name == declared or (name in _USUAL and 0 <= low <= high < _AT_ZERO[1]))
        if standing >= _LEAST_STANDING_SHARE or lies_on_floor or name == likeliest:
            costs[name] = float(
                min(high - low, 1)
                + _UNUSUAL * (name not in (*_USUAL, declared))
                + _FLOOR_ELSEWHERE * (not _AT_ZERO[0] < low < _AT_ZERO[1])
                + _OFF_ITS_FEET * (1 - standing)
                + _UNDECLARED * (name != declared)
            )
    return costs
