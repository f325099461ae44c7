"""The settings of reading and retargeting motion files. The docstrings are the help text."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from legged_amp.configs.documents import Settings
from legged_amp.configs.values import Number


def _split_legs(value: object) -> object:
    words = re.findall(r"[A-Za-z]+", " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
    legs = tuple(word.upper().replace("H", "R") for word in words)
    if sorted(legs) != ["FL", "FR", "RL", "RR"]:
        raise ValueError(f"{value!r:.60} is not an order of legs. List FR, FL, RR and RL, once each")
    return legs


def _number_as_name(value: object) -> object:
    return str(value) if type(value) is int else value


def _axis(value: object) -> object:
    return value.lower().removeprefix("+") if isinstance(value, str) else value


class ReadSettings(Settings):
    """What motion files may leave unsaid."""

    fps: Annotated[Number, Field(ge=5, le=2000)] | None = None
    """Frames a second, of every file that is read. It beats the rate that a file states."""
    leg_order: Annotated[tuple[str, ...], BeforeValidator(_split_legs)] | None = None
    """Of a quadruped's unnamed joints, such as FL FR RL RR."""
    joint_order: Literal["urdf", "isaac"] | None = None
    """Of unnamed joints: urdf, or isaac for breadth first."""
    quat_order: Literal["xyzw", "wxyz"] | None = None
    """xyzw or wxyz, if files differ from their format."""
    source_robot: str | None = None
    """The robot that the clips were made for: a built-in name, a spec, a URDF or an MJCF file."""
    take: Annotated[str, BeforeValidator(_number_as_name)] | None = None
    """The name of the motion to read, from a file that holds several."""
    body_model: str | None = None
    """For SMPL motion: your copy of the body model, or its folder. null uses ordinary human proportions."""


class RetargetSettings(Settings):
    profile: str | None = None
    """A skeleton profile's name or file. null picks one by the joints' names, or maps the skeleton by its shape."""
    unit: Annotated[Number, Field(ge=1e-6, le=1e3)] | None = None
    """Metres in one of the source's units. null infers it from the legs' length."""
    scale_time: bool = True
    """Scale time by the square root of the size ratio. false keeps the source's tempo, as tracking does."""
    up_axis: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], BeforeValidator(_axis)] | None = None
    """The source's axis that points up: x, y or z, or one with a minus, as --up-axis=-y. null infers it."""
    add_travel: bool = True
    """Give a motion that is animated on the spot the travel that its planted feet show."""
    level_ground: bool = False
    """Level stairs and ramps to a flat floor. Without it, a motion on such ground is refused."""
    refuse_wrong: bool = True
    """Refuse a result that is plainly wrong. false keeps it, to be looked at."""
