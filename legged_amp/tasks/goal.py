"""A task's part of the actor's observation, and so of the exported graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from legged_amp.robots.mirror import Mirror, Reflection

COMMAND_SIZE = 3
"""Every policy has the input ``command``, of this width."""


class Goal(nn.Module, ABC):
    """Training and ``policy.onnx`` run the same ``forward``, so it uses torch alone, with no branch on values.

    A command is the graph's input ``command``, with any ``other_inputs`` after it. Buffers are stored with the policy.
    """

    size: int
    """Of its part of the observation."""
    state_size: int = 0
    """Of what it remembers from step to step. That is all zeros for a robot that starts at rest."""
    other_inputs: Mapping[str, int] = {}
    """Further inputs of the graph, with their widths."""

    @property
    def command_size(self) -> int:
        return COMMAND_SIZE + sum(self.other_inputs.values())

    @property
    def labels(self) -> list[str]:
        """Of its part of the observation. Fine-tuning carries weights over by these."""
        return [f"goal {index}" for index in range(self.size)]

    @abstractmethod
    def forward(self, command: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The (robots, size) observation now, and the state a control step later."""

    @abstractmethod
    def reflection(self, mirror: Mirror) -> Reflection:
        """What becomes of the observation in a mirror."""

    def pose_offset(self, observation: Tensor) -> Tensor | None:
        """(robots, J), rad. Actions are residuals on the default pose plus this."""
        return None

    def expected_readings(self, observation: Tensor) -> Tensor | None:
        """A sensor frame without its last action. The actor then sees how the sensors differ from it."""
        return None

    def metadata(self) -> dict[str, Any]:
        """Further keys for the policy's metadata."""
        return {}
