"""The velocity exam: steady commands from rest, the course, and how smooth and clean the gait is."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from legged_amp.configs.experiment import CommandSettings, EvalSettings
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.envs.starts import exam_starts
from legged_amp.motion_data.analysis.gait import measure_gait
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Exam, Figures, Recording, Trials
from legged_amp.tasks.steering import Command
from legged_amp.tasks.velocity.course import Course
from legged_amp.tasks.velocity.measures import follows, jitter, length_scale, measure_episode
from legged_amp.tasks.velocity.plots import GaitSample, VelocityEvaluation
from legged_amp.tasks.velocity.trials import course, steady_commands, terrain_command
from legged_amp.tasks.velocity.verdict import judged

_EPISODE_SECONDS, _MEASURED_SECONDS = 8.0, 6.0
_MIN_LIFT_M, _MAX_LANDINGS = 0.03, 1.2
_JITTER_SPEED_SHARE = 2 / 3
_TERRAIN_HEADING_RAD = 0.3
OUTCOME = ("success_rate", "fall_rate", "speed_error", "yaw_rate_error")
LIKENESS = (
    *("cost_of_transport", "cadence_hz", "reference_cadence_hz", "cadence_ratio", "phase_cosine", "duty_factor"),
    *("reference_duty_factor", "foot_clearance_m", "reference_foot_clearance_m", "pose_error_rad", "dtw_error_rad"),
    "foot_slip",
)
_CLEANNESS = ("jitter_rad", "foot_lift_m", "landings_per_stride")


class VelocityExam(Exam):
    """Its trials are the steady commands' episodes, one more for the jitter, and then the course."""

    def __init__(self, ranges: CommandSettings, settings: EvalSettings, clips: ReferenceGaits, dt: float) -> None:
        self._ranges, self._clips, self._kinematics, self._dt = ranges, clips, clips.kinematics, dt
        self.steps, self._measured = round(_EPISODE_SECONDS / dt), slice(-round(_MEASURED_SECONDS / dt), None)
        self._commands: list[Command] = list(settings.commands or steady_commands(ranges))
        self._references = [clips.nearest_gait(torch.tensor(c)) if any(c) else None for c in self._commands]
        self._course = Course(course(ranges, settings.course_speed), clips, dt, self.steps)
        self._jitter_speed = float(np.clip(_JITTER_SPEED_SHARE * max(ranges.forward, key=abs), *ranges.forward))
        usual_lift = _MIN_LIFT_M * length_scale(self._kinematics.standing_height)
        self._limits = {
            "jitter_rad": settings.max_jitter,
            "foot_lift_m": usual_lift if settings.min_lift is None else settings.min_lift,
            "landings_per_stride": _MAX_LANDINGS,
            **({"steps_on_the_spot": True} if ranges.steps_on_the_spot else {}),
        }

    def trials(self, episodes: int) -> Trials:
        steady, for_jitter = self._held(self._commands, episodes), self._held([(self._jitter_speed, 0, 0)], 1)
        others = torch.cat([for_jitter.commands, self._course.commands])
        start = torch.cat([steady.start.packed, for_jitter.start.packed.expand(len(others), -1)])
        return Trials(RobotState(start), torch.cat([steady.commands, others]))

    def stress_trials(self, episodes: int, on_terrain: bool) -> Trials:
        if not on_terrain:
            return self._held(self._commands, episodes)
        trials = self._held([terrain_command(self._ranges)], 2 * episodes)
        headings = torch.linspace(-_TERRAIN_HEADING_RAD, _TERRAIN_HEADING_RAD, 2 * episodes)
        return Trials(trials.start.turned(headings), trials.commands)

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        errors = Posture(recording.states[:, self._measured], self._kinematics).twist_b.mean(1) - trials.commands[:, -1]
        speed_error, fell = errors[:, :2].norm(dim=1), recording.fallen.any(1)
        success = follows(speed_error, errors[:, 2].abs()) & ~fell
        return {"success_rate": success, "fall_rate": fell, "speed_error": speed_error}

    def grade(self, trials: Trials, recording: Recording) -> VelocityEvaluation:
        steady = len(trials.commands) - len(self._course.commands) - 1
        episodes, measured = steady // len(self._commands), recording[:, self._measured]
        rows, samples = [], []
        for row in range(steady):
            command, reference = self._commands[row // episodes], self._references[row // episodes]
            gait, fell = measure_gait(measured.states[row], 1 / self._dt, self._kinematics), recording.fallen[row].any()
            rows.append(measure_episode(command, measured[row], bool(fell), gait, reference, self._clips))
            if row % episodes == 0:
                samples.append(GaitSample(command, gait, reference, measured.states[row]))
        per_command = [_summarise(rows[i * episodes :][:episodes], sample) for i, sample in enumerate(samples)]
        moving = [row for index, row in enumerate(rows) if any(self._commands[index // episodes])]
        manoeuvres = self._course.grade(recording[steady + 1 :])
        figures = {
            "episodes": steady,
            **means(rows, OUTCOME),
            **means(_upright(moving or rows), LIKENESS),
            "course_success_rate": float(np.mean([row["success_rate"] for row in manoeuvres])) if manoeuvres else None,
            "jitter_rad": jitter(measured.joint_targets[steady], self._dt),
            "foot_lift_m": min(known(per_command, "foot_lift_m"), default=None),
            "landings_per_stride": max(known(per_command, "landings_per_stride"), default=None),
            "limits": self._limits,
            "feet": [foot.name for foot in self._kinematics.robot.feet],
            "per_command": per_command,
            "course": manoeuvres,
        }
        styled = [(torch.tensor(sample.command).float(), sample.states) for sample in samples if any(sample.command)]
        return VelocityEvaluation(*judged(figures), styled, gaits=samples, robot=self._kinematics.robot)

    def _held(self, commands: Sequence[Command], episodes: int) -> Trials:
        held = torch.tensor(commands).float().repeat_interleave(episodes, 0)[:, None].expand(-1, self.steps, -1)
        return Trials(exam_starts(self._kinematics, len(commands), episodes), held)


def _summarise(rows: list[Figures], first: GaitSample) -> Figures:
    reference, stepping = first.reference, any(row["stepping"] for row in rows)
    turns = np.exp(2j * np.pi * np.array([row["footfall_phase"] for row in _upright(rows)])).mean(0)
    return {
        "command": list(first.command),
        "velocity": np.mean([row["velocity"] for row in rows], 0).tolist(),
        **means(rows, OUTCOME),
        **means(_upright(rows), (*LIKENESS, *_CLEANNESS)),
        "stepping": stepping,
        "footfall_phase": ((np.angle(turns) / (2 * np.pi)).round(3) % 1).round(3).tolist() if stepping else None,
        "reference_footfall_phase": (reference.gait.phases.round(3) % 1).tolist() if reference else None,
        "reference_clip": reference.name if reference else None,
    }


def _upright(rows: list[Figures]) -> list[Figures]:
    """A robot on its back has no gait to speak of, unless there is nothing else."""
    return [row for row in rows if not row["fall_rate"]] or rows


def known(rows: list[Figures], key: str) -> list[float]:
    return [row[key] for row in rows if row.get(key) is not None]


def means(rows: list[Figures], keys: Sequence[str]) -> Figures:
    return {key: float(np.mean(values)) if (values := known(rows, key)) else None for key in keys}
