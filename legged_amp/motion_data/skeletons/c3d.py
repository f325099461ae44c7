"""C3D files of a motion lab, with the Plug-in Gait markers."""

from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.spans import find_spans
from legged_amp.motion_data.containers.motion_file import MotionFile, is_c3d
from legged_amp.motion_data.containers.takes import choose_take
from legged_amp.motion_data.skeletons import plug_in_gait
from legged_amp.motion_data.skeletons.skeleton import Skeleton, skeleton_of_points
from legged_amp.motion_data.skeletons.workers.process import parse_in_process

_UNITS_M = {"mm": 0.001, "cm": 0.01, "m": 1.0}
_LONGEST_GAP_S = 0.5
_MOST_FRAMES_IN_HEADER = 0xFFFF


def recognises(file: MotionFile) -> bool:
    return is_c3d(file.data)


def read(file: MotionFile, flags: ReadSettings) -> Skeleton:
    trial, numbers = parse_in_process("c3d", "ezc3d", file.data, file.path, None)
    points, fps = np.frombuffer(numbers).reshape(trial["shape"]), trial["fps"]
    _check_whole(file, len(points))
    markers = _of_one_person(trial["labels"], points, flags.take, file.path)
    markers, remarks = _without_gaps(plug_in_gait.used_markers(markers, file.path), fps, file.path)
    names, parents, centres, assumed = plug_in_gait.joint_centres(markers)
    unit = _UNITS_M.get(trial["unit"].strip().lower())
    return skeleton_of_points(file.path, names, parents, centres, fps, unit_m=unit, remarks=(*remarks, *assumed))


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


def _without_gaps(markers: dict[str, np.ndarray], fps: float, path: Path) -> tuple[dict[str, np.ndarray], list[str]]:
    """From when all markers have come into view until the first has left it."""
    seen = {name: np.flatnonzero(np.isfinite(track[:, 0])) for name, track in markers.items()}
    first, last = max(rows[0] for rows in seen.values()), min(rows[-1] for rows in seen.values())
    if last - first < 4:
        raise LeggedAmpError(f"{path}: its markers are not all in view for 4 frames. Label and fill them, and save it.")
    filled, gaps = {}, []
    for name, track in markers.items():
        for start, end in find_spans(np.isnan(track[:, 0])):
            if end >= first and start <= last:
                gaps.append(name)
                if end - start + 1 > _LONGEST_GAP_S * fps:
                    raise LeggedAmpError(
                        f"{path}: {name} is not seen in frames {start}-{end} (counting from 0), which is past the "
                        f"limit of {_LONGEST_GAP_S} s. Fill that gap, or crop the trial."
                    )
        frames = np.arange(first, last + 1)
        filled[name] = PchipInterpolator(seen[name], track[seen[name]])(frames) if name in gaps else track[frames]
    remarks = [f"{len(gaps)} gap(s) are filled, in {', '.join(dict.fromkeys(gaps))}"] * bool(gaps)
    if left_out := len(track) - (last - first + 1):
        remarks.append(f"{left_out} frame(s) at its ends are left out, since markers are not in view")
    return filled, remarks
