"""Paths that no file can have, and files that must not be replaced."""

import errno
from collections.abc import Iterable
from pathlib import Path

from legged_amp.errors import LeggedAmpError


def check_path(given: str | Path) -> Path:
    """The path with ``~`` expanded, once it is known that asking after it raises nothing."""
    shown = repr(str(given)) if len(str(given)) < 120 else f"{str(given)[:80]!r}..."
    try:
        path = Path(given) if Path(given).exists() else Path(given).expanduser()
        path.stat()
    except RuntimeError as error:
        raise LeggedAmpError(f"{shown}: no user has that home folder. Write the path in full.") from error
    except ValueError as error:
        raise LeggedAmpError(f"{shown}: holds a character that no path can. Check the path.") from error
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):
            raise LeggedAmpError(f"{shown}: cannot be used ({error.strerror}). Check the path.") from error
        if any(len(part.encode(errors="replace")) > 255 for part in path.parts):  # below a folder that is not made yet
            raise LeggedAmpError(f"{shown}: cannot be used (File name too long). Check the path.") from error
    return path


def check_free(path: Path, overwrite: bool) -> None:
    if check_path(path).is_dir():
        raise LeggedAmpError(f"{path}: is a folder. Give a file's name.")
    if path.exists() and not overwrite:
        raise LeggedAmpError(f"{path}: already exists. Choose another name, or add --overwrite.")


def make_folder(path: Path) -> None:
    try:
        check_path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LeggedAmpError(f"{path}: the folder cannot be made ({error.strerror}). Choose another.") from error


class Inputs:
    """The files that a command reads, known under any spelling or link."""

    def __init__(self, paths: Iterable[str | Path | None]) -> None:
        self._by_identity = {_identity(check_path(path)): path for path in filter(None, paths)}
        self._by_identity.pop(None, None)

    def check_spared(self, out: Path, but_for: Path | None = None) -> None:
        """``but_for`` is the input that ``out`` is made from, if that may be changed in place."""
        identity = _identity(check_path(out))
        if identity in self._by_identity and not (but_for and _identity(but_for) == identity):
            raise LeggedAmpError(
                f"{out}: a result would replace the input {self._by_identity[identity]}, which not even --overwrite "
                "allows. Write the results somewhere else."
            )


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else None
