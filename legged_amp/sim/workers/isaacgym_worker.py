"""Isaac Gym's tensor API, run as a script by the user's own Python 3.8, which need not have legged-amp."""

from __future__ import annotations

import json
import math
import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from legged_amp.sim.workers.serving import Arrays, serve
else:
    from serving import Arrays, serve

# Isaac Gym refuses to load after torch.
from isaacgym import gymapi, gymtorch  # isort: skip

import numpy as np
import torch
from torch import Tensor

_SPACING_M = 3.0
_NO_GRAPHICS = -1
_FULL_FRICTION_RAD_PER_S = 0.2


class Scene:
    def __init__(self, config: dict, arrays: Arrays) -> None:
        self.gym, self.config, self.count = gymapi.acquire_gym(), config, len(arrays.state)
        self.sim = self.gym.create_sim(config["gpu"] or 0, _NO_GRAPHICS, gymapi.SIM_PHYSX, self._parameters())
        _require(self.sim is not None, "create_sim")
        self._variations = arrays.bodies.astype(float)
        self._floor_friction = float(self._variations[:, 0].min())
        self._add_plane() if config["terrain"] is None else self._add_terrain(*config["terrain"])
        asset = self._load_asset()
        # Joints are named by their place in our order. Isaac Gym has an order of its own.
        self.ours_of_dof = [int(name) for name in self.gym.get_asset_dof_names(asset)]
        _require(sorted(self.ours_of_dof) == list(range(config["joints"])), "loading every joint")
        # Links are named by their index too.
        links = zip(self.gym.get_asset_rigid_body_names(asset), self.gym.get_asset_rigid_body_shape_indices(asset))
        self._filters = {
            shapes.start + shape: config["filters"][int(name)]
            for name, shapes in links
            for shape in range(shapes.count)
        }
        # Environments all lie at the origin, and the robots are spread by us, so there is but one frame.
        side = math.ceil(math.sqrt(self.count))
        self.origins = _SPACING_M * (np.stack([*np.divmod(np.arange(self.count), side), np.zeros(self.count)], 1))
        self.origins[:, :2] -= self.origins[:, :2].mean(0).round()
        self.actors = self._add_actors(asset, side)
        self.origins *= config["terrain"] is None  # on terrain, place matters
        _require(self.gym.prepare_sim(self.sim), "prepare_sim")

    def _add_plane(self) -> None:
        floor = self._as_floor(gymapi.PlaneParams())
        floor.normal = gymapi.Vec3(0, 0, 1)
        self.gym.add_ground(self.sim, floor)

    def _add_terrain(self, vertices: list, triangles: list) -> None:
        floor = self._as_floor(gymapi.TriangleMeshParams())
        floor.nb_vertices, floor.nb_triangles = len(vertices) // 3, len(triangles) // 3
        self.gym.add_triangle_mesh(self.sim, np.array(vertices, np.float32), np.array(triangles, np.uint32), floor)

    def _as_floor(self, parameters: Any) -> Any:
        parameters.static_friction = parameters.dynamic_friction = self._floor_friction
        parameters.restitution = 0
        return parameters

    def _parameters(self) -> Any:
        parameters = gymapi.SimParams()
        parameters.dt, parameters.substeps = self.config["dt"], 1
        parameters.up_axis, parameters.gravity = gymapi.UP_AXIS_Z, gymapi.Vec3(0, 0, -self.config["gravity"])
        physx = parameters.physx
        parameters.use_gpu_pipeline = physx.use_gpu = self.config["gpu"] is not None
        physx.solver_type, physx.num_threads = 1, self.config["threads"]
        physx.num_position_iterations, physx.num_velocity_iterations = 4, 0
        physx.contact_offset, physx.rest_offset = 0.01, 0.0
        physx.bounce_threshold_velocity, physx.max_depenetration_velocity = 0.5, 1.0
        physx.max_gpu_contact_pairs = max(2**20, 128 * self.config["contacts"] * self.count)
        physx.default_buffer_size_multiplier = 5 * self.config["contacts"] / 16
        return parameters

    def _load_asset(self) -> Any:
        options = gymapi.AssetOptions()
        options.fix_base_link = options.override_com = options.override_inertia = False
        options.collapse_fixed_joints = False  # our model has none; feet are spheres on the last links
        options.replace_cylinder_with_capsule = True
        options.default_dof_drive_mode = int(gymapi.DOF_MODE_EFFORT)
        options.angular_damping = options.linear_damping = options.armature = 0.0
        options.max_angular_velocity = options.max_linear_velocity = 1000.0
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "robot.urdf").write_text(self.config["urdf"])
            asset = self.gym.load_asset(self.sim, folder, "robot.urdf", options)
        _require(asset is not None, "load_asset")
        return asset

    def _add_actors(self, asset: Any, side: int) -> list[int]:
        joints = self.gym.get_asset_dof_properties(asset)
        joints["driveMode"] = int(gymapi.DOF_MODE_EFFORT)
        joints["stiffness"] = joints["damping"] = joints["friction"] = 0
        joints["armature"] = np.take(self.config["armature"], self.ours_of_dof)
        actors, nowhere = [], gymapi.Vec3(0, 0, 0)
        for index, (x, y, _) in enumerate(self.origins):
            env, pose = self.gym.create_env(self.sim, nowhere, nowhere, side), gymapi.Transform()
            pose.p = gymapi.Vec3(x, y, 2.0)
            actor = self.gym.create_actor(env, asset, pose, "robot", index, 0, 0)
            _require(self.gym.set_actor_dof_properties(env, actor, joints), "setting the joints")
            self._vary(env, actor, *self._variations[index].tolist())
            actors.append(self.gym.get_actor_index(env, actor, gymapi.DOMAIN_SIM))
        return actors

    def _vary(self, env: Any, actor: int, friction: float, payload: float, *shift: float) -> None:
        shapes = self.gym.get_actor_rigid_shape_properties(env, actor)
        for index, shape in enumerate(shapes):
            shape.filter = self._filters[index]
            shape.friction, shape.restitution = 2 * friction - self._floor_friction, 0.0  # PhysX takes their mean
        _require(self.gym.set_actor_rigid_shape_properties(env, actor, shapes), "setting friction")
        if payload or any(shift):
            bodies = self.gym.get_actor_rigid_body_properties(env, actor)
            bodies[0].mass += payload
            if any(shift):
                bodies[0].com = gymapi.Vec3(*np.add(self.config["centre_of_mass"], shift))
            _require(self.gym.set_actor_rigid_body_properties(env, actor, bodies, False), "setting the mass")


