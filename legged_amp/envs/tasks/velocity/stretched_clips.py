"""Clips for the commands that the real ones do not show, so that every command has windows that can be reached."""

from dataclasses import replace

import torch

from legged_amp.configs.experiment import CommandSettings
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.motion_data.analysis.segments import twist_distance
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.stepping import command_grid
from legged_amp.motion_data.stretching import stretch_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot

_SHOWN_WITHIN_M_PER_S = 0.01
_WEIGHT = 4.0  # of a whole grid, against the real clips'


def can_stretch(robot: Robot) -> bool:
    """A flat foot would have to be kept level too."""
    return not any(foot.corners for foot in robot.feet)


def stretched_clips(motion: ExpertMotion, commands: CommandSettings) -> list[Clip]:
    """For each style, and each point of a grid over the commands: the nearest steady gait, stretched to it."""
    kinematics, grid, clips = Kinematics(motion.robot, dtype=torch.float64), command_grid(commands), []
    for style, gaits in zip(motion.styles or [None], motion.gaits, strict=True):
        weight = _WEIGHT * sum(segment.weight for segment in gaits.segments if not segment.mirrored) / len(grid)
        for twist in grid:
            if twist_distance(gaits.twists, torch.tensor(twist)).min() < _SHOWN_WITHIN_M_PER_S:
                continue
            nearest = gaits.nearest_gait(torch.tensor(twist), travelling=True)
            if nearest and nearest.gait.is_steady:
                clip = stretch_gait(nearest.name, nearest.states, nearest.gait.fps, twist, kinematics)
                clips += [replace(clip, weight=weight, label=style)] * (clip.duration >= motion.window_seconds)
    return clips
