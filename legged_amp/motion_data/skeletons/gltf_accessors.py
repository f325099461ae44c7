"""The arrays of a glTF document, which pygltflib describes and does not decode."""

import base64
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import MotionFile

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_MOST_KEYS = 1_000_000
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError, RecursionError, struct.error)


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    """pygltflib checks nothing, so a damaged document shows as whatever error its use raises."""
    try:
        yield
    except _DAMAGE as error:
        raise LeggedAmpError(f"{path}: damaged or cut-off glTF ({error!s:.120}). Export or copy it again.") from error


class Accessors:
    def __init__(self, document: Any, path: Path) -> None:
        self._document, self._path = document, path
        self._buffers: dict[int, bytes] = {}

    def read(self, index: int, width: int) -> np.ndarray:
        """(keys, width)"""
        accessor = self._document.accessors[index]
        if _WIDTHS.get(accessor.type) != width or not 0 < accessor.count <= _MOST_KEYS:
            raise ValueError(f"accessor {index} has the wrong type, or not 1 to {_MOST_KEYS:,} keys")
        kind, values = np.dtype(_TYPES[accessor.componentType]), np.zeros((accessor.count, width))
        with np.errstate(invalid="ignore"):
            if accessor.bufferView is not None:
                values[:] = self._view(accessor, kind, accessor.count, width)
            if sparse := accessor.sparse:
                rows = self._view(sparse.indices, np.dtype(_TYPES[sparse.indices.componentType]), sparse.count, 1)
                values[rows[:, 0]] = self._view(sparse.values, kind, sparse.count, width)
        if not (np.abs(values) < 1e9).all():
            raise ValueError(f"accessor {index} holds NaN or a huge number")
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.normalized and kind.kind != "f" else values

    def _view(self, part: Any, kind: np.dtype, count: int, width: int) -> np.ndarray:
        view = self._document.bufferViews[part.bufferView]
        if any("meshopt" in name for name in view.extensions or ()):
            raise LeggedAmpError(f"{self._path}: its animation is compressed by meshopt. Export it without that.")
        start, stride = view.byteOffset or 0, view.byteStride or width * kind.itemsize
        content = self._buffer(view.buffer)[start : start + view.byteLength]
        offset = part.byteOffset or 0
        if min(start, stride, offset) < 0 or offset + (count - 1) * stride + width * kind.itemsize > len(content):
            raise ValueError("an accessor reaches past its buffer")
        return np.ndarray((count, width), kind, content, offset, (stride, kind.itemsize))

    def _buffer(self, index: int) -> bytes:
        if index not in self._buffers:
            uri = self._document.buffers[index].uri
            if not uri:
                self._buffers[index] = self._document.binary_blob()
            elif uri.startswith("data:"):
                self._buffers[index] = base64.b64decode(uri.partition(",")[2])
            else:
                self._buffers[index] = self._file_beside(uri)
        return self._buffers[index]

    def _file_beside(self, uri: str) -> bytes:
        name = Path(unquote(uri))
        if urlsplit(uri).scheme or name.is_absolute() or ".." in name.parts or not (self._path.parent / name).is_file():
            raise LeggedAmpError(
                f"{self._path}: its buffer {uri!r:.80} is not in its folder. Put it there, or export one .glb file."
            )
        return MotionFile(self._path.parent / name).data
