"""Isaac Gym, through a worker under the interpreter that it is installed in."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import torch

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.model import Robot
from legged_amp.sim.options import GRAVITY, SimOptions
from legged_amp.sim.terrain import CELL_M, make_terrain
from legged_amp.sim.urdf import write_urdf
from legged_amp.sim.workers.shared import SharedSimulator

_WORKER = Path(__file__).parent / "workers" / "isaacgym_worker.py"
_LONGEST_STEP = 0.005  # explicit damping rings on longer ones
_PROBE_S = 600
_INSTALL_STEPS = """To install it, on Linux:
  1. Download Isaac Gym Preview 4 from https://developer.nvidia.com/isaac-gym and unpack it.
  2. conda create -n isaacgym python=3.8 && conda run -n isaacgym pip install -e isaacgym/python
  3. Give that environment's python as --physics.isaacgym_python PATH, or in LEGGED_AMP_ISAACGYM_PYTHON.
Or use --sim warp, which pip installs."""


class IsaacGymSimulator(SharedSimulator):
    def __init__(self, robot: Robot, options: SimOptions) -> None:
        python, device = find_python(options.isaacgym_python), torch.device(options.device)
        super().__init__(robot, options)
        options = replace(options, max_physics_dt=min(options.max_physics_dt, _LONGEST_STEP))
        config = {
            "armature": robot.per_joint("armature"),
            "friction": self.joint_friction,
            "urdf": write_urdf(robot, options.all_colliders, plain=True),
            "centre_of_mass": robot.bodies[0].centre_of_mass,
            "gpu": (device.index or 0) if device.type == "cuda" else None,
            "dt": options.physics_dt,
            "decimation": options.decimation,
            "threads": options.threads,
            "gravity": GRAVITY,
            "heights": make_terrain(options.terrain_levels).heights.tolist() if options.terrain_levels else None,
            "cell": CELL_M,
        }
        self.start_workers(1, "Isaac Gym", [python, "-u", str(_WORKER)], _environment(python), config)


def find_python(asked: str | None) -> str:
    name = asked or os.environ.get("LEGGED_AMP_ISAACGYM_PYTHON") or "python3.8"
    if found := shutil.which(Path(name).expanduser()):
        return str(Path(found).absolute())  # not resolved: a virtual environment's python is a link
    raise LeggedAmpError(f"The engine 'isaacgym' needs its own Python 3.8, and there is no '{name}'. {_INSTALL_STEPS}")


@cache
def probe(python: str) -> dict[str, Any]:
    """Its versions of Python and torch, and how many GPUs it sees."""
    command, environment = [python, str(_WORKER), "--probe"], _environment(python)
    try:
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_S)
        if found := re.search(rb"^legged-amp probe: (.*)$", done.stdout, re.MULTILINE):
            return json.loads(found[1])
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit code {done.returncode}"]
        cause = next((line for line in reversed(lines) if re.match(r"\w*(Error|Exception)\b", line)), lines[0])
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    raise LeggedAmpError(f"The engine 'isaacgym' does not load in {python} ({cause:.300}). {_INSTALL_STEPS}")


def _environment(python: str) -> dict[str, str]:
    """As if its environment were active: Isaac Gym looks for libpython there, and for ninja."""
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONHOME", "PYTHONSAFEPATH")}
    for key, folder in (("PATH", Path(python).parent), ("LD_LIBRARY_PATH", Path(python).parent.parent / "lib")):
        environment[key] = os.pathsep.join(filter(None, [str(folder), environment.get(key)]))
    return environment
