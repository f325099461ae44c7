"""Run an exported folder in its own process, against the stand-in or against Unitree's simulator."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from benchmarks.plain_mujoco import plain_scene
from legged_amp.robots.kinematics import Kinematics

HERE = Path(__file__).parent / "unitree"
G1_LEG = "hip_pitch hip_roll hip_yaw knee ankle_pitch ankle_roll"
G1_ARM = "shoulder_pitch shoulder_roll shoulder_yaw elbow wrist_roll wrist_pitch wrist_yaw"
# From Unitree's own models: the order of their actuators.
GO2_MOTORS = [f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")]
G1_MOTORS = [
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in G1_LEG.split()),
    *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in G1_ARM.split()),
]
ON_ITS_BELLY = {"hip": 0.0, "thigh": 1.2, "calf": -2.7}
STAND = [[0.3, {"press": "start"}]]
RUN = [*STAND, [4.6, {"press": "A"}]]


@dataclass
class Drive:
    code: int
    said: str
    truth: dict
    log: Path

    def between(self, start, end, key):
        return self.truth[key][(self.truth["seconds"] >= start) & (self.truth["seconds"] < end)]

    def is_damped_from(self, seconds):
        kp, kd = (self.between(seconds, np.inf, gain) for gain in ("kp", "kd"))
        return len(kp) > 25 and not kp.any() and kd.min() == 3

    @property
    def calls(self):
        """Those that change something."""
        return [call for call in self.truth.get("calls", [])[1:] if call != "check"]

    @property
    def sent_nothing(self):
        return not len(self.truth.get("seconds", [])) and not self.truth.get("rejected") and not self.log.exists()

    @property
    def rows(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()[1:]]


def write_scenario(folder, robot, events, edit=lambda model: None, meshes=False, **settings):
    scene = plain_scene(robot.model_dump(), meshes)
    for joint in robot.joints:
        scene.joint(joint.name).armature, scene.joint(joint.name).frictionloss = joint.armature, joint.friction
    edit(scene)
    model, is_go2 = scene.compile(), len(robot.feet) == 4
    (folder / "robot.xml").write_text(scene.to_xml())
    angles = {j.name: ON_ITS_BELLY[j.name.split("_")[1]] if is_go2 else j.default for j in robot.joints}
    data = mujoco.MjData(model)
    data.qpos[2] = 0.13 if is_go2 else Kinematics(robot).standing_height
    for name, angle in angles.items():
        data.joint(name).qpos = angle
    family, motors = ("unitree_go", GO2_MOTORS) if is_go2 else ("unitree_hg", G1_MOTORS)
    motors = [name if name in angles else None for name in motors]
    own = {"family": family, "motors": motors, "qpos": data.qpos.tolist(), "angles": angles, "events": events}
    (folder / "scenario.json").write_text(json.dumps(own | settings))


def with_stand_in(exported, folder, robot, events, words=(), typed="\n", **settings):
    write_scenario(folder, robot, events, **settings)
    python = os.environ.get("LEGGED_AMP_TEST_PYTHON38") or sys.executable
    return _run([python, *_script(exported, folder, robot), *words], folder, HERE / "stand_in", typed)


def with_unitrees_simulator(exported, folder, robot, events, sources, before=()):
    """``sources`` holds unitree_sdk2_python, unitree_mujoco, and python, an environment for both."""
    write_scenario(folder, robot, events)
    python, script = sources / "python" / "bin" / "python", _script(exported, folder, robot)
    simulator = [python, HERE / "headless.py", sources / "unitree_mujoco", robot.name]
    its_core, our_core = (["taskset", "-c", str(pick(os.sched_getaffinity(0)))] for pick in (min, max))
    words = [*before, *its_core, *simulator, *our_core, python, *script, "--simulator", "--patience-ms", "500"]
    return _run(words, folder, sources / "unitree_sdk2_python")


def _script(exported, folder, robot):
    return [exported / "run_policy.py", "--robot", robot.name, "--interface", "lo", "--log", folder / "log.jsonl"]


def _run(words, folder, sdk, typed=""):
    environment = os.environ | {
        "SCENARIO": str(folder),
        "PYTHONPATH": f"{sdk}{os.pathsep}{HERE}",
        "MUJOCO_GL": "disable",
    }
    done = subprocess.run(words, env=environment, input=typed, capture_output=True, text=True, timeout=600)
    truth = dict(np.load(folder / "truth.npz")) if (folder / "truth.npz").exists() else {}
    return Drive(done.returncode, done.stdout + done.stderr, truth, folder / "log.jsonl")


def stick_for(value, top):
    """Past the dead band."""
    return float(np.sign(value)) * (0.1 + 0.9 * abs(value) / top)
