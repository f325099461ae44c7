"""Whether a robot can have made a clip. This catches wrong units, axes, orders and robots."""

from dataclasses import replace

import numpy as np
import torch

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import Kinematics

_JOINT_LIMIT_SLACK_RAD = 0.35
_MOST_FRAMES = 5000


class MisfitError(LeggedAmpError):
    """The file is whole, but does not suit this robot."""


class OtherBodyError(MisfitError):
    """It has another number of joints or legs."""


def fit_to_robot(clip: Clip, kinematics: Kinematics) -> Clip:
    """The clip with its joints in the robot's order."""
    robot = kinematics.robot
    if clip.robot != robot.name:
        raise MisfitError(f"{clip.origin}: it is a clip of the robot '{clip.robot}', not of '{robot.name}'.")
    if sorted(clip.joint_names) != sorted(robot.joint_names):
        odd = sorted(set(clip.joint_names) ^ set(robot.joint_names)) or ["a name is repeated"]
        raise LeggedAmpError(
            f"{clip.origin}: its joints are not those of '{robot.name}' ({', '.join(odd[:6])}). "
            "Name them as the URDF does."
        )
    order = [clip.joint_names.index(name) for name in robot.joint_names]
    clip = replace(clip, joint_names=robot.joint_names, joint_pos=clip.joint_pos[:, order])
    if problem := _find_problem(clip, kinematics):
        raise MisfitError(f"{clip.origin}: {problem}")
    return clip


def _find_problem(clip: Clip, kinematics: Kinematics) -> str | None:
    """Medians let a real clip's glitches and stunts through."""
    # Pairs of neighbouring frames, spread over the clip.
    rows = np.unique(np.linspace(0, len(clip.root_pos) - 2, _MOST_FRAMES).astype(int)[:, None] + (0, 1))
    sample = replace(clip, **{key: getattr(clip, key)[rows] for key in ("root_pos", "root_quat_wxyz", "joint_pos")})
    for joint, angle in zip(kinematics.robot.joints, np.median(sample.joint_pos, axis=0), strict=True):
        if not joint.lower - _JOINT_LIMIT_SLACK_RAD <= angle <= joint.upper + _JOINT_LIMIT_SLACK_RAD:
            return (
                f"'{joint.name}' stays near {angle:.2f}, and its range is {joint.lower:.2f} to {joint.upper:.2f}. "
                "Check that the angles are radians, and their order."
            )
    posture, size = sample.posture(kinematics), kinematics.standing_height
    floor, uprightness = float(posture.sole_heights.amin(-1).median()), -posture.gravity_b[:, 2].median()
    if uprightness < -0.3:
        return "the robot is mostly upside down. Check the quaternion order (--quat-order), and that Z is up."
    if uprightness < 0.5 and abs(floor) > size / 4:  # one that truly lies down does so on the floor
        return "the robot lies on its side in the air. Check the quaternion order (--quat-order), and that Z is up."
    if not -0.5 <= floor / size <= 3:
        return (
            f"the lowest foot stays near z = {floor:.2f} m. Check that positions are metres with Z up and the "
            "floor at 0, and the quaternion order (--quat-order)."
        )
    # An upright robot's xyzw, read as wxyz, is a half turn. The planted feet then run ahead of the body.
    travel = posture.state.root_pos_w[:, :2].diff(dim=0) * clip.fps
    feet_velocity = kinematics.feet_w(posture.state)[..., :2].diff(dim=0) * clip.fps
    planted = feet_velocity[torch.arange(len(travel)), posture.sole_heights[1:].argmin(-1)]
    overtakes = (planted * travel).sum(-1) > 1.5 * travel.square().sum(-1)
    adjacent = torch.tensor(np.diff(rows) == 1)
    moves = adjacent & (travel.norm(dim=-1) > size / 2)
    if (overtakes & moves).sum() > 0.7 * max(moves.sum().item(), adjacent.sum().item() / 5):
        return (
            "the planted feet slide forward faster than the body moves. Check the quaternion order (--quat-order), "
            "that X is forward, and the joints' signs."
        )
    return None
