"""Whether a robot can have made a clip. This catches wrong units, axes, orders and robots."""

from dataclasses import replace

import numpy as np

from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.analysis.checks import ClipChecks
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.formats.reading import MisfitError
from legged_amp.motion_data.frame_rates import find_rate_problem
from legged_amp.robots.kinematics import Kinematics

_JOINT_LIMIT_SLACK_RAD = 0.35


def fit_to_robot(clip: Clip, kinematics: Kinematics) -> ClipChecks:
    """The checks of the clip, which has its joints in the robot's order."""
    robot = kinematics.robot
    if clip.robot != robot.name:
        raise MisfitError(f"{clip.origin}: it is a clip of the robot '{clip.robot}', not of '{robot.name}'.")
    if sorted(clip.joint_names) != sorted(robot.joint_names):
        odd = sorted(set(clip.joint_names) ^ set(robot.joint_names)) or ["a name is repeated"]
        raise LeggedAmpError(
            f"{clip.origin}: its joints are not those of '{robot.name}' ({', '.join(odd[:6])}). "
            "Name them as the URDF does."
        )
    if clip.joint_names != robot.joint_names:
        order = [clip.joint_names.index(name) for name in robot.joint_names]
        clip = replace(clip, joint_names=robot.joint_names, joint_pos=clip.joint_pos[:, order])
    checks = ClipChecks(clip, kinematics)
    if problem := _find_problem(checks, kinematics):
        raise MisfitError(f"{clip.origin}: {problem}")
    return checks


def _find_problem(checks: ClipChecks, kinematics: Kinematics) -> str | None:
    """Medians let a real clip's glitches and stunts through."""
    clip, size = checks.clip, kinematics.standing_height
    for joint, angle in zip(kinematics.robot.joints, np.median(clip.joint_pos.T.copy(), axis=1), strict=True):
        if not joint.lower - _JOINT_LIMIT_SLACK_RAD <= angle <= joint.upper + _JOINT_LIMIT_SLACK_RAD:
            return (
                f"'{joint.name}' stays near {angle:.2f}, and its range is {joint.lower:.2f} to {joint.upper:.2f}. "
                "Check that the angles are radians, and their order."
            )
    floor, uprightness = np.median(checks.soles.min(1)), -np.median(checks.posture.gravity_b[:, 2].numpy())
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
    travel = np.diff(clip.root_pos[:, :2], axis=0) * clip.fps
    planted = checks.foot_velocities[np.arange(1, len(clip.root_pos)), checks.soles[1:].argmin(1)]
    overtakes = (planted * travel).sum(-1) > 1.5 * np.square(travel).sum(-1)
    moves = np.linalg.norm(travel, axis=-1) > size / 2
    if (overtakes & moves).sum() > 0.7 * max(moves.sum(), len(moves) / 5):
        return (
            "the planted feet slide forward faster than the body moves. Check the quaternion order (--quat-order), "
            "that X is forward, and the joints' signs."
        )
    return None


def find_wrong_rate(clip: Clip, kinematics: Kinematics) -> str:
    """For a file that does not state its rate: why the clip cannot have the one assumed. Empty if it can."""
    posture = clip.posture(kinematics)
    feet, soles = kinematics.feet_w(posture.state).numpy(), posture.sole_heights.amin(-1).numpy()
    return find_rate_problem(clip.fps, clip.root_pos, feet, soles, kinematics.standing_height)
