"""What the lines above a table say of its columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from legged_amp.motion_data.containers.tables import Layout
from legged_amp.motion_data.formats.column_names import (
    ANGLE_UNITS,
    find_joint_columns,
    is_other_quantity,
    only_numbers_columns,
    words_of,
)

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_SECONDS = dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
_SECONDS |= dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3)
_SECONDS |= dict.fromkeys(("us", "usec", "microseconds"), 1e-6) | dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9)
UNITS = {*_METRES, *_SECONDS, *ANGLE_UNITS}
_TIME_WORDS = {"t", "time", "times", "timestamp", "timestamps", "stamp", "elapsed", "clock"}
_RATE = re.compile(
    r"(?i)(?:fps|(?:frame|sampl\w+)[ _]?rate)[\W_]{1,5}(?:hz\W{1,5})?(\d+(?:\.\d+)?)|(\d+(?:\.\d+)?) ?fps"
)


@dataclass(frozen=True)
class Header:
    names: list[str]
    """One for each column, with its unit. Empty where the file gives none."""
    listed_joints: list[str]
    """The words of a line that names joints, and does not line up with the columns."""
    fps: float | None
    quat_order: str | None


def read_header(layout: Layout, joints: tuple[str, ...]) -> Header:
    def joints_in(names: Sequence[str]) -> int:
        return sum(len(columns) == 1 for columns in find_joint_columns(tuple(names), joints).values())

    units = [row for row in layout.headers if all(UNITS.issuperset(words_of(cell)) for cell in row)]
    rows = [list(row) for row in layout.headers if row not in units]
    stacked = [_under_groups(*rows[-2:])] if len(rows) > 1 else []
    names = max([*rows, *stacked], key=joints_in, default=[""] * layout.width)
    if not joints_in(names):
        names = max(rows, key=lambda row: (not only_numbers_columns(row), len(set(row))), default=names)
    names = [" ".join(cells).strip() for cells in zip(names, *units, strict=True)]
    listed = max((re.findall(r"[\w.]+", title)[:1000] for title in layout.titles), key=joints_in, default=[])
    order = re.search(r"\b(wxyz|xyzw)\b", "\n".join(layout.titles).lower())
    rate = _RATE.search("\n".join(layout.titles))
    return Header(
        names,
        listed if joints_in(listed) > max(2, joints_in(names)) else [],
        rate and float(rate[1] or rate[2]),
        order and order[1],
    )


def _under_groups(groups: list[str], names: list[str]) -> list[str]:
    """A spreadsheet writes a group's name over its first column alone."""
    group = ""
    return [f"{(group := above or group)} {name}" for above, name in zip(groups, names, strict=True)]


def is_time(name: str, values: np.ndarray) -> bool:
    """A name that says more, such as "wall_time" or "air_time", counts only if the column rises throughout."""
    words = set(words_of(name))
    if words <= _TIME_WORDS | _SECONDS.keys():
        return bool(words)
    return bool(words & _TIME_WORDS and words.isdisjoint("xyz") and (np.diff(values) > 0).all())


def seconds_in_unit(name: str) -> float | None:
    words = words_of(name.replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u"))
    return next((_SECONDS[word] for word in words[::-1] if word in _SECONDS), None)


def metres_in_unit(name: str, usual: float = 1.0) -> float:
    return next((_METRES[word] for word in words_of(name) if word in _METRES), usual)


def find_root_columns(names: Sequence[str]) -> tuple[list[int] | None, list[int] | None]:
    """The columns of x, y and z, and those of the quaternion's w, x, y and z, where the names tell."""
    stems, axes = zip(*map(_stem_and_axis, names), strict=True) if names else ((), ())

    def columns(wanted: str, start: int) -> list[int] | None:
        found = axes[start : start + len(wanted)]
        return [start + found.index(axis) for axis in wanted] if sorted(found) == sorted(wanted) else None

    def runs(wanted: str) -> list[list[int]]:
        alike = [start for start in range(len(names)) if len(set(stems[start : start + len(wanted)])) == 1]
        return [run for start in alike if (run := columns(wanted, start)) and not is_other_quantity(stems[start])]

    usual = columns("xyz", 0), columns("wxyz", 3)
    if all(usual) and not (runs("wxyz") and 3 not in map(min, runs("wxyz"))) and not is_other_quantity(stems[0]):
        return usual
    quat = next(iter(runs("wxyz")), None)
    return next((run for run in runs("xyz") if set(run).isdisjoint(quat or ())), None), quat


def _stem_and_axis(name: str) -> tuple[tuple[str, ...], str]:
    words = [word for word in words_of(re.sub(r"[(\[][^xyzw]*[)\]]", "", name)) if word not in _METRES]
    for place in range(len(words))[::-1]:
        if words[place] in ("x", "y", "z", "w"):
            return (*words[:place], *words[place + 1 :]), words[place]
    return ((*words[:-1], words[-1][:-1]), words[-1][-1]) if words else ((), "")
