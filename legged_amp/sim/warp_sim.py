"""MuJoCo Warp. Torch works on its arrays in place, and on a GPU a control step is one CUDA graph."""

import logging
import math
import warnings
from contextlib import nullcontext
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import torch
import warp as wp
from torch import Tensor

from legged_amp.cuda_graphs import garbage_kept
from legged_amp.robots.model import Robot
from legged_amp.robots.state import RobotState
from legged_amp.sim.mujoco_model import build_model, per_world_fields
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import Simulator
from legged_amp.sim.quiet import native_output_discarded
from legged_amp.sim.terrain.ground import NearbyBoxes

log = logging.getLogger(__name__)

_SOLVER_ITERATIONS = 20  # every world waits for the slowest, and one that blew up never converges
_ROWS_PER_CONTACT = 4
_ROOM_FOR_A_FALL = 3  # contacts are pooled over all worlds, but each world has its own constraint rows
_COLLIDERS_PER_ROOM = 20  # pairs that are merely near take room too, and grow with the number of colliders
_BITS = mjw.OverflowType
# The buffers that contacts_per_env sizes. Other bits are the solver's, or fixed limits on one pair's points of contact.
_TOO_SMALL = int(_BITS.NEFC | _BITS.NJMAX_NNZ | _BITS.BROADPHASE | _BITS.NARROWPHASE | _BITS.CCD)


class WarpSimulator(Simulator):
    def __init__(self, robot: Robot, options: SimOptions) -> None:
        wp.config.log_level = wp.LOG_WARNING  # its banner would corrupt --json
        self.device, self._options, self._has_warned = torch.device(options.device), options, False
        with native_output_discarded() if self.device.type == "cpu" else nullcontext():  # it misses the CUDA driver
            wp.init()
        self._warp_device = wp.get_device(str(self.device))
        model = build_model(robot, options)
        model.opt.disableflags &= mujoco.mjtDisableBit.mjDSBL_ISLAND  # Warp has no others of ours to turn off
        model.opt.iterations = model.opt.ls_iterations = _SOLVER_ITERATIONS
        fields = per_world_fields(model, options.randomized) if options.randomized else {}
        constants: tuple[str, ...] = ("body_subtreemass", "body_invweight0", "dof_invweight0") if fields else ()
        constants += ("geom_size",) * bool(options.terrain)
        rows = _ROOM_FOR_A_FALL * _ROWS_PER_CONTACT * options.contacts_per_env + 2 * len(robot.joints)
        # The terrain's boxes and height field are near every collider, and each such pair takes the room of a contact.
        colliders = int(np.count_nonzero(model.geom_contype))
        contacts = options.contacts_per_env * math.ceil(colliders / _COLLIDERS_PER_ROOM)
        contacts += colliders * (model.nmocap + bool(model.nhfield))
        with wp.ScopedDevice(self._warp_device), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "MULTICCD")  # one contact between the trunk and the terrain is enough
            self._model = mjw.put_model(model, dict.fromkeys([*fields, *constants], options.num_envs))
            self._model.opt.warn_overflow = False  # it would print from every world; see check
            self._data = mjw.make_data(model, options.num_envs, nconmax=contacts, njmax=rows)
            for name, values in fields.items():
                getattr(self._model, name).assign(values)
            if fields:
                mjw.set_const(self._model, self._data)
            self._graph = self._capture() if self.device.type == "cuda" else None
        self._qpos, self._qvel, self._targets, self._warm_start, self._overflow = (
            wp.to_torch(getattr(self._data, name)) for name in ("qpos", "qvel", "ctrl", "qacc_warmstart", "overflow")
        )
        self._overflow.zero_()
        self._nearby = NearbyBoxes(options.terrain, model.nmocap, self.device) if options.terrain else None
        if self._nearby:
            places = (wp.to_torch(array) for array in (self._data.mocap_pos, self._data.mocap_quat))
            self._boxes = (*places, wp.to_torch(self._model.geom_size)[:, -model.nmocap :])
        joints = [model.joint(name) for name in robot.joint_names]
        angles, rates = [j.qposadr[0] for j in joints], [model.nq + j.dofadr[0] for j in joints]
        self._columns = torch.tensor([*range(7), *range(model.nq, model.nq + 6), *angles, *rates], device=self.device)
        self._qpos_columns, self._qvel_columns = self._columns.argsort().split([model.nq, model.nv])

    def state(self) -> RobotState:
        return RobotState(torch.cat([self._qpos, self._qvel], 1).index_select(1, self._columns))

    def set_state(self, mask: Tensor, state: RobotState) -> None:
        rows, packed = mask.to(self.device)[:, None], state.packed.to(self._qpos)
        self._qpos.copy_(torch.where(rows, packed.index_select(1, self._qpos_columns), self._qpos))
        self._qvel.copy_(torch.where(rows, packed.index_select(1, self._qvel_columns), self._qvel))
        self._warm_start.masked_fill_(rows, 0)  # it may not be finite

    def step(self, joint_targets: Tensor) -> None:
        self._targets[:, : joint_targets.shape[1]].copy_(joint_targets)
        if self._nearby:
            for field, values in zip(self._boxes, self._nearby(self._qpos[:, :2]).split([3, 4, 3], -1), strict=True):
                field.copy_(values)
        if self.device.type != "cuda":
            self._advance()
            return
        # On torch's own stream the physics is ordered with the policy, and neither waits for the host.
        with wp.ScopedStream(wp.stream_from_torch(self.device)):
            wp.capture_launch(self._graph) if self._graph else self._advance()

    def check(self) -> None:
        count = int((self._overflow & _TOO_SMALL).count_nonzero())
        self._overflow.zero_()
        if count and not self._has_warned:
            self._has_warned = True
            log.warning(
                "Warp's contact buffers overflowed in %d of %d environments, so contacts were lost and robots may sink "
                "through the floor. Raise physics.contacts_per_env from %d.",
                count,
                self._options.num_envs,
                self._options.contacts_per_env,
            )

    def close(self) -> None:
        self.check()

    def _advance(self) -> None:
        with wp.ScopedDevice(self._warp_device):
            for _ in range(self._options.decimation):
                mjw.step(self._model, self._data)

    def _capture(self) -> Any:
        """None where the driver cannot. No array may be replaced afterwards."""
        self._model.opt.graph_conditional = wp.is_conditional_graph_supported()
        self._advance()  # kernels cannot be compiled while capturing
        wp.synchronize_device(self._warp_device)
        if not wp.is_mempool_enabled(self._warp_device):
            log.warning("This CUDA driver has no memory pools, so Warp runs without a graph, and slowly. Update it.")
            return None
        with garbage_kept(), wp.ScopedCapture(self._warp_device) as capture:
            self._advance()
        return capture.graph
