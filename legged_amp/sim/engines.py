"""Engines by name, imported only when asked for."""

from importlib.util import find_spec

from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.model import Robot
from legged_amp.sim.protocol import SimOptions, Simulator

ENGINES = ("mujoco", "pybullet")


def check_engine(name: str) -> None:
    if name not in ENGINES:
        raise LeggedAmpError(f"There is no engine '{name}'. {suggest(name, ENGINES)}")
    if name == "pybullet" and find_spec("pybullet") is None:
        raise LeggedAmpError("The engine 'pybullet' is not installed. Run: pip install pybullet")


def make_simulator(name: str, robot: Robot, options: SimOptions) -> Simulator:
    check_engine(name)
    if name == "pybullet":
        from legged_amp.sim.pybullet_sim import PyBulletSimulator

        return PyBulletSimulator(robot, options)
    from legged_amp.sim.mujoco_sim import MujocoSimulator

    return MujocoSimulator(robot, options)
