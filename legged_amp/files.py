"""Reading users' files within limits, and writing ours so that a crash never leaves half of one."""

import errno
import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from legged_amp.errors import JobError, LeggedAmpError, check_format_version

MIB = 1 << 20
_NO_FAULT_OF_THE_USERS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def user_path(name: str, folder: Path = Path()) -> Path:
    """With ``~`` expanded, and relative to ``folder``."""
    if "\0" in name:
        raise LeggedAmpError(f"{name!r:.300}: a path cannot hold a NUL character. Correct it.")
    try:
        return folder / Path(name).expanduser()
    except RuntimeError as error:
        raise LeggedAmpError(f"{name:.300}: there is no such user's home folder. Write the path out.") from error


def exists(path: Path) -> bool:
    """False also for a path that cannot be, such as one that is too long."""
    return os.path.exists(path)  # noqa: PTH110


def file_error(path: object, what: str, error: OSError) -> LeggedAmpError:
    """A full or failing disk is no mistake in the input."""
    problem = f"{path!s:.300}: {what} ({error.strerror or error})."
    if error.errno in _NO_FAULT_OF_THE_USERS:
        return JobError(f"{problem} Free some space, or check the disk.")
    return LeggedAmpError(f"{problem} Check the path and its rights.")


def check_exists(path: Path) -> None:
    if not path.exists():
        raise LeggedAmpError(f"{path}: no such file. Check the path.")


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        check_exists(path)
        if not path.is_file():
            raise LeggedAmpError(f"{path}: not a regular file. Check the path.")
        size = path.stat().st_size
        if size > max_bytes:
            raise LeggedAmpError(
                f"{path}: {size / MIB:.1f} MiB is past the limit of {max_bytes // MIB} MiB for this kind of file. "
                "Check that it is the right file, or split it."
            )
        data = path.read_bytes()
    except OSError as error:
        raise file_error(path, "cannot be read", error) from error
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
        raise file_error(path, "cannot be written", error) from error
    finally:
        if exists(scratch):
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


def read_json(path: Path, supported_version: int) -> dict:
    try:
        document = dict(json.loads(read_bytes(path, 16 * MIB)))
    except (ValueError, TypeError, RecursionError) as error:
        raise LeggedAmpError(f"{path}: damaged ({error}). Copy the run folder again.") from error
    check_format_version(path, document.get("format_version"), supported_version)
    return document


def decode_text(data: bytes) -> str:
    """What its byte-order mark says, or UTF-8, or else a Western code page. Any bytes give some text."""
    # With no sample to score, the first encoding that holds wins. Scores misjudge short UTF-8 with an accent or two.
    return str(from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best())
