"""The tracking exam: the whole performance from rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from legged_amp.envs.observations import Goal
from legged_amp.envs.starts import exam_starts
from legged_amp.motion_data.analysis.gait import STEP_HEIGHT_M
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Evaluation, Exam, Figures, Recording, Trials
from legged_amp.tasks.tracking.reference import STANDS_WITHIN_S, ReferenceMotion, falls_freely
from legged_amp.tasks.tracking.summary import find_problems
from legged_amp.tasks.tracking_errors import TrackingErrors, tracked

_SHARE_OF_A_STATUE, _ALWAYS_CLOSE_RAD = 0.6, 0.05
_JUMP_S, _SHARE_OF_A_JUMP = 0.2, 1 / 3
_STANDING_HEIGHT, _STANDING_TILT_RAD, _STANDING_M_PER_S = 0.8, math.radians(15), 0.1
_MOST_ROWS, _MOST_NAMED = 24, 8
_SHARE_OF_THE_LONGEST, _MOST_STEPS_AT_ONCE = 0.6, 200_000
_MOST_QUICK_STEPS = 8000
_MEANS = (
    "success_rate",
    "fall_rate",
    "completion_rate",
    "completed_share",
    "standing_rate",
    "joint_error_rad",
    "body_error_m",
    "statue_error_rad",
)


@dataclass(frozen=True)
class Traces:
    seconds: Tensor
    joint_error: Tensor
    """(episodes, rows), as are the next two."""
    body_error: Tensor
    has_strayed: Tensor
    states: RobotState
    """Of the first episode."""
    reference: RobotState
    wanted_joint_pos: Tensor


@dataclass(kw_only=True)
class TrackingEvaluation(Evaluation):
    traces: Traces
    joint_names: Sequence[str]


class ClipExam:
    def __init__(
        self, reference: ReferenceMotion, first_row: int, kinematics: Kinematics, max_joint_error: float
    ) -> None:
        self._reference, self.kinematics = reference, kinematics
        self.steps, self.first_row = reference.steps, first_row
        self._errors, self._clip = TrackingErrors(reference.control_dt, kinematics), reference.clip_rows
        self._reference_posture = Posture(reference.states, kinematics)
        self._wanted = reference.states.joint_pos.clone()
        self._wanted[self._clip] = reference.given_joint_pos
        self._statue = float(reference.given_joint_pos.var(0, correction=0).mean().sqrt())
        self._flight = float(
            self._longest_flight(self._reference_posture, falls_freely(reference.states, reference.control_dt))
        )
        self._limits = {
            "joint_error_rad": min(max_joint_error, max(_SHARE_OF_A_STATUE * self._statue, _ALWAYS_CLOSE_RAD)),
            "flight_seconds": _SHARE_OF_A_JUMP * self._flight * (self._flight >= _JUMP_S),
        }

    def start(self, at_rest: Tensor) -> Tensor:
        """From packed states of standing. One that lies keeps their small differences in the joints."""
        if not self._reference.starts_lying:
            return at_rest
        lying = RobotState(self._reference.states.packed[0].repeat(len(at_rest), 1))
        lying.joint_pos.add_(RobotState(at_rest).joint_pos - self.kinematics.default_joint_pos)
        return lying.packed

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        episodes = self._episodes(self._posture(trials, recording))
        return {key: episodes[key] for key in ("success_rate", "fall_rate", "joint_error_rad")}

    def grade(self, trials: Trials, recording: Recording) -> TrackingEvaluation:
        posture, reference = self._posture(trials, recording), self._reference
        traces = Traces(
            reference.seconds,
            joint_error=(posture.state.joint_pos - self._wanted).square().mean(-1).sqrt(),
            body_error=self._body_error(posture.state.joint_pos),
            has_strayed=self._has_strayed(posture),
            states=posture.state[0],
            reference=reference.states,
            wanted_joint_pos=self._wanted,
        )
        figures: Figures = {key: float(x.double().mean()) for key, x in self._episodes(posture).items()}
        strays_at = traces.seconds[traces.has_strayed.any(0)]
        figures |= {
            "clip": reference.name,
            "episodes": len(trials.commands),
            "body_error_m": float(traces.body_error[:, self._clip].mean()),
            "statue_error_rad": self._statue,
            "reference_flight_seconds": self._flight,
            "strays_at_seconds": round(float(strays_at[0]), 2) if len(strays_at) else None,
            "lead_in_seconds": reference.lead_in_seconds,
            "clip_seconds": reference.clip_seconds,
            "limits": self._limits,
            "along_the_clip": self._along_the_clip(traces),
        }
        problems = find_problems(figures)
        figures |= {
            "passed": not problems,
            "problems": problems,
            "completed_share": float((~traces.has_strayed).double().mean()),
        }
        figures["clips"] = [{key: value for key, value in figures.items() if key not in ("along_the_clip", "limits")}]
        score = [figures["success_rate"], figures["completed_share"], -figures["joint_error_rad"]]
        return TrackingEvaluation(figures, score, traces=traces, joint_names=self.kinematics.robot.joint_names)

    def _posture(self, trials: Trials, recording: Recording) -> Posture:
        """Row for row with the reference."""
        states = RobotState(torch.cat([trials.start.packed[:, None], recording.states.packed[:, : self.steps]], 1))
        return Posture(states, self.kinematics, recording.ground)

    def _episodes(self, posture: Posture) -> dict[str, Tensor]:
        reference, has_strayed = self._reference, self._has_strayed(posture)
        error = (posture.state.joint_pos - self._wanted)[:, self._clip].square().mean((1, 2)).sqrt()
        is_late = reference.seconds >= reference.clip_seconds + STANDS_WITHIN_S
        stands, flight = self._stands(posture)[:, is_late].all(1), self._longest_flight(posture)
        is_close = (error <= self._limits["joint_error_rad"]) & (flight >= self._limits["flight_seconds"])
        return {
            "success_rate": ~has_strayed[:, -1] & stands & is_close,
            # A clip may itself go down to the floor.
            "fall_rate": (posture.has_fallen & has_strayed & ~self._reference_posture.has_fallen).any(1),
            "completion_rate": ~has_strayed[:, -1],
            "standing_rate": stands,
            "joint_error_rad": error,
            "flight_seconds": flight,
        }

    def _has_strayed(self, posture: Posture) -> Tensor:
        """By now."""
        wanted, no_drift = tracked(self._reference_posture), torch.zeros_like(posture.gravity_b)
        by_group = self._errors.by_group(self._errors.difference(posture, wanted, no_drift))
        return (self._errors.margin(by_group) < 0).cumsum(1) > 0

    def _stands(self, posture: Posture) -> Tensor:
        is_level, is_down = (
            posture.gravity_b[..., 2] < -math.cos(_STANDING_TILT_RAD),
            posture.sole_heights < STEP_HEIGHT_M,
        )
        return (
            self._is_tall(posture) & is_level & is_down.all(-1) & (posture.lin_vel_b.norm(dim=-1) < _STANDING_M_PER_S)
        )

    def _is_tall(self, posture: Posture) -> Tensor:
        return posture.height > _STANDING_HEIGHT * self.kinematics.standing_height

    def _longest_flight(self, posture: Posture, counts: Tensor | bool = True) -> Tensor:
        """Seconds with every sole off the floor, within the clip, and not for kneeling or lying down."""
        aloft = ((posture.sole_heights > STEP_HEIGHT_M).all(-1) & self._is_tall(posture) & counts)[..., self._clip]
        count = aloft.cumsum(-1)
        return (count - (count * ~aloft).cummax(-1).values).amax(-1) * self._reference.control_dt

    def _body_error(self, joint_pos: Tensor) -> Tensor:
        """The mean distance of the bodies and feet from the reference's, with the two roots laid over each other."""
        robot = self.kinematics.robot

        def points(angles: Tensor) -> np.ndarray:
            origins = Frames.of(robot, angles.double().numpy()).origins[:, 1:]
            return np.concatenate([origins, self.kinematics.feet_b(angles).numpy()], 1)

        wanted = points(self._wanted)
        return torch.tensor(np.array([np.linalg.norm(points(own) - wanted, axis=-1).mean(-1) for own in joint_pos]))

    def _along_the_clip(self, traces: Traces) -> list[Figures]:
        length, seconds = self._reference.clip_seconds, traces.seconds
        step = math.ceil(length / _MOST_ROWS)
        edges = [float(seconds[0]), *np.arange(0, max(length - step / 2, 1e-9), step).tolist(), length, math.inf]
        rows = []
        for start, end in pairwise(edges):
            within = (seconds >= start) & (seconds < end)
            name = "lead-in" if start < 0 else "ending" if end == math.inf else f"{start:g} to {end:.3g} s"
            rows.append(
                {
                    "name": name,
                    "completion_rate": float((~traces.has_strayed[:, within][:, -1]).double().mean()),
                    "joint_error_rad": float(traces.joint_error[:, within].square().mean().sqrt()),
                    "body_error_m": float(traces.body_error[:, within].mean()),
                }
            )
        return rows


