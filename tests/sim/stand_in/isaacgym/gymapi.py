"""The part of gymapi that the worker uses. Any other name is an error, and so is any broken rule.

Body states and contact forces, which are stale after a reset or unreliable, are not offered at all.
"""

import ctypes
import os
import time
import weakref
from pathlib import Path

import numpy as np
import torch

from isaacgym._physics import Physics

SIM_PHYSX, UP_AXIS_Y, UP_AXIS_Z, DOF_MODE_NONE, DOF_MODE_EFFORT, DOMAIN_SIM = 0, 0, 1, 0, 3, 2
_DOF_FIELDS = [(name, "f4") for name in ("stiffness", "damping", "friction", "armature")] + [("driveMode", "i4")]


def demand(holds, rule):
    if not holds:
        raise RuntimeError(f"A rule of Isaac Gym was broken: {rule}")


class _Record:
    def __setattr__(self, name, value):
        demand(name in vars(type(self)), f"{type(self).__name__} has no {name}")
        super().__setattr__(name, value)


class Vec3(_Record):
    x = y = z = 0.0

    def __init__(self, x=0.0, y=0.0, z=0.0):
        self.x, self.y, self.z = x, y, z

    def __iter__(self):
        return iter((self.x, self.y, self.z))


class Transform(_Record):
    p = Vec3()


class PhysXParams(_Record):
    use_gpu = False
    solver_type = num_threads = num_position_iterations = num_velocity_iterations = max_gpu_contact_pairs = 0
    contact_offset = rest_offset = bounce_threshold_velocity = max_depenetration_velocity = 0.0
    default_buffer_size_multiplier = 0.0


class SimParams(_Record):
    dt, substeps, up_axis, gravity, use_gpu_pipeline, physx = 1 / 60, 2, UP_AXIS_Y, Vec3(0, -9.8, 0), False, None

    def __init__(self):
        self.physx = PhysXParams()


class PlaneParams(_Record):
    normal, static_friction, dynamic_friction, restitution = Vec3(0, 1, 0), 1.0, 1.0, 0.0


class AssetOptions(_Record):
    fix_base_link = override_com = override_inertia = collapse_fixed_joints = replace_cylinder_with_capsule = False
    default_dof_drive_mode, armature, linear_damping, angular_damping = DOF_MODE_NONE, 0.0, 0.0, 0.5
    max_angular_velocity, max_linear_velocity = 64.0, 1000.0


class RigidShapeProperties(_Record):
    friction, restitution, filter = 0.5, 0.0, 0


class IndexRange(_Record):
    start = count = 0

    def __init__(self, start, count):
        self.start, self.count = start, count


class RigidBodyProperties(_Record):
    mass, com = 0.0, None

    def __init__(self, mass, com):
        self.mass, self.com = mass, com


class TriangleMeshParams(_Record):
    nb_vertices, nb_triangles, static_friction, dynamic_friction, restitution = 0, 0, 1.0, 1.0, 0.0


class Tensor:
    """Only a pointer: it does not keep its tensor alive."""

    def __init__(self, values):
        self._values, self._wrapped = weakref.ref(values), False


class Sim:
    def __init__(self, parameters):
        self._parameters, self._floor, self._physics, self._actors = parameters, None, None, []
        self._buffers, self._pending, self._acquired = None, {}, set()
        self._steps, self._is_fetched, self._vertices = 0, True, None


