"""Checkpoint files: written whole or not at all, and read without running code."""

import io
import logging
import re
import zipfile
from pathlib import Path
from typing import Any

import torch

from legged_amp.errors import JobError, LeggedAmpError, check_format_version
from legged_amp.files import write_bytes
from legged_amp.migration import checkpoint_of_format_1

log = logging.getLogger(__name__)

CHECKPOINT_FORMAT_VERSION = 2
_BEST, _INIT = "best.pt", "init.pt"


def save_checkpoint(folder: Path, iteration: int, state: dict[str, Any], keep: int) -> None:
    path = folder / f"iteration_{iteration:07d}.pt"
    _write(path, state)
    # Any that are later than this one are damaged ones that a resume went past. They must not count as kept.
    for old in [found for found in _newest_first(folder) if found <= path][keep:]:
        old.unlink()


def save_best_checkpoint(folder: Path, state: dict[str, Any]) -> None:
    _write(folder / _BEST, state)


def find_best_checkpoint(folder: Path) -> dict[str, Any] | None:
    return _read(folder / _BEST)


def save_init(folder: Path, state: dict[str, Any]) -> None:
    _write(folder / _INIT, state)


def find_init(folder: Path) -> dict[str, Any] | None:
    return _read(folder / _INIT)


def load_init(folder: Path) -> dict[str, Any]:
    """What a fine-tuned run took from its origin, which may have changed or gone since."""
    if state := find_init(folder):
        return state
    raise LeggedAmpError(f"{folder / _INIT}: is missing or damaged. Put it back, or start from this run with --init.")


def describe_last_checkpoint(folder: Path) -> str:
    earlier = _newest_first(folder)
    return f"The last good checkpoint is {earlier[0].name}." if earlier else "No checkpoint had been written yet."


def load_latest_checkpoint(folder: Path) -> dict[str, Any] | None:
    """The newest that is whole, or None if none was ever written."""
    paths = _newest_first(folder)
    for path in paths:
        if state := _read(path):
            return state
        log.warning("%s: damaged, or not a checkpoint of plain tensors. Trying the one before.", path)
    if paths:
        raise LeggedAmpError(f"{folder}: no checkpoint in it can be read. Copy the run folder again, or train anew.")
    return None


def load_best_checkpoint(folder: Path) -> dict[str, Any]:
    """The policy alone, as it was at its best evaluation."""
    if state := find_best_checkpoint(folder):
        return state
    raise LeggedAmpError(f"{folder / _BEST}: is damaged, or not written until the first evaluation. Leave out --best.")


def _write(path: Path, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # torch hides a full disk behind a RuntimeError
    torch.save({"format_version": CHECKPOINT_FORMAT_VERSION, **state}, buffer)
    try:
        path.parent.mkdir(exist_ok=True)
        write_bytes(path, buffer.getvalue())
    except (LeggedAmpError, OSError) as error:
        raise JobError(f"{error} {describe_last_checkpoint(path.parent)} --resume goes on.") from error


def _read(path: Path) -> dict[str, Any] | None:
    try:
        state = dict(torch.load(_repacked(path), map_location="cpu", weights_only=True))
    except Exception:  # damage can surface as any error of zipfile, zlib, pickle or torch
        return None
    check_format_version(path, state.get("format_version"), CHECKPOINT_FORMAT_VERSION)
    try:
        return checkpoint_of_format_1(state) if state["format_version"] == 1 else state
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def _repacked(path: Path) -> io.BytesIO:
    """What passes the checksums. torch's own reader checks none, and trusts flags that they do not cover."""
    whole = io.BytesIO()
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(whole, "w") as copy:
        if sum(entry.file_size for entry in archive.infolist()) > path.stat().st_size:
            raise ValueError("a checkpoint is never compressed")
        for entry in archive.infolist():
            copy.writestr(entry.filename, archive.read(entry))
    whole.seek(0)
    return whole


def _newest_first(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*.pt") if re.fullmatch(r"iteration_\d+", p.stem)), reverse=True)
