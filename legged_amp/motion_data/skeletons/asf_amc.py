"""Acclaim's motions, as CMU publishes them. The skeleton is an ``.asf`` file beside the clip."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.skeletons.skeleton import MAX_JOINTS, Pose, Skeleton, to_numbers, turn_about

_FPS = 120.0


@dataclass(frozen=True)
class _Bone:
    vector: np.ndarray
    axes: np.ndarray
    """The frame that its angles are given in."""
    channels: list[str]


def recognises(file: MotionFile) -> bool:
    return re.search(r"(?im)^[ \t]*(:FULLY-SPECIFIED|\d+[ \t]*\n\s*root[ \t]+[-+.\d])", file.text[:4000]) is not None


def is_skeleton(file: MotionFile) -> bool:
    return re.search(r"(?im)^[ \t]*:bonedata\b", file.text[:20_000]) is not None


def read(file: MotionFile, _: ReadSettings) -> Skeleton:
    asf = MotionFile(_find_skeleton(file.path))
    bones, parents = _read_skeleton(asf)
    values = _read_frames(file, bones, asf.path)
    in_radians = re.search(r"(?im)^[ \t]*:RADIANS", file.text[:4000])
    names = list(parents)

    def local_pose(index: int) -> Pose:
        """Each joint is a bone's far end, turned as that bone is."""
        bone, columns = bones[names[index]], values[names[index]]
        turning = [column for column, name in enumerate(bone.channels) if name in ("rx", "ry", "rz")][::-1]
        angles = columns[:, turning] if in_radians else np.radians(columns[:, turning])
        turn = bone.axes @ turn_about("".join(bone.channels[column][1] for column in turning), angles) @ bone.axes.T
        shifts = [[name == f"t{axis}" for axis in "xyz"] for name in bone.channels]
        return turn @ bone.vector + columns @ np.reshape(shifts, (-1, 3)), turn

    remarks = (f"the skeleton is {asf.path.name}",)
    tree = [names.index(parent) if parent else -1 for parent in parents.values()]
    return Skeleton(file.path, names, tree, len(values["root"]), _FPS, local_pose, None, remarks, states_fps=False)


def _find_skeleton(path: Path) -> Path:
    """CMU's 02_01.amc belongs to 02.asf."""
    found = sorted(other for other in path.parent.iterdir() if other.suffix.lower() == ".asf" and other.name[0] != ".")
    named = [other for other in found if re.match(rf"{re.escape(other.stem)}(?!\d)", path.stem, re.IGNORECASE)]
    if named:
        return max(named, key=lambda other: len(other.stem))
    if len(found) != 1:
        raise LeggedAmpError(
            f"{path}: its skeleton is not beside it ({len(found)} .asf files are, none with its name). "
            f"Put it in that folder as {path.stem.partition('_')[0]}.asf."
        )
    return found[0]


def _read_skeleton(file: MotionFile) -> tuple[dict[str, _Bone], dict[str, str | None]]:
    section, parents = "", dict[str, str | None](root=None)
    blocks: dict[str, list[dict[str, tuple[list[str], str]]]] = {":root": [{}], ":units": [{}], ":bonedata": []}
    children: dict[str, list[str]] = {}
    for number, line in enumerate(file.text.lower().split("\n"), 1):
        key, *words = line.split() or ["#"]
        if key.startswith(":"):
            section = key
        elif section == ":bonedata" and key == "begin":
            blocks[section].append({})
        elif section == ":hierarchy" and key not in ("begin", "end") and not key.startswith("#"):
            children.setdefault(key, []).extend(words)
        elif blocks.get(section):
            blocks[section][-1][key] = words, f"{file.path}, line {number}"
    unit = 1 if blocks[":units"][0].get("angle", (["deg"], ""))[0][:1] == ["rad"] else np.pi / 180
    try:
        order, _ = blocks[":root"][0]["order"]
        bones = {"root": _Bone(np.zeros(3), np.eye(3), order)}
        for block in blocks[":bonedata"][:MAX_JOINTS]:
            (*angles, axes), where = block["axis"]
            frame = turn_about(axes[::-1], unit * to_numbers(angles, 3, where)[["xyz".index(a) for a in axes[::-1]]])
            direction, length = (
                to_numbers(block[key][0], n, block[key][1]) for key, n in (("direction", 3), ("length", 1))
            )
            bones[block["name"][0][0]] = _Bone(direction * length, frame, block.get("dof", ([], ""))[0])
    except (KeyError, ValueError, IndexError) as error:
        raise LeggedAmpError(f"{file.path}: the root or a bone lacks an entry ({error}). Copy it again.") from error
    for name in [name for name, bone in bones.items() if len(set(bone.channels)) < len(bone.channels)][:1]:
        raise LeggedAmpError(f"{file.path}: '{name}' lists a degree of freedom twice. Correct it.")
    queue = ["root"]
    for parent in queue:
        for child in children.get(parent, ()):
            if child in parents or child not in bones:
                raise LeggedAmpError(f"{file.path}: in the hierarchy, '{child}' is unknown or repeated. Correct it.")
            parents[child] = parent
            queue.append(child)
    if lost := sorted(bones.keys() - parents.keys()):
        raise LeggedAmpError(f"{file.path}: the hierarchy lacks '{lost[0]}'. Copy the whole file again.")
    return bones, parents


def _read_frames(file: MotionFile, bones: dict[str, _Bone], skeleton: Path) -> dict[str, np.ndarray]:
    rows: dict[str, list[np.ndarray]] = {name: [] for name, bone in bones.items() if bone.channels}
    count, last = 0, None

    def check_whole(where: str) -> None:
        if lacking := [name for name, values in rows.items() if len(values) != count]:
            raise LeggedAmpError(
                f"{where}: frame {last} lacks or repeats '{lacking[0]}'. Copy the file again, and check that "
                f"{skeleton.name} is its skeleton."
            )

    for number, line in enumerate(file.text.lower().split("\n"), 1):
        key, *words = line.split() or ["#"]
        where = f"{file.path}, line {number}"
        if re.fullmatch(r"[0-9]{1,9}", key) and not words:
            check_whole(where)
            if last is not None and int(key) != last + 1:
                raise LeggedAmpError(f"{where}: frame {key} follows frame {last}. Number the frames without gaps.")
            count, last = count + 1, int(key)
        elif key in rows:
            rows[key].append(to_numbers(words, len(bones[key].channels), where))
        elif not key.startswith(("#", ":")):
            raise LeggedAmpError(f"{where}: {skeleton.name} has no moving bone {key!r:.40}. Use this clip's skeleton.")
    check_whole(f"{file.path}, at its end")
    return {name: np.array(rows.get(name, ())).reshape(count, len(bone.channels)) for name, bone in bones.items()}
