"""How many metres a source's unit is. It only decides how time is scaled: space is scaled by the legs."""

import numpy as np

from legged_amp.motion_data.formats.remarks import Doubt
from legged_amp.motion_data.skeletons.skeleton import CMU_UNIT_M
from legged_amp.retargeting.performer import Performer

_UNITS = {"metres": 1, "centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254, "CMU's": CMU_UNIT_M, "feet": 0.3048}
# By whether it is a biped.
_USUAL_LEG_M = {True: 0.85, False: 0.5}
_LIKELY_LEG_M = {True: (0.65, 1.08), False: (0.3, 0.75)}
_MOST_INFERRED_RATIO, _MOST_DECLARED_RATIO = 1.8, 3.0


def find_unit(source: Performer, asked: float | None, declared: float | None) -> tuple[float, list[str]]:
    """The unit, and the remarks on it."""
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
