"""The orders in which files list a robot's joints."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.clip import Clip, cut
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.roles import feet_by_leg

UNITREE_LEGS = ("FR", "FL", "RR", "RL")
# Unitree's SDK, most URDFs, ANYmal's, and the mirror image of that.
_USUAL_LEGS = (UNITREE_LEGS, ("FL", "FR", "RL", "RR"), ("FL", "RL", "FR", "RR"), ("FR", "RR", "FL", "RL"))
_MOST_FRAMES_TRIED = 5000
_CLEARLY_LESS, _NEGLIGIBLE_M_PER_S = 0.85, 0.003
_CORNERS = {"FL": "front_left", "FR": "front_right", "RL": "hind_left", "RR": "hind_right"}


def joint_order(robot: Robot, name: str) -> list[int]:
    """Isaac Sim numbers joints breadth first."""
    order = robot.joints_in_model_order
    return order if name == "urdf" else sorted(order, key=lambda joint: len(robot.chain(robot.joints[joint].body)))


def leg_joints(robot: Robot, legs: Sequence[str]) -> list[int] | None:
    """The joints of the given legs, each from the hip down. None unless the robot has four of three joints."""
    if [len(robot.chain(foot.body)) for foot in robot.feet] != [3] * 4 or len(robot.joints) != 12:
        return None
    return [joint for foot in leg_feet(robot, legs) for joint in robot.chain(robot.feet[foot].body)[::-1]]


def leg_feet(robot: Robot, legs: Sequence[str]) -> list[int]:
    feet = feet_by_leg(robot)
    return [feet[_CORNERS[leg]] for leg in legs]


def with_legs(clip: Clip, robot: Robot, order: Sequence[int], legs: Sequence[str]) -> Clip:
    """A clip whose columns were read in ``order``, as if they had been read as those legs."""
    return replace(clip, joint_pos=clip.joint_pos[:, order][:, np.argsort(leg_joints(robot, legs) or order)])


def likelier_legs(clip: Clip, robot: Robot, order: Sequence[int]) -> tuple[str, ...] | None:
    """The order of legs in which planted feet stay clearly stiller than in ``order``, and on the floor, if any."""
    if leg_joints(robot, UNITREE_LEGS) is None:
        return None
    if (spare := len(clip.root_pos) - _MOST_FRAMES_TRIED) > 0:
        clip = cut(clip, (spare // 2, spare // 2 + _MOST_FRAMES_TRIED))
    assumed = _stance_errors(clip, robot)
    errors = {legs: _stance_errors(with_legs(clip, robot, order, legs), robot) for legs in _USUAL_LEGS}
    best = min(errors, key=lambda legs: sum(errors[legs]))
    is_clear = sum(errors[best]) < _CLEARLY_LESS * sum(assumed) - _NEGLIGIBLE_M_PER_S
    return best if is_clear and errors[best][0] < assumed[0] + _NEGLIGIBLE_M_PER_S else None


def _stance_errors(clip: Clip, robot: Robot) -> tuple[float, float]:
    """Each foot's speed, and its distance from the floor as a speed, in the quarter of the time that it is lowest."""
    from legged_amp.robots.kinematics import kinematics_of

    kinematics = kinematics_of(robot)
    posture, size = clip.posture(kinematics), kinematics.standing_height
    soles = posture.sole_heights.numpy()
    soles = np.maximum(soles[1:], soles[:-1])
    planted = soles <= np.quantile(soles, 0.25, axis=0) + 0.002 * size
    speeds = np.linalg.norm(np.diff(kinematics.feet_w(posture.state).numpy(), axis=0), axis=-1) * clip.fps
    return float(speeds[planted].mean()), float(np.abs(soles[planted]).mean() * 2 * np.sqrt(GRAVITY / size))


def find_ball_joints(robot: Robot) -> list[list[int]]:
    """Some simulators treat three hinges in one place as a ball joint, and store its rotation vector."""
    by_link: dict[str, list[int]] = {}
    for index in robot.joints_in_model_order:
        by_link.setdefault(robot.bodies[robot.joints[index].body].name, []).append(index)
    axes = np.array(robot.per_joint("axis"))
    return [joints for joints in by_link.values() if len(joints) == 3 and np.allclose(axes[joints], np.eye(3))]


def as_hinge_angles(robot: Robot, joint_pos: np.ndarray) -> np.ndarray:
    angles = joint_pos.copy()
    for joints in find_ball_joints(robot):
        with warnings.catch_warnings(action="ignore"):  # at gimbal lock the angles are still a right answer
            angles[:, joints] = Rotation.from_rotvec(joint_pos[:, joints]).as_euler("XYZ")
    return angles
