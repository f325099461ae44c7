"""A simulator whose state lives in shared arrays. Resets are queued there, and flushed by the next step."""

import mmap
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor

from legged_amp.robots.actuators import motor_table
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.state import RobotState
from legged_amp.sim.options import RandomizedPhysics, SimOptions
from legged_amp.sim.protocol import ABSURD, Simulator
from legged_amp.sim.workers.process import Worker
from legged_amp.sim.workers.serving import Arrays

_START_UP_PATIENCES = 5  # Isaac Gym compiles an extension on first use
_SHORTEST_STEP = 0.0005


class SharedSimulator(Simulator):
    """Call ``start_workers`` or ``run_here`` before stepping."""

    device = torch.device("cpu")

    def __init__(self, robot: Robot, options: SimOptions) -> None:
        self._count, self._joints, self._patience_s = options.num_envs, len(robot.joints), options.patience_s
        size = Arrays.size(self._count, self._joints)
        self._file = _nameless_file()
        self._file.truncate(size)
        self.arrays = Arrays(mmap.mmap(self._file.fileno(), size), self._count, self._joints)
        self._workers: list[Worker] = []
        self._step_here: Callable[[], None] | None = None
        # One NaN would spoil the world that all share, so it is kept out, and only reported.
        self._spoilt = np.zeros(self._count, dtype=bool)
        kinematics = Kinematics(robot)
        randomized = options.randomized or RandomizedPhysics.nominal(self._count)
        self.arrays.motors[:] = motor_table(robot, options.realistic_actuators, randomized.motor_factors)
        self.joint_friction = [joint.friction * options.realistic_actuators for joint in robot.joints]
        self.arrays.bodies[:] = np.column_stack([randomized.friction, randomized.payload, randomized.centre_shift])
        self.arrays.twist_friction[:] = randomized.twist_friction
        self._rest = kinematics.at_rest(kinematics.default_joint_pos).packed.numpy()
        self.arrays.state[:], self.arrays.reset[:] = self._rest, True

    def stable_options(self, robot: Robot, options: SimOptions, longest_step: float, most_damping: float) -> SimOptions:
        """With steps so short that no joint's ``kd dt / inertia`` passes ``most_damping``, or PD torque diverges."""
        inertia = np.array([joint.armature + min(robot.bodies[joint.body].inertia) for joint in robot.joints])
        stable = most_damping / max(float((self.arrays.motors[1] / inertia).max()), 1e-9)
        return replace(options, max_physics_dt=min(options.max_physics_dt, longest_step, max(stable, _SHORTEST_STEP)))

    def start_workers(
        self, count: int, name: str, command: Sequence[str], environment: Mapping[str, str], config: dict[str, Any]
    ) -> None:
        try:
            for rows in pairwise(np.linspace(0, self._count, count + 1).round().astype(int).tolist()):
                share = {"total": self._count, "joints": self._joints, "rows": rows}
                self._workers.append(Worker(name, command, environment, config | share, self._file.fileno()))
            for worker in self._workers:
                worker.wait(_START_UP_PATIENCES * self._patience_s)
        except BaseException:
            self.close()
            raise

    def run_here(self, step: Callable[[], None]) -> None:
        self._step_here = step

    def state(self) -> RobotState:
        packed = self.arrays.state.copy()
        packed[self._spoilt] = np.nan
        return RobotState(torch.from_numpy(packed))

    def set_state(self, mask: Tensor, state: RobotState) -> None:
        ids = np.flatnonzero(mask.cpu().numpy())
        if len(ids):
            rows = state.packed.cpu().numpy()[ids]
            self._spoilt[ids] = spoilt = ~np.isfinite(rows).all(1) | (np.abs(rows[:, 2:]) >= ABSURD).any(1)
            self.arrays.state[ids], self.arrays.reset[ids] = np.where(spoilt[:, None], self._rest, rows), True

    def step(self, joint_targets: Tensor) -> None:
        targets = self.arrays.targets
        targets[:] = joint_targets.cpu().numpy()
        if not np.isfinite(targets).all():
            self._spoilt |= ~np.isfinite(targets).all(1)
            targets[self._spoilt] = 0
        if self._step_here:
            self._step_here()
        for worker in self._workers:
            worker.ask()
        for worker in self._workers:
            worker.wait(self._patience_s)
        self.arrays.reset[:] = False

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        self._file.close()


def _nameless_file() -> IO[bytes]:
    return os.fdopen(os.memfd_create("legged-amp"), "r+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()
