"""What synthetic and stretched gaits share: the velocities to show, the root's path, and inverse kinematics."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.configs.experiment import CommandSettings
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.roles import feet_by_leg, find_roles

Twist = tuple[float, float, float]
"""Forward m/s, leftward m/s and yaw rad/s."""
REACHED_M = 1e-6


def command_grid(commands: CommandSettings) -> list[Twist]:
    forward, leftward, turning = (
        np.linspace(low, high, min(most, 1 + math.ceil((high - low) / step - 1e-6))).tolist()
        for (low, high), step, most in zip(commands.ranges.values(), (0.3, 0.3, 1.0), (9, 3, 3), strict=True)
    )
    return list(product(forward, leftward, turning))


def travel(twist: Twist | Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
    """The root's pose along the arc of a steady twist, or of (..., 3) twists."""
    twist = torch.as_tensor(twist, dtype=times.dtype)
    yaw = twist[..., 2] * times
    chord = (times * torch.sinc(yaw / (2 * torch.pi)))[..., None] * twist * times.new_tensor([1, 1, 0])
    return rotations.rotate(rotations.from_yaw(yaw / 2), chord), rotations.from_yaw(yaw)


def smooth_step(share: Tensor) -> Tensor:
    """From 0 to 1, at rest at both ends."""
    share = share.clamp(0, 1)
    return share**2 * (3 - 2 * share)


def overreach(kinematics: Kinematics, root_pos: Tensor, root_quat: Tensor, feet: Tensor, joint_pos: Tensor) -> Tensor:
    """How far a biped's root must sink in each frame, so no leg is longer than in ``joint_pos`` or when standing."""
    poses = (joint_pos, kinematics.default_joint_pos)
    return torch.minimum(*(excess_height(kinematics, root_pos, root_quat, feet, pose) for pose in poses)).amax(-1)


def excess_height(
    kinematics: Kinematics, root_pos: Tensor, root_quat: Tensor, feet: Tensor, joint_pos: Tensor
) -> Tensor:
    """(..., feet): how far the root must sink for each leg to be as long as in ``joint_pos``."""
    robot = kinematics.robot
    roles, pose, sides = find_roles(robot), Frames.at_default(robot), feet_by_leg(robot)
    hips = torch.from_numpy(
        np.concatenate([pose.link_origin(roles[f"{side}_hip"]) for side in sorted(sides, key=sides.__getitem__)])
    )
    squared = (kinematics.feet_b(joint_pos) - hips).square().sum(-1)
    legs = root_pos[..., None, :] + rotations.rotate(root_quat[..., None, :], hips) - feet
    return legs[..., 2] - (squared - legs[..., :2].square().sum(-1)).maximum(squared / 2).sqrt()


def reach(
    kinematics: Kinematics,
    feet_b: Tensor,
    joint_pos: Tensor,
    passes: int = 60,
    held: Sequence[int] = (),
) -> tuple[Tensor, float]:
    """Angles near ``joint_pos`` for the places, by damped Gauss-Newton, and the worst miss in metres.

    The places are (frames, feet, 3), or (frames, feet, spheres, 3) to tilt the soles too. ``held`` joints stay still.
    """
    locate = kinematics.spheres_b if feet_b.dim() == 4 else kinematics.feet_b
    lower, upper = (feet_b.new_tensor(kinematics.robot.per_joint(end)) for end in ("lower", "upper"))
    identity = torch.eye(len(lower), dtype=feet_b.dtype)
    nudge = 1e-6
    for _ in range(passes):
        reached = locate(joint_pos).flatten(1)
        error = feet_b.flatten(1) - reached
        if error.abs().max() < REACHED_M:
            break
        jacobian_t = (locate(joint_pos[:, None] + nudge * identity).flatten(2) - reached[:, None]) / nudge
        jacobian_t[:, list(held)] = 0
        damping = (0.01 * kinematics.standing_height) ** 2 * identity
        step = torch.linalg.solve(jacobian_t @ jacobian_t.mT + damping, jacobian_t @ error[..., None])[..., 0]
        joint_pos = (joint_pos + step.clamp(-0.3, 0.3)).clamp(lower, upper)
    return joint_pos, float(error.abs().max())
