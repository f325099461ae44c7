"""Fetch a set of the catalogue, from its origin or from a mirror."""

import hashlib
import logging
import os
import time
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import BinaryIO
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import pooch

from legged_amp.catalogue.cache import cache_folder, making
from legged_amp.configs.catalogue import CATALOGUE, MODELS
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.files import write_bytes
from legged_amp.paths import check_path

log = logging.getLogger(__name__)

_ORIGIN = "https://raw.githubusercontent.com"
_SILENCE_S, _LONGEST_S, _RETRIES = 15, 300, 2


def fetch_set(name: str, mirror: str | None = None, into: Path | None = None) -> Path:
    """The folder of the set's files, each checked against its hash. With a mirror, the origin is never asked."""
    if name not in (known := CATALOGUE | MODELS):
        raise LeggedAmpError(f"The catalogue has no '{name}'. {suggest(name, known)}")
    entry, folder = known[name], (check_path(into) if into else cache_folder() / "motions") / name
    mirror = mirror or os.environ.get("LEGGED_AMP_MIRROR")
    log.info("%s: by %s. Licence: %s.", name, entry.credit, entry.licence)
    for path, (size, digest) in entry.files.items():
        target = folder / PurePosixPath(path).name
        if _holds(target, size, digest):
            continue
        with making(target):
            if _holds(target, size, digest):
                continue
            if into and target.exists():
                raise LeggedAmpError(f"{target}: is not the catalogue's file. Move it away, or choose another --out.")
            if mirror and not mirror.startswith(("http://", "https://")):
                data = _find_in_folder(mirror, target.name, name, size, digest)
            elif mirror:
                data = _download(f"{mirror.rstrip('/')}/{name}/{quote(target.name)}", name, size, digest)
            else:
                data = _download(f"{_ORIGIN}/{entry.repository}/{entry.commit}/{quote(path)}", name, size, digest)
            write_bytes(target, data)
    return folder


def _holds(path: Path, size: int, digest: str) -> bool:
    try:
        return path.stat().st_size == size and hashlib.sha256(path.read_bytes()).hexdigest() == digest
    except OSError:
        return False


def _find_in_folder(mirror: str, file_name: str, name: str, size: int, digest: str) -> bytes:
    """In any layout, since the hash tells which is the one."""
    folder = check_path(url2pathname(urlsplit(mirror).path) if mirror.startswith("file:") else mirror)
    problem = "lacks"
    for candidate in folder.rglob(file_name):
        if _holds(candidate, size, digest):
            return candidate.read_bytes()
        problem = "has the wrong SHA-256 for"
    raise LeggedAmpError(f"{mirror}: the mirror {problem} {name}/{file_name}. {_how_to_mirror(name)}")


def _download(url: str, name: str, size: int, digest: str) -> bytes:
    """pooch tries again after a time-out, a refusal or a wrong hash."""

    def download_within_limits(url: str, output: str, owner: pooch.Pooch) -> None:
        with Path(output).open("wb") as stream:
            pooch.HTTPDownloader(timeout=_SILENCE_S, chunk_size=1 << 14)(url, _Limited(stream, size), owner)

    log.info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        with TemporaryDirectory() as scratch:  # pooch's own files could be read by their owner alone
            store = pooch.Pooch(Path(scratch), "", {name: f"sha256:{digest}"}, {name: url}, retry_if_failed=_RETRIES)
            return Path(store.fetch(name, downloader=download_within_limits)).read_bytes()
    except (OSError, ValueError) as error:
        problem = error if isinstance(error, OSError) else "it is cut off, or its SHA-256 is not the catalogue's"
        raise LeggedAmpError(f"{url}: cannot be downloaded ({problem}). {_how_to_mirror(name)}") from error


class _Limited:
    """A file that stops a server which sends too much, or for too long."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream, self._size, self._deadline = stream, size, time.monotonic() + _LONGEST_S
        self.flush = stream.flush

    def write(self, part: bytes) -> None:
        if self._stream.tell() + len(part) > self._size or time.monotonic() > self._deadline:
            raise ValueError("the download is too large or too slow")
        self._stream.write(part)


def _how_to_mirror(name: str) -> str:
    return (
        f"On a machine with a connection, run `legged-amp motions download {name} --out FOLDER`, "
        "and set LEGGED_AMP_MIRROR here to that folder or its URL."
    ) + " Or train on your own clips, or a synthetic gait, with --motions." * (name in CATALOGUE)
