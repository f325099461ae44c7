"""Build a PyBullet world of robots that touch the floor and themselves, and not each other."""

import tempfile
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from legged_amp.robots.frames import as_matrix, as_quat
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.sim.quiet import native_output_discarded
from legged_amp.sim.urdf import write_urdf

_FLOOR, _ROBOTS = 1, 2


class World:
    def __init__(self, robot: Robot, places: np.ndarray, variations: np.ndarray, config: dict[str, Any]) -> None:
        """``variations`` has a row for each robot: friction, payload, and the shift of the root's centre of mass."""
        with native_output_discarded(), tempfile.TemporaryDirectory() as folder:
            self.api: Any = import_module("pybullet")
            self.client: int = self.api.connect(self.api.DIRECT)
            self._call("setGravity", 0, 0, -GRAVITY)
            self._call(
                "setPhysicsEngineParameter",
                fixedTimeStep=config["dt"],
                deterministicOverlappingPairs=1,
                enableFileCaching=0,
            )
            self._add_terrain(config["terrain"]) if config["terrain"] else self._add_floor(self.api.GEOM_PLANE)
            geared, moments = _with_armature(robot)
            flags = self.api.URDF_USE_INERTIA_FROM_FILE | self.api.URDF_USE_IMPLICIT_CYLINDER
            flags |= self.api.URDF_USE_SELF_COLLISION * config["all_colliders"]
            self.bodies: list[int] = []
            path, written = Path(folder) / "robot.urdf", None
            for place, (_, *load) in zip(places, variations.tolist(), strict=True):
                if load != written:  # a centre of mass cannot be moved once it is loaded
                    path.write_text(write_urdf(_laden(geared, *load), config["all_colliders"]))
                    written = load
                self.bodies.append(self._call("loadURDF", str(path), place, flags=flags))
            names = [int(self._call("getJointInfo", self.bodies[0], link)[1]) for link in range(len(robot.joints))]
            self.joints: list[int] = np.argsort(names).tolist()
            for body, friction in zip(self.bodies, variations[:, 0].tolist(), strict=True):
                self._set_up(body, moments, friction, config["friction"])
            links = {0: -1} | {joint.body: link for joint, link in zip(robot.joints, self.joints, strict=True)}
            for body, (first, second) in product(self.bodies, config["body_pairs"]):  # these beat the groups' masks
                self._call("setCollisionFilterPair", body, body, links[first], links[second], True)

    def set_twist_friction(self, robot: Robot, levers: list[float]) -> None:
        for body, lever in zip(self.bodies, levers, strict=True):
            for foot in robot.feet if lever else ():
                self._call(
                    "changeDynamics", body, self.joints[robot.joint_index_of_body(foot.body)], spinningFriction=lever
                )

    def close(self) -> None:
        self._call("disconnect")

    def _add_terrain(self, terrain: dict[str, Any]) -> None:
        for box in terrain["boxes"]:
            self._add_floor(self.api.GEOM_BOX, box[:3], [*box[4:7], box[3]], halfExtents=box[7:])
        for relief in terrain["reliefs"]:
            heights, cell = np.array(relief["heights"]), relief["cell"]
            grid = {"numHeightfieldRows": heights.shape[0], "numHeightfieldColumns": heights.shape[1]}
            for x, y, scale in relief["places"]:
                middle, data = scale * heights.max() / 2, (scale * heights).T.flatten().tolist()  # Bullet centres it
                shape = {"meshScale": (cell, cell, 1), "heightfieldData": data, **grid}
                self._add_floor(self.api.GEOM_HEIGHTFIELD, (x, y, middle), **shape)

    def _add_floor(self, kind: int, place: Any = (0, 0, 0), turn: Any = (0, 0, 0, 1), **shape: Any) -> None:
        solid = self._call("createCollisionShape", kind, **shape)
        # As plain rigid bodies, many boxes cost little.
        floor = self._call("createMultiBody", 0, solid, -1, place, turn, useMaximalCoordinates=bool(shape))
        self._call("changeDynamics", floor, -1, lateralFriction=1.0)  # the two surfaces' values are multiplied
        self._call("setCollisionFilterGroupMask", floor, -1, _FLOOR, _ROBOTS)

    def _set_up(self, body: int, moments: list[list[float]], friction: float, joint_friction: list[float]) -> None:
        for link, diagonal in zip(self.joints, moments, strict=True):
            self._call("changeDynamics", body, link, localInertiaDiagonal=diagonal)
        # Damping is the whole robot's, and would turn the rest of its call from the link to the root.
        self._call("changeDynamics", body, -1, linearDamping=0, angularDamping=0)
        for link in (-1, *self.joints):
            self._call("changeDynamics", body, link, lateralFriction=friction)
            self._call("setCollisionFilterGroupMask", body, link, _ROBOTS, _FLOOR)
        # Every joint comes with a motor that brakes it. Weakened to the joint's friction, it is just that.
        self._call("setJointMotorControlArray", body, self.joints, self.api.VELOCITY_CONTROL, forces=joint_friction)

    def _call(self, name: str, *arguments: Any, **options: Any) -> Any:
        return getattr(self.api, name)(*arguments, **options, physicsClientId=self.client)


def _laden(robot: Robot, payload: float, *shift: float) -> Robot:
    root = robot.bodies[0]
    changes = {"mass": root.mass + payload, "centre_of_mass": tuple(np.add(root.centre_of_mass, shift))}
    return robot.model_copy(update={"bodies": (root.model_copy(update=changes), *robot.bodies[1:])})


def _with_armature(robot: Robot) -> tuple[Robot, list[list[float]]]:
    """The robot, and each joint's link's principal moments with the armature added about the joint's axis.

    No solid has such moments, and the URDF loader would refuse them: the model takes their axes alone.
    """
    bodies, moments = list(robot.bodies), []
    for joint in robot.joints:
        body = bodies[joint.body]
        turn = as_matrix(body.inertia_quat)
        values, axes = np.linalg.eigh(turn * body.inertia @ turn.T + joint.armature * np.outer(joint.axis, joint.axis))
        quat = as_quat(axes * np.sign(np.linalg.det(axes)))
        bodies[joint.body] = body.model_copy(update={"inertia_quat": tuple(quat)})
        moments.append(values.tolist())
    return robot.model_copy(update={"bodies": tuple(bodies)}), moments
