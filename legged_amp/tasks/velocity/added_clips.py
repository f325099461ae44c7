"""Stretched and synthetic clips, so that every command has windows that can be reached."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from legged_amp.configs.experiment import CommandSettings, Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.reference_gaits import ReferenceGait, ReferenceGaits
from legged_amp.motion_data.analysis.rhythm import find_rhythms
from legged_amp.motion_data.analysis.segments import split_into_segments, twist_distance
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.stepping import Twist, command_grid
from legged_amp.motion_data.stretching import LEAST_LIFT, stretch_gait
from legged_amp.motion_data.synthetic.gaits import cover_velocities, gaits_of
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import Robot
from legged_amp.tasks.velocity.commands import slowest_velocity

_SHOWN_WITHIN_M_PER_S = 0.01
_WEIGHT = 4.0  # of a whole grid, against the real clips'
_MENDED_WEIGHT = 3.0  # against its original's
_MOST_MENDED = 64
_CLEAN_SKATE_M_PER_S, _CLEAN_SHARE_OF_LIFT = 0.03, 0.9
_PASSING_STEP_M_PER_S = 0.3
log = logging.getLogger(__name__)

_GAP_M_PER_S, _GAP_RAD_PER_S = 0.2, 0.25
_FILLER_WEIGHT = 3.0  # of a whole grid, against the steady clips'


def can_stretch(robot: Robot) -> bool:
    """A flat foot would have to be kept level too."""
    return not any(foot.corners for foot in robot.feet)


def stretched_clips(motion: ExpertMotion, commands: CommandSettings, mend: bool) -> list[Clip]:
    """For each style: its steady gaits stretched to a grid over the commands, and mended at their own velocities."""
    kinematics, clips = Kinematics(motion.robot, dtype=torch.float64), []
    grid = command_grid(commands) + _on_the_way_from_rest(commands)
    for style, gaits in zip(motion.styles or [None], motion.gaits, strict=True):
        for source, twist, weight in [*_for_grid(gaits, grid), *(_to_mend(gaits) if mend else ())]:
            clip = stretch_gait(source.name, source.states, source.gait.fps, twist, kinematics, mend)
            if clip.duration >= motion.window_seconds:
                clips.append(replace(clip, weight=weight, label=style))
    return clips


def _on_the_way_from_rest(commands: CommandSettings) -> list[Twist]:
    slowest = slowest_velocity(commands)
    count = math.ceil(twist_distance(slowest, 0 * slowest) / _PASSING_STEP_M_PER_S) if commands.acceleration else 0
    return [tuple(((index + 0.5) / count * slowest).tolist()) for index in range(count)]


def _for_grid(gaits: ReferenceGaits, grid: list[Twist]) -> Iterator[tuple[ReferenceGait, Twist, float]]:
    weight = _WEIGHT * sum(segment.weight for segment in gaits.segments if not segment.mirrored) / len(grid)
    for twist in grid:
        if twist_distance(gaits.twists, torch.tensor(twist)).min() >= _SHOWN_WITHIN_M_PER_S:
            nearest = gaits.nearest_gait(torch.tensor(twist), travelling=True)
            if nearest and nearest.gait.is_steady:
                yield nearest, twist, weight


def _to_mend(gaits: ReferenceGaits) -> Iterator[tuple[ReferenceGait, Twist, float]]:
    """Near its own velocity a real clip outweighs the grid, and one that skates or barely lifts teaches a shuffle."""
    originals = [index for index, segment in enumerate(gaits.segments) if not segment.mirrored]
    stride = math.ceil(len(originals) / _MOST_MENDED)
    clean_lift = _CLEAN_SHARE_OF_LIFT * LEAST_LIFT * gaits.kinematics.standing_height
    for index in originals[::stride]:
        segment, source = gaits.segments[index], gaits.gait_of(index)
        gait = source.gait
        skates = gait.foot_slip is None or gait.foot_slip > _CLEAN_SKATE_M_PER_S
        if gait.is_steady and gait.travels and (skates or gait.clearance_m < clean_lift):
            yield source, tuple(segment.twist.tolist()), _MENDED_WEIGHT * stride * segment.weight


def gap_fillers(experiment: Experiment, robot: Robot, clips: list[Clip]) -> list[Clip]:
    """Only a steady stride counts as shown: a start or a stop passes through many speeds, and teaches none."""
    if not any(clip.weight for clip in clips):
        return []
    kinematics, mirror = Kinematics(robot), Mirror(robot) if experiment.mirror else None
    steady = [
        r for r in find_rhythms(split_into_segments(clips, kinematics, mirror), kinematics, mirror) if r.cadence_hz
    ]
    grid = command_grid(experiment.commands)
    gaps = [twist for twist in grid if not any(_shows(rhythm.twist, torch.tensor(twist)) for rhythm in steady)]
    if gaps:
        log.info(
            "The clips show a steady gait near %d of %d commanded velocities. Synthetic gaits fill in the others; "
            "--synthetic.fill_gaps false leaves them out.",
            len(grid) - len(gaps),
            len(grid),
        )
    weight = _FILLER_WEIGHT * (sum(rhythm.weight for rhythm in steady) / (1 + bool(mirror)) or 1) / len(grid)
    fillers = cover_velocities(robot, gaits_of(robot).usual, gaps, experiment.synthetic.lift)
    return [replace(clip, weight=weight) for clip in fillers]


def _shows(clip: Tensor, command: Tensor) -> bool:
    turns_alike = (clip[2] - command[2]).abs() <= _GAP_RAD_PER_S
    return bool(turns_alike and twist_distance(clip, command) <= _GAP_M_PER_S)
