"""MuJoCo behind Isaac Gym's conventions, with the DOFs shuffled."""

import os
from xml.etree import ElementTree

import mujoco
import numpy as np


class Physics:
    def __init__(self, urdf, parameters, options):
        robot = ElementTree.fromstring(urdf)
        if robot.find(".//capsule") is not None:
            raise RuntimeError("A capsule is not URDF")
        root = robot.find("link").get("name")
        floor = '<collision><origin xyz="0 0 0"/><geometry><sphere radius="1"/></geometry></collision>'
        robot.insert(0, ElementTree.fromstring(f'<link name="world">{floor}</link>'))
        free = f'<joint name="free" type="floating"><parent link="world"/><child link="{root}"/></joint>'
        robot.append(ElementTree.fromstring(free))
        model = self.model = mujoco.MjModel.from_xml_string(ElementTree.tostring(robot, encoding="unicode"))
        if options.replace_cylinder_with_capsule:
            model.geom_type[model.geom_type == int(mujoco.mjtGeom.mjGEOM_CYLINDER)] = int(mujoco.mjtGeom.mjGEOM_CAPSULE)
            model.geom_rbound[:] *= 1.5
        model.geom_type[0], model.geom_rbound[0], model.geom_conaffinity[1:] = int(mujoco.mjtGeom.mjGEOM_PLANE), 0, 0
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        model.opt.timestep, model.opt.gravity[:] = parameters.dt / parameters.substeps, tuple(parameters.gravity)
        self._substeps, self._order = parameters.substeps, np.random.default_rng(1).permutation(model.njnt - 1)
        self.dof_names = [model.joint(1 + int(index)).name for index in self._order]
        self._centre = model.body_ipos[1].copy()
        self._is_frozen = "STAND_IN_FROZEN" in os.environ  # to time the exchange without the physics

    def set_joints(self, properties):
        dofs = 6 + self._order
        self.model.dof_armature[dofs], self.model.dof_damping[dofs] = properties["armature"], properties["damping"]
        self.model.jnt_stiffness[1 + self._order] = properties["stiffness"]

    def start(self, places, friction):
        self.model.geom_friction[0, 0] = friction
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))
        self._worlds = [] if self._is_frozen else [mujoco.MjData(self.model) for _ in places]
        for world, place in zip(self._worlds, places):
            world.qpos[:3] = place

    def step(self, given):
        if self._is_frozen:
            return
        for index in given["roots"][1] if "roots" in given else ():
            world, (pos, quat, at_centre, spin) = self._worlds[index], np.split(given["roots"][0][index], [3, 7, 10])
            world.qpos[:7], world.qacc_warmstart[:] = [*pos, *np.roll(quat, 1)], 0
            turn = _matrix(world)
            world.qvel[:6] = [*(at_centre - np.cross(spin, turn @ self._centre)), *(spin @ turn)]
        for index in given["dofs"][1] if "dofs" in given else ():
            world, rows = self._worlds[index], given["dofs"][0].reshape(len(self._worlds), -1, 2)[index]
            world.qpos[7 + self._order], world.qvel[6 + self._order] = rows.T
        forces = given["forces"][0].reshape(len(self._worlds), -1) if "forces" in given else [0] * len(self._worlds)
        for world, force in zip(self._worlds, forces):
            world.qfrc_applied[6 + self._order] = force
            mujoco.mj_step(self.model, world, self._substeps)

    def read(self, name, buffer):
        for world, rows in zip(self._worlds, buffer.reshape(max(1, len(self._worlds)), -1)):
            if name == "dofs":
                rows[0::2], rows[1::2] = world.qpos[7 + self._order], world.qvel[6 + self._order]
            else:
                turn = _matrix(world)
                spin = turn @ world.qvel[3:6]
                at_centre = world.qvel[:3] + np.cross(spin, turn @ self._centre)
                rows[:] = [*world.qpos[:3], *np.roll(world.qpos[3:7], -1), *at_centre, *spin]


def _matrix(world):
    matrix = np.zeros(9)
    mujoco.mju_quat2Mat(matrix, world.qpos[3:7])
    return matrix.reshape(3, 3)
