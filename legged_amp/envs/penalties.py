"""The built-in reward terms. Each is a cost, as in legged_gym, so its weight is negative."""

from collections.abc import Callable

import torch
from torch import Tensor

from legged_amp.envs.reward_inputs import RewardInputs

_SOFT_LIMIT = 0.9  # of a joint's range, about its middle


def action_rate(robots: RewardInputs) -> Tensor:
    return (robots.actions - robots.previous_actions).square().sum(1)


def target_smoothness(robots: RewardInputs) -> Tensor:
    """Unlike the first difference, it costs a brisk swing little and a tremble much."""
    return (robots.joint_targets - 2 * robots.previous_joint_targets + robots.earlier_joint_targets).square().sum(1)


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
    for term in (action_rate, target_smoothness, torques, dof_acc, dof_pos_limits, collision, feet_slip, power)
}
