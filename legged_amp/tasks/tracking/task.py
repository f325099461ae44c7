"""The tracking task."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.mdp import ESTIMATED, Memory, Outcome
from legged_amp.envs.observations import Goal
from legged_amp.envs.starts import Starts, history_at_rest
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.protocol import ReadClips, Task
from legged_amp.tasks.steering import Script, Steering
from legged_amp.tasks.tracking.demands import excessive_demands
from legged_amp.tasks.tracking.errors import TrackingErrors
from legged_amp.tasks.tracking.exam import TrackingExam
from legged_amp.tasks.tracking.failures import Failures
from legged_amp.tasks.tracking.goal import TrackingGoal
from legged_amp.tasks.tracking.performance import Performance, lead_in_seconds, the_only
from legged_amp.tasks.tracking.summary import TrackingSummary

_MEAN_STANDING_S = {True: 1.5, False: 0.4}  # of an episode's end, for a biped and for a robot that stands with ease


class TrackingSteering(Steering):
    def __init__(self, performance: Performance) -> None:
        super().__init__(Goal.inputs.size)
        stages = [
            "lead-in" if seconds < 0 else f"{seconds:.1f} s" if seconds <= performance.clip_seconds else "ending"
            for seconds in performance.seconds.tolist()
        ]
        self.script = Script(performance.name, performance.states, performance.control_dt, stages)


class TrackingTask(Task):
    """Any discriminator sees the difference from the reference alone, and only no difference is real."""

    summary = TrackingSummary()
    required: ClassVar[Mapping[str, Any]] = {"mirror": False, "amp.frames": 1}

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        self._clip, self._settings = the_only(list(motion.clips)), settings
        lead_in = settings.track.lead_in_seconds or lead_in_seconds(self._clip, motion.robot)
        self._performance = Performance.of(self._clip, motion.robot, motion.control_dt, lead_in)
        super().__init__(motion, settings.policy, TrackingGoal(self._performance, Kinematics(motion.robot)))
        self._states = self._performance.states.to(self.device)
        self._errors = TrackingErrors(self._performance, motion.kinematics)
        self._failures = Failures(self._performance.first_row_at_rest, motion.control_dt, self.device)
        self.condition_labels, self.has_prior = self._errors.labels, settings.track.reward == "adversarial"
        self._chance_to_end = motion.control_dt / _MEAN_STANDING_S[len(motion.robot.feet) == 2]
        self.tensors = {"failure_rates": self._failures.rates}

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        return cls(motion, experiment)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        if len(experiment.style_names) > 1:
            raise LeggedAmpError("'motions': the task 'track' performs one clip, and has no styles. Give it one file.")
        if experiment.track.reward == "adversarial" and not experiment.amp.discriminator:
            raise LeggedAmpError(
                "'amp.discriminator' is false, and track.reward adversarial needs one. Set it to true."
            )
        clip = the_only(read_clips())
        return {} if experiment.track.lead_in_seconds else {"track.lead_in_seconds": lead_in_seconds(clip, robot)}

    @property
    def window_labels(self) -> list[str]:
        return list(self.condition_labels)

    def features(self, posture: Posture) -> Tensor:
        return posture.state.packed[..., :0]

    def advice(self) -> list[str]:
        return excessive_demands(self._clip, Kinematics(self.robot))

    def draw_starts(self, count: int) -> Starts:
        """Earlier sensor frames are as expected, and so zeros."""
        in_clip = torch.rand(count, 1, device=self.device) < self._settings.env.reference_state_init
        rows, rest = self._failures.draw_rows(count)[:, None] * in_clip, history_at_rest(self.motion, count).state
        states = RobotState(torch.where(in_clip[..., None], self._states.packed[rows], rest.packed))
        history = Posture(states, self.motion.kinematics)
        frame = self.interface.frame_of(history, torch.zeros_like(states.joint_pos))
        frames = torch.nn.functional.pad(frame, (0, 0, 0, self.interface.history - 1))
        memory = {"row": rows, "difference": frame.new_zeros(count, len(self.condition_labels))}
        return Starts(history, frames, self.draw_commands(count), rows.float(), memory)

    def draw_commands(self, count: int) -> Tensor:
        return torch.zeros(count, self.goal.inputs.size, device=self.device)

    def outcome(self, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        rows = memory["row"][:, 0] + 1
        difference = self._errors.difference(posture, rows, memory["difference"])
        by_group = self._errors.by_group(difference)
        margin, reward = self._errors.margin(by_group), self._errors.reward(by_group) * (not self.has_prior)
        has_stood = torch.rand_like(reward) < self._chance_to_end * (rows > self._performance.first_row_at_rest)
        is_over, changed = (
            has_stood | (rows >= self._performance.steps),
            {"row": rows[:, None], "difference": difference},
        )
        return Outcome(reward, margin, torch.ones_like(is_over), difference, changed, is_over)

    def note(self, outcome: Outcome) -> None:
        self._failures.note(outcome.memory["row"][:, 0], outcome.margin < 0)

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        difference, ahead = memory["difference"], self._errors.lin_vel_column
        estimated = {ESTIMATED: difference[..., ahead : ahead + 2]} if self._settings.policy.estimates_velocity else {}
        return {"difference": difference, **estimated}

    def sample_expert_windows(self, count: int) -> Tensor:
        return torch.zeros(count, 1, len(self.condition_labels), device=self.device)

    def exam(self) -> TrackingExam:
        return TrackingExam(self._performance, Kinematics(self.robot), self._settings.eval.max_joint_error)

    def steering(self) -> TrackingSteering:
        return TrackingSteering(self._performance)
