"""What the environment needs in order to run episodes: the Markov decision process. Each task is one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from legged_amp.configs.experiment import PolicySettings
from legged_amp.envs.expert_motion import ExpertMotion
from legged_amp.envs.observations import ActorInterface, Goal
from legged_amp.envs.starts import Starts
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.posture import Posture
from legged_amp.sim.terrain.kinds import Landscape

Memory = Mapping[str, Tensor]
"""A task's own (robots, any) values of each episode. The environment keeps them, and resets them."""
ESTIMATED = "estimated"
"""A group of ``privileged`` that the actor is trained to estimate. Mirroring must not swap its values."""


@dataclass(frozen=True)
class Outcome:
    """Of one control step, with a row for each robot."""

    reward: Tensor
    """About 0 to 1."""
    margin: Tensor
    """To early termination: about 1 while all is well. Below 0 the episode has failed, and earns nothing more."""
    has_style: Tensor
    """Whether the prior is to score this step. Where not, the reward stands in for the style."""
    conditions: Tensor
    """(robots, any): what the discriminator is told of the goal."""
    memory: Memory = field(default_factory=dict)
    """The values that the step has changed."""
    truncated: Tensor | None = None
    """Episodes that end with no failure, before their time is up."""
    share_of_terms: Tensor | None = None
    """How much the reward terms count, if not in full."""
    strain_weight: Tensor | None = None
    """What the motors' strain costs. The environment charges it, since a task does not see the targets."""


class Mdp(ABC):
    """It keeps nothing of any one episode, and works on ``motion.device`` with no shape that depends on data.

    ``outcome``, ``privileged`` and the goal change nothing, and can be differentiated by the robot's state.
    """

    tensors: Mapping[str, Tensor] = {}
    """What it learns across episodes, written in place. Checkpoints hold it."""
    landscape = Landscape()
    """The ground that it is set on."""

    def __init__(self, motion: ExpertMotion, policy: PolicySettings, goal: Goal) -> None:
        self.motion, self.robot, self.device, self.goal = motion, motion.robot, motion.device, goal
        self.interface = ActorInterface(motion.robot, policy, goal, self.symmetry).to(motion.device)

    @property
    def symmetry(self) -> Mirror | None:
        """The mirror in which the networks are symmetric, if they are."""
        return self.motion.mirror

    @abstractmethod
    def draw_starts(self, count: int) -> Starts:
        """How episodes begin, and with which commands."""

    @abstractmethod
    def draw_commands(self, count: int) -> Tensor:
        """Commands to change to within episodes. They are drawn in advance, as the starts are."""

    def next_command(self, command: Tensor, drawn: Tensor) -> Tensor:
        """Called each step, with the present commands and those that were drawn in advance."""
        return command

    def told(self, command: Tensor, posture: Posture, memory: Memory) -> Tensor:
        """What the policy is given of a command."""
        return command

    @abstractmethod
    def outcome(self, command: Tensor, goal: Tensor, posture: Posture, memory: Memory) -> Outcome:
        """``goal`` is what the actor saw before the step, and ``posture`` is the robot after it."""

    def note(self, outcome: Outcome) -> None:
        """Called with each outcome of real physics, to update ``tensors``."""
        return

    def features(self, posture: Posture) -> Tensor:
        """What the discriminator sees of a frame."""
        return self.motion.features(posture)

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        """The groups that the critic sees beyond the goal and the newest sensor frame."""
        return {"lin_vel": posture.lin_vel_b, "height": posture.height[..., None], "soles": posture.sole_heights}

    def privileged_reflections(self, mirror: Mirror) -> dict[str, Reflection]:
        return {"lin_vel": mirror.vector, "height": mirror.scalar, "soles": mirror.per_foot}


def with_conditions(windows: Tensor, conditions: Tensor) -> Tensor:
    return torch.cat([windows, conditions[:, None].expand(-1, windows.shape[1], -1)], -1)
