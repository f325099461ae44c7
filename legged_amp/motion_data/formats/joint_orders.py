"""The orders in which files list a robot's joints."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.robots.model import Robot
from legged_amp.robots.roles import feet_by_leg

UNITREE_LEGS = ("FR", "FL", "RR", "RL")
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
