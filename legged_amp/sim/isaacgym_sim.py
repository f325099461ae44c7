"""Isaac Gym, through a worker under the interpreter that it is installed in."""

import json
import logging
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import torch

from legged_amp.errors import LeggedAmpError
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.sim.options import SimOptions
from legged_amp.sim.terrain.tiles import joined
from legged_amp.sim.urdf import write_urdf
from legged_amp.sim.workers.shared import SharedSimulator

log = logging.getLogger(__name__)

_WORKER = Path(__file__).parent / "workers" / "isaacgym_worker.py"
_LONGEST_STEP = 0.005  # explicit damping rings on longer ones
_MOST_DAMPING = 1.6
_PROBE_S = 600
_FILTER_BITS = 31
_OVERFLOW = re.compile(r"(?i)buffer overflow|will miss interactions|needs? to increase Pxg")
_INSTALL_STEPS = """To install it, on Linux:
  1. Download Isaac Gym Preview 4 from https://developer.nvidia.com/isaac-gym and unpack it.
  2. Install a C++ compiler, such as Debian's g++: gymtorch is compiled on first use.
  3. conda create -n isaacgym python=3.8 && conda run -n isaacgym pip install -e isaacgym/python
     That brings libpython3.8.so.1.0, which it links to. The system's Python needs libpython3.8 and python3.8-dev.
  4. Give that environment's python as --physics.isaacgym_python PATH, or in LEGGED_AMP_ISAACGYM_PYTHON.
Or use --sim warp, which pip installs."""


class IsaacGymSimulator(SharedSimulator):
    suffers_from_crowds = True  # PhysX's broad phase pairs robots that overlap, though they never collide

    def __init__(self, robot: Robot, options: SimOptions) -> None:
        if options.has_twist_friction:
            log.warning("Isaac Gym's feet turn freely, so randomization.twist_friction is left out.")
        python, device = find_python(options.isaacgym_python), torch.device(options.device)
        super().__init__(robot, options)
        # Isaac Gym would put a cap on each end of a cylinder, and a disc at one hip would then reach into the other.
        robot = robot.with_colliders([(body, collider.rounded()) for body, collider in robot.colliders])
        options = self.stable_options(robot, options, _LONGEST_STEP, _MOST_DAMPING)
        self._contacts_per_env, self._has_warned = options.contacts_per_env, False
        mesh = joined([tile.mesh() for tile in options.terrain.tiles]) if options.terrain else ()
        config = {
            "contacts": options.contacts_per_env,
            "armature": robot.per_joint("armature"),
            "friction": self.joint_friction,
            "urdf": write_urdf(robot, options.all_colliders, plain=True),
            "filters": collision_filters(robot) if options.all_colliders else [1] * len(robot.bodies),
            "centre_of_mass": robot.bodies[0].centre_of_mass,
            "gpu": (device.index or 0) if device.type == "cuda" else None,
            "dt": options.physics_dt,
            "decimation": options.decimation,
            "threads": options.threads,
            "gravity": GRAVITY,
            "terrain": [part.round(4).ravel().tolist() for part in mesh] or None,
        }
        self.start_workers(1, "Isaac Gym", [python, "-u", str(_WORKER)], _environment(python), config)

    def check(self) -> None:
        said = (line for worker in self._workers for line in worker.new_output().splitlines())
        if (overflows := [line for line in said if _OVERFLOW.search(line)]) and not self._has_warned:
            self._has_warned = True
            log.warning(
                "PhysX's buffers overflowed, so contacts were lost and robots may sink through the floor. "
                "Raise physics.contacts_per_env from %d, or lower env.num_envs. It said: %.300s",
                self._contacts_per_env,
                overflows[0].strip(),
            )

    def close(self) -> None:
        self.check()
        super().close()


def collision_filters(robot: Robot) -> list[int]:
    """A mask for each body. Two pass through each other if theirs share a bit, or if one is the other's parent."""
    ignored = {frozenset(pair) for pair in Collisions(robot).ignored_body_pairs}
    groups: list[set[int]] = []
    for pair in sorted(ignored, key=sorted):
        if robot.bodies[max(pair)].parent != min(pair) and not any(pair <= group for group in groups):
            groups.append(group := set(pair))
            for body in range(len(robot.bodies)):
                group |= {body} if all({body, other} in ignored for other in group) else set()
    if len(groups) > _FILTER_BITS:
        raise LeggedAmpError(
            f"Robot '{robot.name}' has more bodies with colliders than Isaac Gym's collision filters can tell apart. "
            "Take the smallest, such as fingers, out of its spec's 'colliders', or use --sim warp."
        )
    return [sum(1 << bit for bit, group in enumerate(groups) if body in group) for body in range(len(robot.bodies))]


def find_python(asked: str | None) -> str:
    name = asked or os.environ.get("LEGGED_AMP_ISAACGYM_PYTHON") or "python3.8"
    if found := shutil.which(Path(name).expanduser()):
        return str(Path(found).absolute())  # not resolved: a virtual environment's python is a link
    raise LeggedAmpError(f"The engine 'isaacgym' needs its own Python 3.8, and there is no '{name}'. {_INSTALL_STEPS}")


@cache
def probe(python: str) -> dict[str, Any]:
    """Its versions of Python and torch, how many GPUs it sees, and what went wrong in using one."""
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


def usable_gpus(python: str) -> int:
    found = probe(python)
    if found["gpu_fault"]:
        raise LeggedAmpError(
            f"{python}: its torch {found['torch']} sees a GPU, and cannot use it ({found['gpu_fault']:.300}). "
            "Install a torch there that is built for this card, or give --physics.device cpu, or use --sim warp."
        )
    return found["gpus"]


def _environment(python: str) -> dict[str, str]:
    """As if its environment were active: Isaac Gym looks for libpython there, and for ninja."""
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONHOME", "PYTHONSAFEPATH")}
    for key, folder in (("PATH", Path(python).parent), ("LD_LIBRARY_PATH", Path(python).parent.parent / "lib")):
        environment[key] = os.pathsep.join(filter(None, [str(folder), environment.get(key)]))
    return environment
