"""What the rest of the package asks of a task."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.extensions import TaskInputs, of_shape, task_inputs
from legged_amp.envs.mdp import Mdp, Memory, Outcome
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.tasks import hooks
from legged_amp.tasks.exam import Exam, Summary
from legged_amp.tasks.steering import Steering

ReadClips = Callable[[], list[Clip]]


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
    heights: Tensor | None = None
    """(samples, points), for an actor that sees the ground."""


class Task(Mdp, hooks.Task):
    """Beside its episodes: how it is set up, what is imitated, and how the result is examined and shown."""

    summary: ClassVar[Summary] = Summary()
    family: ClassVar[str] = ""
    """The built-in task that it is or extends, which chooses its recipes."""
    required: ClassVar[Mapping[str, Any]] = {}
    """Settings that it cannot do without, by dotted key. Another value is refused."""
    condition_labels: tuple[str, ...] = ()
    """What the discriminator sees beside each frame."""
    has_prior = True
    """Whether a discriminator has a part in its reward."""
    takes_other_clips: ClassVar[bool] = False
    """Whether a trained policy can be given clips that it has not seen."""
    has_one_real_window: ClassVar[bool] = False

    # Setting up

    @classmethod
    @abstractmethod
    def of(cls, experiment: Experiment, motion: ExpertMotion) -> Self:
        """Picks the task's own sections of the settings."""

    @classmethod
    def synthetic_clips(cls, experiment: Experiment, robot: Robot, gait: str) -> list[Clip]:
        """What the source ``synthetic:GAIT`` stands for."""
        return [generate_gait(robot, gait, lift=experiment.synthetic.lift)]

    @classmethod
    def added_clips(cls, experiment: Experiment, robot: Robot, clips: list[Clip]) -> list[Clip]:
        """What a new run stores and learns from, beside the clips that were given."""
        return []

    @classmethod
    def resolve(cls, experiment: Experiment, robot: Robot, read_clips: ReadClips) -> dict[str, Any]:
        """The settings that follow from the clips, by dotted key. It refuses what cannot go together."""
        return {}

    def prepare_training(self) -> None:
        """Fit the goal's buffers to the clips, and refuse what cannot be trained."""
        return

    def clips_in_the_goal(self) -> list[Clip]:
        """Of a trained policy that holds its own gait. They stand in for the clips of a shipped run."""
        return []

    def advice(self) -> list[str]:
        """Warnings for a new run."""
        return []

    # Episodes

    def outcome(self, command: Tensor, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        return self.outcome_of(self.inputs(command, goal, posture, memory), memory)

    def inputs(self, command: Tensor, goal: Tensor, posture: Posture, memory: Memory) -> TaskInputs:
        return task_inputs(command, posture, (), dict(memory), goal)

    def outcome_of(self, robots: TaskInputs, memory: Memory) -> Outcome:
        """By the hooks, which a user's class may have overridden."""
        self.keep_state(robots)
        self.update(robots)
        shape, margin = (len(robots.command),), robots._posture.fall_margin
        if type(self).terminate is not hooks.Task.terminate:
            margin = 1 - 2 * of_shape("The task's terminate", self.terminate(robots), shape).bool().float()
        reward = of_shape("The task's reward", self.reward(robots), shape)
        changed = {key: values for key, values in robots.state.items() if values is not memory.get(key)}
        return Outcome(reward, margin, *self.for_the_prior(robots), changed)

    def keep_state(self, robots: TaskInputs) -> None:
        """A built-in task's ``update``. It is apart, so that a user's override cannot leave it out."""
        return

    def for_the_prior(self, robots: TaskInputs) -> tuple[Tensor, Tensor]:
        """An outcome's ``has_style`` and ``conditions``."""
        return torch.ones_like(robots.height, dtype=torch.bool), robots.command[:, :0]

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
        return Steering(self.goal.inputs.size)
