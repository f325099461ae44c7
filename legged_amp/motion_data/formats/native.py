"""Our own clip file: an ``.npz`` with no pickles."""

import io
import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from legged_amp.errors import LeggedAmpError, check_format_version
from legged_amp.files import MIB, atomic_write
from legged_amp.motion_data.clip import Clip

CLIP_FORMAT_VERSION = 1
_MAX_UNPACKED_BYTES = 512 * MIB
_REQUIRED = ("format_version", "robot", "fps", "joint_names", "root_pos", "root_quat_wxyz", "joint_pos")


def recognises(data: bytes) -> bool:
    return data.startswith(b"PK")


def read(data: bytes, path: Path) -> Clip:
    arrays = _unpack(data, path)
    if "format_version" in arrays:
        check_format_version(path, _scalar(arrays, "format_version", "iu", path), CLIP_FORMAT_VERSION)
    if missing := [key for key in _REQUIRED if key not in arrays]:
        raise LeggedAmpError(f"{path}: not a legged-amp clip: it lacks {', '.join(missing)}. Save it with those keys.")
    return Clip(
        origin=str(path),
        robot=_scalar(arrays, "robot", "US", path),
        fps=float(_scalar(arrays, "fps", "iuf", path)),
        joint_names=tuple(_typed(arrays, "joint_names", "US", path).ravel().tolist()),
        root_pos=_typed(arrays, "root_pos", "iuf", path).astype(np.float64),
        root_quat_wxyz=_typed(arrays, "root_quat_wxyz", "iuf", path).astype(np.float64),
        joint_pos=_typed(arrays, "joint_pos", "iuf", path).astype(np.float64),
        weight=float(_scalar(arrays, "weight", "iuf", path)) if "weight" in arrays else 1.0,
        notes={key: value for key, value in arrays.items() if key not in (*_REQUIRED, "weight")},
    )


def write(clip: Clip, path: Path) -> None:
    entries: dict[str, Any] = {key: getattr(clip, key) for key in (*_REQUIRED[1:], "weight")}
    with atomic_write(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for key, value in (clip.notes | entries | {"format_version": CLIP_FORMAT_VERSION}).items():
            with archive.open(f"{key}.npy", "w") as entry:
                np.lib.format.write_array(entry, np.asarray(value), allow_pickle=False)


def _unpack(data: bytes, path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise LeggedAmpError(f"{path}: unpacks to more than {_MAX_UNPACKED_BYTES // MIB} MiB. Split the clip.")
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return {name.removesuffix(".npy"): _read_array(archive.read(name), name, path) for name in names}
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, RuntimeError, TokenError) as error:
        raise LeggedAmpError(f"{path}: a damaged or cut-off .npz ({error}). Save or copy it again.") from error


def _read_array(data: bytes, name: str, path: Path) -> np.ndarray:
    stream = io.BytesIO(data)
    old_header = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old_header else np.lib.format.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise LeggedAmpError(
            f"{path}: {name} holds pickled objects, which could run code. Save plain arrays of numbers or strings."
        )
    if math.prod(shape) * max(1, dtype.itemsize) > len(data):  # numpy would first allocate what the header claims
        raise ValueError(f"{name} is shorter than its header says")
    return np.load(io.BytesIO(data), allow_pickle=False)


def _typed(arrays: dict[str, np.ndarray], key: str, kinds: str, path: Path) -> np.ndarray:
    values = arrays[key]
    if values.dtype.kind not in kinds:
        wanted = {"US": "text", "iu": "a whole number"}.get(kinds, "numbers")
        raise LeggedAmpError(f"{path}: {key} is of type {values.dtype}. Save it as {wanted}.")
    return np.char.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values


def _scalar(arrays: dict[str, np.ndarray], key: str, kinds: str, path: Path) -> Any:
    if arrays[key].size != 1:
        raise LeggedAmpError(f"{path}: {key} has shape {arrays[key].shape}. Save a single value.")
    return _typed(arrays, key, kinds, path).item()
