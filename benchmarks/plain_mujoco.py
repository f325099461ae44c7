"""Drive a policy.onnx in plain MuJoCo, sharing no code with legged-amp.

The makers' URDF or MJCF with its primitive colliders, the run's spheres for feet, 2 ms Euler steps, explicit PD
torque, and a start from rest. A policy that may lie down also has the mesh colliders of a built-in robot.
"""

import json
import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np
import onnxruntime
from scipy.spatial.transform import Rotation

PACKAGE = "package://example-robot-data/"
PHYSICS_DT, SECONDS, SETTLING_SECONDS = 0.002, 8.0, 2.0
FULL_TORQUE_SHARE = 0.45

Boxes = Sequence[tuple[float, float, float]]
"""Across X, on the floor: where each begins and ends, and its top."""
Command = tuple[float, ...]
"""Forward, left and turn, and then any one-hot style."""


@dataclass(frozen=True)
class Episode:
    """The arrays have a row for each control step, from 2 s after the command last changed."""

    fell: bool
    tilt_degrees: float
    """The greatest, at any time."""
    velocity: np.ndarray
    """Mean forward speed, leftward speed and yaw rate."""
    soles: np.ndarray
    feet_ahead: np.ndarray
    targets: np.ndarray
    states: np.ndarray
    """Root pose, root velocity, joint angles, joint rates."""


class PlainMujoco:
    def __init__(
        self, policy: Path, torque_speed: bool = False, friction: float = 0.0, delay: float = 0.0, boxes: Boxes = ()
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(policy, options)
        self.meta = json.loads(self.session.get_modelmeta().custom_metadata_map["legged_amp"])
        robot = json.loads((policy.parent / "robot.json").read_text())
        scene = plain_scene(robot, meshes=bool(boxes) or "command_ranges" not in self.meta or "gets_up" in self.meta)
        add_boxes(scene, boxes)
        self.model, self.boxes, self.has_map = scene.compile(), boxes, True
        joints = [self.model.joint(name) for name in self.meta["joint_names"]]
        self.angles, self.rates = np.array([(j.qposadr[0], j.dofadr[0]) for j in joints]).T
        self.model.dof_armature[self.rates] = self.meta["armature"]
        if friction:
            self.model.dof_frictionloss[self.rates] = friction
        self.top_speed = np.array([joint["velocity_limit"] for joint in robot["joints"]]) if torque_speed else None
        self.lag = round(delay / PHYSICS_DT)

    def _ground(self, x: np.ndarray) -> np.ndarray:
        return np.max([0 * x, *(top * ((near <= x) & (x < far)) for near, far, top in self.boxes)], 0)

    def _heights(self, root: np.ndarray, turn: np.ndarray) -> np.ndarray:
        (ahead, left), heading = np.transpose(self.meta["height_points"]), np.arctan2(turn[1, 0], turn[0, 0])
        heights = self._ground(root[0] + ahead * np.cos(heading) - left * np.sin(heading)) - root[2]
        return heights if self.has_map else np.nan * heights

    def run(
        self,
        command: Command,
        before: Command = (0, 0, 0),
        change_seconds: float = 0.0,
        seconds: float = SECONDS,
        settling: float = SETTLING_SECONDS,
        tilt: tuple[float, float, float] | None = None,
        start: tuple[float, float] = (0.0, 0.0),
    ) -> Episode:
        """``before`` is held until ``change_seconds``. With a rotation vector ``tilt``, it is dropped so first.

        ``start`` is its place along X, and its heading.
        """
        model, data, dt = self.model, mujoco.MjData(self.model), self.meta["control_dt"]
        kp, kd, limit = (np.array(self.meta[key]) for key in ("kp", "kd", "effort_limit"))
        data.qpos[self.angles] = self.meta["default_joint_pos"]
        mujoco.mj_kinematics(model, data)
        standing = data.qpos[2] = data.qpos[2] - (data.site_xpos[:, 2] - model.site_size[:, 0]).min()
        data.qpos[:7] = (
            start[0],
            0,
            standing + self._ground(np.array(start[0])),
            np.cos(start[1] / 2),
            0,
            0,
            np.sin(start[1] / 2),
        )
        if tilt:
            data.qpos[2:7] = 0.25, *Rotation.from_rotvec(tilt).as_quat(scalar_first=True)
            for _ in range(round(1 / PHYSICS_DT)):
                holding = kp * (self.meta["default_joint_pos"] - data.qpos[self.angles]) - kd * data.qvel[self.rates]
                data.qfrc_applied[self.rates] = holding.clip(-limit, limit)
                mujoco.mj_step(model, data)
        state = np.zeros((1, next(i.shape[1] for i in self.session.get_inputs() if i.name == "state")), np.float32)
        sent = deque([data.qpos[self.angles]] * (self.lag + 1), self.lag + 1)
        feet = [model.site_bodyid == body for body in np.unique(model.site_bodyid)]
        lowest, uprightness, rows = standing, 1.0, []
        for step in range(round(seconds / dt)):
            mujoco.mj_kinematics(model, data)
            turn = data.xmat[1].reshape(3, 3)
            above = data.qpos[2] - self._ground(data.site_xpos[:, 0]).clip(0).mean()
            lowest, uprightness = min(lowest, above), min(uprightness, turn[2, 2])
            asked = command if step * dt >= change_seconds else before
            sensors = ({"style": asked[3:]} if asked[3:] else {}) | {
                "base_ang_vel": data.qvel[3:6],
                "projected_gravity": -turn[2],
                "command": asked[:3],
                "joint_pos": data.qpos[self.angles],
                "joint_vel": data.qvel[self.rates],
            }
            if "height_points" in self.meta:
                sensors["heights"] = self._heights(data.qpos[:3], turn)
            feed = {name: np.array([values], np.float32) for name, values in sensors.items()}
            (targets,), state = self.session.run(["joint_targets", "next_state"], feed | {"state": state})
            if step * dt >= change_seconds + settling:
                heights = data.site_xpos[:, 2] - model.site_size[:, 0]
                ahead = (data.site_xpos - data.qpos[:3]) @ turn[:, 0]
                rows.append(
                    (
                        [*(data.qvel[:3] @ turn)[:2], data.qvel[5]],
                        [heights[foot].min() for foot in feet],
                        [ahead[foot].mean() for foot in feet],
                        targets,
                        [*data.qpos[:7], *data.qvel[:6], *data.qpos[self.angles], *data.qvel[self.rates]],
                    )
                )
            for _ in range(round(dt / PHYSICS_DT)):
                sent.append(targets)
                rates = data.qvel[self.rates]
                torque, available = kp * (sent[0] - data.qpos[self.angles]) - kd * rates, limit
                if self.top_speed is not None:
                    left = (1 - rates * np.sign(torque) / self.top_speed) / (1 - FULL_TORQUE_SHARE)
                    available = limit * left.clip(0, 1)
                data.qfrc_applied[self.rates] = torque.clip(-available, available)
                mujoco.mj_step(model, data)
        velocities, *others = map(np.array, zip(*rows, strict=True))
        fell = bool(lowest < standing / 2 or uprightness < 0.5)
        return Episode(fell, float(np.degrees(np.arccos(uprightness))), velocities.mean(0), *others)


def plain_scene(robot: dict[str, Any], meshes: bool = False) -> Any:
    """Of a run's robot.json it takes the model file's name and the feet."""
    path = _located(robot["model_file"]).replace(
        "download://", f"{os.environ.get('LEGGED_AMP_CACHE', Path.home() / '.cache/legged-amp')}/motions/"
    )
    spec = _urdf(path, meshes) if path.lower().endswith(".urdf") else _mjcf_without_meshes(path)
    spec.compiler.fusestatic, spec.compiler.balanceinertia, spec.compiler.inertiafromgeom = False, True, 0
    spec.option.timestep = PHYSICS_DT
    for geom in spec.geoms:
        geom.conaffinity = 0  # makers' colliders often overlap
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    for foot in robot["feet"]:
        body, size = spec.body(robot["bodies"][foot["body"]]["name"]), [foot["radius"]] * 3
        has_its_own = any(geom.type == mujoco.mjtGeom.mjGEOM_SPHERE for geom in body.find_all("geom"))
        for pos in foot["corners"] or [foot["pos"]]:
            body.add_site(pos=pos, size=size)
            if not has_its_own:
                body.add_geom(pos=pos, size=size, conaffinity=0)
    return spec


def add_boxes(scene: Any, boxes: Boxes) -> None:
    for near, far, top in boxes:
        size, pos = ((far - near) / 2, 10, top / 2), ((near + far) / 2, 0, top / 2)
        scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=size, pos=pos)


