"""Drive a policy.onnx in plain MuJoCo, sharing no code with legged-amp.

The makers' URDF with its primitive colliders, the run's spheres for feet,
 2 ms Euler steps, explicit PD torque, and a start from rest.

    python benchmarks/plain_mujoco.py RUN/policy.onnx
"""

import argparse
import json
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np
import onnxruntime

PACKAGE = "package://example-robot-data/"
PHYSICS_DT, SECONDS, SETTLING_SECONDS = 0.002, 8.0, 2.0


@dataclass(frozen=True)
class Episode:
    fell: bool
    velocity: np.ndarray
    """Mean forward speed, leftward speed and yaw rate."""
    highest_sole: float
    states: np.ndarray
    """A row a control step: root pose, root velocity, joint angles, joint rates."""


class PlainMujoco:
    def __init__(self, policy: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(policy, options)
        self.meta = json.loads(self.session.get_modelmeta().custom_metadata_map["legged_amp"])
        self.model = plain_scene(json.loads((policy.parent / "robot.json").read_text())).compile()
        joints = [self.model.joint(name) for name in self.meta["joint_names"]]
        self.angles, self.rates = [j.qposadr[0] for j in joints], [j.dofadr[0] for j in joints]
        self.model.dof_armature[self.rates] = self.meta["armature"]

    def run(self, command: tuple[float, float, float]) -> Episode:
        model, data = self.model, mujoco.MjData(self.model)
        kp, kd, limit = (np.array(self.meta[key]) for key in ("kp", "kd", "effort_limit"))
        data.qpos[self.angles] = self.meta["default_joint_pos"]
        mujoco.mj_kinematics(model, data)
        standing = data.qpos[2] = data.qpos[2] - (data.site_xpos[:, 2] - model.site_size[:, 0]).min()
        state = np.zeros((1, next(i.shape[1] for i in self.session.get_inputs() if i.name == "state")), np.float32)
        fell, velocities, soles, states = False, [], [], []
        for _ in range(round(SECONDS / self.meta["control_dt"])):
            mujoco.mj_kinematics(model, data)
            turn = data.xmat[1].reshape(3, 3)
            fell |= bool(data.qpos[2] < standing / 2 or turn[2, 2] < 0.5)
            if data.time >= SETTLING_SECONDS:
                velocities.append([*(data.qvel[:3] @ turn)[:2], data.qvel[5]])
                soles.append((data.site_xpos[:, 2] - model.site_size[:, 0]).max())
                states.append([*data.qpos[:7], *data.qvel[:6], *data.qpos[self.angles], *data.qvel[self.rates]])
            sensors = {
                "base_ang_vel": data.qvel[3:6],
                "projected_gravity": -turn[2],
                "command": command,
                "joint_pos": data.qpos[self.angles],
                "joint_vel": data.qvel[self.rates],
            }
            feed = {name: np.array([values], np.float32) for name, values in sensors.items()}
            targets, state = self.session.run(["joint_targets", "next_state"], feed | {"state": state})
            for _ in range(round(self.meta["control_dt"] / PHYSICS_DT)):
                torque = kp * (targets[0] - data.qpos[self.angles]) - kd * data.qvel[self.rates]
                data.qfrc_applied[self.rates] = np.clip(torque, -limit, limit)
                mujoco.mj_step(model, data)
        return Episode(fell, np.mean(velocities, 0), max(soles), np.array(states))


def plain_scene(robot: dict[str, Any]) -> Any:
    """Of a run's robot.json it takes the URDF's name and the feet."""
    path = robot["model_file"].replace(
        PACKAGE, f"{distribution('example-robot-data').locate_file('cmeel.prefix')}/share/example-robot-data/"
    )
    urdf = ElementTree.parse(path).getroot()
    for parent in [urdf, *urdf.findall("link")]:
        for part in list(parent):
            if part.tag in ("visual", "mujoco") or part.find("geometry/mesh") is not None:
                parent.remove(part)
    for inertial in urdf.iter("inertial"):
        if float(inertial.find("mass").get("value")) < 1e-4:  # a placeholder, which MuJoCo refuses
            inertial.find("inertia").attrib.update(ixx="1e-9", iyy="1e-9", izz="1e-9", ixy="0", ixz="0", iyz="0")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
    spec.compiler.fusestatic, spec.compiler.balanceinertia, spec.compiler.inertiafromgeom = False, True, 0
    spec.option.timestep = PHYSICS_DT
    spec.worldbody.first_body().add_freejoint()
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("policy", type=Path)
    world = PlainMujoco(parser.parse_args().policy)
    for command in [*((speed, 0, 0) for speed in (0, 0.4, 0.8, 1.2, 1.6)), (0, 0.3, 0), (0, 0, 0.8), (0.8, 0, -0.5)]:
        episode = world.run(command)
        outcome = "fell" if episode.fell else f"highest sole {episode.highest_sole * 1000:.0f} mm"
        print(f"{command!s:16} {episode.velocity.round(2)!s:20} {outcome}")


if __name__ == "__main__":
    main()
