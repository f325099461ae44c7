"""What takes the place of the arrays of numpy, joblib and torch in a pickle. None of those libraries sees the file."""

import io
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from legged_amp.motion_data.containers.pickle_machine import Named, Refused, StandIn, checked_key, run_pickle

_PLAIN_TYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248]|[US]\d{1,4}|O[48]?)")
_TORCH_TYPES = {"Half": "<f2", "Float": "<f4", "Double": "<f8", "Bool": "?", "Byte": "u1", "Char": "i1"}
_TORCH_TYPES |= {"Short": "<i2", "Int": "<i4", "Long": "<i8"}
_STORAGES = {f"torch.{name}Storage": np.dtype(code) for name, code in _TORCH_TYPES.items()}
LEGACY_TORCH_START = b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19."


class _Dtype(StandIn):
    def __init__(self, code: str, *_: object) -> None:
        if not (isinstance(code, str) and _PLAIN_TYPE.fullmatch(code)):
            raise Refused("an array of records or other objects")
        self.dtype = np.dtype("O" if "O" in code else code)

    def set_state(self, state: tuple) -> None:
        if state[1] in ("<", ">"):
            self.dtype = self.dtype.newbyteorder(state[1])


class Array(StandIn):
    """What a pickle says of an array. numpy would trust it, and can be made to read pointers from the file."""

    def __init__(self, shape: Any = (), dtype: Any = None, content: Any = b"", order: Any = "C") -> None:
        self.shape, self.dtype, self.content, self.order = shape, dtype, content, order

    def set_state(self, state: Any) -> None:
        self.shape, self.dtype, is_fortran, self.content = state[-4:]
        self.order = "F" if is_fortran else "C"

    @property
    def size_in_bytes(self) -> int:
        return math.prod(map(int, self.shape[:32])) * self.dtype.dtype.itemsize

    def numbers(self) -> np.ndarray:
        raw = self.content.encode("latin1") if isinstance(self.content, str) else self.content
        if len(raw) != self.size_in_bytes:
            raise ValueError("an array's size and shape differ")
        return np.frombuffer(raw, self.dtype.dtype).reshape(self.shape, order="F" if self.order == "F" else "C")


class _JoblibArray(Array):
    """Its content follows it in the file, outside the pickle."""

    def __init__(self, stream: io.BytesIO, look_up: Callable[[str], Callable[..., Any]]) -> None:
        super().__init__()
        self._stream, self._look_up = stream, look_up

    def set_state(self, state: Any) -> None:
        self.shape, self.dtype, self.order = state["shape"], state["dtype"], state["order"]
        if self.dtype.dtype.hasobject:
            self.content = run_pickle(self._stream, self._look_up).content
            return
        if state.get("numpy_array_alignment_bytes") is not None:
            self._stream.read(self._stream.read(1)[0])
        self.content = self._stream.read(max(0, self.size_in_bytes))


class Instance(StandIn):
    """An object of any class, of which only the attributes are kept."""

    def __init__(self, *_: object) -> None:
        self.attributes = None

    def set_state(self, state: Any) -> None:
        self.attributes = state


def _tensor(storage: np.ndarray, offset: int, shape: tuple, strides: tuple, *_: object) -> np.ndarray:
    """numpy checks that the strides stay inside the storage."""
    if not isinstance(storage, np.ndarray) or min(offset, *strides, 0) < 0:
        raise ValueError("a tensor has no storage")
    size = storage.itemsize
    return np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])


def _storage_in_bytes(content: bytes | str) -> np.ndarray:
    """How Python's own pickle saves a tensor's numbers: four small pickles of header, a list of keys and a count."""
    stream = io.BytesIO(content.encode("latin1") if isinstance(content, str) else content)
    headers = [run_pickle(stream, lambda _: lambda *words: words) for _ in range(5)]
    return np.frombuffer(stream.read()[8:], _STORAGES[headers[3][1].name])


def _refuse_set(*_: object) -> None:
    raise Refused("a set")


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": Array,
    "numpy.core.multiarray._reconstruct": lambda *_: Array(),
    "numpy.core.multiarray.scalar": lambda dtype, content: Array((), dtype, content),
    "numpy.core.numeric._frombuffer": lambda content, dtype, shape, order: Array(shape, dtype, content, order),
    "_codecs.encode": lambda text, *_: text,  # arrays take their bytes as Latin-1 text too
    "builtins.bytes": lambda: b"",
    "builtins.set": _refuse_set,
    "collections.OrderedDict": lambda pairs=(): {checked_key(key): value for key, value in pairs},
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch.storage._load_from_bytes": _storage_in_bytes,
    **dict.fromkeys(_STORAGES, lambda: None),
}


def stand_ins(
    stream: io.BytesIO, storages: Mapping[str, bytes], keep_instances: bool
) -> Callable[[str], Callable[..., Any]]:
    """``storages`` are the tensors' numbers in a ``torch.save`` archive, by key."""

    def storage(_: str, kind: Named, key: str, *__: object) -> np.ndarray:
        return np.frombuffer(storages[str(checked_key(key))], _STORAGES[kind.name])

    def look_up(name: str) -> Callable[..., Any]:
        usual = name.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if usual not in known and not keep_instances:
            raise Refused(f"'{name:.160}', which could run code")
        return known.get(usual, Instance)

    known: dict[str, Callable[..., Any]] = _STAND_INS | {
        "persistent id": storage,
        "joblib.numpy_pickle.NumpyArrayWrapper": lambda: _JoblibArray(stream, look_up),
        **({"builtins.set": lambda *_: []} if keep_instances else {}),
    }
    return look_up
