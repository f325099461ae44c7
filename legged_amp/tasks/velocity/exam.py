"""The velocity exam: steady commands from rest, the course, and how smooth and clean the gait is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from legged_amp.configs.experiment import CommandSettings, EvalSettings
from legged_amp.envs.reference_gaits import ReferenceGait, ReferenceGaits
from legged_amp.envs.starts import exam_starts
from legged_amp.motion_data.analysis.coverage import unreached_clips
from legged_amp.motion_data.analysis.gait import Gait, measure_gait, name_gait
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Evaluation, Exam, Figures, Recording, Trials
from legged_amp.tasks.steering import Command
from legged_amp.tasks.velocity.course import Course
from legged_amp.tasks.velocity.measures import follows, jitter, length_scale, lift, measure_episode
from legged_amp.tasks.velocity.posture import POSTURE, PostureJudge
from legged_amp.tasks.velocity.trials import course, steady_commands, terrain_command
from legged_amp.tasks.velocity.verdict import describe_command, judged

_EPISODE_SECONDS, _MEASURED_SECONDS = 8.0, 6.0
_MIN_LIFT_M, _MAX_LANDINGS = 0.03, 1.2
_BIPED_LIFT = 0.064  # of the standing height: 5 cm for the G1
_SHARE_OF_THE_CLIPS_LIFT = 0.8
_JITTER_SPEED_SHARE = 2 / 3
_TERRAIN_HEADING_RAD, _STAGGER_M, _GOLDEN_RATIO = 0.3, 0.3, 1.618
_CLEAR_M, _LEAST_SHARE_OF_SPEED, _LEAST_CROSSING_M_PER_S = 0.8, 0.7, 0.2
OUTCOME = ("success_rate", "fall_rate", "speed_error", "yaw_rate_error")
LIKENESS = (
    *("cost_of_transport", "cadence_hz", "reference_cadence_hz", "cadence_ratio", "phase_cosine", "duty_factor"),
    *("reference_duty_factor", "foot_clearance_m", "reference_foot_clearance_m", "pose_error_rad", "dtw_error_rad"),
    "foot_slip",
)
_CLEANNESS = ("jitter_rad", "foot_lift_m", "landings_per_stride")


@dataclass(frozen=True)
class GaitSample:
    command: Command
    gait: Gait
    reference: ReferenceGait | None
    states: RobotState
    style: str = ""

    def __str__(self) -> str:
        return f"{self.style} at {describe_command(self.command)}".strip()


@dataclass(kw_only=True)
class VelocityEvaluation(Evaluation):
    gaits: list[GaitSample]
    """The first episode with no fall, of each steady command that has one."""
    robot: Robot


class VelocityExam(Exam):
    """Its trials are the steady commands' episodes, one more for the jitter, and then the course."""

    def __init__(self, ranges: CommandSettings, settings: EvalSettings, clips: ReferenceGaits, dt: float) -> None:
        self._ranges, self._clips, self._kinematics, self._dt = ranges, clips, clips.kinematics, dt
        self.steps, self._measured = round(_EPISODE_SECONDS / dt), slice(-round(_MEASURED_SECONDS / dt), None)
        self._commands: list[Command] = list(settings.commands or steady_commands(ranges))
        self._references = [clips.nearest_gait(torch.tensor(c)) if any(c) else None for c in self._commands]
        self._course = Course(course(ranges, settings.course_speed), clips, dt, self.steps)
        self._jitter_speed = float(np.clip(_JITTER_SPEED_SHARE * max(ranges.forward, key=abs), *ranges.forward))
        size, is_biped = self._kinematics.standing_height, len(self._kinematics.robot.feet) == 2
        self._judge = PostureJudge(self._kinematics, clips.strides) if is_biped else None
        usual = _BIPED_LIFT * size if is_biped else _MIN_LIFT_M * length_scale(size)
        self._lifts = [
            min(usual, self._lift_shown(reference)) if settings.min_lift is None else settings.min_lift
            for reference in self._references
        ]
        self._limits = {
            "jitter_rad": settings.max_jitter,
            "foot_lift_m": max(self._lifts),
            "landings_per_stride": _MAX_LANDINGS,
            **({"steps_on_the_spot": True} if ranges.steps_on_the_spot else {}),
        }

    def trials(self, episodes: int) -> Trials:
        steady, for_jitter = self._held(self._commands, episodes), self._held([(self._jitter_speed, 0, 0)], 1)
        others = torch.cat([for_jitter.commands, self._course.commands])
        start = torch.cat([steady.start.packed, for_jitter.start.packed.expand(len(others), -1)])
        return Trials(RobotState(start), torch.cat([steady.commands, others]))

    def stress_trials(self, episodes: int) -> Trials:
        return self._held(self._commands, episodes)

    def terrain_trials(self, episodes: int, metres: float) -> Trials:
        """The headings differ, and so do the places in the stride at which the first obstacle is met."""
        command, trials = terrain_command(self._ranges), self._held([terrain_command(self._ranges)], episodes)
        seconds = 1 + (metres + _CLEAR_M) / (_LEAST_SHARE_OF_SPEED * max(abs(command[0]), _LEAST_CROSSING_M_PER_S))
        start = trials.start.turned(_TERRAIN_HEADING_RAD * torch.linspace(-1, 1, episodes + 2)[1:-1])
        start.root_pos_w[:, 0] -= _STAGGER_M * (_GOLDEN_RATIO * torch.arange(episodes) % 1)
        return Trials(start, trials.commands[:, :1].expand(-1, round(seconds / self._dt), -1))

    def terrain_outcomes(self, trials: Trials, recording: Recording, metres: Tensor) -> dict[str, Tensor]:
        """A robot must get clear of the obstacles in time, with no fall. One that cannot go along X must keep up."""
        if abs(terrain_command(self._ranges)[0]) < _LEAST_CROSSING_M_PER_S:
            return self.outcomes(trials, recording)
        gone = (recording.states.root_pos_w[..., 0] - trials.start.root_pos_w[:, :1]).abs()
        is_across = (gone > metres[:, None] + _CLEAR_M).cumsum(1) > 0
        fell, counts = (recording.fallen & ~is_across).any(1), ~is_across[..., None]
        twist = (Posture(recording.states, self._kinematics).twist_b * counts).sum(1) / counts.sum(1)
        speed_error = (twist - trials.commands[:, -1])[:, :2].norm(dim=1)
        return {"success_rate": is_across[:, -1] & ~fell, "fall_rate": fell, "speed_error": speed_error}

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        errors = Posture(recording.states[:, self._measured], self._kinematics).twist_b.mean(1) - trials.commands[:, -1]
        speed_error, fell = errors[:, :2].norm(dim=1), recording.fallen.any(1)
        success = follows(speed_error, errors[:, 2].abs()) & ~fell
        return {"success_rate": success, "fall_rate": fell, "speed_error": speed_error}

    def grade(self, trials: Trials, recording: Recording) -> VelocityEvaluation:
        steady = len(trials.commands) - len(self._course.commands) - 1
        episodes, measured = steady // len(self._commands), recording[:, self._measured]
        rows, samples = [], dict[int, GaitSample]()
        for row in range(steady):
            command, reference = self._commands[row // episodes], self._references[row // episodes]
            gait, fell = measure_gait(measured.states[row], 1 / self._dt, self._kinematics), recording.fallen[row].any()
            rows.append(measure_episode(command, measured[row], bool(fell), gait, reference, self._clips))
            if not fell:
                rows[-1] |= self._judge.measure(measured.states[row]) if self._judge else {}
                samples.setdefault(row // episodes, GaitSample(command, gait, reference, measured.states[row]))
        per_command = [
            _summarise(rows[index * episodes :][:episodes], *asked)
            | (self._judge.of_the_clips(asked[0]) if self._judge else {})
            for index, asked in enumerate(zip(self._commands, self._references, self._lifts, strict=True))
        ]
        for index, summary in enumerate(per_command):
            sample = samples.get(index)
            summary["gait"] = name_gait(sample.gait, self._kinematics.robot, is_simulated=True) if sample else None
        moving = [row for index, row in enumerate(rows) if any(self._commands[index // episodes])]
        manoeuvres = self._course.grade(recording[steady + 1 :])
        figures = {
            "episodes": steady,
            **means(rows, OUTCOME),
            **means(moving or rows, LIKENESS),
            "course_success_rate": float(np.mean([row["success_rate"] for row in manoeuvres])) if manoeuvres else None,
            "jitter_rad": None if recording.fallen[steady].any() else jitter(measured.joint_targets[steady], self._dt),
            "foot_lift_m": min(known(per_command, "foot_lift_m"), default=None),
            "landings_per_stride": max(known(per_command, "landings_per_stride"), default=None),
            "limits": self._limits,
            "unreached_clips": unreached_clips(self._ranges, self._clips.segments),
            "feet": [foot.name for foot in self._kinematics.robot.feet],
            "per_command": per_command,
            "course": manoeuvres,
        }
        gaits = list(samples.values())
        styled = [(torch.tensor(sample.command).float(), sample.states) for sample in gaits if any(sample.command)]
        return VelocityEvaluation(*judged(figures), styled, gaits=gaits, robot=self._kinematics.robot)

    def _lift_shown(self, reference: ReferenceGait | None) -> float:
        """Each foot's is from its own stance, since captured feet float and sink. Clips with no step show none."""
        if reference is None:
            return 0.0
        soles = Posture(reference.states, self._kinematics).sole_heights
        return round(_SHARE_OF_THE_CLIPS_LIFT * lift(soles - soles.quantile(0.1, dim=0)), 4)

    def _held(self, commands: Sequence[Command], episodes: int) -> Trials:
        held = torch.tensor(commands).float().repeat_interleave(episodes, 0)[:, None].expand(-1, self.steps, -1)
        return Trials(exam_starts(self._kinematics, len(commands), episodes), held)


def _summarise(rows: list[Figures], command: Command, reference: ReferenceGait | None, least_lift: float) -> Figures:
    phases = [row["footfall_phase"] for row in rows if row.get("stepping")]
    turns = np.exp(2j * np.pi * np.array(phases or [0])).mean(0)
    return {
        "command": list(command),
        "velocity": np.mean([row["velocity"] for row in rows], 0).tolist(),
        **means(rows, (*OUTCOME, *LIKENESS, *_CLEANNESS)),
        **(means(rows, POSTURE) if known(rows, "stance_knee_rad") else {}),
        "least_foot_lift_m": least_lift,
        "stepping": bool(phases),
        "footfall_phase": ((np.angle(turns) / (2 * np.pi)).round(3) % 1).round(3).tolist() if phases else None,
        "reference_footfall_phase": (reference.gait.phases.round(3) % 1).tolist() if reference else None,
        "reference_clip": reference.name if reference else None,
    }


def known(rows: list[Figures], key: str) -> list[float]:
    return [row[key] for row in rows if row.get(key) is not None]


def means(rows: list[Figures], keys: Iterable[str]) -> Figures:
    return {key: float(np.mean(values)) if (values := known(rows, key)) else None for key in keys}
