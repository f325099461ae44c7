"""Checkpoint files: written whole or not at all, and read without running code."""

import io
import logging
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import torch

from legged_amp.errors import JobError, LeggedAmpError, check_format_version
from legged_amp.files import write_bytes

log = logging.getLogger(__name__)

CHECKPOINT_FORMAT_VERSION = 1
_BEST = "best.pt"


def save_checkpoint(folder: Path, iteration: int, state: dict[str, Any], keep: int) -> None:
    path = folder / f"iteration_{iteration:07d}.pt"
    _write(path, state)
    # Any that are later than this one are damaged ones that a resume went past. They must not count as kept.
    for old in [found for found in _newest_first(folder) if found <= path][keep:]:
        old.unlink()


def keep_if_best(folder: Path, score: list[float], state: dict[str, Any]) -> None:
    best = _read(folder / _BEST)
    if best is None or score >= best["score"]:
        _write(folder / _BEST, state | {"score": score})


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
    if state := _read(folder / _BEST):
        return state
    raise LeggedAmpError(f"{folder / _BEST}: is damaged, or not written until the first evaluation. Leave out --best.")


def _write(path: Path, state: dict[str, Any]) -> None:
    buffer = io.BytesIO()  # torch hides a full disk behind a RuntimeError
    torch.save({"format_version": CHECKPOINT_FORMAT_VERSION, **state}, buffer)
    try:
        path.parent.mkdir(exist_ok=True)
        write_bytes(path, buffer.getvalue())
    except (LeggedAmpError, OSError) as error:
        earlier = _newest_first(path.parent)
        way_on = f" The last good checkpoint is {earlier[0].name}, and --resume goes on from it." if earlier else ""
        raise JobError(f"{error}{way_on}") from error


def _read(path: Path) -> dict[str, Any] | None:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                return None
        state = dict(torch.load(path, map_location="cpu", weights_only=True))
    except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, OSError, EOFError, TypeError, ValueError):
        return None
    check_format_version(path, state.get("format_version"), CHECKPOINT_FORMAT_VERSION)
    return state


def _newest_first(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*.pt") if re.fullmatch(r"iteration_\d+", p.stem)), reverse=True)
