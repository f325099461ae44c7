"""A real robot's joint targets, sent to its model."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
import torch

from legged_amp.deploy.unitree.logs import RobotLog
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture
from legged_amp.robots.touching import GroundTouch
from legged_amp.sim.mujoco_model import build_model
from legged_amp.sim.options import SimOptions

_PHYSICS_DT, _IMMOVABLE, _HANGS_AT_M = 0.002, 1e6, 3.0


@dataclass(frozen=True)
class Replay:
    log: RobotLog
    joint_pos: np.ndarray
    """The model's, row for row with the log."""
    is_driven: np.ndarray

    @property
    def differences(self) -> dict[str, float]:
        """RMS, while the motors hold targets. The greatest comes first."""
        errors = np.sqrt(np.square(self.joint_pos - self.log.joint_pos)[self.is_driven].mean(0))
        return {self.log.joint_names[joint]: float(errors[joint]) for joint in np.argsort(-errors)}


def replay(log: RobotLog, robot: Robot, hung: bool) -> Replay:
    """The trunk is held at the logged orientation, or a robot that has no feedback would soon fall."""
    if sorted(log.joint_names) != sorted(robot.joint_names):
        raise LeggedAmpError(f"{log.path}: its joints are not those of '{robot.name}'. Give its spec as --robot.")
    is_driven = np.array([any(log.gains[mode][0]) for mode in log.modes])
    if not is_driven.any():
        raise LeggedAmpError(f"{log.path}: the robot was never stood up, so it has no targets. Give another log.")
    models = {mode: _model(robot, log, mode, hung) for mode in set(log.modes)}
    data, joint_pos = mujoco.MjData(models[log.modes[0]]), log.joint_pos.copy()
    joints = [data.model.joint(name) for name in log.joint_names]
    angles, rates = np.array([(joint.qposadr[0], joint.dofadr[0]) for joint in joints]).T
    order = [log.joint_names.index(name) for name in robot.joint_names]
    for row in np.flatnonzero(is_driven[:-1]).tolist():
        if row == 0 or not is_driven[row - 1]:  # where a limp robot comes to lie says little of its model
            mujoco.mj_resetData(data.model, data)
            data.qpos[angles], data.qvel[rates] = log.joint_pos[row], log.joint_vel[row]
            data.qpos[2] = (
                _HANGS_AT_M if hung else _resting_height(robot, log.quat_wxyz[row], log.joint_pos[row, order])
            )
        seconds, data.qpos[3:7] = log.seconds[row + 1] - log.seconds[row], log.quat_wxyz[row]
        mujoco.mju_normalize4(data.qpos[3:7])
        mujoco.mju_subQuat(data.qvel[3:6], log.quat_wxyz[row + 1], data.qpos[3:7])
        data.qvel[3:6] /= seconds
        data.ctrl[: len(order)] = log.targets[row, order]
        mujoco.mj_step(models[log.modes[row]], data, max(1, round(seconds / _PHYSICS_DT)))
        joint_pos[row + 1] = data.qpos[angles]
    return Replay(log, joint_pos, is_driven)


def _model(robot: Robot, log: RobotLog, mode: str, hung: bool) -> Any:
    gains = {name: {"kp": kp, "kd": kd} for name, kp, kd in zip(log.joint_names, *log.gains[mode], strict=True)}
    robot = robot.model_copy(update={"joints": tuple(j.model_copy(update=gains[j.name]) for j in robot.joints)})
    model = build_model(robot, SimOptions(1, _PHYSICS_DT, _PHYSICS_DT, realistic_actuators=True))
    model.dof_armature[0 if hung else 3 : 6] = _IMMOVABLE
    return model


def _resting_height(robot: Robot, quat_wxyz: np.ndarray, joint_pos: np.ndarray) -> float:
    kinematics = Kinematics(robot)
    state = kinematics.at_rest(torch.tensor(joint_pos[None]).float())
    state.root_quat_w[:] = torch.tensor(quat_wxyz)
    return float(state.root_pos_w[0, 2] - GroundTouch(robot, CPU).lowest(Posture(state, kinematics))[0])
