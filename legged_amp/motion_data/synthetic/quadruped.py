"""A quadruped's gaits. Lengths are in standing heights, so that they scale with the robot."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.stepping import REACHED_M, Twist, reach, travel
from legged_amp.motion_data.synthetic.footsteps import Poses, plan_footsteps
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.roles import feet_by_leg


@dataclass(frozen=True)
class _Pattern:
    touchdowns: tuple[float, float, float, float]
    """When in the stride each foot lands: front left, front right, hind left, hind right."""
    duty_factor: float
    cadence: float
    """On the spot, in units of sqrt(g / standing height)."""


_PATTERNS = {
    "stand": _Pattern((0, 0, 0, 0), 1.0, 0.3),
    "walk": _Pattern((0.25, 0.75, 0, 0.5), 0.75, 0.2),
    "trot": _Pattern((0, 0.5, 0.5, 0), 0.52, 0.31),
    "pace": _Pattern((0, 0.5, 0, 0.5), 0.55, 0.33),
    "bound": _Pattern((0, 0, 0.5, 0.5), 0.42, 0.42),
}
_CROUCH = 0.97
_MAX_STROKE = (1.05, 0.5)  # how far a planted foot may travel under the body: fore-aft, and sideways
_CADENCE_GAIN = 0.17


class QuadrupedGait:
    names, usual = tuple(_PATTERNS), "trot"

    def __init__(self, kinematics: Kinematics, gait: str, twist: Twist) -> None:
        self._kinematics, self._twist, self._pattern, self.name = kinematics, twist, _PATTERNS[gait], gait
        self._stance = kinematics.feet_b(kinematics.default_joint_pos)

    @property
    def natural_cadence(self) -> float:
        """Rises with speed, and is always quick enough to keep the feet within reach."""
        (forward, leftward, yaw_rate), pattern, height = self._twist, self._pattern, self._kinematics.standing_height
        along = float((forward - yaw_rate * self._stance[:, 1]).abs().max())
        across = float((leftward + yaw_rate * self._stance[:, 0]).abs().max())
        natural = pattern.cadence * math.sqrt(GRAVITY / height) + _CADENCE_GAIN * math.hypot(forward, leftward) / height
        return max(natural, pattern.duty_factor * math.hypot(along / _MAX_STROKE[0], across / _MAX_STROKE[1]) / height)

    def poses(self, times: Tensor, cadence: float, lift: float) -> Poses:
        kinematics, pattern, height = self._kinematics, self._pattern, self._kinematics.standing_height
        touchdowns = torch.tensor(pattern.touchdowns)[torch.tensor([*feet_by_leg(kinematics.robot).values()]).argsort()]
        steps = plan_footsteps(self._twist, times, self._stance, touchdowns, cadence, pattern.duty_factor)
        steps.places[..., 2] = kinematics.foot_radius + lift * height * torch.sin(torch.pi * steps.swing)
        root_pos, root_quat = travel(self._twist, times)
        root_pos[:, 2] = height * (1 if self.name == "stand" else _CROUCH)
        feet_b = rotations.rotate_inverse(root_quat[:, None], steps.places - root_pos[:, None])
        # From the standing pose, so that knees keep their bend.
        joint_pos, miss = reach(kinematics, feet_b, kinematics.default_joint_pos.repeat(len(times), 1))
        return Poses(root_pos, root_quat, joint_pos, steps.swing == 0, miss * (miss > REACHED_M))
