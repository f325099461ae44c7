"""Engines by name, imported only when asked for, and the device that each runs on."""

import os
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec

import torch

from legged_amp.configs.experiment import EngineSettings, check_engine_name
from legged_amp.errors import LeggedAmpError
from legged_amp.resources import usable_cores
from legged_amp.robots.model import Robot
from legged_amp.sim import isaacgym_sim
from legged_amp.sim.options import SimOptions
from legged_amp.sim.protocol import Simulator

_CLASSES = {
    "mujoco": "mujoco_sim.MujocoSimulator",
    "pybullet": "pybullet_sim.PyBulletSimulator",
    "warp": "warp_sim.WarpSimulator",
    "isaacgym": "isaacgym_sim.IsaacGymSimulator",
}
# Module, distribution, and what to install.
_PACKAGES = {
    "mujoco": ("mujoco", "mujoco", "mujoco"),
    "pybullet": ("pybullet", "pybullet", "pybullet"),
    "warp": ("mujoco_warp", "mujoco-warp", "'mujoco-warp==4.2.*'"),
}
_WITH_GPU = ("warp", "isaacgym")


def describe_engine(name: str, isaacgym_python: str | None = None) -> str:
    """What is installed of it. An engine that is absent is an error with the steps to install it."""
    check_engine_name(name)
    if name == "isaacgym":
        python = isaacgym_sim.find_python(isaacgym_python)
        found = isaacgym_sim.probe(python)
        fault = f", which it cannot use ({found['gpu_fault']})" if found["gpu_fault"] else ""
        return "{}: Python {python}, torch {torch}, {gpus} GPU(s)".format(python, **found) + fault
    module, distribution, requirement = _PACKAGES[name]
    if find_spec(module) is None:
        raise LeggedAmpError(f"The engine '{name}' is not installed. Run: pip install {requirement}")
    return f"{distribution} {version(distribution)}"


def limbs_collide(name: str) -> bool:
    """Whether they are known to, with all colliders. Isaac Gym is asked to, but that has run only on a stand-in."""
    check_engine_name(name)
    return name != "isaacgym"


def engine_device(engine: EngineSettings, cpu_will_do: bool = False) -> str:
    """Checks the engine too. ``auto`` follows the learner's device if that is given, and else takes a GPU.

    Without one, training would crawl, so that is refused. For the few robots of an exam or a video, ``cpu_will_do``.
    """
    name, physics = engine.name, engine.physics
    describe_engine(name, physics.isaacgym_python)
    if name not in _WITH_GPU:
        if physics.device not in ("auto", "cpu"):
            raise LeggedAmpError(f"'physics.device' is '{physics.device}', and {name} has no GPU mode. Use --sim warp.")
        return "cpu"
    asked = engine.device if physics.device == "auto" else physics.device
    if asked == "cpu":
        return asked
    if name == "isaacgym":  # its own torch decides
        gpus = isaacgym_sim.usable_gpus(isaacgym_sim.find_python(physics.isaacgym_python))
    else:
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if not gpus and asked == "auto" and cpu_will_do:
        return "cpu"
    if not gpus:
        raise LeggedAmpError(
            f"The engine '{name}' is for an NVIDIA GPU, and its torch sees none. Check `nvidia-smi`, "
            "CUDA_VISIBLE_DEVICES and that torch is a CUDA build. Or use --sim mujoco, which is faster on a CPU, "
            "or insist with --device cpu."
        )
    index = int(asked.partition(":")[2] or _own_gpu())
    if index >= gpus:
        raise LeggedAmpError(f"The engine '{name}' needs cuda:{index}, and sees {gpus} GPU(s). Ask for no more.")
    return f"cuda:{index}"


def find_device(name: str) -> torch.device:
    if not name.startswith("cuda"):
        return torch.device(name)
    index = _own_gpu() if name == "cuda" else torch.device(name).index
    if index >= torch.cuda.device_count():
        raise LeggedAmpError(
            f"The device is '{name}', but torch {torch.__version__} sees {torch.cuda.device_count()} CUDA devices. "
            "Use --device cpu, or install a CUDA build of torch on a machine with an NVIDIA GPU."
        )
    return torch.device("cuda", index)


def _own_gpu() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def options_for(engine: EngineSettings, num_envs: int, max_physics_dt: float) -> SimOptions:
    return SimOptions(
        num_envs=num_envs,
        control_dt=engine.control_dt,
        max_physics_dt=max_physics_dt,
        threads=engine.threads or usable_cores(),
        device=engine_device(engine, cpu_will_do=True),
        realistic_actuators=engine.realistic_actuators,
        contacts_per_env=engine.physics.contacts_per_env,
        patience_s=engine.physics.patience_seconds,
        isaacgym_python=engine.physics.isaacgym_python,
    )


def can_shift_centre_of_mass(engine: EngineSettings) -> bool:
    return engine.name != "isaacgym" or engine_device(engine, cpu_will_do=True) == "cpu"


def make_simulator(name: str, robot: Robot, options: SimOptions) -> Simulator:
    describe_engine(name, options.isaacgym_python)
    module, _, simulator = _CLASSES[name].partition(".")
    return getattr(import_module(f"legged_amp.sim.{module}"), simulator)(robot, options)
