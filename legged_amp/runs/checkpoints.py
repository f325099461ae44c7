"""Checkpoint files: written whole or not at all, and read without running code."""

import io
import logging
import pickle
import re
import zipfile
from pathlib import Path
from typing import Any

import torch

from legged_amp.errors import LeggedAmpError, check_format_version
from legged_amp.files import atomic_write

log = logging.getLogger(__name__)

CHECKPOINT_FORMAT_VERSION = 1


def save_checkpoint(folder: Path, iteration: int, state: dict[str, Any], keep: int) -> None:
    buffer = io.BytesIO()  # torch hides a full disk behind a RuntimeError
    torch.save({"format_version": CHECKPOINT_FORMAT_VERSION, **state}, buffer)
    folder.mkdir(exist_ok=True)
    path = folder / f"iteration_{iteration:07d}.pt"
    with atomic_write(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())
    # Any that are later than this one are damaged ones that a resume went past. They must not count as kept.
    for old in [found for found in _newest_first(folder) if found <= path][keep:]:
        old.unlink()


def load_latest_checkpoint(folder: Path) -> dict[str, Any] | None:
    """The newest that is whole, or None if none was ever written."""
    paths = _newest_first(folder)
    for path in paths:
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():
                    raise zipfile.BadZipFile("wrong checksum")
            state = dict(torch.load(path, map_location="cpu", weights_only=True))
        except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, OSError, EOFError, TypeError, ValueError):
            log.warning("%s: damaged, or not a checkpoint of plain tensors. Trying the one before.", path)
            continue
        check_format_version(path, state.get("format_version"), CHECKPOINT_FORMAT_VERSION)
        return state
    if paths:
        raise LeggedAmpError(f"{folder}: no checkpoint in it can be read. Copy the run folder again, or train anew.")
    return None


def _newest_first(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*.pt") if re.fullmatch(r"iteration_\d+", p.stem)), reverse=True)
