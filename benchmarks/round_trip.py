"""What Isaac Gym's worker costs for each control step, physics aside. Needs a quiet machine.

python -m benchmarks.round_trip --python PYTHON38

The real worker runs against the tests' stand-in with its physics frozen, so this says nothing of Isaac Gym's speed.
"""

import argparse
import os
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import torch

from legged_amp.robots.loading import load_robot
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.options import SimOptions


def milliseconds(python: str, envs: int, resets: int) -> float:
    """Queue resets, send targets, wait, and read the state."""
    options, laps = SimOptions(envs, 0.005, 0.005, isaacgym_python=python), []
    with closing(make_simulator("isaacgym", load_robot("a1"), options)) as simulator:
        start, targets, mask = simulator.state(), torch.zeros(envs, 12), torch.arange(envs) < resets
        for _ in range(1000):
            started = time.perf_counter()
            simulator.set_state(mask, start)
            simulator.step(targets)
            simulator.state()
            laps.append(time.perf_counter() - started)
    return 1000 * median(laps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default=sys.executable, help="with torch and mujoco")
    parser.add_argument("--envs", type=int, default=4096)
    arguments = parser.parse_args()
    os.environ |= {"PYTHONPATH": str(Path(__file__).parent.parent / "tests/sim/stand_in"), "STAND_IN_FROZEN": "1"}
    torch.set_num_threads(1)
    for resets in (0, arguments.envs // 250):
        cost = milliseconds(arguments.python, arguments.envs, resets)
        print(f"{arguments.envs} environments, {resets} resets a step: {cost:.2f} ms")


if __name__ == "__main__":
    main()
