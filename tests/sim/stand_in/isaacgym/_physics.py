"""MuJoCo behind Isaac Gym's conventions, with the DOFs shuffled."""

import os
import tempfile
from xml.etree import ElementTree

import mujoco
import numpy as np


class Physics:
    def __init__(self, urdf, parameters, options, vertices):
        robot = ElementTree.fromstring(urdf)
        if robot.find(".//capsule") is not None:
            raise RuntimeError("A capsule is not URDF")
        root = robot.find("link").get("name")
        floor = '<collision><origin xyz="0 0 0"/><geometry><sphere radius="1"/></geometry></collision>'
        robot.insert(0, ElementTree.fromstring(f'<link name="world">{floor}</link>'))
        free = f'<joint name="free" type="floating"><parent link="world"/><child link="{root}"/></joint>'
        robot.append(ElementTree.fromstring(free))
        model = mujoco.MjModel.from_xml_string(ElementTree.tostring(robot, encoding="unicode"))
        model = self.model = _on_floor(model, vertices)
        if options.replace_cylinder_with_capsule:
            model.geom_type[model.geom_type == int(mujoco.mjtGeom.mjGEOM_CYLINDER)] = int(mujoco.mjtGeom.mjGEOM_CAPSULE)
            model.geom_rbound[:] *= 1.5
        self._first = first = int(model.body_geomnum[0])  # of the robot's own shapes
        model.geom_conaffinity[first:], model.geom_friction[:first, 0] = 0, 0
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        model.opt.timestep, model.opt.gravity[:] = parameters.dt / parameters.substeps, tuple(parameters.gravity)
        self._substeps, self._order = parameters.substeps, np.random.default_rng(1).permutation(model.njnt - 1)
        self.dof_names = [model.joint(1 + int(index)).name for index in self._order]
        self._is_frozen = "STAND_IN_FROZEN" in os.environ  # to time the exchange without the physics

    def set_joints(self, properties):
        dofs = 6 + self._order
        self.model.dof_armature[dofs], self.model.dof_damping[dofs] = properties["armature"], properties["damping"]
        self.model.jnt_stiffness[1 + self._order] = properties["stiffness"]

    def set_filters(self, filters):
        """Shapes collide if their filters share no bit. Each body gets a bit of MuJoCo's, and the floor has all."""
        model, filters = self.model, np.array(filters)
        bits = 1 << (model.geom_bodyid[self._first :] - 1)
        accepted = np.bitwise_or.reduce(bits * (filters[:, None] & filters == 0), axis=1)
        model.geom_contype[:] = [0] * self._first + [*bits]
        model.geom_conaffinity[:] = [2**31 - 1] * self._first + [*accepted]
        model.body_contype[model.geom_bodyid] = model.geom_contype
        model.body_conaffinity[model.geom_bodyid] = model.geom_conaffinity

    def start(self, actors, floor_friction):
        as_modelled = {"mass": self.model.body_mass[1], "centre": self.model.body_ipos[1].copy()}
        self._actors, self._floor_friction = [{**as_modelled, **actor} for actor in actors], floor_friction
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))
        self._worlds = [] if self._is_frozen else [mujoco.MjData(self.model) for _ in actors]
        for world, actor in zip(self._worlds, actors):
            world.qpos[:3] = actor["place"]

    def step(self, given):
        if self._is_frozen:
            return
        for index in given["roots"][1] if "roots" in given else ():
            world, (pos, quat, at_centre, spin) = self._worlds[index], np.split(given["roots"][0][index], [3, 7, 10])
            world.qpos[:7], world.qacc_warmstart[:] = [*pos, *np.roll(quat, 1)], 0
            turn = _matrix(world)
            world.qvel[:6] = [*(at_centre - np.cross(spin, turn @ self._actors[index]["centre"])), *(spin @ turn)]
        for index in given["dofs"][1] if "dofs" in given else ():
            world, rows = self._worlds[index], given["dofs"][0].reshape(len(self._worlds), -1, 2)[index]
            world.qpos[7 + self._order], world.qvel[6 + self._order] = rows.T
        forces = given["forces"][0].reshape(len(self._worlds), -1) if "forces" in given else [0] * len(self._worlds)
        for world, actor, force in zip(self._worlds, self._actors, forces):
            self.model.geom_friction[self._first :, 0] = (self._floor_friction + np.array(actor["friction"])) / 2
            self.model.body_mass[1], self.model.body_ipos[1] = actor["mass"], actor["centre"]
            self.model.body_subtreemass[:2] = self.model.body_mass.sum()
            world.qfrc_applied[6 + self._order] = force
            mujoco.mj_step(self.model, world, self._substeps)

    def read(self, name, buffer):
        for world, actor, rows in zip(self._worlds, self._actors, buffer.reshape(max(1, len(self._worlds)), -1)):
            if name == "dofs":
                rows[0::2], rows[1::2] = world.qpos[7 + self._order], world.qvel[6 + self._order]
            else:
                turn = _matrix(world)
                spin = turn @ world.qvel[3:6]
                at_centre = world.qvel[:3] + np.cross(spin, turn @ actor["centre"])
                rows[:] = [*world.qpos[:3], *np.roll(world.qpos[3:7], -1), *at_centre, *spin]


def _on_floor(model, mesh):
    """Each piece of a mesh must be a box that is solid from outside, or a regular grid that is solid from above."""
    if mesh is None:
        model.geom_type[0], model.geom_rbound[0] = int(mujoco.mjtGeom.mjGEOM_PLANE), 0
        return model
    with tempfile.NamedTemporaryFile("r", suffix=".xml") as file:
        mujoco.mj_saveLastXML(file.name, model)
        scene = ElementTree.parse(file.name).getroot()
    assets, world = ElementTree.SubElement(scene, "asset"), scene.find("worldbody")
    world.remove(world.find("geom"))
    vertices, triangles = mesh
    is_apart = np.maximum.accumulate(triangles.max(1))[:-1] < np.minimum.accumulate(triangles.min(1)[::-1])[-2::-1]
    for index, own in enumerate(np.split(triangles, 1 + np.flatnonzero(is_apart))):
        (a, b, c), points, name = vertices[own.T], vertices[np.unique(own)], str(index)
        normals, middle = np.cross(b - a, c - a), points.mean(0)
        if len(own) == 12:
            assert ((a - middle) * normals).sum(1).min() > 0, "a box faces outward"
            edges = points[[4, 2, 1]] - points[0]
            shape = {"type": "box", "size": _text(np.linalg.norm(edges, axis=1) / 2), "xyaxes": _text(edges[:2])}
        else:
            assert normals[:, 2].min() > 0, "a grid faces up"
            heights, middle[2] = points[:, 2].reshape(len(np.unique(points[:, 0])), -1).T, points[:, 2].min()
            size = _text([*np.ptp(points, axis=0) * (0.5, 0.5, 1), 1])
            grid = {"nrow": str(len(heights)), "ncol": str(heights.shape[1]), "elevation": _text(heights[::-1])}
            ElementTree.SubElement(assets, "hfield", grid, name=name, size=size)
            shape = {"type": "hfield", "hfield": name}
        ElementTree.SubElement(world, "geom", shape, pos=_text(middle))
    return mujoco.MjModel.from_xml_string(ElementTree.tostring(scene, encoding="unicode"))


def _text(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def _matrix(world):
    matrix = np.zeros(9)
    mujoco.mju_quat2Mat(matrix, world.qpos[3:7])
    return matrix.reshape(3, 3)
