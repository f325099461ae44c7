"""Where downloads and retargeted clips are kept between runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from legged_amp.errors import LeggedAmpError
from legged_amp.paths import check_path

_PATIENCE_S = 1800


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "legged-amp"
    return check_path(os.environ.get("LEGGED_AMP_CACHE") or usual)


@contextmanager
def making(entry: Path) -> Iterator[None]:
    """Of many jobs that start at once, one makes the entry while the others wait."""
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(entry.with_name(f".{entry.name}.lock")).acquire(timeout=_PATIENCE_S)
    except Timeout as error:
        raise LeggedAmpError(f"{entry}: another job has been making it for half an hour. Stop that job.") from error
    except OSError as error:
        raise LeggedAmpError(
            f"{entry.parent}: cannot be written ({error.strerror}). Set LEGGED_AMP_CACHE to a folder that can."
        ) from error
    with held:
        yield