class Stepper:
    """One control step: flush the queued resets, run the PD loop, and hand back the state."""

    def __init__(self, config: dict, arrays: Arrays) -> None:
        scene = Scene(config, arrays)
        self._gym, self._sim, self._decimation, self._arrays = scene.gym, scene.sim, config["decimation"], arrays
        _require(scene.actors == list(range(scene.count)), "numbering one actor to each environment")
        self._roots = gymtorch.wrap_tensor(self._gym.acquire_actor_root_state_tensor(self._sim))
        self._dofs = gymtorch.wrap_tensor(self._gym.acquire_dof_state_tensor(self._sim))
        self._angles, self._rates = self._dofs.view(scene.count, -1, 2).unbind(-1)
        self._on_cpu, self._to_dofs = self._roots.device.type == "cpu", np.array(scene.ours_of_dof)
        motors = self._to_device(arrays.motors.take(self._to_dofs, 2))
        self._kp, self._kd, self._limit, self._stall, self._slope = motors
        self._friction = self._to_device(np.take(config["friction"], self._to_dofs))
        self._has_actuator_model = bool(self._slope.any() or self._friction.any())
        self._origins = scene.origins.T.astype(np.float32, order="C")
        self._centre = (config["centre_of_mass"] + arrays.bodies[:, 2:]).T.astype(np.float32, order="C")
        # Where each of our angles, and then each of our rates, is in a robot's row of DOF states.
        self._dof_columns = np.concatenate([2 * self._to_dofs.argsort() + part for part in (0, 1)])
        # Isaac Gym keeps only pointers to these, until the next simulate.
        self._torques, self._ids = torch.zeros_like(self._angles).contiguous(), torch.empty(0)
        self._refresh()

    def __call__(self) -> None:
        gym, sim = self._gym, self._sim
        if self._arrays.reset.any():
            self._flush_resets(np.flatnonzero(self._arrays.reset))
        targets = self._to_device(self._arrays.targets.take(self._to_dofs, 1))
        for substep in range(self._decimation):
            if substep:
                gym.refresh_dof_state_tensor(sim)
            self._torques.copy_(self._joint_torques(targets).nan_to_num_(0))
            _require(gym.set_dof_actuation_force_tensor(sim, gymtorch.unwrap_tensor(self._torques)), "setting torques")
            gym.simulate(sim)
            if self._on_cpu:
                gym.fetch_results(sim, True)
        self._refresh()
        self._read_state()

    def _joint_torques(self, targets: Tensor) -> Tensor:
        wanted = self._kp * (targets - self._angles) - self._kd * self._rates
        if not self._has_actuator_model:
            return _within(wanted, self._limit)
        lost = self._slope * self._rates
        # Isaac Gym's own joint friction is a coefficient on the joint's load, and not a torque.
        friction = self._friction * (self._rates / _FULL_FRICTION_RAD_PER_S).clamp(-1, 1)
        return _within(_within(wanted + lost, self._stall) - lost, self._limit) - friction

    def _to_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._roots)

    def _refresh(self) -> None:
        self._gym.refresh_actor_root_state_tensor(self._sim)
        self._gym.refresh_dof_state_tensor(self._sim)

    def _flush_resets(self, ids: np.ndarray) -> None:
        rows, count = self._arrays.state[ids], len(self._roots)
        pos, w, xyz, lin_vel, spin = rows.T[:3], rows.T[3:4], rows.T[4:7], rows.T[7:10], rows.T[10:13]
        at_centre = lin_vel + _rotate(w, xyz, _cross(spin, self._centre[:, ids]))
        root = np.concatenate([pos + self._origins[:, ids], xyz, w, at_centre, _rotate(w, xyz, spin)])
        chosen = torch.from_numpy(ids).to(self._roots.device)
        self._roots.index_copy_(0, chosen, self._to_device(root.T))
        self._dofs.view(count, -1).index_copy_(0, chosen, self._to_device(rows[:, 13 + self._dof_columns.argsort()]))
        self._ids = chosen.to(torch.int32)
        where = gymtorch.unwrap_tensor(self._ids), len(ids)
        roots, dofs = gymtorch.unwrap_tensor(self._roots), gymtorch.unwrap_tensor(self._dofs)
        _require(self._gym.set_actor_root_state_tensor_indexed(self._sim, roots, *where), "resetting roots")
        _require(self._gym.set_dof_state_tensor_indexed(self._sim, dofs, *where), "resetting joints")

    def _read_state(self) -> None:
        """Isaac Gym has quaternions xyzw, velocities in the world, and the linear one at the centre of mass."""
        root, state = np.ascontiguousarray(self._roots.cpu().numpy().T), self._arrays.state
        pos, xyz, w, at_centre, spin_w = root[:3], root[3:6], root[6:7], root[7:10], root[10:]
        spin = _rotate(-w, xyz, spin_w)
        lin_vel = at_centre - _rotate(w, xyz, _cross(spin, self._centre))
        state[:, :13] = np.concatenate([pos - self._origins, w, xyz, lin_vel, spin]).T
        state[:, 13:] = self._dofs.cpu().numpy().reshape(len(state), -1)[:, self._dof_columns]


