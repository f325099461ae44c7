"""From a controller to the figures of ``eval.json``."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.evaluation.commands import Command, evaluation_commands, follows
from legged_amp.evaluation.reference import Reference, ReferenceGait
from legged_amp.evaluation.rollout import AnyController, Drive, Recording, evaluation_options, record, starts_at_rest
from legged_amp.evaluation.verdict import find_problems
from legged_amp.motion_data.analysis.gait import STEP_HEIGHT_M, Gait, measure_gait, phase_cosine, warped_joint_error
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.runs.folder import EVAL_FORMAT_VERSION
from legged_amp.sim.options import GRAVITY

_OUTCOME = ("success_rate", "fall_rate", "speed_error", "yaw_rate_error")
_STYLE = (
    "cost_of_transport",
    "cadence_hz",
    "reference_cadence_hz",
    "cadence_ratio",
    "phase_cosine",
    "duty_factor",
    "reference_duty_factor",
    "foot_clearance_m",
    "reference_foot_clearance_m",
    "pose_error_rad",
    "dtw_error_rad",
    "foot_slip",
)

Figures = dict[str, Any]


@dataclass(frozen=True)
class GaitSample:
    command: Command
    gait: Gait
    reference: ReferenceGait | None
    states: RobotState


@dataclass(frozen=True)
class Evaluation:
    figures: Figures
    gaits: list[GaitSample]
    """The first episode of each command."""


class Evaluator:
    """Has its own simulator and random numbers, so that evaluating leaves training as it was."""

    def __init__(self, experiment: Experiment, robot: Robot, clips: Sequence[Clip]) -> None:
        self._experiment = experiment
        self._kinematics = Kinematics(robot)
        self.reference = Reference(clips, self._kinematics, Mirror(robot) if experiment.mirror else None)
        self._commands = evaluation_commands(experiment)
        self._reference_gaits = [
            self.reference.nearest_gait(torch.tensor(command)) if any(command) else None for command in self._commands
        ]

    def evaluate(
        self, controller: AnyController, episodes: int, before_step: Callable[[int], object] = lambda step: None
    ) -> Evaluation:
        experiment = self._experiment
        dt, options = experiment.env.control_dt, evaluation_options(experiment, len(self._commands) * episodes)
        commands = torch.tensor(self._commands).repeat_interleave(episodes, 0)
        start = starts_at_rest(self._kinematics, len(self._commands), episodes)
        with closing(Drive(controller, self._kinematics, experiment.sim, options, start)) as drive:
            recording = record(drive, commands, before_step)
        gaits = [measure_gait(recording.states[row], 1 / dt, self._kinematics) for row in range(len(commands))]
        rows = [self._measure(recording, row, gait, row // episodes) for row, gait in enumerate(gaits)]
        per_command = [self._summarise(rows[i * episodes :][:episodes], i) for i in range(len(self._commands))]
        moving = [row for row, command in zip(rows, commands, strict=True) if command.any()]
        figures = {
            "format_version": EVAL_FORMAT_VERSION,
            "sim": experiment.sim,
            "physics_dt": options.physics_dt,
            "episodes": len(rows),
            **_means(rows, _OUTCOME),
            **_means(_upright(moving or rows), _STYLE),
            "feet": [foot.name for foot in self._kinematics.robot.feet],
            "problems": find_problems(per_command),
            "per_command": per_command,
        }
        firsts = [recording.states[row] for row in range(0, len(commands), episodes)]
        samples = map(GaitSample, self._commands, gaits[::episodes], self._reference_gaits, firsts)
        return Evaluation(figures, list(samples))

    def _measure(self, recording: Recording, row: int, gait: Gait, command_index: int) -> Figures:
        command, reference = self._commands[command_index], self._reference_gaits[command_index]
        posture = Posture(recording.states[row], self._kinematics)
        velocity = posture.twist_b.mean(0).tolist()
        speed_error, yaw_rate_error = math.dist(velocity[:2], command[:2]), abs(velocity[2] - command[2])
        fell = bool(recording.fell[row])
        figures: Figures = {
            "success_rate": not fell and follows(speed_error, yaw_rate_error),
            "fall_rate": fell,
            "speed_error": speed_error,
            "yaw_rate_error": yaw_rate_error,
            "velocity": velocity,
            "stepping": bool(posture.sole_heights.max() > STEP_HEIGHT_M),
            "cadence_hz": gait.cadence_hz,
            "footfall_phase": gait.phases,
            "duty_factor": gait.duty_factor,
            "foot_clearance_m": gait.clearance_m,
            "pose_error_rad": self.reference.pose_error(posture.state.joint_pos),
            "foot_slip": gait.foot_slip,
        }
        if any(command[:2]):
            weight, speed = self._kinematics.robot.mass * GRAVITY, max(math.hypot(*velocity[:2]), 1e-3)
            figures["cost_of_transport"] = float(recording.positive_power[row]) / (weight * speed)
        if reference:
            figures |= {
                "reference_cadence_hz": reference.gait.cadence_hz,
                "reference_duty_factor": reference.gait.duty_factor,
                "reference_foot_clearance_m": reference.gait.clearance_m,
                "cadence_ratio": gait.cadence_hz / reference.gait.cadence_hz,
                "phase_cosine": phase_cosine(gait, reference.gait) if gait.is_stepping else None,
                "dtw_error_rad": warped_joint_error(gait, reference.gait),
            }
        return figures

    def _summarise(self, rows: list[Figures], command_index: int) -> Figures:
        reference = self._reference_gaits[command_index]
        turns = np.exp(2j * np.pi * np.array([row["footfall_phase"] for row in _upright(rows)])).mean(0)
        stepping = any(row["stepping"] for row in rows)
        return {
            "command": list(self._commands[command_index]),
            "velocity": np.mean([row["velocity"] for row in rows], 0).tolist(),
            **_means(rows, _OUTCOME),
            **_means(_upright(rows), _STYLE),
            "stepping": stepping,
            "footfall_phase": ((np.angle(turns) / (2 * np.pi)).round(3) % 1).round(3).tolist() if stepping else None,
            "reference_footfall_phase": (reference.gait.phases.round(3) % 1).tolist() if reference else None,
            "reference_clip": reference.name if reference else None,
        }


def _upright(rows: list[Figures]) -> list[Figures]:
    """A robot on its back has no gait to speak of, unless there is nothing else."""
    return [row for row in rows if not row["fall_rate"]] or rows


def _means(rows: list[Figures], keys: Sequence[str]) -> Figures:
    known = {key: [row[key] for row in rows if row.get(key) is not None] for key in keys}
    return {key: float(np.mean(values)) if values else None for key, values in known.items()}
