"""Fetch a set of the catalogue, from its origin or from a mirror."""

import hashlib
import logging
import os
import time
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname, urlopen

from legged_amp.configs.catalogue import CATALOGUE
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.files import write_bytes
from legged_amp.motion_data.catalogue.cache import cache_folder, making

log = logging.getLogger(__name__)

_ORIGIN = "https://raw.githubusercontent.com"
_SILENCE_S, _LONGEST_S, _ATTEMPTS = 15, 300, 3


def fetch_set(name: str, mirror: str | None = None, into: Path | None = None) -> Path:
    """The folder of the set's files, each checked against its hash. With a mirror, the origin is never asked."""
    if name not in CATALOGUE:
        raise LeggedAmpError(f"The catalogue has no '{name}'. {suggest(name, CATALOGUE)}")
    entry, folder = CATALOGUE[name], (into or cache_folder() / "motions") / name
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
    folder = Path(url2pathname(urlsplit(mirror).path) if mirror.startswith("file:") else mirror).expanduser()
    problem = "lacks"
    for candidate in folder.rglob(file_name):
        if _holds(candidate, size, digest):
            return candidate.read_bytes()
        problem = "has the wrong SHA-256 for"
    raise LeggedAmpError(f"{mirror}: the mirror {problem} {name}/{file_name}. {_how_to_mirror(name)}")


def _download(url: str, name: str, size: int, digest: str) -> bytes:
    log.info("Downloading %s", url)
    for attempt in range(_ATTEMPTS):
        try:
            data, deadline = b"", time.monotonic() + _LONGEST_S
            with urlopen(url, timeout=_SILENCE_S) as response:
                while len(data) <= size and time.monotonic() < deadline and (part := response.read1(1 << 18)):
                    data += part
            if hashlib.sha256(data).hexdigest() == digest:
                return data
            problem = "it was cut off" if len(data) < size else "its SHA-256 is not the catalogue's"
        except (OSError, HTTPException, ValueError) as error:
            problem = str(error)
            if not (isinstance(error, HTTPError) and (error.code >= 500 or error.code == 429)):
                break
        time.sleep(0.2 * 3**attempt)
    raise LeggedAmpError(f"{url}: cannot be downloaded ({problem}). {_how_to_mirror(name)}")


def _how_to_mirror(name: str) -> str:
    return (
        f"On a machine with a connection, run `legged-amp motions download {name} --out FOLDER`, "
        "and set LEGGED_AMP_MIRROR here to that folder or its URL. Or train on your own clips, with --motions."
    )
