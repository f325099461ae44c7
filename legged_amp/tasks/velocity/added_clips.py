"""Stretched clips, so that every command has windows that can be reached."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch

from legged_amp.configs.experiment import CommandSettings
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.reference_gaits import ReferenceGait, ReferenceGaits
from legged_amp.motion_data.analysis.segments import twist_distance
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.stepping import Twist, command_grid
from legged_amp.motion_data.stretching import LEAST_LIFT, stretch_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.tasks.velocity.commands import slowest_velocity

_SHOWN_WITHIN_M_PER_S = 0.01
_WEIGHT = 4.0  # of a whole grid, against the real clips'
_MENDED_WEIGHT = 3.0  # against its original's
_MOST_MENDED = 64
_CLEAN_SKATE_M_PER_S, _CLEAN_SHARE_OF_LIFT = 0.03, 0.9
_PASSING_STEP_M_PER_S = 0.3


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
