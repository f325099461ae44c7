"""Build a PyBullet world of identical robots that touch only the floor."""

import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.robots.model import Robot
from legged_amp.sim.options import FRICTION, GRAVITY
from legged_amp.sim.quiet import native_output_discarded
from legged_amp.sim.urdf import write_urdf

_FLOOR, _ROBOTS = 1, 2


class World:
    def __init__(self, robot: Robot, places: np.ndarray, all_colliders: bool, physics_dt: float) -> None:
        with native_output_discarded(), tempfile.TemporaryDirectory() as folder:
            self.api: Any = import_module("pybullet")
            self.client: int = self.api.connect(self.api.DIRECT)
            self._call("setGravity", 0, 0, -GRAVITY)
            self._call("setPhysicsEngineParameter", fixedTimeStep=physics_dt, deterministicOverlappingPairs=1)
            floor = self._call("createMultiBody", 0, self._call("createCollisionShape", self.api.GEOM_PLANE))
            self._call("changeDynamics", floor, -1, lateralFriction=1.0)  # the two surfaces' values are multiplied
            self._call("setCollisionFilterGroupMask", floor, -1, _FLOOR, _ROBOTS)
            path = Path(folder) / "robot.urdf"
            geared, moments = _with_armature(robot)
            path.write_text(write_urdf(geared, all_colliders))
            flags = self.api.URDF_USE_INERTIA_FROM_FILE | self.api.URDF_USE_IMPLICIT_CYLINDER
            self.bodies: list[int] = [self._call("loadURDF", str(path), place, flags=flags) for place in places]
            names = [int(self._call("getJointInfo", self.bodies[0], link)[1]) for link in range(len(robot.joints))]
            self.joints: list[int] = np.argsort(names).tolist()
            for body in self.bodies:
                self._set_up(body, moments)

    def close(self) -> None:
        self._call("disconnect")

    def _set_up(self, body: int, moments: list[list[float]]) -> None:
        for link in (-1, *self.joints):
            self._call("changeDynamics", body, link, linearDamping=0, angularDamping=0, lateralFriction=FRICTION)
            self._call("setCollisionFilterGroupMask", body, link, _ROBOTS, _FLOOR)
        for link, diagonal in zip(self.joints, moments, strict=True):
            self._call("changeDynamics", body, link, localInertiaDiagonal=diagonal)
        no_force = [0.0] * len(self.joints)  # every joint comes with a motor that brakes it
        self._call("setJointMotorControlArray", body, self.joints, self.api.VELOCITY_CONTROL, forces=no_force)

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        return getattr(self.api, name)(*arguments, **options, physicsClientId=self.client)


def _with_armature(robot: Robot) -> tuple[Robot, list[list[float]]]:
    """Bullet has no armature, so it joins the link's inertia about the joint's axis.

    No solid has such moments, and the URDF loader would refuse them: the model takes their axes alone.
    """
    bodies, moments = list(robot.bodies), []
    for joint in robot.joints:
        body = bodies[joint.body]
        turn = Rotation.from_quat(body.inertia_quat, scalar_first=True).as_matrix()
        values, axes = np.linalg.eigh(turn * body.inertia @ turn.T + joint.armature * np.outer(joint.axis, joint.axis))
        quat = Rotation.from_matrix(axes * np.sign(np.linalg.det(axes))).as_quat(scalar_first=True)
        bodies[joint.body] = body.model_copy(update={"inertia_quat": tuple(quat)})
        moments.append(values.tolist())
    return robot.model_copy(update={"bodies": tuple(bodies)}), moments
