"""Openly licensed sets of motions, and models of robots, pinned by commit and SHA-256."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class MotionSet:
    description: str
    licence: str
    credit: str
    repository: str
    """On GitHub."""
    commit: str
    files: dict[str, tuple[int, str]]
    """By path in the repository: size in bytes, and SHA-256."""
    fps: float | None = None
    """Of files that do not state it."""


def _read(file_name: str) -> dict[str, MotionSet]:
    return {
        name: MotionSet(**entry) for name, entry in json.loads(Path(__file__).with_name(file_name).read_bytes()).items()
    }


CATALOGUE, MODELS = _read("catalogue.json"), _read("models.json")
RATES_BY_SHA256 = {digest: entry.fps for entry in CATALOGUE.values() if entry.fps for _, digest in entry.files.values()}
"""By content, so that a copy of a set reads right wherever it lies."""
