"""Synthetic gaits for any quadruped: footholds fixed in the world, and joint angles by inverse kinematics."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.configs.experiment import CommandSettings, SyntheticSettings
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.motion_data.clip import MAX_FRAMES, Clip
from legged_amp.motion_data.stepping import REACHED_M, command_grid, reach, smooth_step, travel
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot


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
GAITS = tuple(_PATTERNS)

# Lengths are in standing heights, so that gaits scale with the robot.
_CROUCH = 0.97
_MAX_STROKE = (1.05, 0.5)  # how far a planted foot may travel under the body: fore-aft, and sideways
_CADENCE_GAIN = 0.17
_FRAMES_PER_STRIDE = 40


def generate_gait(
    robot: Robot,
    gait: str,
    twist: tuple[float, float, float] = (0, 0, 0),
    seconds: float = 2.0,
    cadence_hz: float | None = None,
    lift: float = SyntheticSettings().lift,
) -> Clip:
    """A steady gait at ``twist``: forward m/s, leftward m/s and yaw rad/s."""
    if gait not in _PATTERNS:
        raise LeggedAmpError(f"There is no synthetic gait '{gait}'. {suggest(gait, GAITS)}")
    name = "synthetic {} {:.2f} {:+.2f} {:+.2f}".format(gait, *twist)
    if gait == "stand" and any(twist):
        raise LeggedAmpError(f"{name}: a robot that stands has no speed. Choose another gait.")
    kinematics = Kinematics(robot, dtype=torch.float64)
    pattern, height = _PATTERNS[gait], kinematics.standing_height
    stance_feet = kinematics.feet_b(kinematics.default_joint_pos)
    cadence = cadence_hz or _natural_cadence(pattern, twist, stance_feet, height)
    fps = max(100.0, _FRAMES_PER_STRIDE * cadence)
    if not 1 <= seconds * fps < MAX_FRAMES:
        raise LeggedAmpError(f"{name}: {seconds} s is not 2 to {MAX_FRAMES:,} frames. Change the length or the speed.")
    times = torch.arange(round(seconds * fps) + 1, dtype=torch.float64) / fps

    strides = times[:, None] * cadence - torch.tensor(pattern.touchdowns)[_corners(robot, stance_feet)]
    stride = strides.floor()
    swing = ((strides - stride - pattern.duty_factor) / max(1 - pattern.duty_factor, 1e-9)).clamp(0, 1)
    mid_stance = times[:, None] + (stride + pattern.duty_factor / 2 - strides) / cadence
    footholds = []
    for when in (mid_stance, mid_stance + 1 / cadence):
        pos, quat = travel(twist, when)
        footholds.append(pos + rotations.rotate(quat, stance_feet))
    feet_w = torch.lerp(footholds[0], footholds[1], smooth_step(swing)[..., None])
    feet_w[..., 2] = kinematics.foot_radius + lift * height * torch.sin(torch.pi * swing)

    root_pos, root_quat = travel(twist, times)
    root_pos[:, 2] = height * (1 if gait == "stand" else _CROUCH)
    feet_b = rotations.rotate_inverse(root_quat[:, None], feet_w - root_pos[:, None])
    return Clip(
        origin=name,
        robot=robot.name,
        fps=fps,
        joint_names=robot.joint_names,
        root_pos=root_pos.numpy(),
        root_quat_wxyz=root_quat.numpy(),
        joint_pos=_solve_joints(kinematics, feet_b, name).numpy(),
        notes={"contacts": (swing == 0).numpy(), "source": np.array(name)},
    )


def cover_commands(robot: Robot, gait: str, commands: CommandSettings, lift: float) -> list[Clip]:
    """One gait at a grid of velocities that spans the commands."""
    if gait == "stand":
        return [generate_gait(robot, gait)]
    return [generate_gait(robot, gait, twist, 1.5, lift=lift) for twist in command_grid(commands)]


def _corners(robot: Robot, feet: Tensor) -> Tensor:
    """Each foot's place in a pattern, from where it stands."""
    centred = feet - feet.mean(0)
    corners = 2 * (centred[:, 0] < 0) + (centred[:, 1] < 0)
    if sorted(corners.tolist()) != [0, 1, 2, 3]:
        raise LeggedAmpError(
            f"Synthetic gaits need four feet, one at each corner, which '{robot.name}' does not have. "
            "Give clips with --motions."
        )
    return corners


def _natural_cadence(pattern: _Pattern, twist: tuple[float, float, float], feet: Tensor, height: float) -> float:
    """Rises with speed, and is always quick enough to keep the feet within reach."""
    forward, leftward, yaw_rate = twist
    along = float((forward - yaw_rate * feet[:, 1]).abs().max())
    across = float((leftward + yaw_rate * feet[:, 0]).abs().max())
    natural = pattern.cadence * math.sqrt(9.81 / height) + _CADENCE_GAIN * math.hypot(forward, leftward) / height
    return max(natural, pattern.duty_factor * math.hypot(along / _MAX_STROKE[0], across / _MAX_STROKE[1]) / height)


def _solve_joints(kinematics: Kinematics, feet_b: Tensor, name: str) -> Tensor:
    """From the standing pose, so that knees keep their bend."""
    joint_pos, miss = reach(kinematics, feet_b, kinematics.default_joint_pos.repeat(len(feet_b), 1))
    if miss > REACHED_M:
        raise LeggedAmpError(
            f"{name}: the feet of '{kinematics.robot.name}' fall {miss * 1000:.1f} mm short of this gait. "
            "Lower the speed, raise the cadence, or give the robot a standing pose with more bend in the knees."
        )
    return joint_pos
