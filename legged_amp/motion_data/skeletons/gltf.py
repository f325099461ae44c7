"""glTF 2.0, as text or as GLB."""

import base64
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
from scipy.interpolate import CubicHermiteSpline, make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import GLB_START, MotionFile
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.skeletons.scene import Take, no_animation, pose_of, skeleton_of_scene
from legged_amp.motion_data.skeletons.skeleton import Pose, Skeleton

_AT_REST = {"translation": (0.0, 0, 0), "rotation": (0.0, 0, 0, 1), "scale": (1.0, 1, 1)}
_MAX_TEXT_VALUES = 500_000
_SPARSE_BELOW_FPS, _SPARSE_FPS, _MOST_FPS = 20, 30.0, 240.0
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_MOST_KEYS = 1_000_000
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError, RecursionError, struct.error)


def recognises(file: MotionFile) -> bool:
    is_json = file.text[:100].lstrip().startswith("{")
    return file.data.startswith(GLB_START) or (is_json and bool(re.search(r'"asset"\s*:\s*\{', file.text)))


def read(file: MotionFile, flags: ReadSettings) -> Skeleton:
    with _damage_reported(file.path):
        document = _parse(file)
        accessors, nodes = _Accessors(document, file.path), document.nodes
        takes = [take for take in document.animations if _samplers(take)]
        if not takes:
            raise no_animation(file.path)
        take = takes[choose_take([str(take.name or "") for take in takes], flags.take, file.path)]
        samplers = _samplers(take)
        key_times = {index: accessors.read(index, 1)[:, 0] for index in {s.input for s in samplers.values()}}
        if not all((np.diff(times) > 0).all() for times in key_times.values()):
            raise ValueError("the times of its keys do not rise")
        start, end = min(times[0] for times in key_times.values()), max(times[-1] for times in key_times.values())
        fps = _rate(max(key_times.values(), key=len))
        if not flags.fps:  # which counts the keys themselves
            fps = _SPARSE_FPS if fps < _SPARSE_BELOW_FPS else min(fps, _MOST_FPS)
        frames, parents = int((end - start) * fps + 1e-2) + 1, [-1] * len(nodes)
        for parent, node in enumerate(nodes):
            for child in node.children:
                parents[range(len(nodes)).index(child)] = parent
        animated = {range(len(nodes)).index(node) for node, _ in samplers}

    def track(node: int, part: str) -> np.ndarray:
        if (sampler := samplers.get((node, part))) is None:
            return np.array(getattr(nodes[node], part) or _AT_REST[part], float).reshape(len(_AT_REST[part]))
        values = accessors.read(sampler.output, len(_AT_REST[part]))
        return _sample(key_times[sampler.input], values, sampler.interpolation, start + np.arange(frames) / fps)

    def node_pose(node: int) -> Pose:
        with _damage_reported(file.path):
            if nodes[node].matrix and node not in animated:
                matrix = np.array(nodes[node].matrix, float).reshape(4, 4).T
                return matrix[:3, 3], matrix[:3, :3]
            return pose_of(track(node, "translation"), track(node, "rotation"), track(node, "scale"), file.path)

    names, facts = [str(node.name or "") for node in nodes], Take(str(take.name or ""), frames, fps, 1.0, "y")
    return skeleton_of_scene(file.path, names, parents, animated, node_pose, facts)


def _parse(file: MotionFile) -> Any:
    from pygltflib import GLTF2  # slow to import

    text = file.data[20 : 20 + int.from_bytes(file.data[12:16], "little")] if file.is_binary else file.data
    if text.count(b",") > _MAX_TEXT_VALUES:
        raise LeggedAmpError(
            f"{file.path}: its JSON is past the limit of {_MAX_TEXT_VALUES:,} values. Export fewer takes."
        )
    with warnings.catch_warnings(action="ignore"):
        document = GLTF2.load_from_bytes(file.data) if file.is_binary else GLTF2.gltf_from_json(file.text)
    if not str(document.asset.version).startswith("2"):
        raise LeggedAmpError(f"{file.path}: glTF {document.asset.version!s:.20}. Export it as glTF 2.0.")
    return document


def _samplers(take: Any) -> dict[tuple[int, str], Any]:
    """By the node and the part of its pose that each moves."""
    return {
        (channel.target.node, channel.target.path): take.samplers[channel.sampler]
        for channel in take.channels
        if channel.target.path in _AT_REST and channel.target.node is not None
    }


def _rate(times: np.ndarray) -> float:
    """That of the keys. They are timed in seconds, so another rate would not change the speed."""
    steps = np.diff(times)
    shortest = steps[steps < 1.5 * np.quantile(steps, 0.25)] if len(steps) else np.ones(1)
    return round(float(1 / shortest.mean()), 2)


def _sample(times: np.ndarray, values: np.ndarray, interpolation: str | None, at: np.ndarray) -> np.ndarray:
    keys = values.reshape(len(times), 3 if interpolation == "CUBICSPLINE" else 1, values.shape[1])
    at = at.clip(times[0], times[-1])
    before = np.searchsorted(times, at + 1e-5, "right") - 1
    if interpolation == "STEP" or len(times) == 1:
        return keys[before, keys.shape[1] // 2]
    if interpolation == "CUBICSPLINE":
        # A key is its tangent in, its value and its tangent out. Doubling the keys lets the two tangents differ.
        doubled = np.stack([times - 1e-9, times], 1).ravel()
        return CubicHermiteSpline(
            doubled, keys[:, [1, 1]].reshape(len(doubled), -1), keys[:, [0, 2]].reshape(len(doubled), -1)
        )(at)
    if interpolation not in ("LINEAR", None):
        raise ValueError(f"{interpolation!r:.40} is no kind of interpolation")
    if values.shape[1] == 4:
        return Slerp(times, Rotation.from_quat(values))(at).as_quat()
    return make_interp_spline(times, values, 1)(at)


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    """pygltflib checks nothing, so a damaged document shows as whatever error its use raises."""
    try:
        yield
    except _DAMAGE as error:
        raise LeggedAmpError(f"{path}: damaged or cut-off glTF ({error!s:.120}). Export or copy it again.") from error


class _Accessors:
    """The document's arrays, which pygltflib describes and does not decode."""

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
