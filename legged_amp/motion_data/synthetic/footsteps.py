"""Footholds that are fixed in the world, for a body that travels steadily."""

from dataclasses import dataclass

from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.stepping import Twist, smooth_step, travel


@dataclass(frozen=True)
class Footsteps:
    """Each has a row for each frame and a column for each foot."""

    places: Tensor
    """Over the floor."""
    yaw: Tensor
    phase: Tensor
    """In strides since the foot landed."""
    swing: Tensor
    """0 while it is planted, and then rising to 1."""


def plan_footsteps(
    twist: Twist, times: Tensor, stance: Tensor, touchdowns: Tensor, cadence: float, duty: float
) -> Footsteps:
    """At mid-stance each foot is at its place in ``stance``. ``touchdowns`` are when it lands, in strides."""
    strides = times[:, None] * cadence - touchdowns
    phase = strides - strides.floor()
    swing = ((phase - duty) / max(1 - duty, 1e-9)).clamp(0, 1)
    mid_stance, progress = times[:, None] + (duty / 2 - phase) / cadence, smooth_step(swing)
    old, new = (
        pos + rotations.rotate(quat, stance) for pos, quat in (travel(twist, mid_stance + s / cadence) for s in (0, 1))
    )
    return Footsteps(old.lerp(new, progress[..., None]), twist[2] * (mid_stance + progress / cadence), phase, swing)


@dataclass(frozen=True)
class Poses:
    root_pos: Tensor
    root_quat: Tensor
    joint_pos: Tensor
    contacts: Tensor
    miss: float
    """By how far a foot falls short, beyond what is allowed, m."""
