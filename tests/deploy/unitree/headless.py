"""Unitree's simulator with no window: their model and their bridge, on a flat floor, in real time.

python headless.py UNITREE_MUJOCO ROBOT COMMAND...    The command is started, and its exit code is this one's.
"""

import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import mujoco
from scenario import Scenario

source, name, *command = sys.argv[1:]
sys.path.insert(0, str(Path(source) / "simulate_python"))
import config  # noqa: E402

config.ROBOT = name
if name == "g1":  # the bridge's torques are a step old, which at their 5 ms makes its ankles and hips ring
    config.SIMULATE_DT = 0.002
from unitree_sdk2py.core.channel import ChannelFactoryInitialize  # noqa: E402
from unitree_sdk2py_bridge import UnitreeSdk2Bridge  # noqa: E402


def flat_scene():
    """Their scenes have obstacles. Shapes that are only drawn are left out."""
    path = Path(source) / "unitree_robots" / name / {"go2": "go2.xml", "g1": "g1_29dof.xml"}[name]
    model = ElementTree.parse(path).getroot()
    for body in model.iter("body"):
        body[:] = [part for part in body if part.get("class") != "visual" and part.get("contype") != "0"]
    used = {geom.get("mesh") for geom in model.iter("geom")}
    for assets in model.iter("asset"):
        assets[:] = [
            asset for asset in assets if asset.tag != "mesh" or asset.get("name", Path(asset.get("file")).stem) in used
        ]
    model.find("compiler").set("meshdir", str(path.parent / model.find("compiler").get("meshdir")))
    ElementTree.SubElement(model.find("worldbody"), "geom", type="plane", size="0 0 0.05")
    return mujoco.MjModel.from_xml_string(ElementTree.tostring(model, encoding="unicode"))


class Bridge(UnitreeSdk2Bridge):
    command = None

    def LowCmdHandler(self, message):
        self.command = message
        super().LowCmdHandler(message)


scenario, model = Scenario(), flat_scene()
model.opt.timestep = config.SIMULATE_DT
data = mujoco.MjData(model)
data.qpos[:7] = scenario.settings["qpos"][:7]
for joint, angle in scenario.settings["angles"].items():
    data.joint(joint).qpos = angle
mujoco.mj_forward(model, data)
ChannelFactoryInitialize(config.DOMAIN_ID, "lo")
bridge, script = Bridge(model, data), subprocess.Popen(command)
try:
    while bridge.command is None and script.poll() is None:
        time.sleep(0.01)
    began = time.monotonic()
    while script.poll() is None and data.time < scenario.settings["events"][-1][0] + 10:
        scenario.lay_down(data, scenario.advance(data.time, script.pid))
        bridge.low_state.wireless_remote = scenario.remote()
        scenario.hold_in_harness(model, data)
        mujoco.mj_step(model, data)
        if round(data.time / model.opt.timestep) % round(0.02 / model.opt.timestep) == 0:
            scenario.note(data.time, data, bridge.command)
        time.sleep(max(0, began + data.time - time.monotonic()))
finally:
    script.kill()
print(f"The simulator ran at {data.time / (time.monotonic() - began):.2f} of real time.")
scenario.save()
sys.exit(script.wait())
