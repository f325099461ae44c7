"""The terms that ``reward.terms`` adds to any task's reward."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from legged_amp.envs.extensions import Registry, TaskInputs
from legged_amp.robots.actuators import Motors
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.touching import CONTACT_HEIGHT_M, GroundTouch

log = logging.getLogger(__name__)

_NUDGE_S = 1e-3
_LOOK_AHEAD_S, _LEVEL_M = 0.4, 0.03
_SOFT_LIMIT = 0.9  # of a joint's range, about its middle


@dataclass(frozen=True)
class Transition:
    command: Tensor
    after: Posture
    actions: tuple[Tensor, ...]
    targets: tuple[Tensor, ...]
    """Of this step and of the two before."""
    motor_targets: Tensor
    """After any delay and offset."""
    last_joint_vel: Tensor


class Body:
    """What stays the same from step to step."""

    def __init__(self, kinematics: Kinematics, motors: Motors, control_dt: float) -> None:
        self.kinematics, self.motors, self.control_dt = kinematics, motors, control_dt
        joints, like = kinematics.robot.joints, kinematics.default_joint_pos
        self.joint_pos_limits = like.new_tensor([(joint.lower, joint.upper) for joint in joints])
        self.joint_vel_limits = like.new_tensor([joint.velocity_limit or math.inf for joint in joints])
        self.touch = GroundTouch(kinematics.robot, like.device)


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
    _body: Body = field(repr=False, compare=False)
    _transition: Transition = field(repr=False, compare=False)

    @property
    def control_dt(self) -> float:
        """Seconds between actions."""
        return self._body.control_dt

    @property
    def joint_names(self) -> tuple[str, ...]:
        """In the order of every joint array."""
        return self._body.kinematics.robot.joint_names

    @property
    def default_joint_pos(self) -> Tensor:
        """(J,): the standing pose, rad."""
        return self._body.kinematics.default_joint_pos

    @property
    def joint_pos_limits(self) -> Tensor:
        """(J, 2): the lower and upper end of each joint's range, rad."""
        return self._body.joint_pos_limits

    @property
    def joint_vel_limits(self) -> Tensor:
        """(J,), rad/s. Infinite where the robot's model gives none."""
        return self._body.joint_vel_limits

    @property
    def effort_limits(self) -> Tensor:
        """(robots, J), N m, as randomized."""
        return self._body.motors.effort_limit

    @property
    def kp(self) -> Tensor:
        """(robots, J), N m/rad, as randomized."""
        return self._body.motors.kp

    @property
    def kd(self) -> Tensor:
        """(robots, J), N m s/rad, as randomized."""
        return self._body.motors.kd

    @property
    def actions(self) -> Tensor:
        """(robots, J): within their bound, in units of ``policy.action_scale``."""
        return self._transition.actions[0]

    @property
    def previous_actions(self) -> Tensor:
        """(robots, J): the same of the step before."""
        return self._transition.actions[1]

    @property
    def earlier_joint_targets(self) -> Tensor:
        """(robots, J): of the step before ``previous_joint_targets``, rad."""
        return self._transition.targets[2]

    @property
    def previous_joint_vel(self) -> Tensor:
        """(robots, J): at the start of the step, rad/s."""
        return self._transition.last_joint_vel

    @cached_property
    def torques(self) -> Tensor:
        """(robots, J): what the motors give at the end of the step, N m."""
        return self._body.motors.torques(self._transition.motor_targets, self.joint_pos, self.joint_vel)

    @property
    def contacts(self) -> Tensor:
        """(robots, feet), bool: whether the sole is within 5 mm of the ground."""
        return self.sole_heights < CONTACT_HEIGHT_M

    @cached_property
    def foot_velocities(self) -> Tensor:
        """(robots, feet, 3): over the ground, along the root frame's axes, m/s."""
        feet, move = self._transition.after.feet_b, _NUDGE_S * self.joint_vel
        later, earlier = self._body.kinematics.feet_b(torch.stack([self.joint_pos + move, self.joint_pos - move]))
        carried = self.base_lin_vel[:, None] + torch.linalg.cross(self.base_ang_vel[:, None], feet)
        return carried + (later - earlier) / (2 * _NUDGE_S)

    @cached_property
    def collisions(self) -> Tensor:
        """(robots, bodies), bool: whether a collider of the body, other than a foot, touches the ground."""
        return self._body.touch(self._transition.after)


