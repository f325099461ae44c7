"""Write the folder."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from legged_amp import __version__
from legged_amp.deploy.export import export_policy
from legged_amp.deploy.unitree import run_policy
from legged_amp.errors import LeggedAmpError
from legged_amp.files import write_bytes, write_text
from legged_amp.learning.controller import Controller
from legged_amp.paths import check_free, make_folder
from legged_amp.robots.model import Robot

_FILES = ("policy.onnx", "run_policy.py", "README.md")


def write_unitree_folder(
    controller: Controller, robot: Robot, control_dt: float, folder: Path, warnings: Sequence[str], overwrite: bool
) -> None:
    machine, facts = run_policy.MACHINES.get(robot.name), controller.interface.goal.metadata()
    if machine is None or set(robot.joint_names) != set(filter(None, machine.motors)):
        raise LeggedAmpError(
            f"--target unitree is for the robots {', '.join(run_policy.MACHINES)}, with Unitree's joints, and this "
            f"policy is for '{robot.name}'. Train one of those, or use policy.onnx in a control loop of your own."
        )
    if "command_ranges" not in facts and facts.get("task") != "track":
        raise LeggedAmpError(
            f"--target unitree does not know what the commands of the task '{facts.get('task')}' mean. "
            "Use policy.onnx in a control loop of your own."
        )
    if (folder / "config.yaml").exists() and (folder / "checkpoints").exists():
        raise LeggedAmpError(f"{folder}: holds a run. Give --out a folder of its own.")
    policy, script, readme = (folder / name for name in _FILES)
    for path in (policy, script, readme):
        check_free(path, overwrite)
    make_folder(folder)
    export_policy(controller, robot, control_dt, policy)
    source = Path(run_policy.__file__)
    write_bytes(script, source.read_bytes())
    page = jinja2.Template(
        source.with_name("README.md").read_text(encoding="utf-8"), trim_blocks=True, keep_trailing_newline=True
    )
    write_text(readme, page.render(robot=robot.name, version=__version__, facts=facts, warnings=warnings, zip=zip))
