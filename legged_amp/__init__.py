"""Teach legged robots to move like motion capture, with Adversarial Motion Priors.

The names in ``__all__`` are the public API. Submodules are private and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from legged_amp.amp.prior import MotionPrior
    from legged_amp.amp.windows import FrameWindows
    from legged_amp.api.clips import edit_clip, load_clip, load_robot, retarget, save_clip
    from legged_amp.api.environments import RslRlEnv, make_env
    from legged_amp.api.runs import Run, evaluate, load_run
    from legged_amp.api.training import train
    from legged_amp.cli.main import main
    from legged_amp.deploy.runner import PolicyRunner
    from legged_amp.envs.extensions import (
        Sensors,
        TaskInputs,
        register_command_source,
        register_feature,
        register_observation,
    )
    from legged_amp.envs.reward_terms import RewardInputs, register_reward
    from legged_amp.errors import LeggedAmpError
    from legged_amp.integrations.amp_term import amp_observation
    from legged_amp.integrations.rsl_rl_ppo import AmpPPO
    from legged_amp.motion_data.clip import Clip
    from legged_amp.motion_data.custom_formats import register_motion_format, register_skeleton_format
    from legged_amp.robots.model import Robot
    from legged_amp.tasks.custom import register_task
    from legged_amp.tasks.hooks import Task, VelocityTask

__version__ = "0.2.0"
__all__ = [
    "AmpPPO",
    "Clip",
    "FrameWindows",
    "LeggedAmpError",
    "MotionPrior",
    "PolicyRunner",
    "RewardInputs",
    "Robot",
    "RslRlEnv",
    "Run",
    "Sensors",
    "Task",
    "TaskInputs",
    "VelocityTask",
    "__version__",
    "amp_observation",
    "edit_clip",
    "evaluate",
    "load_clip",
    "load_robot",
    "load_run",
    "main",
    "make_env",
    "register_command_source",
    "register_feature",
    "register_motion_format",
    "register_observation",
    "register_reward",
    "register_skeleton_format",
    "register_task",
    "retarget",
    "save_clip",
    "train",
]

# Loaded on first use, so that a robot can import the runner without having torch.
_HOMES = {
    "AmpPPO": "integrations.rsl_rl_ppo",
    "amp_observation": "integrations.amp_term",
    "Clip": "motion_data.clip",
    "Robot": "robots.model",
    "Run": "api.runs",
    "TaskInputs": "envs.extensions",
    "register_task": "tasks.custom",
    "Task": "tasks.hooks",
    "VelocityTask": "tasks.hooks",
    "register_feature": "envs.extensions",
    "make_env": "api.environments",
    "RslRlEnv": "api.environments",
    "edit_clip": "api.clips",
    "load_clip": "api.clips",
    "load_robot": "api.clips",
    "retarget": "api.clips",
    "save_clip": "api.clips",
    "evaluate": "api.runs",
    "load_run": "api.runs",
    "train": "api.training",
    "FrameWindows": "amp.windows",
    "LeggedAmpError": "errors",
    "MotionPrior": "amp.prior",
    "PolicyRunner": "deploy.runner",
    "RewardInputs": "envs.reward_terms",
    "Sensors": "envs.extensions",
    "register_command_source": "envs.extensions",
    "register_observation": "envs.extensions",
    "register_reward": "envs.reward_terms",
    "main": "cli.main",
    "register_motion_format": "motion_data.custom_formats",
    "register_skeleton_format": "motion_data.custom_formats",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
