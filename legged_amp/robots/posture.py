"""What follows from a state, worked out at most once for all who ask."""

import math
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.state import RobotState

_FALL_TILT_RAD = math.radians(60)


class Heights(Protocol):
    """Of uneven ground, under (..., 2) points."""

    def __call__(self, xy: Tensor) -> Tensor:
        """With the gaps filled."""

    def seen(self, xy: Tensor) -> Tensor: ...

    def middle_of(self, xy: Tensor) -> Tensor: ...


class Posture:
    """A batch of states as seen from the root and the ground: nothing here depends on heading or on place.

    Without ``ground`` the floor is flat.
    """

    def __init__(self, state: RobotState, kinematics: Kinematics, ground: Heights | None = None) -> None:
        self.state, self.ground = state, ground
        self._kinematics = kinematics

    def of(self, packed: Tensor) -> "Posture":
        """Other states of the same robot, on the same ground."""
        return Posture(RobotState(packed), self._kinematics, self.ground)

    @cached_property
    def height(self) -> Tensor:
        """Above the mean of the ground under the feet, which changes more gently than the ground under the root."""
        above_zero = self.state.root_pos_w[..., 2]
        return above_zero if self.ground is None else above_zero - self.ground_heights.mean(-1)

    @cached_property
    def ground_heights(self) -> Tensor:
        """Under each foot."""
        assert self.ground is not None
        return self.ground(self.feet_w[..., :2])

    @cached_property
    def feet_w(self) -> Tensor:
        return self.state.root_pos_w[..., None, :] + rotations.rotate(self.state.root_quat_w[..., None, :], self.feet_b)

    @cached_property
    def gravity_b(self) -> Tensor:
        return rotations.projected_gravity(self.state.root_quat_w)

    @cached_property
    def lin_vel_b(self) -> Tensor:
        return rotations.rotate_inverse(self.state.root_quat_w, self.state.lin_vel_w)

    @cached_property
    def feet_b(self) -> Tensor:
        if self._kinematics.has_flat_feet:  # their corners are needed too, and a foot is the middle of them
            return self._spheres_b.mean(-2)
        return self._kinematics.feet_b(self.state.joint_pos)

    def links_b(self, names: tuple[str, ...]) -> Tensor:
        return self._kinematics.links_b(names, self.state.joint_pos)

    @cached_property
    def _spheres_b(self) -> Tensor:
        if self._kinematics.has_flat_feet:
            return self._kinematics.spheres_b(self.state.joint_pos)
        return self.feet_b[..., None, :]

    @cached_property
    def sphere_heights(self) -> Tensor:
        """(..., feet, spheres): of the lowest point of each sphere of a foot."""
        below_root = (self._spheres_b * self.gravity_b[..., None, None, :]).sum(-1)
        above_zero = self.state.root_pos_w[..., 2:, None] - below_root - self._kinematics.foot_radius[:, None]
        return above_zero if self.ground is None else above_zero - self.ground_heights[..., None]

    @cached_property
    def sole_heights(self) -> Tensor:
        """Of each foot's lowest point."""
        return self.sphere_heights.amin(-1)

    @cached_property
    def twist_b(self) -> Tensor:
        """Forward speed, leftward speed and yaw rate: what a command asks for."""
        return torch.cat([self.lin_vel_b[..., :2], self.state.ang_vel_b[..., 2:]], -1)

    @property
    def fall_margin(self) -> Tensor:
        """About 1 when standing, and below 0 once the root is at half its height or has tilted by 60 degrees.

        On terrain it is also below 0 once a foot has sunk that far into a gap.
        """
        half, cosine = self._kinematics.standing_height / 2, math.cos(_FALL_TILT_RAD)
        margin = torch.minimum((self.height - half) / half, (-self.gravity_b[..., 2] - cosine) / (1 - cosine))
        if self.ground is None:
            return margin
        return margin.minimum(1 + (self.feet_w[..., 2] - self.ground_heights).amin(-1) / half)

    @property
    def has_fallen(self) -> Tensor:
        return self.fall_margin < 0
