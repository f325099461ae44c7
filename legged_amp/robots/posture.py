"""What follows from a state, worked out at most once for all who ask."""

import math
from functools import cached_property

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.state import RobotState

_FALL_TILT_RAD = math.radians(60)


class Posture:
    """A batch of states as seen from the root: nothing here depends on heading or on place."""

    def __init__(self, state: RobotState, kinematics: Kinematics) -> None:
        self.state = state
        self._kinematics = kinematics

    @property
    def height(self) -> Tensor:
        return self.state.root_pos_w[..., 2]

    @cached_property
    def gravity_b(self) -> Tensor:
        return rotations.projected_gravity(self.state.root_quat_w)

    @cached_property
    def lin_vel_b(self) -> Tensor:
        return rotations.rotate_inverse(self.state.root_quat_w, self.state.lin_vel_w)

    @cached_property
    def feet_b(self) -> Tensor:
        return self._kinematics.feet_b(self.state.joint_pos)

    @cached_property
    def sole_heights(self) -> Tensor:
        """Of each foot's lowest point."""
        if self._kinematics.has_flat_feet:
            spheres = self._kinematics.spheres_b(self.state.joint_pos)
            below_root = (spheres * self.gravity_b[..., None, None, :]).sum(-1).amax(-1)
        else:
            below_root = (self.feet_b * self.gravity_b[..., None, :]).sum(-1)
        return self.height[..., None] - below_root - self._kinematics.foot_radius

    @cached_property
    def twist_b(self) -> Tensor:
        """Forward speed, leftward speed and yaw rate: what a command asks for."""
        return torch.cat([self.lin_vel_b[..., :2], self.state.ang_vel_b[..., 2:]], -1)

    @property
    def has_fallen(self) -> Tensor:
        too_low = self.height < self._kinematics.standing_height / 2
        return too_low | (self.gravity_b[..., 2] > -math.cos(_FALL_TILT_RAD))
