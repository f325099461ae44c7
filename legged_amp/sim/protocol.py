"""What the task needs from a physics engine."""

from typing import Protocol

import torch
from torch import Tensor

from legged_amp.robots.state import RobotState

ABSURD = 500.0  # m, m/s or rad/s


class Simulator(Protocol):
    """Independent copies of one robot on one floor, under joint PD control.

    States follow the convention of ``RobotState``. Tensors come in on any device and go out on ``device``.
    """

    device: torch.device
    suffers_from_crowds: bool = False
    """Whether robots that overlap cost time and memory."""

    def state(self) -> RobotState:
        """A copy of the present state. A robot whose physics blew up is not finite, or is absurdly large."""

    def set_state(self, mask: Tensor, state: RobotState) -> None:
        """Restart the robots where ``mask`` is true from their rows of ``state``, and leave the others alone."""

    def step(self, joint_targets: Tensor) -> None:
        """Advance one control step with torque ``kp (target - q) - kd dq``, limited as ``Motors`` does."""

    def snapshot(self) -> Tensor:
        """For ``restore``, on the same engine. It is exact only where an engine shows all of its state."""
        return self.state().packed.cpu()

    def restore(self, snapshot: Tensor) -> None:
        self.set_state(torch.ones(len(snapshot), dtype=torch.bool), RobotState(snapshot))

    def check(self) -> None:
        """Warn of what went wrong since the last call. It may wait for the device, so it is called between rollouts."""
        return

    def close(self) -> None: ...


def is_sane(state: RobotState) -> Tensor:
    """False for each robot whose physics blew up."""
    return (state.packed[..., 2:].abs().amax(-1) < ABSURD) & state.packed[..., :2].sum(-1).isfinite()
