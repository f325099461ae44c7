"""PyBullet's control step for a share of the robots, with explicit PD torque."""

import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.robots.frames import Frames
from legged_amp.robots.model import Robot
from legged_amp.sim.workers.pybullet_world import World
from legged_amp.sim.workers.serving import Arrays, serve

_SPACING_M = 3.0
_ROBOTS_PER_WORLD = 32  # in larger worlds each robot costs more
_NEWEST_SHARE = 0.45  # below a half, the feedback is stable on a limb of any length and lightness


class Stepper:
    def __init__(self, config: dict[str, Any], arrays: Arrays) -> None:
        robot, starts = Robot.model_validate(config["robot"]), range(0, len(arrays.state), _ROBOTS_PER_WORLD)
        self._groups = [_Group(robot, config, arrays, slice(start, start + _ROBOTS_PER_WORLD)) for start in starts]

    def __call__(self) -> None:
        for group in self._groups:
            group.step()

    def close(self) -> None:
        for group in self._groups:
            group.world.close()


class _Group:
    def __init__(self, robot: Robot, config: dict[str, Any], arrays: Arrays, rows: slice) -> None:
        self._state, self._targets, self._reset = arrays.state[rows], arrays.targets[rows], arrays.reset[rows]
        self._decimation, count = config["decimation"], len(self._state)
        # The robots pass through each other, but overlapping ones would slow the search for contacts.
        self._origins = _SPACING_M * np.stack([*np.divmod(range(count), math.ceil(count**0.5)), np.zeros(count)], 1)
        self.world = World(robot, self._origins, arrays.bodies[rows], config)
        self.world.set_twist_friction(robot, arrays.twist_friction[rows].tolist())
        self._origins *= not config["terrain"]  # on terrain, place matters
        self._kp, self._kd, self._limit, self._stall, self._slope = arrays.motors[:, rows]
        self._excess = _ExcessInertia(robot, count, config["dt"])
        # PyBullet gives the root's pose and velocity at its inertial frame.
        self._centre = robot.bodies[0].centre_of_mass + arrays.bodies[rows, 2:].astype(float)
        self._inertial_turn = Rotation.from_quat(robot.bodies[0].inertia_quat, scalar_first=True)

    def step(self) -> None:
        api, client = self.world.api, self.world.client
        for index in np.flatnonzero(self._reset):
            self._restart(index)
            self._excess.torques[index] = 0
        joint_pos, joint_vel = np.split(self._state[:, 13:], 2, axis=1)
        for _ in range(self._decimation):
            wanted, lost = self._kp * (self._targets - joint_pos) - self._kd * joint_vel, self._slope * joint_vel
            torques = wanted.clip(-self._stall - lost, self._stall - lost).clip(-self._limit, self._limit)
            for body, forces in zip(
                self.world.bodies, np.nan_to_num(torques + self._excess.torques).tolist(), strict=True
            ):
                api.setJointMotorControlArray(
                    body, self.world.joints, api.TORQUE_CONTROL, forces=forces, physicsClientId=client
                )
            api.stepSimulation(client)
            before, (joint_pos, joint_vel) = joint_vel, self._joint_states()
            self._excess.follow(joint_vel - before)
        self._state[:] = np.concatenate([*self._root_states(), joint_pos, joint_vel], 1)

    def _restart(self, index: np.intp) -> None:
        api, client, body = self.world.api, self.world.client, self.world.bodies[index]
        pos, quat, lin_vel, spin, joints = np.split(self._state[index].astype(float), [3, 7, 10, 13])
        turn = Rotation.from_quat(quat, scalar_first=True)
        lever, ang_vel = turn.apply(self._centre[index]), turn.apply(spin)
        api.resetBasePositionAndOrientation(
            body, pos + lever + self._origins[index], (turn * self._inertial_turn).as_quat(), client
        )
        api.resetBaseVelocity(body, lin_vel + np.cross(ang_vel, lever), ang_vel, client)
        for joint, angle, rate in zip(self.world.joints, *joints.reshape(2, -1).tolist(), strict=True):
            api.resetJointState(body, joint, angle, rate, client)

    def _root_states(self) -> list[np.ndarray]:
        api, client, bodies = self.world.api, self.world.client, self.world.bodies
        pos, quat = map(np.array, zip(*(api.getBasePositionAndOrientation(b, client) for b in bodies), strict=True))
        lin_vel, ang_vel = np.array([api.getBaseVelocity(body, client) for body in bodies]).swapaxes(0, 1)
        # A robot that blew up shows it in its position, and must not stop the others' conversion.
        turn = Rotation.from_quat(np.where(np.isfinite(quat), quat, 0.5)) * self._inertial_turn.inv()
        lever = turn.apply(self._centre)
        spin = turn.apply(ang_vel, inverse=True)
        return [pos - lever - self._origins, turn.as_quat(scalar_first=True), lin_vel - np.cross(ang_vel, lever), spin]

    def _joint_states(self) -> np.ndarray:
        """(2, robots, joints): angles, then rates."""
        world = self.world
        rows = [[s[:2] for s in world.api.getJointStates(body, world.joints, world.client)] for body in world.bodies]
        return np.array(rows).transpose(2, 0, 1)


class _ExcessInertia:
    """Bullet has no armature, so it is added to each link's inertia, where it also resists the joints above.

    A trot would come out a tenth too fast. For parallel joints, a torque from their recent acceleration cancels that.
    """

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


if __name__ == "__main__":
    serve(Stepper)
