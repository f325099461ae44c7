"""numpy's ``.npy`` and ``.npz`` files, ``torch.save``'s archives, and joblib's compression."""

import bz2
import io
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB
from legged_amp.motion_data.containers.pickles import NotDataError, read_pickle

MAX_UNPACKED_BYTES = 512 * MIB
MAX_ENTRIES = 1000
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, ValueError, EOFError, OSError, RuntimeError)
_BAD_HEADER = (ValueError, TypeError, EOFError, TokenError, SyntaxError, OverflowError)
_DECOMPRESSORS: dict[bytes, Any] = {
    rb"x[\x01\x5e\x9c\xda]|\x1f\x8b": lambda: zlib.decompressobj(zlib.MAX_WBITS | 32),
    rb"BZh\d1AY": bz2.BZ2Decompressor,
    rb"\xfd7zXZ|\]\0\0": lambda: lzma.LZMADecompressor(memlimit=MAX_UNPACKED_BYTES),
}
_MAX_HEADER_BYTES = 20_000
_SAVEZ_ARGUMENTS = ("file", "allow_pickle")


def read_archive(data: bytes, path: Path) -> Any:
    """An .npz's arrays, or what ``torch.save`` was given. An array of foreign objects comes as its error."""
    entries = _unzip(data, path)
    for folder in [name.removesuffix("data.pkl") for name in entries if name.endswith("/data.pkl")][:1]:
        if entries.get(f"{folder}byteorder", b"little") != b"little":
            raise LeggedAmpError(f"{path}: torch saved it on a big-endian machine. Save it with numpy.savez.")
        storages = {name.removeprefix(f"{folder}data/"): content for name, content in entries.items()}
        return read_pickle(entries[f"{folder}data.pkl"], path, storages)
    arrays = {}
    for name in [name for name in entries if name.endswith(".npy")]:
        try:
            arrays[name.removesuffix(".npy")] = read_npy(entries.pop(name), Path(f"{path}, {name}"))
        except NotDataError as error:  # the format may have no use for it
            arrays[name.removesuffix(".npy")] = error
    return arrays


def _unzip(data: bytes, path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
                raise _too_large(path)
            contents = {}
            for entry in entries:
                with archive.open(entry) as stream:  # a bounded read, in case the stated size is a lie
                    contents[entry.filename] = stream.read(entry.file_size + 1)
            return contents
    except _DAMAGE as error:
        raise LeggedAmpError(f"{path}: a damaged or cut-off archive ({error}). Save or copy it again.") from error


def is_compressed(data: bytes) -> bool:
    return any(re.match(start, data) for start in _DECOMPRESSORS)


def decompress(data: bytes, path: Path) -> bytes:
    decompressor = next(make() for start, make in _DECOMPRESSORS.items() if re.match(start, data))
    try:
        content = decompressor.decompress(data, MAX_UNPACKED_BYTES + 1)
        if len(content) > MAX_UNPACKED_BYTES:
            raise _too_large(path)
        if not decompressor.eof:
            raise EOFError("it ends early")
    except _DAMAGE as error:
        raise LeggedAmpError(f"{path}: damaged or cut-off compression ({error}). Save or copy it again.") from error
    return content


def _too_large(path: Path) -> LeggedAmpError:
    return LeggedAmpError(
        f"{path}: unpacks to more than {MAX_UNPACKED_BYTES // MIB} MiB or {MAX_ENTRIES:,} arrays. Split the clip."
    )


def read_npy(data: bytes, path: Path) -> Any:
    """An array, or the plain containers that stand pickled in its place."""
    try:
        size_bytes = 2 if data[6:8] == b"\1\0" else 4
        start = 8 + size_bytes + int.from_bytes(data[8 : 8 + size_bytes], "little")
        shape, is_fortran, dtype = _read_header(data[: min(start, _MAX_HEADER_BYTES)])
        if dtype.hasobject:
            return read_pickle(data[start:], path)
        if (
            min(shape, default=0) < 0
            or math.prod(shape) * dtype.itemsize > len(data) - start
            or math.prod(shape) > len(data)
        ):
            raise ValueError("it is shorter than its header says")
        return np.ndarray(shape, dtype, data, start, order="F" if is_fortran else "C").copy("K")
    except _BAD_HEADER as error:
        raise LeggedAmpError(f"{path}: a damaged or cut-off array ({error}). Save or copy it again.") from error


@lru_cache(256)
def _read_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Remembered, since most are alike in a folder of clips, and parsing one takes longer than reading its array."""
    stream, npy = io.BytesIO(header), np.lib.format
    return (npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0)(stream)


def pack_npz(arrays: Mapping[str, Any]) -> bytes:
    """Not compressed, since measured angles hardly compress."""
    stream = io.BytesIO()
    named = {key + "_" * (key in _SAVEZ_ARGUMENTS): value for key, value in arrays.items()}
    np.savez(stream, allow_pickle=False, **named)
    return stream.getvalue()
