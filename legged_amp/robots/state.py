"""The one state convention: SI units, Z up, X forward, quaternions wxyz, the root at its link's origin."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from legged_amp import rotations

ROOT_SIZE = 13


@dataclass(frozen=True)
class RobotState:
    """A batch of states with any leading shape. The fields are views of one tensor, so it moves in one operation."""

    packed: Tensor

    @classmethod
    def of(
        cls,
        root_pos_w: Tensor,
        root_quat_w: Tensor,
        lin_vel_w: Tensor,
        ang_vel_b: Tensor,
        joint_pos: Tensor,
        joint_vel: Tensor,
    ) -> "RobotState":
        return cls(torch.cat([root_pos_w, root_quat_w, lin_vel_w, ang_vel_b, joint_pos, joint_vel], -1))

    def __getitem__(self, index: Any) -> "RobotState":
        """Index the leading dimensions."""
        return RobotState(self.packed[index])

    def to(self, device: torch.device) -> "RobotState":
        return RobotState(self.packed.to(device))

    def moved(self, offset: Tensor) -> "RobotState":
        return RobotState(torch.cat([self.root_pos_w + offset, self.packed[..., 3:]], -1))

    def turned(self, yaw: Tensor) -> "RobotState":
        """On the spot."""
        turn, state = rotations.from_yaw(yaw), RobotState(self.packed.clone())
        state.root_quat_w[:] = rotations.multiply(turn, self.root_quat_w)
        state.lin_vel_w[:] = rotations.rotate(turn, self.lin_vel_w)
        return state

    def pushed(self, direction: Tensor, speed: Tensor) -> "RobotState":
        """With ``speed`` more horizontal velocity, at the angle ``direction`` from the world's X."""
        state = RobotState(self.packed.clone())
        state.lin_vel_w[..., :2] += speed[..., None] * torch.stack([direction.cos(), direction.sin()], -1)
        return state

    @property
    def num_joints(self) -> int:
        return (self.packed.shape[-1] - ROOT_SIZE) // 2

    @cached_property
    def _fields(self) -> tuple[Tensor, ...]:
        """In one operation, whose gradient is one too."""
        return self.packed.split_with_sizes([3, 4, 3, 3, self.num_joints, self.num_joints], -1)

    @property
    def root_pos_w(self) -> Tensor:
        return self._fields[0]

    @property
    def root_quat_w(self) -> Tensor:
        return self._fields[1]

    @property
    def lin_vel_w(self) -> Tensor:
        return self._fields[2]

    @property
    def ang_vel_b(self) -> Tensor:
        return self._fields[3]

    @property
    def joint_pos(self) -> Tensor:
        return self._fields[4]

    @property
    def joint_vel(self) -> Tensor:
        return self._fields[5]


def describe_twist(twist: Iterable[float]) -> str:
    return "forward {:.2f} m/s, left {:.2f} m/s, turn {:.2f} rad/s".format(*(round(value, 2) + 0.0 for value in twist))
