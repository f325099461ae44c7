"""Biovision hierarchies."""

import re
from dataclasses import dataclass, field

import numpy as np

from legged_amp.configs.motion_files import ReadSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.tables import Layout, read_rows
from legged_amp.motion_data.skeletons.skeleton import MAX_JOINTS, Pose, Skeleton, to_numbers, turn_about

_MOTION = re.compile(
    r"^\s*MOTION\s+Frames\s*:\s*(\d{1,9})\s+Frame\s+Time\s*:\s*(\S+)[^\n]*", re.IGNORECASE | re.MULTILINE
)
_MAX_HEADER = 1_000_000
_KEYWORDS = ("{", "}", "ROOT", "JOINT", "END", "OFFSET", "CHANNELS")


@dataclass
class _Joint:
    name: str
    parent: int
    offset: np.ndarray | None = None
    channels: dict[str, int] = field(default_factory=dict)
    """Such as "zrotation", with its column."""


def recognises(file: MotionFile) -> bool:
    return re.search(r"(?im)^[ \t]*HIERARCHY\s+ROOT\b", file.text[:2000]) is not None


def read(file: MotionFile, _: ReadSettings) -> Skeleton:
    path, start = file.path, re.search(r"(?im)^[ \t]*MOTION\b", file.text[:_MAX_HEADER])
    motion = start and _MOTION.match(file.text, start.start())
    if not motion:
        raise LeggedAmpError(f"{path}: no 'MOTION', 'Frames:' and 'Frame Time:' follow the hierarchy. Export it again.")
    joints = _read_hierarchy(file.text[: motion.start()], file)
    line = file.text.count("\n", 0, motion.end()) + 1
    (seconds,) = to_numbers([motion[2]], 1, f"{path}, line {line}")
    rows = read_rows(file.text, Layout(" ", sum(len(joint.channels) for joint in joints), line), path)
    if len(rows) != int(motion[1]):
        raise LeggedAmpError(
            f"{path}: it says 'Frames: {motion[1]}', and holds {len(rows)}. Copy it again, or correct that line."
        )

    def local_pose(index: int) -> Pose:
        joint = joints[index]
        pos = np.tile(joint.offset if joint.offset is not None else np.zeros(3), (len(rows), 1))
        turns = {name[0]: column for name, column in joint.channels.items() if name.endswith("rotation")}
        for axis, name in enumerate(("xposition", "yposition", "zposition")):
            if name in joint.channels:  # it replaces the offset
                pos[:, axis] = rows[:, joint.channels[name]]
        return pos, turn_about("".join(turns), np.radians(rows[:, list(turns.values())]))

    fps = 1 / seconds if seconds > 1e-9 else 0
    return Skeleton(
        path, [joint.name for joint in joints], [joint.parent for joint in joints], len(rows), fps, local_pose
    )


def _read_hierarchy(text: str, file: MotionFile) -> list[_Joint]:
    joints: list[_Joint] = []
    opened: list[int] = []
    columns = 0
    for line, keyword, words in _statements(text):
        where = f"{file.path}, line {line}"
        if keyword in ("ROOT", "JOINT", "END") and (keyword == "ROOT") != bool(opened) and len(joints) < MAX_JOINTS:
            name = f"{joints[opened[-1]].name} end" if keyword == "END" else " ".join(words)
            joints.append(_Joint(name, opened[-1] if opened else -1))
        elif keyword == "{" and joints and len(joints) - 1 not in opened and joints[-1].offset is None and not words:
            opened.append(len(joints) - 1)
        elif keyword == "}" and opened and joints[opened[-1]].offset is not None and not words:
            opened.pop()
        elif keyword == "OFFSET" and opened and joints[opened[-1]].offset is None:
            joints[opened[-1]].offset = to_numbers(words, 3, where)
        elif (
            keyword == "CHANNELS" and opened and not joints[opened[-1]].channels and words[:1] == [str(len(words) - 1)]
        ):
            names = [word.lower() for word in words[1:]]
            if len(set(names)) < len(names) or not all(
                re.fullmatch("[xyz](position|rotation|scale)", n) for n in names
            ):
                raise LeggedAmpError(f"{where}: a channel is unknown or repeated. Use Xposition, Zrotation and so on.")
            joints[opened[-1]].channels = {name: columns + index for index, name in enumerate(names)}
            columns += len(names)
        else:
            raise LeggedAmpError(
                f"{where}: {' '.join([keyword, *words])!r:.60} is out of place or incomplete, or past the limit of "
                f"{MAX_JOINTS:,} joints. Repair the hierarchy."
            )
    if opened or not columns:
        raise LeggedAmpError(f"{file.path}: the hierarchy lacks a closing brace, or has no channels. Export it again.")
    return joints


def _statements(text: str) -> list[tuple[int, str, list[str]]]:
    """Line, keyword and its words. Line breaks mean nothing in the format."""
    statements: list[tuple[int, str, list[str]]] = []
    for line, content in enumerate(text.split("\n"), 1):
        for word in re.findall(r"[{}]|[^\s{}]+", content) if not content.lstrip().startswith("#") else ():
            in_name = statements and statements[-1][:2] in ((line, "ROOT"), (line, "JOINT")) and word not in "{}"
            if word.upper() in _KEYWORDS and not in_name:  # a joint may be called "Root" or "Head End"
                statements.append((line, word.upper(), []))
            elif statements:
                statements[-1][2].append(word)
    return statements
