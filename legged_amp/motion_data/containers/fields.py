"""A file's named values, taken out with their type and shape checked."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from legged_amp.errors import LeggedAmpError


class Fields:
    def __init__(self, values: Mapping[str, Any], path: Path) -> None:
        self.values, self._path = values, path

    def has(self, *keys: str) -> bool:
        return all(self.values.get(key) is not None for key in keys)

    def key_like(self, pattern: str, is_text: bool = False) -> str | None:
        """The first key that matches, in any case. With ``is_text``, of those that hold a list of names."""
        for key, value in self.values.items():
            if isinstance(key, str) and value is not None and re.fullmatch(pattern, key, re.IGNORECASE):
                first = value[0] if isinstance(value, list) and value else value
                if not is_text or (not isinstance(value, str) and _is_text(first)):
                    return key
        return None

    def numbers(self, key: str, *shape: int | None, finite: bool = True) -> np.ndarray:
        """``None`` in the shape is any length. The first axis counts frames."""
        values = self._array(key, "iuf", "numbers")
        if values.ndim != len(shape) or any(n not in (None, size) for n, size in zip(shape, values.shape, strict=True)):
            wanted = ", ".join("any" if size is None else str(size) for size in shape)
            raise self.error(f"{key} has shape {values.shape}, not ({wanted}). Save one row a frame, in every array.")
        with np.errstate(invalid="ignore"):
            values = values.astype(np.float64)
        if finite and not (np.abs(values) < 1e9).all():
            place = np.argwhere(~(np.abs(values) < 1e9))[0].tolist()
            where = f"frame {place[0]}" + "".join(f", column {column}" for column in place[1:2])
            raise self.error(f"{key} is NaN, infinite or huge in {where} (counting from 0). Repair or cut that frame.")
        return values

    def number(self, key: str) -> float:
        return float(self._single(key, "iuf", "numbers"))

    def whole_number(self, key: str) -> int:
        return self._single(key, "iu", "a whole number")

    def text(self, key: str) -> str:
        return self._single(key, "US", "text")

    def names(self, key: str) -> list[str]:
        return self._array(key, "US", "text").ravel().tolist()

    def section(self, key: str) -> "Fields":
        if not isinstance(self.values.get(key), dict):
            raise self.error(f"{key} is missing or is not a dictionary. Check that it is the right file.")
        return Fields(self.values[key], self._path)

    def error(self, problem: str) -> LeggedAmpError:
        return LeggedAmpError(f"{self._path}: {problem}")

    def _single(self, key: str, kinds: str, wanted: str) -> Any:
        values = self._array(key, kinds, wanted)
        if values.size != 1:
            raise self.error(f"{key} has shape {values.shape}. Save a single value.")
        return values.item()

    def _array(self, key: str, kinds: str, wanted: str) -> np.ndarray:
        if not self.has(key):
            raise self.error(f"{key} is missing. Save the file with it.")
        given = self.values[key]
        if isinstance(given, LeggedAmpError):
            raise given
        if isinstance(given, list) and kinds == "iuf":
            self._check_rows(key, given)
        try:
            values = np.asarray(given)
        except ValueError as error:
            raise self.error(f"{key} has rows of unequal length. Repair or remove them.") from error
        if values.dtype.kind not in kinds:
            raise self.error(f"{key} is of type {values.dtype}. Save it as {wanted}.")
        if values.dtype.kind == "S":
            return np.char.decode(values, "utf-8", "replace")
        if values.dtype.kind == "U" and np.frombuffer(values.astype("U").tobytes(), np.uint32).max(initial=0) > 0xD7FF:
            raise self.error(f"{key} is not readable text. Save or copy the file again.")
        return values

    def _check_rows(self, key: str, rows: list[Any]) -> None:
        """numpy would not say which row is wrong, would read true as 1, and would pad every cell to a long text."""
        sizes = np.array([_size(row) for row in rows], dtype=int)
        for index in np.flatnonzero(sizes < 0)[:1]:
            raise self.error(f"frame {index} is not a list of numbers, in {key}. Repair or remove it.")
        usual = np.bincount(sizes, minlength=1).argmax()
        for index in np.flatnonzero(sizes != usual)[:1]:
            raise self.error(
                f"frame {index} has {sizes[index]} columns, and the others of {key} have {usual}. Repair or remove it."
            )


def _is_text(value: Any) -> bool:
    return isinstance(value, str | bytes) or (isinstance(value, np.ndarray) and value.dtype.kind in "US")


def _size(row: Any) -> int:
    """How many numbers it holds; negative if it holds anything else."""
    if isinstance(row, np.ndarray | np.generic):
        return row.size if row.dtype.kind in "iuf" else -1
    if not isinstance(row, list | tuple):
        return 1 if type(row) in (int, float) else -1
    if set(map(type, row)) <= {int, float}:
        return len(row)
    sizes = [_size(part) for part in row]
    return -1 if min(sizes) < 0 else sum(sizes)
