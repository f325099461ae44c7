"""A steady gait at another velocity: its strides are rescaled and steered, and planted feet stay planted."""

import math

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from legged_amp import rotations
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.stepping import Twist, reach, travel
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.state import RobotState

LEAST_LIFT = 0.22  # of the standing height
_FLOOR_QUANTILE, _TOP_QUANTILE = 0.2, 0.98
_MOST_RAISED, _MOST_QUICKENED = 3.0, 1.6
_CADENCE_SHARE, _MOST_LENGTHENED = 1 / 3, 1.4
_PASSES = 6
_PLANTED_BELOW_M, _LIFTED_ABOVE_M = 0.0075, 0.0225
_DRIFT_SECONDS = 0.25


def stretch_gait(
    name: str, states: RobotState, fps: float, twist: Twist, kinematics: Kinematics, mend: bool = True
) -> Clip:
    """``states`` are a few strides that travel. Each foot is also put on the floor, and low steps are raised.

    Part of a gain in speed comes from the cadence. A slower gait keeps its cadence, since slow steps tip a robot over.
    ``mend`` also stops planted feet from skating, keeps the body within the legs' reach, calms it at lower speeds, and
    stays nearer to the gait's own cadence.
    """
    states = RobotState(states.packed.double())
    times = torch.arange(len(states.packed), dtype=torch.float64) / fps
    own_twist, root, turn = _about_the_mean_path(states, times)
    points = torch.cat(
        [root[:, None], root[:, None] + rotations.rotate(turn[:, None], kinematics.feet_b(states.joint_pos))], 1
    )
    gain = math.hypot(*twist[:2]) / float(own_twist[:2].norm())
    quickening = max(gain**_CADENCE_SHARE, gain / _MOST_LENGTHENED) if mend else gain**0.5
    quickening = min(max(quickening, 1), _MOST_QUICKENED)
    if mend:
        points[:, 0], turn = _calmed(root, turn, min(gain, 1) ** 0.5)
    points[..., :2] += _longer_strokes(points[..., :2], own_twist, times.new_tensor(twist) / quickening)
    _put_on_floor(points[..., 2], kinematics)
    if mend:
        # Lifted out of the floor with its feet, the body may be so high that the legs have no stroke left.
        points[:, 0, 2] -= (points[:, 0, 2].mean() - root[:, 2].mean().clamp(min=kinematics.standing_height)).relu()
        points[:, 1:, :2] += _against_skate(points[:, 1:], times.new_tensor(twist) / quickening, fps, kinematics)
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


def _calmed(root: Tensor, turn: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """With that share of the body's bounce, sway and rocking."""
    turn = torch.where(turn[:, :1] < 0, -turn, turn)
    return root.mean(0).lerp(root, share), torch.nn.functional.normalize(turn.mean(0).lerp(turn, share), dim=1)


def _against_skate(feet: Tensor, twist: Tensor, fps: float, kinematics: Kinematics) -> Tensor:
    """The horizontal shifts that hold each planted foot still. What it slid, it now covers in the air."""
    soles, places = (feet[..., 2] - kinematics.foot_radius)[..., None], feet[..., :2]
    lifted = ((soles - _PLANTED_BELOW_M) / (_LIFTED_ABOVE_M - _PLANTED_BELOW_M)).clamp(0, 1)
    lifted = (lifted[1:] + lifted[:-1]) / 2
    skate = (1 - lifted) * (places.diff(dim=0) + (twist[:2] + twist[2] * _to_the_left(places[1:])) / fps)
    steps = lifted * skate.sum(0) / lifted.sum(0).clamp(min=1) - skate
    shifts = torch.cat([steps[:1] * 0, steps.cumsum(0)])
    # Strides differ, so the shifts wander, and the feet would wander from under the body.
    return shifts - torch.from_numpy(gaussian_filter1d(shifts.numpy(), _DRIFT_SECONDS * fps, axis=0))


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
