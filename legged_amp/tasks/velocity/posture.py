"""Whether a biped carries itself as its clips do at that speed: the stance knee, the pelvis and the arms."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from legged_amp.motion_data.analysis.segments import twist_distance
from legged_amp.motion_data.analysis.strides import Stride, sphere_places
from legged_amp.robots.kinematics import CPU, BodyPoints, Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.roles import find_roles, knees
from legged_amp.robots.state import RobotState
from legged_amp.tasks.exam import Figures
from legged_amp.tasks.steering import Command

POSTURE = {"stance_knee_rad": "stance knee", "pelvis_height_m": "pelvis's height", "arm_swing_m": "arms' swing"}
_KNEE_RAD, _HEIGHT, _LEAST_SWING, _SHARE_OF_SWING = 0.2, 0.04, 0.06, 0.5  # the middle two in standing heights
_PLANTED_BELOW = 0.15  # of a foot's greatest speed
_NEAR_M_PER_S, _NEAR_SHARE, _LEAST_STEADY_STRIDES, _MOST_STRIDES = 0.25, 0.2, 1.0, 64


class PostureJudge:
    def __init__(self, kinematics: Kinematics, strides: Sequence[Stride]) -> None:
        robot, self._kinematics, self._strides = kinematics.robot, kinematics, strides
        self._knees, signs = knees(robot)
        self._signs = torch.tensor(signs)
        hands = [(link.body, link.pos) for role, link in find_roles(robot).items() if role.endswith("hand")]
        self._hands = BodyPoints(robot, hands, CPU, torch.float32) if hands else None

    def measure(self, states: RobotState) -> Figures:
        """Of one or more whole strides. The swing is how far a hand goes fore and aft."""
        states = RobotState(states.packed.float())
        posture = Posture(states, self._kinematics)
        # By speed and not by height, since a captured foot may swing within a centimetre of the floor.
        speeds = torch.gradient(sphere_places(states, self._kinematics), dim=0)[0].norm(dim=-1).amin(-1)
        is_planted = speeds <= speeds.amin(0).lerp(speeds.quantile(0.98, dim=0), _PLANTED_BELOW)
        ahead = self._hands(states.joint_pos)[..., 0] if self._hands else None
        return {
            "stance_knee_rad": float((self._signs * states.joint_pos[:, self._knees])[is_planted].median()),
            "pelvis_height_m": float(posture.height.mean()),
            "arm_swing_m": None if ahead is None else float((ahead.quantile(0.98, 0) - ahead.quantile(0.02, 0)).mean()),
        }

    def of_the_clips(self, command: Command) -> Figures:
        """Each measure's mean and tolerance. A turn has none, nor has a speed with no steady stride near it."""
        within = max(_NEAR_M_PER_S, _NEAR_SHARE * abs(command[0]))
        near = [stride for stride in self._strides if twist_distance(stride.twist, torch.tensor(command)) < within]
        if sum(stride.steadiness for stride in near) < _LEAST_STEADY_STRIDES or not command[0] or any(command[1:]):
            return {}
        near, figures = sorted(near, key=lambda stride: -stride.weight)[:_MOST_STRIDES], Figures()
        measured, weights = [self.measure(stride.states) for stride in near], [stride.weight for stride in near]
        size = self._kinematics.standing_height
        for key in (key for key in POSTURE if measured[0][key] is not None):
            values = np.array([row[key] for row in measured])
            mean = float(np.average(values, weights=weights))
            usual = {"stance_knee_rad": _KNEE_RAD, "pelvis_height_m": _HEIGHT * size}
            tolerance = usual.get(key, max(_LEAST_SWING * size, _SHARE_OF_SWING * mean))
            spread = math.sqrt(np.average(np.square(values - mean), weights=weights))
            figures |= {f"reference_{key}": mean, f"tolerance_{key}": tolerance + spread}
        return figures


def unlike_the_clips(row: Figures) -> list[str]:
    """The keys of the measures that are off, in a steady command's figures."""
    judged = [key for key in POSTURE if row.get(key) is not None and f"reference_{key}" in row]
    return [key for key in judged if abs(row[key] - row[f"reference_{key}"]) > row[f"tolerance_{key}"]]
