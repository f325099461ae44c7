"""C3D files of a motion lab, with the Plug-in Gait markers."""

from pathlib import Path

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import MotionFile, is_c3d
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.skeletons import plug_in_gait
from legged_amp.motion_data.skeletons.marker_gaps import without_gaps
from legged_amp.motion_data.skeletons.skeleton import Skeleton, skeleton_of_points
from legged_amp.motion_data.skeletons.workers.process import parse_in_process

_UNITS_M = {"mm": 0.001, "cm": 0.01, "m": 1.0}
_MOST_FRAMES_IN_HEADER = 0xFFFF


def recognises(file: MotionFile) -> bool:
    return is_c3d(file.data)


def read(file: MotionFile, flags: ReadSettings) -> Skeleton:
    trial, numbers = parse_in_process("c3d", "ezc3d", file.data, file.path, None)
    points, fps = np.frombuffer(numbers).reshape(trial["shape"]), trial["fps"]
    _check_whole(file, len(points))
    markers = _of_one_person(trial["labels"], points, flags.take, file.path)
    markers, remarks = without_gaps(
        markers, plug_in_gait.needed_markers(markers, file.path), flags.fps or fps, file.path
    )
    names, parents, centres, assumed = plug_in_gait.joint_centres(markers)
    rotations = plug_in_gait.arm_rotations(markers, dict(zip(names, centres.swapaxes(0, 1), strict=True)))
    unit = _UNITS_M.get(trial["unit"].strip().lower())
    return skeleton_of_points(
        file.path, names, parents, centres, fps, rotations, unit_m=unit, remarks=(*remarks, *assumed)
    )


def _check_whole(file: MotionFile, frames: int) -> None:
    """ezc3d gives the frames that it finds, and says nothing of the rest."""
    first, last = (int.from_bytes(file.data[at : at + 2], "little") for at in (6, 8))
    if last < _MOST_FRAMES_IN_HEADER and frames < last - first + 1:
        raise LeggedAmpError(f"{file.path}: cut off, with {frames} of its {last - first + 1} frames. Copy it again.")


def _of_one_person(labels: list[str], points: np.ndarray, take: str | None, path: Path) -> dict[str, np.ndarray]:
    """With several people in a trial, each label has a name in front, as in "A:LASI". Each person is a take."""
    labels = [label.strip() for label in labels]
    prefixes = list(dict.fromkeys(label[:-4] for label in labels if label.upper().endswith("LANK"))) or [""]
    prefix = prefixes[choose_take([p.rstrip(":_") for p in prefixes], take, path) if len(prefixes) > 1 else 0]
    own = [(label.removeprefix(prefix).upper(), i) for i, label in enumerate(labels) if label.startswith(prefix)]
    # Some programs write an unseen marker as zeros.
    seen = (np.abs(points) < 1e9).all(-1) & (points != 0).any(-1)
    return {name: np.where(seen[:, i, None], points[:, i], np.nan) for name, i in own[::-1] if seen[:, i].any()}
