"""Measures of one episode at a steady command."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from legged_amp.envs.reference_gaits import ReferenceGait, ReferenceGaits
from legged_amp.motion_data.analysis.gait import STEP_HEIGHT_M, Gait, phase_cosine, warped_joint_error
from legged_amp.robots.model import GRAVITY
from legged_amp.robots.posture import Posture
from legged_amp.tasks.exam import Figures, Recording
from legged_amp.tasks.steering import Command
from legged_amp.tasks.velocity.trials import MAX_SPEED_ERROR, MAX_YAW_RATE_ERROR

_JITTER_ABOVE_HZ = 10.0
_LIFT_QUANTILE = 0.97
_DOG_HEIGHTS_M = (0.25, 0.35)


def follows(speed_error: Any, yaw_rate_error: Any) -> Any:
    """For numbers or for tensors."""
    return (speed_error <= MAX_SPEED_ERROR) & (yaw_rate_error <= MAX_YAW_RATE_ERROR)


def length_scale(standing_height: float) -> float:
    """The exam's lengths are stated for a robot of a dog's size."""
    return standing_height / float(np.clip(standing_height, *_DOG_HEIGHTS_M))


def landing_height(standing_height: float) -> float:
    return STEP_HEIGHT_M * min(1, length_scale(standing_height))


def jitter(joint_targets: Tensor, control_dt: float) -> float:
    """RMS over all joints of the (steps, J) targets' content above 10 Hz, rad."""
    steps = len(joint_targets)
    above = torch.fft.rfftfreq(steps, control_dt)[:, None] > _JITTER_ABOVE_HZ
    fast = torch.fft.irfft(torch.fft.rfft(joint_targets.nan_to_num(0, 0, 0).double(), dim=0) * above, steps, dim=0)
    return float(fast.square().mean().sqrt())


def lift(sole_heights: Tensor) -> float:
    """Of the foot that lifts least, from (steps, feet) heights."""
    return float(sole_heights.quantile(_LIFT_QUANTILE, dim=0).min())


def landings_per_stride(sole_heights: Tensor, strides: float, height: float = STEP_HEIGHT_M) -> float:
    """Of the foot that comes down through ``height`` most often."""
    up = sole_heights > height
    return float((up[:-1] & ~up[1:]).sum(0).max()) / max(strides, 1)


def measure_episode(
    command: Command,
    measured: Recording,
    fell: bool,
    gait: Gait,
    reference: ReferenceGait | None,
    clips: ReferenceGaits,
) -> Figures:
    """``measured`` is the episode's last seconds."""
    kinematics = clips.kinematics
    posture = Posture(measured.states, kinematics)
    soles, velocity = posture.sole_heights, posture.twist_b.mean(0).tolist()
    speed_error, yaw_rate_error = math.dist(velocity[:2], command[:2]), abs(velocity[2] - command[2])
    figures: Figures = {
        "success_rate": not fell and follows(speed_error, yaw_rate_error),
        "fall_rate": fell,
        "speed_error": speed_error,
        "yaw_rate_error": yaw_rate_error,
        "velocity": velocity,
    }
    if fell:  # a robot on its back has no gait
        return figures
    figures |= {
        "stepping": bool(soles.max() > STEP_HEIGHT_M),
        "cadence_hz": gait.cadence_hz,
        "footfall_phase": gait.phases,
        "duty_factor": gait.duty_factor,
        "foot_clearance_m": gait.clearance_m,
        "pose_error_rad": clips.pose_error(posture.state.joint_pos),
        "foot_slip": gait.foot_slip,
        "jitter_rad": jitter(measured.joint_targets, 1 / gait.fps),
    }
    if any(command):
        strides = gait.cadence_hz * len(soles) / gait.fps
        figures |= {
            "foot_lift_m": lift(soles),
            "landings_per_stride": landings_per_stride(soles, strides, landing_height(kinematics.standing_height)),
        }
    if any(command[:2]):
        weight, speed = kinematics.robot.mass * GRAVITY, max(math.hypot(*velocity[:2]), 1e-3)
        figures["cost_of_transport"] = float(measured.power.mean()) / (weight * speed)
    if reference:
        figures |= {
            "reference_cadence_hz": reference.gait.cadence_hz,
            "reference_duty_factor": reference.gait.duty_factor,
            "reference_foot_clearance_m": reference.gait.clearance_m,
            "cadence_ratio": gait.cadence_hz / reference.gait.cadence_hz,
            "phase_cosine": phase_cosine(gait, reference.gait) if gait.is_stepping else None,
            "dtw_error_rad": warped_joint_error(gait, reference.gait),
        }
    return figures
