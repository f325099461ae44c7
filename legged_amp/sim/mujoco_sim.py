"""MuJoCo on a thread pool."""

import mujoco
import numpy as np
import torch
from mujoco.batch import Batch
from torch import Tensor

from legged_amp.robots.model import Robot
from legged_amp.robots.state import RobotState
from legged_amp.sim.mujoco_model import build_model, per_world_fields
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import Simulator
from legged_amp.sim.terrain.ground import NearbyBoxes

_PGS_TOLERANCE = 1e-3  # joint rates then differ from Newton's by a mean 0.001 rad/s after two control steps


class MujocoSimulator(Simulator):
    device = torch.device("cpu")

    def __init__(self, robot: Robot, options: SimOptions) -> None:
        _silence_warnings()
        model = build_model(robot, options)
        if options.solver == "pgs":
            model.opt.solver, model.opt.tolerance = mujoco.mjtSolver.mjSOL_PGS, _PGS_TOLERANCE
        self._decimation = options.decimation
        self._batch = Batch(model, options.num_envs, options.threads)
        if options.randomized:
            for name, values in per_world_fields(model, options.randomized).items():
                self._batch.expand(name)[:] = values
            self._batch.set_const()
        self._nearby = NearbyBoxes(options.terrain, model.nmocap, self.device) if options.terrain else None
        if self._nearby:
            places = (self._batch.bind(name) for name in ("mocap_pos", "mocap_quat"))
            self._boxes = (*places, self._batch.expand("geom_size")[:, -model.nmocap :])
        self._rows = self._batch.state
        self._targets = self._batch.bind("ctrl")[:, : len(robot.joints)]
        self._blank_row = self._rows[0].copy()
        # A row is time, qpos, qvel, and so on. MuJoCo's free joint already follows our convention.
        joints = [model.joint(name) for name in robot.joint_names]
        qpos, qvel = 1 + np.arange(model.nq), 1 + model.nq + np.arange(model.nv)
        self._columns = np.concatenate(
            [qpos[:7], qvel[:6], [qpos[j.qposadr[0]] for j in joints], [qvel[j.dofadr[0]] for j in joints]]
        )

    def state(self) -> RobotState:
        return RobotState(torch.from_numpy(self._rows.take(self._columns, axis=1)).float())

    def set_state(self, mask: Tensor, state: RobotState) -> None:
        ids = np.flatnonzero(mask.cpu().numpy())
        self._rows[ids] = self._blank_row  # also forgets the solver's warm start, which may not be finite
        self._rows[ids[:, None], self._columns] = state.packed.cpu().numpy()[ids]

    def step(self, joint_targets: Tensor) -> None:
        self._targets[:] = joint_targets.cpu().numpy()
        if self._nearby:
            boxes = self._nearby(torch.from_numpy(self._rows[:, 1:3]).float()).numpy()
            for field, values in zip(self._boxes, np.split(boxes, [3, 7], -1), strict=True):
                field[:] = values
        self._batch.step(nstep=self._decimation)

    def snapshot(self) -> Tensor:
        return torch.tensor(self._rows)

    def restore(self, snapshot: Tensor) -> None:
        self._rows[:] = snapshot.numpy()

    def close(self) -> None:
        """The thread pool goes with the object."""


def _silence_warnings() -> None:
    """We count blow-ups ourselves. MuJoCo would print each, and leave a log file in the user's folder."""
    config = mujoco.MjLogConfig.get()
    config.logto_console = config.logto_file = False
    config.set()
