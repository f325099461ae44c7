"""The kinds of value that settings take."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number. Give a number")
    return value


def check_order(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"{list(ends)} runs backwards. Give the low end first")
    return ends


def _check_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name):
        raise ValueError(f"'{name}' is not a device. Use auto, cpu, cuda or cuda:N")
    return name


def as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def as_patterns(value: object) -> object:
    """One number is for every name."""
    return value if isinstance(value, dict) else {"*": value}


Number = Annotated[float, BeforeValidator(_refuse_boolean)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Factor = Annotated[Number, Field(ge=0, le=1e6)]
PositiveFactor = Annotated[Number, Field(ge=1e-6, le=1e6)]
Whole = Annotated[int, BeforeValidator(_refuse_boolean), Field(ge=0, lt=2**32)]
Count = Annotated[Whole, Field(ge=1)]
Range = Annotated[tuple[Number, Number], AfterValidator(check_order)]
Speed = Annotated[Number, Field(ge=-1000, le=1000)]
Speeds = Annotated[tuple[Speed, Speed], AfterValidator(check_order)]
PositiveRange = Annotated[tuple[Positive, Positive], AfterValidator(check_order)]
Delay = Annotated[NonNegative, Field(le=0.2)]
Layers = Annotated[tuple[Annotated[Count, Field(le=8192)], ...], BeforeValidator(as_list), Field(min_length=1)]
Device = Annotated[str, AfterValidator(_check_device)]
