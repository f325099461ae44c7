"""Some simulators treat three hinges in one place as a ball joint, and store its rotation vector."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.robots.model import Robot


def find_ball_joints(robot: Robot) -> list[list[int]]:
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
