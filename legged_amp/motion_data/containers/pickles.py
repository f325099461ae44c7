"""Pickles of plain containers, arrays and tensors. Nothing that a file names is imported or called."""

import io
import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.pickle_machine import SCALARS, Refused, run_pickle
from legged_amp.motion_data.containers.pickle_stand_ins import LEGACY_TORCH_START, Array, Instance, stand_ins

MAX_DEPTH = 16
MAX_VALUES = 20_000_000


class NotDataError(LeggedAmpError):
    """A pickle holds something other than data."""


def is_pickle(data: bytes) -> bool:
    return re.match(rb"\x80[\x02-\x05]|\(dp\d+\n|\}q[\0\1]|c[\w.]+\n[\w.]+\n(p\d+\n|\()", data) is not None


def read_pickle(
    data: bytes, path: Path, storages: Mapping[str, bytes] | None = None, keep_instances: bool = False
) -> Any:
    """Tensors come as arrays. With ``keep_instances``, an object of any class comes as a dictionary of attributes."""
    if data.startswith(LEGACY_TORCH_START):
        raise LeggedAmpError(
            f"{path}: written by torch.save in its layout from before torch 1.6. "
            "Load it there, and save it again with a newer torch.save, or as numpy arrays with numpy.savez."
        )
    stream, storages = io.BytesIO(data), storages or {}
    try:
        document = run_pickle(stream, stand_ins(stream, storages, keep_instances))
        return _Builder(len(data) + sum(map(len, storages.values())), keep_instances).build(document, 0)
    except Refused as error:
        raise NotDataError(
            f"{path}: the pickle holds {error}. Nothing in it was run. "
            "Save only dictionaries, lists, numbers, text, numpy arrays and tensors."
        ) from error
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise LeggedAmpError(
            f"{path}: a damaged or cut-off pickle, near byte {stream.tell():,}. Save or copy it again."
        ) from error


class _Builder:
    """Turns stand-ins into arrays. A pickle can repeat a part many times for a few bytes, so all is counted."""

    def __init__(self, file_size: int, is_lenient: bool) -> None:
        self._is_lenient = is_lenient
        self._values_left = min(MAX_VALUES, 100_000 + 20 * file_size)

    def build(self, item: Any, depth: int) -> Any:
        if type(item) in SCALARS:
            return item
        if depth > MAX_DEPTH:
            raise Refused(f"more than the limit of {MAX_DEPTH} levels")
        if isinstance(item, Instance):
            return self.build(item.attributes, depth + 1)
        if isinstance(item, np.ndarray):
            self._count(1 + item.nbytes // 32)
            return item
        if isinstance(item, Array):
            return self._array(item, depth)
        if not isinstance(item, dict | list | tuple):
            if self._is_lenient:
                return None
            raise Refused("something other than data")
        self._count(len(item))
        if isinstance(item, dict):
            return {key: self.build(value, depth + 1) for key, value in item.items()}
        return [self.build(value, depth + 1) for value in item]

    def _array(self, item: Array, depth: int) -> Any:
        if item.dtype.dtype.hasobject:
            items = self.build(list(item.content), depth + 1)
            return items[0] if item.shape == () else items
        self._count(1 + len(item.content) // 32)
        return item.numbers()

    def _count(self, values: int) -> None:
        self._values_left -= values
        if self._values_left < 0:
            raise Refused(f"more than the limit of {MAX_VALUES:,} values, or of 20 for each byte of the file")


class _PortablePickler(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if not isinstance(item, np.ndarray):
            return NotImplemented
        # numpy 2 would name numpy._core, which the numpy 1 of many tools cannot import.
        return np.ndarray, ((0,),), (1, item.shape, item.dtype, False, item.tobytes())


def portable_pickle(document: dict[str, Any]) -> bytes:
    stream = io.BytesIO()
    _PortablePickler(stream, protocol=4).dump(document)
    return stream.getvalue()
