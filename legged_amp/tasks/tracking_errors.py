"""How far a robot is from the reference. Nothing here depends on its place or heading, which it cannot sense."""

import math

import torch
from torch import Tensor

from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import legs_and_waist

_DRIFT_SECONDS, _FLIGHT = 1.0, 0.03  # the second in standing heights
_FOR_STAYING_ON, _SHARE_OF_ARMS = 0.2, 0.4  # the second is of the joints' weight
_STRAY_HEIGHT, _STRAY_TILT_RAD, _STRAY_JOINTS_RAD = 0.4, 0.8, 0.6  # the first in standing heights


class TrackingErrors:
    """A difference is in tolerances, which scale with the robot's size. Its last three values are the drift.

    The drift is the path that was lost or gained of late: ahead, to the left, and in heading.
    """

    def __init__(self, control_dt: float, kinematics: Kinematics) -> None:
        robot, size = kinematics.robot, kinematics.standing_height
        speed, feet = math.sqrt(GRAVITY * size), [foot.name for foot in robot.feet]
        groups = {  # columns, tolerance and weight
            "joint_pos": (robot.joint_names, 0.12, 0.34),
            "gravity": ("xyz", 0.1, 0.14),
            "height": ([""], 0.12 * size, 0.08),
            "clearance": (feet, 0.07 * size, 0.1),
            "feet": ([f"{foot} {axis}" for foot in feet for axis in "xyz"], 0.08 * size, 0.1),
            "lin_vel": ("xyz", 0.18 * speed, 0.13),
            "ang_vel": ("xyz", 0.25 * speed / size, 0.05),
            "drift": (["ahead", "left", "heading"], 0.08 * speed, 0.06),
        }
        self.labels = tuple(f"{name} {column}".strip() for name, (columns, *_) in groups.items() for column in columns)
        like, widths = kinematics.default_joint_pos, torch.tensor([len(group[0]) for group in groups.values()])
        self._tolerances = torch.tensor([group[1] for group in groups.values()]).repeat_interleave(widths).to(like)
        weights, members = [group[2] for group in groups.values()], torch.eye(len(groups)).repeat_interleave(widths, 0)
        # Any arms count apart, so that a clip which they cannot follow costs the legs no care.
        arms = members[:, 0].index_fill(0, torch.tensor(legs_and_waist(robot)), 0)
        if arms.any():
            members = torch.cat([members[:, :1] - arms[:, None], members[:, 1:], arms[:, None]], 1)
            weights = [(1 - _SHARE_OF_ARMS) * weights[0], *weights[1:], _SHARE_OF_ARMS * weights[0]]
        self._weights, self._group_means = like.new_tensor(weights), (members / members.sum(0)).to(like)
        limits = [_STRAY_JOINTS_RAD, 2 * math.sin(_STRAY_TILT_RAD / 2) / math.sqrt(3), _STRAY_HEIGHT * size]
        self._limits = like.new_tensor(limits) / like.new_tensor([group[1] for group in groups.values()][:3])
        self._flight_m, self.soles = (
            _FLIGHT * size,
            slice(first := self.labels.index(f"clearance {feet[0]}"), first + len(feet)),
        )
        self._dt, self.lin_vel_column = control_dt, self.labels.index("lin_vel x")

    def difference(self, posture: Posture, wanted: Tensor, before: Tensor) -> Tensor:
        """From what is ``tracked`` of the reference, a control step after the difference ``before``."""
        raw = tracked(posture) - wanted
        lost = torch.cat([raw[..., self.lin_vel_column : self.lin_vel_column + 2], raw[..., -1:] / 2], -1)
        drift = before[..., -3:] * self._tolerances[-3:] * (1 - self._dt / _DRIFT_SECONDS) + self._dt * lost
        return torch.cat([raw, drift], -1) / self._tolerances

    def twist(self, difference: Tensor) -> Tensor:
        """Its part in the forward speed, the leftward speed and the yaw rate, in m/s and rad/s."""
        raw = difference * self._tolerances
        return torch.cat([raw[..., self.lin_vel_column : self.lin_vel_column + 2], raw[..., -4:-3]], -1)

    def by_group(self, difference: Tensor) -> Tensor:
        return (difference.square() @ self._group_means).clamp(min=1e-20).sqrt()  # at 0 a root has no gradient

    def reward(self, by_group: Tensor) -> Tensor:
        return _FOR_STAYING_ON + (1 - _FOR_STAYING_ON) * ((-by_group).exp() @ self._weights)

    def missed_flight(self, posture: Posture, wanted: Tensor) -> Tensor:
        """From 0 to 1, given how far the reference's lower foot is up. A flight is too low for the errors to feel."""
        wanted = wanted.clamp(0, self._flight_m)
        return (wanted - posture.sole_heights.amin(-1)).clamp(min=0).minimum(wanted) / self._flight_m

    def margin(self, by_group: Tensor) -> Tensor:
        """1 on the reference, and below 0 for a robot that has strayed."""
        return ((self._limits - by_group[..., :3]) / self._limits).amin(-1)


def tracked(posture: Posture) -> Tensor:
    state, soles = posture.state, posture.sole_heights.clamp(min=0)
    pose = [state.joint_pos, posture.gravity_b, posture.height[..., None], soles, posture.feet_b.flatten(-2)]
    return torch.cat([*pose, posture.lin_vel_b, state.ang_vel_b], -1)
