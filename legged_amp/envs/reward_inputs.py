"""What users' observations and reward terms are given."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from torch import Tensor

if TYPE_CHECKING:
    from legged_amp.envs.reward_terms import StepDetails


@dataclass(frozen=True)
class Sensors:
    """What a real robot knows. Vectors are in the root frame. Do not change them in place.

    Attributes:
        command: (robots, 3): forward m/s, leftward m/s and yaw rad/s, as the policy is given it.
        base_ang_vel: (robots, 3), rad/s.
        projected_gravity: (robots, 3), of unit length: (0, 0, -1) when upright.
        joint_pos: (robots, J), rad, in the order of the robot's spec.
        joint_vel: (robots, J), rad/s.
    """

    command: Tensor
    base_ang_vel: Tensor
    projected_gravity: Tensor
    joint_pos: Tensor
    joint_vel: Tensor


@dataclass(frozen=True)
class TaskInputs(Sensors):
    """The true state of the robots: the values of ``Sensors``, and what only a simulator knows.

    Attributes:
        base_lin_vel: (robots, 3), m/s.
        height: (robots,): of the root above the ground under the feet, m.
        sole_heights: (robots, feet): above the ground, m.
    """

    base_lin_vel: Tensor
    height: Tensor
    sole_heights: Tensor


@dataclass(frozen=True)
class RewardInputs(TaskInputs):
    """The true values after a control step: those of ``TaskInputs``, and what belongs to the step.

    The properties are worked out only for a term that asks. Contacts come from the robot's kinematics, so they are the
    same on every engine.

    Attributes:
        joint_targets: (robots, J): of this step, rad.
        previous_joint_targets: (robots, J): of the step before, rad.
    """

    joint_targets: Tensor
    previous_joint_targets: Tensor
    _details: "StepDetails" = field(default=None, repr=False, compare=False)  # type: ignore[assignment]

    @property
    def control_dt(self) -> float:
        """Seconds between actions."""
        return self._details.body.control_dt

    @property
    def joint_names(self) -> tuple[str, ...]:
        """In the order of every joint array."""
        return self._details.body.kinematics.robot.joint_names

    @property
    def default_joint_pos(self) -> Tensor:
        """(J,): the standing pose, rad."""
        return self._details.body.kinematics.default_joint_pos

    @property
    def joint_pos_limits(self) -> Tensor:
        """(J, 2): the lower and upper end of each joint's range, rad."""
        return self._details.body.joint_pos_limits

    @property
    def joint_vel_limits(self) -> Tensor:
        """(J,), rad/s. Infinite where the robot's model gives none."""
        return self._details.body.joint_vel_limits

    @property
    def effort_limits(self) -> Tensor:
        """(robots, J), N m, as randomized."""
        return self._details.body.motors.effort_limit

    @property
    def kp(self) -> Tensor:
        """(robots, J), N m/rad, as randomized."""
        return self._details.body.motors.kp

    @property
    def kd(self) -> Tensor:
        """(robots, J), N m s/rad, as randomized."""
        return self._details.body.motors.kd

    @property
    def actions(self) -> Tensor:
        """(robots, J): within their bound, in units of ``policy.action_scale``."""
        return self._details.transition.actions[0]

    @property
    def previous_actions(self) -> Tensor:
        """(robots, J): the same of the step before."""
        return self._details.transition.actions[1]

    @property
    def earlier_joint_targets(self) -> Tensor:
        """(robots, J): of the step before ``previous_joint_targets``, rad."""
        return self._details.transition.targets[2]

    @property
    def previous_joint_vel(self) -> Tensor:
        """(robots, J): at the start of the step, rad/s."""
        return self._details.transition.last_joint_vel

    @property
    def torques(self) -> Tensor:
        """(robots, J): what the motors give at the end of the step, N m."""
        return self._details.torques

    @property
    def contacts(self) -> Tensor:
        """(robots, feet), bool: whether the sole is within 5 mm of the ground."""
        return self._details.contacts

    @property
    def foot_velocities(self) -> Tensor:
        """(robots, feet, 3): over the ground, along the root frame's axes, m/s."""
        return self._details.foot_velocities

    @property
    def collisions(self) -> Tensor:
        """(robots, bodies), bool: whether a collider of the body, other than a foot, touches the ground."""
        return self._details.collisions
