"""The tracking task."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from legged_amp.amp.features import Features
from legged_amp.configs.experiment import Experiment, PolicySettings, TrackSettings
from legged_amp.configs.loading import with_overrides
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.starts import Starts, history_at_rest
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState
from legged_amp.tasks.goal import COMMAND_SIZE
from legged_amp.tasks.protocol import Memory, Outcome, Task
from legged_amp.tasks.tracking.defaults import tracking_defaults
from legged_amp.tasks.tracking.demands import excessive_demands
from legged_amp.tasks.tracking.errors import TrackingErrors
from legged_amp.tasks.tracking.exam import TrackingExam
from legged_amp.tasks.tracking.failures import Failures
from legged_amp.tasks.tracking.goal import TrackingGoal
from legged_amp.tasks.tracking.performance import Performance, lead_in_seconds, the_only
from legged_amp.tasks.tracking.steering import TrackingSteering
from legged_amp.tasks.tracking.summary import TrackingSummary

_MEAN_STANDING_S = {True: 1.5, False: 0.4}  # of an episode's end, for a biped and for a robot that stands with ease


@dataclass(frozen=True)
class TrackingSettings:
    track: TrackSettings
    policy: PolicySettings
    reference_state_init: float
    max_joint_error: float


class TrackingTask(Task):
    """Any discriminator sees the difference from the reference alone, and only no difference is real."""

    summary = TrackingSummary()

    def __init__(self, motion: ExpertMotion, settings: TrackingSettings) -> None:
        self._clip, self._settings = the_only(list(motion.clips)), settings
        lead_in = settings.track.lead_in_seconds or lead_in_seconds(self._clip, motion.robot)
        self._performance = Performance.of(self._clip, motion.robot, motion.control_dt, lead_in)
        super().__init__(motion, settings.policy, TrackingGoal(self._performance, Kinematics(motion.robot)))
        self._states = self._performance.states.to(self.device)
        self._errors = TrackingErrors(self._performance, motion.kinematics)
        self._failures = Failures(self._performance.first_row_at_rest, motion.control_dt, self.device)
        motion.features, self.condition_labels = Features(motion.robot, ()), self._errors.labels
        self._chance_to_end = motion.control_dt / _MEAN_STANDING_S[len(motion.robot.feet) == 2]
        self.num_estimated = 2 * settings.policy.estimates_velocity
        self.tensors = {"failure_rates": self._failures.rates}

    @classmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        sections = (experiment.track, experiment.policy)
        return cls(
            motion, TrackingSettings(*sections, experiment.env.reference_state_init, experiment.eval.max_joint_error)
        )

    @classmethod
    def defaults(cls, experiment: Experiment, robot: Robot) -> dict[str, Any]:
        return tracking_defaults(experiment, robot)

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> Experiment:
        if len(experiment.style_names) > 1:
            raise LeggedAmpError("'motions': the task 'track' performs one clip, and has no styles. Give it one file.")
        clip = the_only(clips)
        lead_in = experiment.track.lead_in_seconds or lead_in_seconds(clip, robot)
        follows = {"mirror": False, "amp.frames": 1, "amp.discriminator": experiment.track.reward == "adversarial"}
        return with_overrides(experiment, follows | {"track.lead_in_seconds": lead_in})

    def advice(self) -> list[str]:
        return excessive_demands(self._clip, Kinematics(self.robot))

    def draw_starts(self, count: int) -> Starts:
        """Earlier sensor frames are as expected, and so zeros."""
        in_clip = torch.rand(count, 1, device=self.device) < self._settings.reference_state_init
        rows, rest = self._failures.draw_rows(count)[:, None] * in_clip, history_at_rest(self.motion, count).state
        states = RobotState(torch.where(in_clip[..., None], self._states.packed[rows], rest.packed))
        history = Posture(states, self.motion.kinematics)
        frame = self.interface.frame_of(history, torch.zeros_like(states.joint_pos))
        frames = torch.nn.functional.pad(frame, (0, 0, 0, self.interface.history - 1))
        memory = {"row": rows, "difference": frame.new_zeros(count, len(self.condition_labels))}
        return Starts(history, frames, self.draw_commands(count), rows.float(), memory)

    def draw_commands(self, count: int) -> Tensor:
        return torch.zeros(count, COMMAND_SIZE, device=self.device)

    def outcome(self, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        rows = memory["row"].add_(1)[:, 0]
        difference = self._errors.difference(posture, rows, memory["difference"])
        memory["difference"].copy_(difference)
        by_group = self._errors.by_group(difference)
        strayed, reward = self._errors.has_strayed(by_group), self._errors.reward(by_group)
        self._failures.note(rows, strayed)
        if self._settings.track.reward == "adversarial":
            reward = torch.zeros_like(reward)
        has_stood = torch.rand_like(reward) < self._chance_to_end * (rows > self._performance.first_row_at_rest)
        is_over = has_stood | (rows >= self._performance.steps)
        return Outcome(reward, strayed, torch.ones_like(strayed), difference, is_over)

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> Tensor:
        difference, ahead = memory["difference"], self._errors.lin_vel_column
        if not self.num_estimated:
            return difference
        return torch.cat([difference, difference[..., ahead : ahead + self.num_estimated]], -1)

    def sample_expert_windows(self, count: int) -> Tensor:
        return torch.zeros(count, 1, len(self.condition_labels), device=self.device)

    def exam(self) -> TrackingExam:
        return TrackingExam(self._performance, Kinematics(self.robot), self._settings.max_joint_error)

    def steering(self) -> TrackingSteering:
        return TrackingSteering(self._performance)
