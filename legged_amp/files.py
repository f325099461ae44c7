"""Reading users' files within limits, and writing ours so that a crash never leaves half of one."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from legged_amp.errors import LeggedAmpError

MIB = 1 << 20


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if not path.is_file():
            cause = "not a regular file" if path.exists() else "no such file"
            raise LeggedAmpError(f"{path}: {cause}. Check the path.")
        size = path.stat().st_size
        if size > max_bytes:
            raise LeggedAmpError(
                f"{path}: {size / MIB:.1f} MiB is past the limit of {max_bytes // MIB} MiB for this kind of file. "
                "Check that it is the right file, or split it."
            )
        data = path.read_bytes()
    except OSError as error:
        raise LeggedAmpError(f"{path}: cannot be read ({error.strerror}). Check the path and its rights.") from error
    if not data:
        raise LeggedAmpError(f"{path}: the file is empty. Save or copy it again.")
    return data


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces ``path`` only once the block has written it whole."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise LeggedAmpError(
            f"{path}: cannot be written ({error.strerror}). Check the folder, its rights and its free space."
        ) from error
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_write(path) as scratch:
        scratch.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_picture(path: Path, figure: Any) -> None:
    """A matplotlib figure, as PNG. A letter that the font lacks, in a user's file name, is not worth a warning."""
    with atomic_write(path) as scratch, warnings.catch_warnings(action="ignore", category=UserWarning):
        figure.savefig(scratch, format="png", dpi=100)


def short_name(path: str) -> str:
    """A file's name, fit for a title."""
    return Path(path).name[-80:].encode(errors="replace").decode()
