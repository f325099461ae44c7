"""The task reward, from 0 to 1 a step. How to move is left to the prior."""

import torch
from torch import Tensor

from legged_amp.configs.experiment import RewardSettings
from legged_amp.motion_data.analysis.segments import TURN_TO_SPEED
from legged_amp.robots.posture import Posture
from legged_amp.tasks.velocity.measures import landing_height

_SIDEWAYS_SHARE = 0.35
_STAND_POSE_RAD = 0.4
_STAND_LIFT_M = 0.05
_PROGRESS_SHARE, _PROGRESS_OF_AT_LEAST_M_PER_S = 0.3, 1.0
_LEAST_SWING_S, _LEAST_STANCE_S = 0.12, 0.08
# A slow robot rocks on two feet, and a third comes up again more slowly than it would bounce.
_LEAST_SLOW_SWING_S, _LEAST_SLOW_STANCE_S, _SLOW_M_PER_S, _BRISK_M_PER_S = 0.16, 0.2, 0.3, 0.6


def tracking(command: Tensor, twist: Tensor, settings: RewardSettings) -> Tensor:
    """Peaked, not rounded: a Gaussian is flat on top, where the style reward would pull the speed off the command."""
    # One term each, or a gait's sideways sway would blunt the peak of the forward speed.
    errors = (twist - command).abs()
    speeds, turn = errors[..., :2] / -settings.speed_tolerance, errors[..., 2] / -settings.yaw_rate_tolerance
    if settings.kernel == "gaussian":
        reward = (-speeds.square().sum(-1)).exp().lerp((-turn.square()).exp(), settings.yaw_rate_weight)
    else:
        forward, leftward = speeds.exp().unbind(-1)
        reward = forward.lerp(leftward, _SIDEWAYS_SHARE).lerp(turn.exp(), settings.yaw_rate_weight)
    if settings.miss_weight:
        # Or a part of the command that is far off, where its term is flat, is given up for the others.
        reward = reward * (1 - settings.miss_weight * _missed(command, errors, 1.0).clamp(max=1))
    if not settings.progress:
        return reward
    # Far below a fast command the peak is out of sight, and going straight on the spot would earn half of the reward.
    progress = _progress(command, errors)
    return progress * reward.lerp(progress, _PROGRESS_SHARE)


def _progress(command: Tensor, errors: Tensor) -> Tensor:
    missed = _missed(command, errors, TURN_TO_SPEED)
    return (1 - missed / command[..., :2].norm(dim=-1).clamp(min=_PROGRESS_OF_AT_LEAST_M_PER_S)).clamp(min=0)


def _missed(command: Tensor, errors: Tensor, turn_to_speed: float) -> Tensor:
    # Only a turn that was asked for counts: a gallop yaws, and would be traded for a steadier gait.
    missed_turn = torch.minimum(errors[..., 2], command[..., 2].abs())
    return torch.hypot(errors[..., :2].norm(dim=-1).clamp(min=1e-20), missed_turn * turn_to_speed)


def stillness(posture: Posture, default_joint_pos: Tensor) -> Tensor:
    """Feet down, near the default pose."""
    away = (posture.state.joint_pos - default_joint_pos).abs().mean(-1)
    lifted = posture.sole_heights.clamp(min=0).sum(-1)
    return torch.exp(away / -_STAND_POSE_RAD - lifted / _STAND_LIFT_M)


class Tapping:
    """The cost of a foot that bounces or grazes the floor. That lasts a frame or two, which a discriminator overlooks.

    A foot's air time is the seconds since it lifted or, negative, since it landed.
    """

    def __init__(self, standing_height: float, control_dt: float) -> None:
        self._height, self._dt = landing_height(standing_height), control_dt

    def settled_air_time(self, sole_heights: Tensor) -> Tensor:
        """As if each foot had long been up or down."""
        return torch.where(sole_heights > self._height, 1.0, -1.0)

    def __call__(self, sole_heights: Tensor, air_time: Tensor, commanded_speed: Tensor) -> tuple[Tensor, Tensor]:
        """Up to 1 for each foot that cuts a swing or a stance short. And the (envs, feet) air time after it."""
        sign = self.settled_air_time(sole_heights)
        has_switched = air_time * sign < 0
        slowness = ((_BRISK_M_PER_S - commanded_speed[:, None]) / (_BRISK_M_PER_S - _SLOW_M_PER_S)).clamp(0, 1)
        least = torch.where(air_time > 0, _LEAST_SWING_S, _LEAST_STANCE_S).lerp(
            torch.where(air_time > 0, _LEAST_SLOW_SWING_S, _LEAST_SLOW_STANCE_S), slowness
        )
        shortfall = 1 - air_time.abs() / least
        later = air_time.masked_fill(has_switched, 0).add(sign, alpha=self._dt)
        return (has_switched * shortfall.clamp(min=0)).sum(-1), later
