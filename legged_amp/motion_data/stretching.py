"""A steady gait at another velocity: its strides are rescaled and steered, and planted feet stay planted."""

import math

import numpy as np
import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.stepping import Twist, reach, travel
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.state import RobotState

LEAST_LIFT = 0.22  # of the standing height
_FLOOR_QUANTILE, _TOP_QUANTILE = 0.2, 0.98
_MOST_RAISED, _MOST_QUICKENED = 3.0, 1.6
_PASSES = 6


def stretch_gait(name: str, states: RobotState, fps: float, twist: Twist, kinematics: Kinematics) -> Clip:
    """``states`` are a few strides that travel. Each foot is also put on the floor, and low steps are raised.

    Half of a gain in speed comes from the cadence. A slower gait keeps its cadence, since slow steps tip a robot over.
    """
    states = RobotState(states.packed.double())
    times = torch.arange(len(states.packed), dtype=torch.float64) / fps
    own_twist, root, turn = _about_the_mean_path(states, times)
    points = torch.cat(
        [root[:, None], root[:, None] + rotations.rotate(turn[:, None], kinematics.feet_b(states.joint_pos))], 1
    )
    gain = math.hypot(*twist[:2]) / float(own_twist[:2].norm())
    quickening = min(max(gain, 1) ** 0.5, _MOST_QUICKENED)
    points[..., :2] += _longer_strokes(points[..., :2], own_twist, times.new_tensor(twist) / quickening)
    _put_on_floor(points[..., 2], kinematics)
    root, feet = points[:, 0], points[:, 1:]
    joint_pos, _ = reach(
        kinematics, rotations.rotate_inverse(turn[:, None], feet - root[:, None]), states.joint_pos, _PASSES
    )
    path, heading = travel(twist, times / quickening)
    return Clip(
        origin="{} stretched to {:.2f} {:+.2f} {:+.2f}".format(name, *twist),
        robot=kinematics.robot.name,
        fps=min(fps * quickening, 2000),
        joint_names=kinematics.robot.joint_names,
        root_pos=(path + rotations.rotate(heading, root)).numpy(),
        root_quat_wxyz=rotations.multiply(heading, turn).numpy(),
        joint_pos=joint_pos.numpy(),
    )


def _about_the_mean_path(states: RobotState, times: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The mean twist, and the root's place and orientation as seen from a frame that follows it on the floor."""
    yaw = np.unwrap(rotations.heading(states.root_quat_w).numpy())
    yaw_rate = float((yaw[-1] - yaw[0]) / times[-1])
    frame = rotations.from_yaw(yaw.mean() + yaw_rate * (times - times.mean()))
    steps = rotations.rotate_inverse(frame[1:], states.root_pos_w.diff(dim=0))[:, :2]
    sway = torch.cat([steps[:1] * 0, (steps - steps.mean(0)).cumsum(0)])
    root = torch.cat([sway - sway.mean(0), states.root_pos_w[:, 2:]], 1)
    twist = torch.cat([steps.mean(0) / times[1], times.new_tensor([yaw_rate])])
    return twist, root, rotations.multiply(rotations.conjugate(frame), states.root_quat_w)


def _longer_strokes(points: Tensor, old: Tensor, new: Tensor) -> Tensor:
    """A planted foot moves with the floor, so its place along the stroke tells the time until mid-stance."""
    middle = points.mean(0)
    before, after = (twist[:2] + twist[2] * _to_the_left(middle) for twist in (old, new))
    seconds = ((points - middle) * before).sum(-1, keepdim=True) / before.square().sum(-1, keepdim=True).clamp(min=0.01)
    return seconds * (after - before) + seconds**2 / 2 * _to_the_left(new[2] * after - old[2] * before)


def _to_the_left(vectors: Tensor) -> Tensor:
    return torch.stack([-vectors[..., 1], vectors[..., 0]], -1)


def _put_on_floor(heights: Tensor, kinematics: Kinematics) -> None:
    """In place, on the root's height and then each foot's."""
    soles = heights[:, 1:] - kinematics.foot_radius
    floor = soles.quantile(_FLOOR_QUANTILE, dim=0)
    lifts = (soles - floor).clamp(min=0)
    raised = (LEAST_LIFT * kinematics.standing_height / lifts.quantile(_TOP_QUANTILE, dim=0)).clamp(1, _MOST_RAISED)
    heights[:, 0] -= floor.mean()
    heights[:, 1:] = kinematics.foot_radius + lifts * (1 + (raised - 1) * lifts / lifts.amax(0).clamp(min=1e-6))