class TrackingExam(Exam):
    """Some clips of ``in_all``, side by side. The episodes are shared out, and each clip has one at least."""

    def __init__(self, clips: Sequence[ClipExam], in_all: int) -> None:
        self._clips, self._in_all = clips, in_all
        self._few_clips = clips[:: math.ceil(sum(clip.steps for clip in clips) / _MOST_QUICK_STEPS)]

    def parts(self, is_quick: bool) -> list[Exam]:
        """Of clips that are about as long as each other, since all are simulated until the longest has ended."""
        groups: list[list[ClipExam]] = []
        for clip in sorted(self._few_clips if is_quick else self._clips, key=lambda clip: -clip.steps):
            longest = groups[-1][0].steps if groups else math.inf
            if clip.steps < _SHARE_OF_THE_LONGEST * longest or longest * len(groups[-1]) > _MOST_STEPS_AT_ONCE:
                groups.append([])
            groups[-1].append(clip)
        return [TrackingExam(group, self._in_all) for group in groups]

    def trials(self, episodes: int) -> Trials:
        each, count = math.ceil(episodes / self._in_all), len(self._clips)
        commands = torch.zeros(()).expand(count * each, max(clip.steps for clip in self._clips), Goal.inputs.size)
        rows = torch.tensor([clip.first_row for clip in self._clips]).repeat_interleave(each)
        starts = exam_starts(self._clips[0].kinematics, count, each).packed.view(count, each, -1)
        start = RobotState(torch.cat([clip.start(own) for clip, own in zip(self._clips, starts, strict=True)]))
        return Trials(start, commands, rows[:, None].float())

    def stress_trials(self, episodes: int) -> Trials:
        """Of as many clips as a quick exam has, since each is repeated under every hardship."""
        return TrackingExam(self._few_clips, self._in_all).trials(episodes)

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        """Of ``stress_trials``, which may have been repeated."""
        assert trials.goal_state is not None
        outcomes: dict[str, Tensor] = {}
        for clip in self._few_clips:
            own = trials.goal_state[:, 0] == clip.first_row
            for key, values in clip.outcomes(trials[own], recording[own]).items():
                outcomes.setdefault(key, values.new_zeros(len(own)))[own] = values
        return outcomes

    def grade(self, trials: Trials, recording: Recording) -> Evaluation:
        assert trials.goal_state is not None
        rows = {clip: trials.goal_state[:, 0] == clip.first_row for clip in self._clips}
        return self.combined([clip.grade(trials[own], recording[own]) for clip, own in rows.items()])

    def combined(self, evaluations: Sequence[Evaluation]) -> Evaluation:
        """Means over the clips. The figures along a clip, and the pictures, are of the one that did worst."""
        rows = [row for evaluation in evaluations for row in evaluation.figures["clips"]]
        rows.sort(key=lambda row: row["clip"])
        worst = min(evaluations, key=lambda evaluation: evaluation.score)
        figures: Figures = worst.figures | {key: float(np.mean([row[key] for row in rows])) for key in _MEANS}
        failed = [row for row in rows if not row["passed"]]
        problems = [
            f"{row['clip']}: " * (self._in_all > 1) + text for row in failed[:_MOST_NAMED] for text in row["problems"]
        ]
        problems += [f"{len(failed) - _MOST_NAMED} more clips fail."] * (len(failed) > _MOST_NAMED)
        figures["clips"] = rows
        figures |= {"episodes": sum(row["episodes"] for row in rows), "passed": not failed, "problems": problems}
        score = [figures["success_rate"], figures["completed_share"], -figures["joint_error_rad"]]
        return replace(worst, figures=figures | {"criteria": {"performance": not failed}}, score=score)
