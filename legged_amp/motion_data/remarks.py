"""Kinds of remark on a file. A plain text says what was assumed or decided, and is always shown."""

import logging
import shlex
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger(__name__)


class Evidence(str):
    """What was measured. It may go unsaid among many."""


class Doubt(str):
    """An assumption that may well be wrong. It is a warning."""


def tell_remarks(origin: object, remarks: Iterable[str]) -> None:
    for remark in remarks:
        log.log(logging.WARNING if isinstance(remark, Doubt) else logging.INFO, "%s: %s.", origin, remark)


def retarget_command(path: Path, robot: str, source_robot: str | None = None) -> str:
    """To be pasted. ``robot`` is already quoted."""
    file, out = (shlex.quote(str(name)) for name in (path, f"{path.stem}-retargeted.npz"))
    source = f" --source-robot {shlex.quote(source_robot)}" if source_robot else ""
    return f"legged-amp retarget {file} --robot {robot}{source} --out {out}"