class Gym:
    def create_sim(self, compute_device, graphics_device, kind, parameters):
        demand(kind == SIM_PHYSX, "the tensor API needs PhysX")
        demand(graphics_device == -1, "a headless job has no graphics device")
        demand(parameters.physx.use_gpu or not parameters.use_gpu_pipeline, "the GPU pipeline needs PhysX on the GPU")
        demand(parameters.up_axis == UP_AXIS_Z, "the default axes have Y up")
        return None if compute_device > 0 else Sim(parameters)

    def add_ground(self, sim, floor):
        demand(tuple(floor.normal) == (0, 0, 1), "the default floor has Y up")
        sim._floor = floor

    def add_triangle_mesh(self, sim, vertices, triangles, floor):
        demand(vertices.dtype == np.float32 and vertices.shape == (3 * floor.nb_vertices,), "flat float32 vertices")
        demand(triangles.dtype == np.uint32 and triangles.shape == (3 * floor.nb_triangles,), "flat uint32 triangles")
        a, b, c = vertices.reshape(-1, 3)[triangles.reshape(-1, 3).T]
        demand(np.cross(b - a, c - a).any(1).all(), "triangles have an area")
        sim._floor, sim._vertices = floor, (vertices.reshape(-1, 3).astype(float), triangles.reshape(-1, 3))

    def load_asset(self, sim, folder, name, options):
        demand(not options.angular_damping, "links are damped by default")
        demand(not options.fix_base_link and not options.override_com and not options.override_inertia, "as modelled")
        urdf = (Path(folder) / name).read_text()
        loses_links = options.collapse_fixed_joints and urdf.count('type="fixed"') > urdf.count('dont_collapse="true"')
        demand(not loses_links, "collapsing fixed joints removes feet")
        sim._physics = Physics(urdf, sim._parameters, options, sim._vertices)
        return sim._physics

    def get_asset_dof_names(self, asset):
        return list(asset.dof_names)

    def get_asset_rigid_body_names(self, asset):
        return [asset.model.body(index).name for index in range(1, asset.model.nbody)]

    def get_asset_rigid_body_shape_indices(self, asset):
        starts = asset.model.body_geomadr[1:] - asset._first
        return [IndexRange(*shapes) for shapes in zip(starts, asset.model.body_geomnum[1:])]

    def get_asset_dof_properties(self, asset):
        properties = np.zeros(len(asset.dof_names), _DOF_FIELDS)
        properties["stiffness"] = properties["damping"] = 1e3
        return properties

    def get_actor_rigid_shape_properties(self, env, actor):
        return [RigidShapeProperties() for _ in range(env._physics.model.ngeom - env._physics._first)]

    def set_actor_rigid_shape_properties(self, env, actor, shapes):
        demand(env._buffers is None, "friction is set at start-up")
        env._actors[-1]["friction"] = [shape.friction for shape in shapes]
        env._physics.set_filters([shape.filter | env._actors[-1]["mask"] for shape in shapes])
        return True

    def get_actor_rigid_body_properties(self, env, actor):
        model = env._physics.model
        return [RigidBodyProperties(mass, Vec3(*com)) for mass, com in zip(model.body_mass[1:], model.body_ipos[1:])]

    def set_actor_rigid_body_properties(self, env, actor, bodies, recompute_inertia):
        demand(env._buffers is None, "mass is set at start-up")
        moved = tuple(bodies[0].com) != tuple(env._physics.model.body_ipos[1])
        demand(not moved or not env._parameters.use_gpu_pipeline, "the GPU pipeline cannot move a centre of mass")
        env._actors[-1].update(mass=bodies[0].mass, centre=tuple(bodies[0].com))
        return True

    def create_env(self, sim, lower, upper, per_row):
        demand(not any([*lower, *upper]), "spaced environments have frames of their own")
        return sim

    def create_actor(self, env, asset, pose, name, group, mask, segmentation):
        demand(env._buffers is None, "create all actors before prepare_sim")
        demand(group == len(env._actors), "actors of one group collide")
        env._actors.append({"place": tuple(pose.p), "mask": mask, "friction": RigidShapeProperties.friction})
        return 0

    def get_actor_index(self, env, actor, domain):
        demand(domain == DOMAIN_SIM, "tensors are indexed over the whole simulation")
        return len(env._actors) - 1

    def set_actor_dof_properties(self, env, actor, properties):
        demand(env._buffers is None, "properties are set at start-up")
        demand((properties["driveMode"] == DOF_MODE_EFFORT).all(), "forces need the effort mode")
        env._physics.set_joints(properties)
        return True

    def prepare_sim(self, sim):
        demand(sim._buffers is None and sim._floor and sim._actors, "prepare once, when the scene is whole")
        sim._physics.start(sim._actors, sim._floor.static_friction)
        count, dofs = len(sim._actors), len(sim._physics.dof_names)
        sim._buffers = {"roots": torch.zeros(count, 13), "dofs": torch.zeros(count * dofs, 2)}
        return True

    def acquire_actor_root_state_tensor(self, sim):
        return self._acquire(sim, "roots")

    def acquire_dof_state_tensor(self, sim):
        return self._acquire(sim, "dofs")

    def refresh_actor_root_state_tensor(self, sim):
        return self._refresh(sim, "roots")

    def refresh_dof_state_tensor(self, sim):
        return self._refresh(sim, "dofs")

    def set_actor_root_state_tensor_indexed(self, sim, values, ids, count):
        return self._queue(sim, "roots", values, ids, count)

    def set_dof_state_tensor_indexed(self, sim, values, ids, count):
        return self._queue(sim, "dofs", values, ids, count)

    def set_dof_actuation_force_tensor(self, sim, values):
        demand(values._values().numel() == len(sim._buffers["dofs"]), "one force for every DOF")
        return self._queue(sim, "forces", values)

    def simulate(self, sim):
        demand(sim._buffers is not None, "call prepare_sim first")
        sim._steps += 1
        _misbehave(sim._steps)
        pending, sim._pending, sim._is_fetched = sim._pending, {}, False
        given = {name: [part._values() for part in parts] for name, parts in pending.items()}
        demand(all(part is not None for parts in given.values() for part in parts), "keep tensors alive until simulate")
        if "roots" in given and sim._parameters.use_gpu_pipeline:
            _warn_of_crowds(given["roots"][0][given["roots"][1].long(), :3], sim._parameters.physx)
        sim._physics.step({name: [part.numpy() for part in parts] for name, parts in given.items()})

    def fetch_results(self, sim, wait):
        sim._is_fetched = wait

    def _acquire(self, sim, name):
        demand(sim._buffers is not None and name not in sim._acquired, "acquire each tensor once, after prepare_sim")
        sim._acquired.add(name)
        return Tensor(sim._buffers[name])

    def _refresh(self, sim, name):
        on_gpu = sim._parameters.use_gpu_pipeline
        demand(on_gpu or sim._is_fetched, "on the CPU, call fetch_results before refreshing")
        demand(not on_gpu or not sim._pending, "on the GPU, refresh before any setter")
        sim._physics.read(name, sim._buffers[name].numpy())
        return True

    def _queue(self, sim, name, values, ids=None, count=None):
        demand(name not in sim._pending, "call each setter at most once between steps")
        demand(values._values() is not None and values._values().dtype == torch.float32, "values are live float32")
        if ids is not None:
            demand(values._values().shape == sim._buffers[name].shape, "indexed setters take the full tensor")
            demand(ids._values() is not None, "keep the indices alive")
            demand(ids._values().dtype == torch.int32 and len(ids._values()) == count, "indices are int32")
        sim._pending[name] = [values] if ids is None else [values, ids]
        return True


def acquire_gym():
    return Gym()


def _warn_of_crowds(places, physx):
    """The broad phase pairs all actors that overlap, whatever their groups. The size of its buffer is our guess."""
    if (torch.pdist(places) < 0.6).sum() > 2 * physx.default_buffer_size_multiplier * len(places):
        ctypes.CDLL(None).puts(b"Please increase foundLostAggregatePairsCapacity, or PhysX will miss interactions")


def _misbehave(step):
    """STAND_IN_FAULT is a kind and a step, such as hang:3."""
    kind, _, when = os.environ.get("STAND_IN_FAULT", ":0").partition(":")
    if step == int(when):
        if kind == "raise":
            raise RuntimeError("PhysX ran out of luck")
        if kind == "crash":
            os.abort()
        time.sleep(3600)
