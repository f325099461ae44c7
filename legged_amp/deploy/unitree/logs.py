"""Read what ``run_policy.py`` logged."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat
from pydantic_core import from_json

from legged_amp.configs.documents import validate
from legged_amp.deploy.unitree.run_policy import LOG_FORMAT_VERSION
from legged_amp.errors import LeggedAmpError, check_format_version
from legged_amp.files import MIB, decode_text, read_bytes

log = logging.getLogger(__name__)

_LARGEST, _LONGEST_STEP_S = 256 * MIB, 2.0
_Value = Annotated[float, Field(ge=-1e4, le=1e4)]


class _Header(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    robot: str
    joint_names: list[str]
    gains: dict[str, tuple[list[NonNegativeFloat], list[NonNegativeFloat]]]


class _Row(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    seconds: float
    mode: str
    quat_wxyz: tuple[_Value, _Value, _Value, _Value]
    joint_pos: list[_Value]
    joint_vel: list[_Value]
    targets: list[_Value]


@dataclass(frozen=True)
class RobotLog:
    """The arrays have a row for each control step, and joints in the order of ``joint_names``."""

    path: Path
    robot: str
    joint_names: list[str]
    gains: dict[str, tuple[list[float], list[float]]]
    """kp and kd, in each mode."""
    modes: list[str]
    seconds: np.ndarray
    quat_wxyz: np.ndarray
    joint_pos: np.ndarray
    joint_vel: np.ndarray
    targets: np.ndarray


def read_log(path: Path) -> RobotLog:
    lines = [
        (n, line) for n, line in enumerate(decode_text(read_bytes(path, _LARGEST)).splitlines(), 1) if line.strip()
    ]
    if len(lines) > 1 and not lines[-1][1].rstrip().endswith("}"):
        log.warning("%s: line %d is cut off, as by a loss of power, and is left out.", path, lines.pop()[0])
    first = _parse(path, *lines[0]) if lines else {}
    if "gains" not in first:
        raise LeggedAmpError(f"{path}: not a log of run_policy.py. Give a file from its folder logs/.")
    check_format_version(path, first.get("format_version"), LOG_FORMAT_VERSION)
    header, rows = validate(_Header, first, path), list[_Row]()
    for number, line in lines[1:]:
        row = validate(_Row, _parse(path, number, line), f"{path}, line {number}")
        per_joint = [row.joint_pos, row.joint_vel, row.targets, *header.gains.get(row.mode, [[]])]
        if any(len(values) != len(header.joint_names) for values in per_joint) or np.linalg.norm(row.quat_wxyz) < 0.5:
            raise LeggedAmpError(f"{path}, line {number}: does not fit the first line. Copy the log again.")
        if rows and not 0 < row.seconds - rows[-1].seconds < _LONGEST_STEP_S:
            raise LeggedAmpError(f"{path}, line {number}: the time jumps. Give one whole log.")
        rows.append(row)
    if len(rows) < 2:
        raise LeggedAmpError(f"{path}: holds no steps. Give the log of a run that got past its start.")
    keys = ("seconds", "quat_wxyz", "joint_pos", "joint_vel", "targets")
    arrays = (np.array([getattr(row, key) for row in rows]) for key in keys)
    return RobotLog(path, header.robot, header.joint_names, header.gains, [row.mode for row in rows], *arrays)


def _parse(path: Path, number: int, line: str) -> dict[str, Any]:
    try:
        return dict(from_json(line))
    except (ValueError, TypeError) as error:
        raise LeggedAmpError(f"{path}, line {number}: not a line of a log of run_policy.py. Check the file.") from error
