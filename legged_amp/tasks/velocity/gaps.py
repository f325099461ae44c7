"""Synthetic clips for the commands that no real one shows."""

import logging
from dataclasses import replace

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.motion_data.analysis.rhythm import find_rhythms
from legged_amp.motion_data.analysis.segments import split_into_segments, twist_distance
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.stepping import command_grid
from legged_amp.motion_data.synthetic.gaits import cover_velocities, gaits_of
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import Robot

log = logging.getLogger(__name__)

_SHOWN_WITHIN_M_PER_S, _SHOWN_WITHIN_RAD_PER_S = 0.2, 0.25
_WEIGHT = 3.0  # of a whole grid, against the steady clips'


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
    weight = _WEIGHT * (sum(rhythm.weight for rhythm in steady) / (1 + bool(mirror)) or 1) / len(grid)
    fillers = cover_velocities(robot, gaits_of(robot).usual, gaps, experiment.synthetic.lift)
    return [replace(clip, weight=weight) for clip in fillers]


def _shows(clip: Tensor, command: Tensor) -> bool:
    turns_alike = (clip[2] - command[2]).abs() <= _SHOWN_WITHIN_RAD_PER_S
    return bool(turns_alike and twist_distance(clip, command) <= _SHOWN_WITHIN_M_PER_S)
