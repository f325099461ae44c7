"""Rotor inertia, which Bullet lacks.

Added to a link's own inertia, it also resists the turning of the joints above, and a trot comes out a tenth too fast.
So for parallel joints, as in hip and knee, a torque cancels that excess. It comes from the joints' recent acceleration.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot

_NEWEST_SHARE = 0.45  # below a half, the feedback is stable on a limb of any length and lightness


class ExcessInertia:
    def __init__(self, robot: Robot, count: int, physics_dt: float) -> None:
        turns = Frames.at_default(robot).turns[0]
        axes = np.array([turns[joint.body] @ joint.axis for joint in robot.joints])
        spins, armature = np.zeros((len(axes), len(axes))), np.diag(robot.per_joint("armature"))
        for row, joint in enumerate(robot.joints):
            # Only an unbroken run of parallel joints stays parallel in every pose.
            for above in robot.chain(joint.body):
                if abs(axes[above] @ axes[row]) < 0.999:
                    break
                spins[row, above] = np.sign(axes[above] @ axes[row])
        self._torque_per_change = (spins.T @ armature @ spins - armature) / physics_dt
        self.torques = np.zeros((count, len(axes)))

    def follow(self, change_of_rates: np.ndarray) -> None:
        """Call after each physics step."""
        self.torques += _NEWEST_SHARE * (np.nan_to_num(change_of_rates) @ self._torque_per_change - self.torques)


def with_armature(robot: Robot) -> tuple[Robot, list[list[float]]]:
    """The robot, and each joint's link's principal moments with the armature added about the joint's axis.

    No solid has such moments, and the URDF loader would refuse them: the model takes their axes alone.
    """
    bodies, moments = list(robot.bodies), []
    for joint in robot.joints:
        body = bodies[joint.body]
        turn = Rotation.from_quat(body.inertia_quat, scalar_first=True).as_matrix()
        values, axes = np.linalg.eigh(turn * body.inertia @ turn.T + joint.armature * np.outer(joint.axis, joint.axis))
        quat = Rotation.from_matrix(axes * np.sign(np.linalg.det(axes))).as_quat(scalar_first=True)
        bodies[joint.body] = body.model_copy(update={"inertia_quat": tuple(quat)})
        moments.append(values.tolist())
    return robot.model_copy(update={"bodies": tuple(bodies)}), moments
