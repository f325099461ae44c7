"""What the task needs from a physics engine."""

import math
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from legged_amp.robots.state import RobotState

GRAVITY = 9.81
FRICTION = 1.0
_ABSURD = 500.0  # m, m/s or rad/s


@dataclass(frozen=True)
class SimOptions:
    num_envs: int
    control_dt: float
    max_physics_dt: float
    """A control step is cut into the fewest equal substeps that are no longer than this."""
    all_colliders: bool = True
    """False keeps only the feet against the floor, which is faster."""
    threads: int = 1

    @property
    def substeps(self) -> int:
        return max(1, math.ceil(self.control_dt / self.max_physics_dt - 1e-6))

    @property
    def physics_dt(self) -> float:
        return self.control_dt / self.substeps


class Simulator(Protocol):
    """Independent copies of one robot on a flat floor, under joint PD control.

    States follow the convention of ``RobotState``. Tensors come in on any device and go out on ``device``.
    """

    device: torch.device

    def state(self) -> RobotState:
        """A copy of the present state. A robot whose physics blew up is not finite, or is absurdly large."""

    def set_state(self, mask: Tensor, state: RobotState) -> None:
        """Restart the robots where ``mask`` is true from their rows of ``state``, and leave the others alone."""

    def step(self, joint_targets: Tensor) -> None:
        """Advance one control step with torque ``kp (target - q) - kd dq``, clipped to the effort limit."""

    def close(self) -> None: ...


def is_sane(state: RobotState) -> Tensor:
    """False for each robot whose physics blew up."""
    return (state.packed[..., 2:].abs().amax(-1) < _ABSURD) & state.packed[..., :2].sum(-1).isfinite()
