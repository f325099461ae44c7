"""A spec as commented YAML."""

import textwrap
from typing import Any

from legged_amp.configs.yaml_files import format_yaml
from legged_amp.robots.adding.inference import Inferred

_COMMENTS = {
    "model": "The URDF or MJCF, relative to this file.",
    "joints": "Joint arrays follow this order. default is the standing pose, rad. Torque is kp (target - q) - kd dq. "
    "The gains and the armature (rotor inertia, kg m^2) follow from weight and leg length: put in the real ones before "
    "you deploy. mirror is the joint's twin on the other side, with a minus where it turns the other way.",
    "feet": "A sphere at pos on the link, or one at each corner of a flat sole.",
    "colliders": "Simple shapes that are quick to simulate. Delete this list to use the model's own primitives.",
    "roles": "The legs, and any arms, for retargeting: the link whose origin plays each role.",
}


def spec_text(inferred: Inferred) -> str:
    lines = _comment("A robot spec, inferred from the model. Edit it freely; `legged-amp robots check FILE` tries it.")
    for remark in inferred.remarks:
        lines += _comment(remark)
    for key, value in inferred.spec.model_dump(mode="json", exclude_unset=True, exclude_none=True).items():
        lines += ["", *_comment(_COMMENTS[key])] if key in _COMMENTS else []
        if isinstance(value, list):
            lines += [f"{key}:", *(f"  - {_dump(item, True)}" for item in value)]
        else:
            lines.append(_dump({key: value}, False))
    return "\n".join(lines) + "\n"


def _dump(value: Any, inline: bool) -> str:
    return format_yaml(value, inline).strip()


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap("".join(c if c.isprintable() else " " for c in text), 116)]
