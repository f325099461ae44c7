"""What the rest of the package asks of a task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment, PolicySettings
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.observations import ActorInterface
from legged_amp.envs.starts import Starts
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.tasks.exam import Exam, Summary
from legged_amp.tasks.goal import Goal
from legged_amp.tasks.steering import Steering

Memory = dict[str, Tensor]
"""A task's own (robots, any) values of each episode. The environment resets them and stores them. Write in place."""


@dataclass(frozen=True)
class Outcome:
    """Of one control step, with a row for each robot."""

    reward: Tensor
    """About 0 to 1."""
    terminated: Tensor
    """Early termination: the episode has failed, and nothing is earned after it."""
    has_style: Tensor
    """Whether the prior is to score this step. Where not, the reward stands in for the style."""
    conditions: Tensor
    """(robots, len(condition_labels)): what the discriminator is told of the goal."""
    truncated: Tensor | None = None
    """Episodes that end with no failure, before their time is up."""
    share_of_terms: Tensor | None = None
    """How much the reward terms count, if not in full."""


@dataclass(frozen=True)
class Demonstrations:
    """Samples for behavior cloning."""

    command: Tensor
    goal: Tensor
    frames: Tensor
    """(samples, history, frame size), newest first."""
    action: Tensor
    is_cloned: Tensor | None = None
    """(samples, 1), if some only serve the statistics of the actor's input."""


class Task(ABC):
    """It keeps nothing of any one episode, and works on ``motion.device`` with no shape that depends on data."""

    summary: ClassVar[Summary] = Summary()
    condition_labels: tuple[str, ...] = ()
    """What the discriminator sees beside each frame."""
    num_estimated: int = 0
    """How many of the last values of ``privileged`` the actor is trained to estimate. Mirroring must not swap them."""
    tensors: Mapping[str, Tensor] = {}
    """What it learns across episodes, written in place. Checkpoints hold it."""

    def __init__(self, motion: ExpertMotion, policy: PolicySettings, goal: Goal) -> None:
        self.motion, self.robot, self.device, self.goal = motion, motion.robot, motion.device, goal
        self.interface = ActorInterface(motion.robot, policy, goal, motion.mirror).to(motion.device)

    # Setting up

    @classmethod
    @abstractmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        """Picks the task's own sections of the settings."""

    @classmethod
    def defaults(cls, experiment: Experiment, robot: Robot) -> dict[str, Any]:
        """By dotted key, for settings that were not given."""
        return {}

    @classmethod
    def synthetic_clips(cls, experiment: Experiment, robot: Robot, gait: str) -> list[Clip]:
        """What the source ``synthetic:GAIT`` stands for."""
        return [generate_gait(robot, gait, lift=experiment.synthetic.lift)]

    @classmethod
    def added_clips(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> list[Clip]:
        """What a new run stores and learns from, beside the clips that were given."""
        return []

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> Experiment:
        """With the settings that follow from the clips."""
        return experiment

    def prepare_training(self) -> None:
        """Fit the goal's buffers to the clips, and refuse what cannot be trained."""
        return

    def advice(self) -> list[str]:
        """Warnings for a new run."""
        return []

    # Episodes

    @abstractmethod
    def draw_starts(self, count: int) -> Starts:
        """How episodes begin, and with which commands."""

    @abstractmethod
    def draw_commands(self, count: int) -> Tensor:
        """Commands to change to within episodes. They are drawn in advance, as the starts are."""

    def next_command(self, command: Tensor, drawn: Tensor) -> Tensor:
        """Called each step, with the present commands and those that were drawn in advance."""
        return command

    @abstractmethod
    def outcome(self, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        """``goal`` is what the actor saw before the step, and ``posture`` is the robot after it."""

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> Tensor:
        """What the critic sees beyond the goal and the newest sensor frame."""
        return torch.cat([posture.lin_vel_b, posture.height[..., None], posture.sole_heights], -1)

    def privileged_reflection(self, mirror: Mirror) -> Reflection:
        return Reflection.join(mirror.vector, mirror.scalar, mirror.per_foot)

    # Imitation

    @property
    def window_labels(self) -> list[str]:
        return [*self.motion.features.labels, *self.condition_labels]

    def conditions(self, command: Tensor) -> Tensor:
        """What the discriminator is told of a command that has been held for a while."""
        return command[:, :0]

    def sample_expert_windows(self, count: int) -> Tensor:
        """(count, frames, len(window_labels)): what the discriminator is to call real."""
        return self.motion.sample_windows(count)

    def sample_mislabelled_windows(self, count: int) -> Tensor | None:
        """Expert windows under wrong conditions. They are shown as fakes, or the discriminator may ignore those."""
        return None

    def demonstrations(self, count: int) -> Demonstrations | None:
        """None leaves out the warm start."""
        return None

    # Showing what was learned

    @abstractmethod
    def exam(self) -> Exam: ...

    def steering(self) -> Steering:
        return Steering(self.goal.command_size)


def with_conditions(windows: Tensor, conditions: Tensor) -> Tensor:
    return torch.cat([windows, conditions[:, None].expand(-1, windows.shape[1], -1)], -1)
