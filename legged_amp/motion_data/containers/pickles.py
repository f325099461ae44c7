"""Pickles of plain containers and arrays. Nothing that a file names is imported or called, numpy included."""

import io
import math
import pickle
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from legged_amp.errors import LeggedAmpError

MAX_DEPTH = 16
MAX_VALUES = 20_000_000
_PLAIN_TYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248]|[US]\d{1,4}|O[48]?)")
_SCALARS = {float, int, bool, str, bytes, type(None)}


class _Refused(Exception):
    pass


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        if not (isinstance(code, str) and _PLAIN_TYPE.fullmatch(code)):
            raise _Refused("an array of records or other objects")
        self.dtype = np.dtype("O" if "O" in code else code)

    def __setstate__(self, state: tuple) -> None:
        if state[1] in ("<", ">"):
            self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """What a pickle says of an array. numpy would trust it, and can be made to read pointers from the file."""

    def __init__(self, shape: Any = (), dtype: Any = None, content: Any = b"", order: Any = "C") -> None:
        self.shape, self.dtype, self.content, self.order = shape, dtype, content, order

    def __setstate__(self, state: tuple) -> None:
        self.shape, self.dtype, is_fortran, self.content = state[-4:]
        self.order = "F" if is_fortran else "C"


def _latin1(text: str, *_: object) -> bytes:
    return text.encode("latin1")


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": lambda *_: _Array(),
    "numpy.core.multiarray.scalar": lambda dtype, content: _Array((), dtype, content),
    "numpy.core.numeric._frombuffer": lambda content, dtype, shape, order: _Array(shape, dtype, content, order),
    "_codecs.encode": _latin1,
    "builtins.bytes": lambda: b"",
    "collections.OrderedDict": lambda pairs=(): {_key(key): value for key, value in pairs},
}


def _key(key: object) -> object:
    """Hashing nested tuples can take for ever."""
    if type(key) not in _SCALARS:
        raise _Refused("a dictionary whose keys are not names or numbers")
    return key


class _Unpickler(pickle._Unpickler):
    """The pure-Python one, since the C one allocates whatever size a file claims."""

    stack: list[Any]
    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)

    def find_class(self, module: str, name: str) -> Any:
        usual = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if f"{usual}.{name}" not in _STAND_INS:
            raise _Refused(f"'{module:.80}.{name:.80}', which could run code")
        return partial(_STAND_INS[f"{usual}.{name}"])

    def _guarded(self, code: int) -> None:
        if code == pickle.BUILD[0]:
            if not isinstance(self.stack[-2], _Array | _Dtype):
                raise _Refused("an object with attributes")
        elif code in pickle.SETITEM + pickle.SETITEMS + pickle.DICT:
            for key in self.stack[-2:-1] if code == pickle.SETITEM[0] else self.stack[::2]:
                _key(key)
        elif code == pickle.BYTEARRAY8[0]:
            code = pickle.BINBYTES8[0]  # the same, without allocating first
        else:
            raise _Refused("a set or an extension")
        pickle._Unpickler.dispatch[code](self)  # type: ignore[arg-type]


for _code in b"".join(
    getattr(pickle, name)
    for name in ["BUILD", "SETITEM", "SETITEMS", "DICT", "BYTEARRAY8", "EMPTY_SET", "FROZENSET", "EXT1", "EXT2", "EXT4"]
):
    _Unpickler.dispatch[_code] = partial(_Unpickler._guarded, code=_code)


def is_pickle(data: bytes) -> bool:
    return re.match(rb"\x80[\x02-\x05]|\(dp\d+\n|\}q[\0\1]|c[\w.]+\n[\w.]+\n(p\d+\n|\()", data) is not None


def read_pickle(data: bytes, path: Path) -> Any:
    stream = io.BytesIO(data)
    try:
        return _Builder(len(data)).build(_Unpickler(stream, encoding="latin1").load(), 0)
    except _Refused as error:
        raise LeggedAmpError(
            f"{path}: the pickle holds {error}. Nothing in it was run. "
            "Save only dictionaries, lists, numbers, text and numpy arrays, with Python's own pickle."
        ) from error
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise LeggedAmpError(
            f"{path}: a damaged or cut-off pickle, near byte {stream.tell():,}. Save or copy it again."
        ) from error


class _Builder:
    """Turns stand-ins into arrays. A pickle can repeat a part many times for a few bytes, so all is counted."""

    def __init__(self, file_size: int) -> None:
        self._values_left = min(MAX_VALUES, 100_000 + 20 * file_size)

    def build(self, item: Any, depth: int) -> Any:
        if type(item) in _SCALARS:
            return item
        if depth > MAX_DEPTH:
            raise _Refused(f"more than the limit of {MAX_DEPTH} levels")
        if isinstance(item, _Array):
            return self._array(item, depth)
        if not isinstance(item, dict | list | tuple):
            raise _Refused("something other than data")
        self._count(len(item))
        if isinstance(item, dict):
            return {key: self.build(value, depth + 1) for key, value in item.items()}
        return [self.build(value, depth + 1) for value in item]

    def _array(self, item: _Array, depth: int) -> Any:
        dtype, content = item.dtype.dtype, item.content
        if dtype.hasobject:
            items = self.build(list(content), depth + 1)
            return items[0] if item.shape == () else items
        self._count(1 + len(content) // 32)
        raw = _latin1(content) if isinstance(content, str) else content
        if len(raw) != math.prod(map(int, item.shape)) * dtype.itemsize:
            raise ValueError("an array's size and shape differ")
        return np.frombuffer(raw, dtype).reshape(item.shape, order="F" if item.order == "F" else "C")

    def _count(self, values: int) -> None:
        self._values_left -= values
        if self._values_left < 0:
            raise _Refused(f"more than the limit of {MAX_VALUES:,} values, or of 20 for each byte of the file")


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
