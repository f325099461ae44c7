"""DeepMimic's JSON motions. The skeleton is a character file nearby, or the standard humanoid."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.files import MIB
from legged_amp.motion_data.containers.fields import Fields
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.skeletons.skeleton import Pose, Skeleton, turn_about, turn_of

_WIDTHS = {"none": 7, "spherical": 4, "revolute": 1, "fixed": 0}


@dataclass(frozen=True)
class _Joint:
    name: str
    kind: str
    parent: int
    pos: tuple[float, ...] = (0, 0, 0)
    angles: tuple[float, ...] = (0, 0, 0)


def recognises(file: MotionFile) -> bool:
    fields = file.fields
    return fields.has("Frames") and not fields.has("FrameDuration") and not fields.has("LoopMode")


def is_skeleton(file: MotionFile) -> bool:
    return file.fields.has("Skeleton")


def read(file: MotionFile, _: ReadSettings) -> Skeleton:
    frames = file.frames
    joints, remark = _find_character(file.path, frames.shape[1])
    seconds = float(np.median(frames[:-1, 0])) if len(frames) > 1 else 1.0
    for frame in np.flatnonzero(np.abs(frames[:-1, 0] - seconds) > 0.05 * seconds)[:1]:
        raise LeggedAmpError(f"{file.path}: frame {frame} lasts longer or shorter than the rest. Resample to one rate.")
    starts = np.cumsum([1, *(_WIDTHS[joint.kind] for joint in joints)])

    def local_pose(index: int) -> Pose:
        joint, values = joints[index], frames[:, starts[index] : starts[index + 1]]
        if joint.kind in ("none", "spherical"):
            turn = turn_of(np.roll(values[:, -4:], -1, 1), file.path)
        else:
            turn = turn_about("z" * values.shape[1], values)
        if joint.kind == "none":
            return values[:, :3], turn
        return np.array(joint.pos), turn_about("zyx", np.array(joint.angles[::-1])) @ turn

    names, parents = [joint.name for joint in joints], [joint.parent for joint in joints]
    fps = 1 / seconds if seconds > 1e-9 else 0
    return Skeleton(file.path, names, parents, len(frames), fps, local_pose, 1.0, (remark,))


def _find_character(path: Path, width: int) -> tuple[list[_Joint], str]:
    """dog3d_pace.txt belongs to dog3d.txt; failing that, any character of its width."""
    folders = (path.parent, path.parent / "characters", path.resolve().parent.parent / "characters")
    nearby = [other for folder in folders if folder.is_dir() for other in sorted(folder.iterdir())]
    for other in sorted(nearby, key=lambda other: not path.stem.startswith(other.stem)):
        if other.suffix.lower() in (".txt", ".json") and other.is_file() and 0 < other.stat().st_size < MIB:
            character = MotionFile(other)
            if '"Skeleton"' in character.text and _width(joints := _read_character(character)) == width:
                return joints, f"the skeleton is {other.name}"
    if width == _width(_standard_humanoid()):
        return _standard_humanoid(), "assumed DeepMimic's standard humanoid, since no character file is beside it"
    raise LeggedAmpError(
        f"{path}: looks like a DeepMimic motion, but no character file with its {width} columns is beside it or in "
        "characters/. Put one there; or, if it is a robot's clip, give it a FrameDuration."
    )


def _read_character(file: MotionFile) -> list[_Joint]:
    entries, joints = file.fields.section("Skeleton").values.get("Joints"), []
    for entry in entries if isinstance(entries, list) else ():
        joint = Fields(entry if isinstance(entry, dict) else {}, file.path)
        if joint.text("Type") not in _WIDTHS:
            raise joint.error(f"a joint is of type {joint.text('Type')!r:.40}. Use one of: {', '.join(_WIDTHS)}.")
        pos, angles = (
            tuple(joint.number(key + axis) if joint.has(key + axis) else 0.0 for axis in "XYZ")
            for key in ("Attach", "AttachTheta")
        )
        if not np.isfinite([*pos, *angles, joint.number("Parent")]).all():
            raise joint.error(f"'{joint.text('Name')}' has a value that is not finite. Correct it.")
        joints.append(_Joint(joint.text("Name"), joint.text("Type"), int(joint.number("Parent")), pos, angles))
    return joints


def _width(joints: list[_Joint]) -> int:
    return 1 + sum(_WIDTHS[joint.kind] for joint in joints)


def _standard_humanoid() -> list[_Joint]:
    """Its dimensions, in metres, with X forward and Y up."""
    joints = [_Joint("root", "none", -1), _Joint("chest", "spherical", 0, (0, 0.236, 0))]
    joints.append(_Joint("neck", "spherical", 1, (0, 0.224, 0)))
    for side, sign in (("right", 1), ("left", -1)):
        first = len(joints)
        joints += [
            _Joint(f"{side}_hip", "spherical", 0, (0, 0, 0.085 * sign)),
            _Joint(f"{side}_knee", "revolute", first, (0, -0.422, 0)),
            _Joint(f"{side}_ankle", "spherical", first + 1, (0, -0.41, 0)),
            _Joint(f"{side}_shoulder", "spherical", 1, (-0.024, 0.244, 0.183 * sign)),
            _Joint(f"{side}_elbow", "revolute", first + 3, (0, -0.275, 0)),
            _Joint(f"{side}_wrist", "fixed", first + 4, (0, -0.259, 0)),
        ]
    return joints
