"""numpy's ``.npy`` and ``.npz`` files."""

import io
import math
import zipfile
import zlib
from collections.abc import Mapping
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB
from legged_amp.motion_data.containers.pickles import read_pickle

MAX_UNPACKED_BYTES = 512 * MIB
MAX_ENTRIES = 1000
_DAMAGE = (zipfile.BadZipFile, zlib.error, LZMAError, ValueError, EOFError, OSError, RuntimeError)
_BAD_HEADER = (ValueError, TypeError, EOFError, TokenError, SyntaxError, OverflowError)


def read_npz(data: bytes, path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
                raise LeggedAmpError(
                    f"{path}: unpacks to more than {MAX_UNPACKED_BYTES // MIB} MiB or {MAX_ENTRIES:,} arrays. "
                    "Split the clip."
                )
            arrays = {}
            for entry in entries:
                if entry.filename.endswith(".npy"):
                    with archive.open(entry) as stream:  # a bounded read, in case the stated size is a lie
                        content = stream.read(entry.file_size + 1)
                    arrays[entry.filename.removesuffix(".npy")] = read_npy(content, Path(f"{path}, {entry.filename}"))
            return arrays
    except _DAMAGE as error:
        raise LeggedAmpError(f"{path}: a damaged or cut-off .npz ({error}). Save or copy it again.") from error


def read_npy(data: bytes, path: Path) -> Any:
    """An array, or the plain containers that stand pickled in its place."""
    stream, header = io.BytesIO(data), np.lib.format
    try:
        old_header = header.read_magic(stream) == (1, 0)
        shape, _, dtype = (header.read_array_header_1_0 if old_header else header.read_array_header_2_0)(stream)
        if dtype.hasobject:
            return read_pickle(stream.read(), path)
        if math.prod(shape) * max(1, dtype.itemsize) > len(data):  # numpy would first allocate what the header claims
            raise ValueError("it is shorter than its header says")
        return np.load(io.BytesIO(data), allow_pickle=False)
    except _BAD_HEADER as error:
        raise LeggedAmpError(f"{path}: a damaged or cut-off array ({error}). Save or copy it again.") from error


def pack_npz(arrays: Mapping[str, Any]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:  # measured angles hardly compress
        for key, value in arrays.items():
            with archive.open(f"{key}.npy", "w") as entry:
                np.lib.format.write_array(entry, np.asarray(value), allow_pickle=False)
    return stream.getvalue()
