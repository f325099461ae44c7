"""From an experiment's motions (files, folders, sets, synthetic gaits) to clips for its robot."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from legged_amp.configs.loading import MEMORY_PREFIX, SYNTHETIC_PREFIX
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.configs.motion_sources import MotionSource
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.checks import ClipChecks, Finding
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.editing import without_stray_frames
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.formats.clip_files import ClipFile
from legged_amp.motion_data.formats.plausibility import fit_to_robot
from legged_amp.motion_data.remarks import Evidence, tell_remarks
from legged_amp.motion_data.skeletons.registry import find_skeleton_format
from legged_amp.motion_data.source_files import is_mocap, list_source, nothing_found, read_robot_clip
from legged_amp.retargeting.cached import retarget_once
from legged_amp.retargeting.pipeline import read_performer
from legged_amp.robots.kinematics import kinematics_of
from legged_amp.robots.loading import built_in_robot
from legged_amp.robots.model import Robot

log = logging.getLogger(__name__)

_MOST_LINES = 10


class _Loaded(NamedTuple):
    """Without the checks' own arrays, which hours of clips would have no room for."""

    clip: Clip
    remarks: tuple[str, ...]
    findings: list[Finding]


def load_clips(
    sources: Sequence[MotionSource],
    robot: Robot,
    flags: ReadSettings,
    settings: RetargetSettings,
    synthesize: Callable[[str], list[Clip]],
    held: Mapping[str, Clip] | None = None,
) -> list[Clip]:
    """Says what was assumed, and warns of what ``motions inspect`` would find. ``synthesize`` is given a gait."""
    clips: list[Clip] = []
    read: list[_Loaded] = []
    for entry in sources:
        if (source := entry.source).startswith(SYNTHETIC_PREFIX):
            found = synthesize(source.removeprefix(SYNTHETIC_PREFIX))
        elif source.startswith(MEMORY_PREFIX):
            read.append(_held_clip(source, held or {}, robot))
            found = [read[-1].clip]
        else:
            results = [file.read(lambda path: _read(path, robot, flags, settings)) for file in list_source(source)]
            if not any(results):
                raise nothing_found(source)
            read += filter(None, results)
            found = [loaded.clip for loaded in filter(None, results)]
        if entry.style or entry.weight != 1:
            found = [replace(c, label=entry.style or c.label, weight=entry.weight * c.weight) for c in found]
        clips += found
    _tell_remarks(read)
    _warn_of_faults(read)
    return clips


def _held_clip(source: str, held: Mapping[str, Clip], robot: Robot) -> _Loaded:
    if source not in held:
        raise LeggedAmpError(f"'motions': {source} was given from Python. Give that run's folder clips/ in its place.")
    return _mended(fit_to_robot(held[source], kinematics_of(robot)), (), robot)


def _mended(checks: ClipChecks, remarks: tuple[str, ...], robot: Robot) -> _Loaded:
    """A stray frame would be taught as a leap at tens of metres a second, and start episodes with one."""
    return _Loaded(without_stray_frames(checks, kinematics_of(robot)), remarks, checks.glanced_at().findings())


def _read(path: Path, robot: Robot, flags: ReadSettings, settings: RetargetSettings) -> _Loaded:
    file = MotionFile(path)
    if is_mocap(file) or (flags.source_robot and native.robot_of(file) != robot.name):
        clip, remarks = retarget_once(file, robot, flags, settings)
        return _Loaded(clip, remarks, ClipChecks(clip, kinematics_of(robot)).glanced_at().findings())
    read = read_robot_clip(file, robot, flags)
    return _mended(read.checks, read.remarks, robot)


def read_for_inspection(
    path: Path, robot: Robot | None, clips_robot: Robot | None, flags: ReadSettings, settings: RetargetSettings
) -> ClipFile:
    """A robot's clip as it is, or a skeleton's motion as training would have it: by default on the G1 or the Go2."""
    file = MotionFile(path)
    if not (found := find_skeleton_format(file)):
        return read_robot_clip(file, clips_robot, flags)
    robot = robot or built_in_robot("g1" if read_performer(file, True, flags, settings).is_biped else "go2")
    clip, remarks = retarget_once(file, robot, flags, settings)
    remarks += (f"the figures are those of its retargeting to '{robot.name}'",)
    return ClipFile(clip, robot, found.name, remarks, ClipChecks(clip, kinematics_of(robot)))


def _tell_remarks(read: list[_Loaded]) -> None:
    files = defaultdict(list)
    for clip, remarks, _ in read:
        for remark in remarks:
            files[remark].append(clip.origin)
    # Figures differ from file to file and can go unsaid. An assumption cannot.
    for count, (remark, origins) in enumerate(sorted(files.items(), key=lambda item: -len(item[1]))):
        if count < _MOST_LINES or not isinstance(remark, Evidence):
            tell_remarks(origins[0] + f" and {len(origins) - 1} more" * (len(origins) > 1), [remark])


def _warn_of_faults(read: list[_Loaded]) -> None:
    faulty = [(clip, findings) for clip, _, findings in read if findings]
    faulty.sort(key=lambda item: item[1][0].kind != "glitch")
    for clip, findings in faulty[:_MOST_LINES]:
        log.warning("%s: %s.", clip.origin, "; ".join(map(str, findings)))
    if faulty:
        log.warning(
            "%d clip(s) have faults. A file's stray frames are filled in, and the other faults stay in the motion. "
            "`legged-amp motions inspect` shows them all; `motions convert --floor --split` and `retarget` mend most.",
            len(faulty),
        )