def _located(path: str) -> str:
    prefix = distribution("example-robot-data").locate_file("cmeel.prefix")
    return path.replace(PACKAGE, f"{prefix}/share/example-robot-data/")


def _urdf(path: str, meshes: bool) -> Any:
    urdf = ElementTree.parse(path).getroot()
    for mesh in urdf.iter("mesh"):
        mesh.set("filename", _located(mesh.get("filename")))
    for parent in [urdf, *urdf.findall("link")]:
        for part in list(parent):
            mesh = part.find("geometry/mesh")
            is_kept = mesh is None or (meshes and Path(mesh.get("filename")).is_file())
            if part.tag in ("visual", "mujoco") or not is_kept:
                parent.remove(part)
    for inertial in urdf.iter("inertial"):
        if float(inertial.find("mass").get("value")) < 1e-4:  # a placeholder, which MuJoCo refuses
            inertial.find("inertia").attrib.update(ixx="1e-9", iyy="1e-9", izz="1e-9", ixy="0", ixz="0", iyz="0")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
    spec.worldbody.first_body().add_freejoint()
    return spec


def _mjcf_without_meshes(path: str) -> Any:
    spec = mujoco.MjSpec.from_file(path)
    geoms = [geom for geom in spec.geoms if geom.meshname or geom.parent == spec.worldbody]
    for part in (*spec.sensors, *spec.actuators, *spec.sites, *geoms, *spec.meshes):
        spec.delete(part)
    return spec