def action_rate(robots: RewardInputs) -> Tensor:
    return (robots.actions - robots.previous_actions).square().sum(1)


def target_smoothness(robots: RewardInputs) -> Tensor:
    """Unlike the first difference, it costs a brisk swing little and a tremble much."""
    return (robots.joint_targets - 2 * robots.previous_joint_targets + robots.earlier_joint_targets).square().sum(1)


def level_smoothness(robots: RewardInputs) -> Tensor:
    """A step up needs a sharp move, so this one is only for a robot that has none under its feet or just ahead."""
    posture = robots._transition.after
    if posture.ground is None:
        return target_smoothness(robots)
    ahead = posture.ground(posture.feet_w[..., :2] + _LOOK_AHEAD_S * posture.state.lin_vel_w[:, None, :2])
    lowest, highest = torch.cat([posture.ground_heights, ahead], 1).detach().aminmax(dim=1)
    return target_smoothness(robots) * (highest - lowest < _LEVEL_M)


def torques(robots: RewardInputs) -> Tensor:
    return robots.torques.square().sum(1)


def dof_acc(robots: RewardInputs) -> Tensor:
    return ((robots.joint_vel - robots.previous_joint_vel) / robots.control_dt).square().sum(1)


def dof_pos_limits(robots: RewardInputs) -> Tensor:
    lower, upper = robots.joint_pos_limits.unbind(1)
    return ((robots.joint_pos - (lower + upper) / 2).abs() - _SOFT_LIMIT * (upper - lower) / 2).clamp(min=0).sum(1)


def collision(robots: RewardInputs) -> Tensor:
    return robots.collisions.sum(1)


def feet_slip(robots: RewardInputs) -> Tensor:
    horizontal = torch.linalg.cross(robots.foot_velocities, robots.projected_gravity[:, None])
    return (horizontal.square().sum(2) * robots.contacts).sum(1)


def power(robots: RewardInputs) -> Tensor:
    return (robots.torques * robots.joint_vel).abs().sum(1)


PENALTIES: dict[str, Callable[[RewardInputs], Tensor]] = {
    term.__name__: term
    for term in (
        *(action_rate, target_smoothness, level_smoothness, torques, dof_acc),
        *(dof_pos_limits, collision, feet_slip, power),
    )
}
"""The built-in terms. Each is a cost, as in legged_gym, so its weight is negative."""
REWARDS = Registry[Callable[[RewardInputs], Tensor]]("reward", "reward.terms")


def register_reward(name: str, function: Callable[[RewardInputs], Tensor]) -> None:
    """Offer a reward term. The setting ``reward.terms: {name: weight}`` adds it to the task reward of 0 to 1 a step.

    Args:
        name: For the setting, and for its curve in the metrics. It replaces a built-in term of that name.
        function: From ``RewardInputs`` to (robots,) values, called each control step.
    """
    REWARDS.add(name, function)


class RewardTerms:
    """The weights in ``late`` are added bit by bit, as the square of the share of ``iterations`` that has passed."""

    def __init__(self, weights: Mapping[str, float], body: Body, late: Mapping[str, float], iterations: int) -> None:
        self.names, self.body, self._late, self._iterations = list(weights), body, late, iterations
        self._grown = torch.ones_like(body.joint_vel_limits[0])
        self._terms = [(name, REWARDS.find(name, PENALTIES), weight) for name, weight in weights.items()]
        for name, term, first in self._terms:
            if term is PENALTIES.get(name) and (weight := max(first, first + late.get(name, 0))) > 0:
                log.warning("'reward.terms': '%s' is a cost, and a weight of %g rewards it. Add a minus.", name, weight)

    def follow_schedule(self, progress: float) -> None:
        self._grown.fill_(min(1.0, progress / self._iterations) ** 2)

    def __call__(self, transition: Transition) -> Tensor:
        """(robots, terms), weighted."""
        posture, state = transition.after, transition.after.state
        inputs = RewardInputs(
            *(transition.command, state.ang_vel_b, posture.gravity_b, state.joint_pos, state.joint_vel),
            *(posture.lin_vel_b, posture.height, posture.sole_heights, transition.targets[0], transition.targets[1]),
            self.body,
            transition,
            _posture=posture,
        )
        shape = (len(state.packed),)
        values = [
            (weight + self._grown * self._late[name] if name in self._late else weight)
            * REWARDS.checked(name, term(inputs), shape)
            for name, term, weight in self._terms
        ]
        return torch.stack(values, 1)
