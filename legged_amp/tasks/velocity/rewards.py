"""The task reward, from 0 to 1 a step. How to move is left to the prior."""

import math

import torch
from torch import Tensor

from legged_amp.configs.experiment import RewardSettings
from legged_amp.motion_data.analysis.segments import TURN_TO_SPEED
from legged_amp.motion_data.synthetic.biped import RUNS_ABOVE
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.posture import Posture
from legged_amp.tasks.velocity.measures import landing_height

_SIDEWAYS_SHARE = 0.35
_STAND_POSE_RAD = 0.4
_STAND_LIFT_M = 0.05
_PROGRESS_SHARE, _PROGRESS_OF_AT_LEAST_M_PER_S = 0.3, 1.0
_SWING_ABOVE, _RHYTHM_SHARPNESS = 0.2, 4.0
_RUNNING_SWING_ABOVE, _WALK_TO_RUN = -0.45, 0.3
_FLIGHT_OF_LIFT, _TAKE_OFF_OF_RUNNING_SPEED = 0.3, 0.4
_OF_THE_STANDING_GAP = 0.4
_LEAST_SWING_S, _LEAST_STANCE_S = 0.12, 0.08
# A slow robot rocks on two feet, and a third comes up again more slowly than it would bounce.
_LEAST_SLOW_SWING_S, _LEAST_SLOW_STANCE_S, _SLOW_M_PER_S, _BRISK_M_PER_S = 0.16, 0.2, 0.3, 0.6


class VelocityReward:
    def __init__(self, settings: RewardSettings, kinematics: Kinematics, has_clock: bool) -> None:
        self._settings, self._default_joint_pos = settings, kinematics.default_joint_pos
        self._rhythm_weight = settings.rhythm_weight * has_clock
        self._lift_m = settings.rhythm_lift * kinematics.standing_height
        self._running_speed = RUNS_ABOVE * math.sqrt(GRAVITY * kinematics.standing_height)
        self._take_off_m_per_s = _TAKE_OFF_OF_RUNNING_SPEED * self._running_speed
        sideways = kinematics.feet_b(kinematics.default_joint_pos)[:, 1]
        self._is_biped = len(sideways) == 2
        self._crossing_weight = settings.crossing_weight * self._is_biped
        self._least_gap = _OF_THE_STANDING_GAP * (sideways[0] - sideways[-1])

    def __call__(self, command: Tensor, twist: Tensor, posture: Posture, foot_signal: Tensor, stands: Tensor) -> Tensor:
        moving = following = tracking(command, twist, self._settings)
        if self._rhythm_weight:
            moving = self._with_rhythm(following, command, posture, foot_signal)
        if self._crossing_weight:
            gap = posture.feet_b[:, 0, 1] - posture.feet_b[:, 1, 1]
            moving = moving * (1 - self._crossing_weight * (1 - gap / self._least_gap).clamp(0, 1))
        return torch.where(stands, following * stillness(posture, self._default_joint_pos), moving)

    def _with_rhythm(self, following: Tensor, command: Tensor, posture: Posture, signal: Tensor) -> Tensor:
        cosines, sines = signal.chunk(2, -1)
        if not self._is_biped:
            return following.lerp(rhythm(posture, cosines, self._lift_m), self._rhythm_weight)
        past_a_walk = (command[:, :1].abs() / self._running_speed - 1) / _WALK_TO_RUN
        swing_above = _SWING_ABOVE + (0.5 + past_a_walk).clamp(0, 1) * (_RUNNING_SWING_ABOVE - _SWING_ABOVE)
        reward = following.lerp(rhythm(posture, cosines, self._lift_m, swing_above), self._rhythm_weight)
        # Flight is a centimetre or two, which the rhythm hardly feels. Only the bounce tells a walker how near it is.
        grounded = 1 - (posture.sole_heights.amin(-1) / (_FLIGHT_OF_LIFT * self._lift_m)).clamp(0, 1)
        bounce = posture.state.lin_vel_w[:, 2] / self._take_off_m_per_s - 2 * (cosines * sines).mean(-1)
        lack = (grounded * (cosines.amin(-1) > _RUNNING_SWING_ABOVE) + bounce.abs().clamp(max=1)) / 2
        return reward * (1 - self._settings.flight_weight * past_a_walk[:, 0].clamp(0, 1) * lack)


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


def rhythm(posture: Posture, signal: Tensor, lift_m: float, swing_above: Tensor | float = _SWING_ABOVE) -> Tensor:
    """``signal`` is the cosine of each foot's phase, and 1 at the top of its step."""
    wanted = ((signal - swing_above) / (1 - swing_above)).clamp(min=0)
    return torch.exp(-_RHYTHM_SHARPNESS * (posture.sole_heights.clamp(min=0) / lift_m - wanted).abs().mean(-1))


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
