"""PyBullet: one thread, explicit PD torque, and no collisions within a robot."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from legged_amp.robots.model import Robot
from legged_amp.robots.state import RobotState
from legged_amp.sim.protocol import SimOptions, is_sane
from legged_amp.sim.pybullet_world import World

_LONGEST_STEP = 0.004  # explicit damping rings on longer ones
_SPACING_M = 3.0


class PyBulletSimulator:
    device = torch.device("cpu")

    def __init__(self, robot: Robot, options: SimOptions) -> None:
        options = replace(options, max_physics_dt=min(options.max_physics_dt, _LONGEST_STEP))
        self._substeps = options.substeps
        # The robots pass through each other, but overlapping ones would slow the search for contacts.
        rows, columns = np.divmod(np.arange(options.num_envs), math.ceil(math.sqrt(options.num_envs)))
        self._origins = _SPACING_M * np.stack([rows, columns, 0 * rows], 1)
        self._world = World(robot, self._origins, options.all_colliders, options.physics_dt)
        self._kp, self._kd, self._limit = (np.array(robot.per_joint(f)) for f in ("kp", "kd", "effort_limit"))
        # PyBullet gives the root's pose and velocity at its inertial frame.
        self._centre = np.array(robot.bodies[0].centre_of_mass)
        self._inertial_turn = Rotation.from_quat(robot.bodies[0].inertia_quat, scalar_first=True)
        # One NaN would spoil the world that all share, so it is kept out, and only reported.
        self._spoilt = np.zeros(options.num_envs, dtype=bool)

    def state(self) -> RobotState:
        api, client, bodies = self._world.api, self._world.client, self._world.bodies
        pos, quat = map(np.array, zip(*(api.getBasePositionAndOrientation(b, client) for b in bodies), strict=True))
        lin_vel, ang_vel = np.array([api.getBaseVelocity(body, client) for body in bodies]).swapaxes(0, 1)
        turn = Rotation.from_quat(quat) * self._inertial_turn.inv()
        lever = turn.apply(self._centre)
        root = [pos - lever - self._origins, turn.as_quat(scalar_first=True), lin_vel - np.cross(ang_vel, lever)]
        packed = np.concatenate([*root, turn.apply(ang_vel, inverse=True), *self._joint_states()], 1)
        packed[self._spoilt] = np.nan
        return RobotState(torch.from_numpy(packed).float())

    def set_state(self, mask: Tensor, state: RobotState) -> None:
        api, client = self._world.api, self._world.client
        for index in mask.nonzero()[:, 0].tolist():
            row = RobotState(state.packed[index].cpu().double())
            self._spoilt[index] = not is_sane(row)
            if self._spoilt[index]:
                continue
            body, turn = self._world.bodies[index], Rotation.from_quat(row.root_quat_w.numpy(), scalar_first=True)
            lever, ang_vel = turn.apply(self._centre), turn.apply(row.ang_vel_b.numpy())
            pos = row.root_pos_w.numpy() + lever + self._origins[index]
            api.resetBasePositionAndOrientation(body, pos, (turn * self._inertial_turn).as_quat(), client)
            api.resetBaseVelocity(body, row.lin_vel_w.numpy() + np.cross(ang_vel, lever), ang_vel, client)
            for joint, angle, rate in zip(
                self._world.joints, row.joint_pos.tolist(), row.joint_vel.tolist(), strict=True
            ):
                api.resetJointState(body, joint, angle, rate, client)

    def step(self, joint_targets: Tensor) -> None:
        api, client = self._world.api, self._world.client
        targets = joint_targets.cpu().numpy()
        self._spoilt |= ~np.isfinite(targets).all(1)
        for _ in range(self._substeps):
            joint_pos, joint_vel = self._joint_states()
            torques = np.clip(self._kp * (targets - joint_pos) - self._kd * joint_vel, -self._limit, self._limit)
            torques[self._spoilt] = 0
            for body, forces in zip(self._world.bodies, torques.tolist(), strict=True):
                api.setJointMotorControlArray(
                    body, self._world.joints, api.TORQUE_CONTROL, forces=forces, physicsClientId=client
                )
            api.stepSimulation(client)

    def close(self) -> None:
        self._world.close()

    def _joint_states(self) -> np.ndarray:
        """(2, envs, joints): angles, then rates."""
        world = self._world
        rows = [[s[:2] for s in world.api.getJointStates(body, world.joints, world.client)] for body in world.bodies]
        return np.array(rows).transpose(2, 0, 1)
