"""The tracking exam: the whole performance from rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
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
from legged_amp.tasks.tracking.errors import TrackingErrors
from legged_amp.tasks.tracking.performance import STANDS_WITHIN_S, Performance
from legged_amp.tasks.tracking.summary import find_problems

_SHARE_OF_A_STATUE, _ALWAYS_CLOSE_RAD = 0.6, 0.05
_JUMP_S, _SHARE_OF_A_JUMP = 0.2, 1 / 3
_STANDING_HEIGHT, _STANDING_TILT_RAD, _STANDING_M_PER_S = 0.8, math.radians(15), 0.1
_MOST_ROWS = 24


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


class TrackingExam(Exam):
    def __init__(self, performance: Performance, kinematics: Kinematics, max_joint_error: float) -> None:
        self._performance, self._kinematics = performance, kinematics
        self._errors, self._clip = TrackingErrors(performance, kinematics), performance.clip_rows
        self._reference = Posture(performance.states, kinematics)
        self._wanted = performance.states.joint_pos.clone()
        self._wanted[self._clip] = performance.given_joint_pos
        self._statue = float(performance.given_joint_pos.var(0, correction=0).mean().sqrt())
        self._flight = float(self._longest_flight(self._reference))
        self._limits = {
            "joint_error_rad": min(max_joint_error, max(_SHARE_OF_A_STATUE * self._statue, _ALWAYS_CLOSE_RAD)),
            "flight_seconds": _SHARE_OF_A_JUMP * self._flight * (self._flight >= _JUMP_S),
        }

    def trials(self, episodes: int) -> Trials:
        commands = torch.zeros(episodes, self._performance.steps, Goal.inputs.size)
        return Trials(exam_starts(self._kinematics, 1, episodes), commands)

    def outcomes(self, trials: Trials, recording: Recording) -> dict[str, Tensor]:
        episodes = self._episodes(self._posture(trials, recording))
        return {key: episodes[key] for key in ("success_rate", "fall_rate", "joint_error_rad")}

    def grade(self, trials: Trials, recording: Recording) -> TrackingEvaluation:
        posture, performance = self._posture(trials, recording), self._performance
        traces = Traces(
            performance.seconds,
            joint_error=(posture.state.joint_pos - self._wanted).square().mean(-1).sqrt(),
            body_error=self._body_error(posture.state.joint_pos),
            has_strayed=self._has_strayed(posture),
            states=posture.state[0],
            reference=performance.states,
            wanted_joint_pos=self._wanted,
        )
        figures: Figures = {key: float(x.double().mean()) for key, x in self._episodes(posture).items()}
        strays_at = traces.seconds[traces.has_strayed.any(0)]
        figures |= {
            "episodes": len(trials.commands),
            "body_error_m": float(traces.body_error[:, self._clip].mean()),
            "statue_error_rad": self._statue,
            "reference_flight_seconds": self._flight,
            "strays_at_seconds": round(float(strays_at[0]), 2) if len(strays_at) else None,
            "lead_in_seconds": performance.lead_in_seconds,
            "clip_seconds": performance.clip_seconds,
            "limits": self._limits,
            "along_the_clip": self._along_the_clip(traces),
        }
        problems = find_problems(figures)
        figures |= {"passed": not problems, "criteria": {"performance": not problems}, "problems": problems}
        score = [figures["success_rate"], float((~traces.has_strayed).double().mean()), -figures["joint_error_rad"]]
        return TrackingEvaluation(figures, score, traces=traces, joint_names=self._kinematics.robot.joint_names)

    def _posture(self, trials: Trials, recording: Recording) -> Posture:
        """Row for row with the reference."""
        states = RobotState(torch.cat([trials.start.packed[:, None], recording.states.packed], 1))
        return Posture(states, self._kinematics, recording.ground)

    def _episodes(self, posture: Posture) -> dict[str, Tensor]:
        performance, has_strayed = self._performance, self._has_strayed(posture)
        error = (posture.state.joint_pos - self._wanted)[:, self._clip].square().mean((1, 2)).sqrt()
        is_late = performance.seconds >= performance.clip_seconds + STANDS_WITHIN_S
        stands, flight = self._stands(posture)[:, is_late].all(1), self._longest_flight(posture)
        is_close = (error <= self._limits["joint_error_rad"]) & (flight >= self._limits["flight_seconds"])
        return {
            "success_rate": ~has_strayed[:, -1] & stands & is_close,
            # A clip may itself go down to the floor.
            "fall_rate": (posture.has_fallen & has_strayed & ~self._reference.has_fallen).any(1),
            "completion_rate": ~has_strayed[:, -1],
            "standing_rate": stands,
            "joint_error_rad": error,
            "flight_seconds": flight,
        }

    def _has_strayed(self, posture: Posture) -> Tensor:
        """By now."""
        rows, no_drift = torch.arange(self._performance.steps + 1), torch.zeros_like(posture.gravity_b)
        by_group = self._errors.by_group(self._errors.difference(posture, rows, no_drift))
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
        return posture.height > _STANDING_HEIGHT * self._kinematics.standing_height

    def _longest_flight(self, posture: Posture) -> Tensor:
        """Seconds with every sole off the floor, within the clip, and not for kneeling or lying down."""
        aloft = ((posture.sole_heights > STEP_HEIGHT_M).all(-1) & self._is_tall(posture))[..., self._clip]
        count = aloft.cumsum(-1)
        return (count - (count * ~aloft).cummax(-1).values).amax(-1) * self._performance.control_dt

    def _body_error(self, joint_pos: Tensor) -> Tensor:
        """The mean distance of the bodies and feet from the reference's, with the two roots laid over each other."""
        robot = self._kinematics.robot

        def points(angles: Tensor) -> np.ndarray:
            origins = Frames.of(robot, angles.double().numpy()).origins[:, 1:]
            return np.concatenate([origins, self._kinematics.feet_b(angles).numpy()], 1)

        wanted = points(self._wanted)
        return torch.tensor(np.array([np.linalg.norm(points(own) - wanted, axis=-1).mean(-1) for own in joint_pos]))

    def _along_the_clip(self, traces: Traces) -> list[Figures]:
        length, seconds = self._performance.clip_seconds, traces.seconds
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
