"""A user's file, decoded at most once in whichever way a format asks for."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB, decode_text, read_bytes
from legged_amp.motion_data.containers.archives import decompress, is_compressed, read_archive, read_npy
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.pickles import is_pickle, read_pickle
from legged_amp.motion_data.containers.tables import Layout, find_layout, read_rows
from legged_amp.paths import check_path

MAX_FILE_BYTES = 256 * MIB
FBX_START, GLB_START = b"Kaydara FBX Binary", b"glTF"
UNNAMED_ARRAY = "arr_0"  # as numpy.savez calls it
_ZIP_STARTS, _NPY_START = (b"PK\3\4", b"PK\5\6"), b"\x93NUMPY"
_NOT_THE_FILE = {
    b"version https://git-lfs": "a Git LFS pointer, and not the file that it stands for. "
    "Run `git lfs install` and `git lfs pull` in its repository, or download the raw file.",
    b"/annex/objects/": "a git-annex pointer, and not the file that it stands for. Run `git annex get` on it.",
    b"\x04\x22\x4d\x18": "compressed with LZ4. Load it with joblib, and save it with joblib.dump(..., compress=3).",
}


class UnknownFormatError(LeggedAmpError):
    """No reader knows the file."""


class NoMotionError(LeggedAmpError):
    """A skeleton, a pose or a list that goes with motions, and is passed over in a folder."""


class MotionFile:
    def __init__(self, path: Path, max_bytes: int = MAX_FILE_BYTES) -> None:
        self.path = check_path(path)
        self.data = read_bytes(self.path, max_bytes)
        for start, problem in _NOT_THE_FILE.items():
            if self.data.startswith(start):
                raise LeggedAmpError(f"{path}: {problem}")

    @property
    def is_binary(self) -> bool:
        data = self.data
        starts = (*_ZIP_STARTS, _NPY_START, FBX_START, GLB_START)
        return data.startswith(starts) or is_pickle(data) or is_compressed(data) or is_c3d(data)

    @cached_property
    def text(self) -> str:
        """With plain line ends. Empty for a binary file."""
        if self.is_binary:
            return ""
        return decode_text(self.data).replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")

    @cached_property
    def fields(self) -> Fields:
        """The keys of a JSON object, an archive or a pickled dictionary. A bare array has one, and other files none."""
        values: Any = None
        if not self.is_binary:
            values = self._json() if re.search(r'"(Frames|FrameDuration|Skeleton)"\s*:', self.text) else None
        elif self.data.startswith(_ZIP_STARTS):
            values = read_archive(self.data, self.path)
        elif is_compressed(self.data):
            content = decompress(self.data, self.path)
            values = read_pickle(content, self.path) if is_pickle(content) else None
        elif self.data.startswith(_NPY_START):
            values = read_npy(self.data, self.path)
        elif is_pickle(self.data):
            values = read_pickle(self.data, self.path)
        if isinstance(values, np.ndarray):
            values = {UNNAMED_ARRAY: values}
        return Fields(values if isinstance(values, dict) else {}, self.path)

    @cached_property
    def frames(self) -> np.ndarray:
        """The rows of the JSON formats."""
        return self.fields.numbers("Frames", None, None)

    @cached_property
    def layout(self) -> Layout | None:
        """None unless it is a table of numbers."""
        return None if self.text.lstrip()[:1] in "{[" else find_layout(self.text)

    @cached_property
    def rows(self) -> np.ndarray:
        assert self.layout
        return read_rows(self.text, self.layout, self.path)

    def _json(self) -> dict[str, Any]:
        def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            if len(dict(pairs)) < len(pairs):
                raise LeggedAmpError(f"{self.path}: a key is given twice. Keep one.")
            return dict(pairs)

        try:
            document = json.loads(self.text, object_pairs_hook=without_repeats, parse_int=float)
        except json.JSONDecodeError as error:
            raise LeggedAmpError(
                f"{self.path}, line {error.lineno}: not valid JSON ({error.msg}). "
                "Correct it, or copy the whole file again."
            ) from error
        except RecursionError:
            document = None
        if document is None or _is_too_deep(document):
            raise LeggedAmpError(f"{self.path}: nested past the limit of 16 levels. Check that it is the right file.")
        if not isinstance(document, dict):
            raise LeggedAmpError(f"{self.path}: a list, not one clip. Save each clip in a file of its own.")
        return document


def is_c3d(data: bytes) -> bool:
    """Its first byte is the block at which its parameters start, which is early, and its second is 80."""
    return len(data) > 1 and 0 < data[0] < 9 and data[1] == 0x50


def _is_too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(16):
        parts = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [child for part in parts for child in part if type(child) is not float]
    return bool(level)
