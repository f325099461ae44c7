"""The motors: their gains as an experiment sets them, and the torque that they give."""

from fnmatch import fnmatchcase

import numpy as np
import torch
from torch import Tensor

from legged_amp.configs.experiment import ActuatorSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.model import Robot

_EASY_SHARE = 0.5


def with_actuator_settings(robot: Robot, settings: ActuatorSettings) -> Robot:
    changes: dict[str, dict[str, float]] = {name: {} for name in robot.joint_names}
    for joint in robot.joints if settings.deployed_gains else ():
        deployed = {"kp": joint.deployed_kp, "kd": joint.deployed_kd}
        changes[joint.name] = {field: value for field, value in deployed.items() if value is not None}
    for field in ("kp", "kd", "friction"):
        for pattern, value in (getattr(settings, field) or {}).items():
            for name in _matching(pattern, robot, field):
                changes[name][field] = value
    joints = tuple(joint.model_copy(update=changes[joint.name]) for joint in robot.joints)
    return robot.model_copy(update={"joints": joints})


def _matching(pattern: str, robot: Robot, field: str) -> list[str]:
    """legged_gym's users give a part of a name, and Isaac Lab's write ``.*`` for ``*``."""
    wildcard = f"*{pattern.replace('.*', '*')}*"
    if names := [name for name in robot.joint_names if fnmatchcase(name, wildcard)]:
        return [pattern] if pattern in names else names
    raise LeggedAmpError(
        f"'actuators.{field}': '{pattern}' matches no joint of '{robot.name}'. "
        f"Give a part of a name, with * for any text. The joints are: {', '.join(robot.joint_names)}."
    )


def motor_table(robot: Robot, realistic: bool, factors: np.ndarray) -> np.ndarray:
    """(5, envs, J): kp, kd, effort limit, stall torque and torque slope. ``factors`` are on the first three."""
    table = np.array([robot.per_joint(field) for field in ("kp", "kd", "effort_limit", "stall_torque", "torque_slope")])
    table[-1] *= realistic
    return factors[[0, 1, 2, 2, 2]] * table[:, None]


class Motors:
    """The law that every engine applies, for measures and rewards."""

    def __init__(self, table: np.ndarray, device: torch.device = CPU) -> None:
        self.kp, self.kd, self.effort_limit, self._stall, self._slope = torch.tensor(table).float().to(device)

    def torques(self, targets: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        wanted, lost = self._wanted(targets, joint_pos, joint_vel), self._slope * joint_vel
        return wanted.clamp(-self._stall - lost, self._stall - lost).clamp(-self.effort_limit, self.effort_limit)

    def strain(self, targets: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        """The mean share of its limit that a motor is asked for beyond an easy one. It grows on past the limit."""
        asked = self._wanted(targets, joint_pos, joint_vel).abs() / self.effort_limit
        return (asked - _EASY_SHARE).clamp(min=0).mean(-1)

    def _wanted(self, targets: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> Tensor:
        return self.kp * (targets - joint_pos) - self.kd * joint_vel