def _within(values: Tensor, limit: Tensor) -> Tensor:
    return torch.max(torch.min(values, limit), -limit)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Vectors are columns here."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _rotate(w: np.ndarray, xyz: np.ndarray, vector: np.ndarray) -> np.ndarray:
    twice = 2 * _cross(xyz, vector)
    return vector + w * twice + _cross(xyz, twice)


def _require(succeeded: bool, what: str) -> None:
    """Isaac Gym reports failure by what it returns."""
    if succeeded is False:
        raise RuntimeError(f"Isaac Gym failed at {what}. Its own message, if it gave one, is above.")


def _gpu_fault() -> str | None:
    """An old torch counts a card for which it has no kernels."""
    if count := torch.cuda.device_count():
        try:
            ones = torch.ones(2, 2, device=f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % count}")
            (ones @ ones).sum().item()
        except (RuntimeError, AssertionError) as error:
            return str(error).partition("\n")[0]
    return None


if __name__ == "__main__":
    torch.set_num_threads(1)
    if sys.argv[1] == "--probe":
        found = {"python": sys.version.split()[0], "torch": torch.__version__, "gpus": torch.cuda.device_count()}
        print("\nlegged-amp probe: " + json.dumps({**found, "gpu_fault": _gpu_fault()}))
    else:
        serve(Stepper)
