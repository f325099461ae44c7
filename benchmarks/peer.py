"""amp-rsl-rl's learner on our environment. Install it first: pip install amp-rsl-rl"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from amp_rsl_rl.runners import AMPOnPolicyRunner
from tensordict import TensorDict
from torch import Tensor

from benchmarks.set_up import environment_of
from legged_amp.learning.hardware import torch_threads
from legged_amp.learning.networks import Controller
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.mirror import Reflection
from legged_amp.training.preparation import Prepared


@dataclass(frozen=True)
class Recipe:
    """What ``tune_peer`` chooses. The defaults are the peer's own, or legged_gym's where it has none."""

    envs: int = 4096
    steps: int = 24
    hidden: Sequence[int] = (512, 256, 128)
    discriminator: Sequence[int] = (1024, 512)
    noise: float = 1.0
    style_weight: float = 0.5
    epochs: int = 5
    mini_batches: int = 4
    gamma: float = 0.99
    lam: float = 0.95
    entropy: float = 0.01
    desired_kl: float = 0.01
    mirrors: bool = False

    @property
    def environment(self) -> dict[str, Any]:
        """Its loader makes exactly these features, of two adjacent frames."""
        features = {"amp.features": ["joint_pos", "joint_vel", "lin_vel", "ang_vel"], "amp.frames": 1}
        return features | {"amp.conditioned": False, "learner": "ppo", "env.num_envs": self.envs}


class PeerTrainer:
    """The peer's runner builds everything. Its loop is driven from here, since it cannot be stopped by the clock."""

    def __init__(self, prepared: Prepared, recipe: Recipe) -> None:
        experiment, task, clips = prepared.experiment, prepared.task, prepared.clips
        self._task, self.env = task, environment_of(prepared)
        self._obs = self._observations(self.env.tensors["feature_history"][:, -1])
        facade = SimpleNamespace(
            get_observations=lambda: self._obs,
            num_envs=self.env.num_envs,
            num_actions=task.interface.num_joints,
            cfg=SimpleNamespace(sim=SimpleNamespace(dt=experiment.env.control_dt), decimation=1),
        )
        with tempfile.TemporaryDirectory() as folder:
            config = _config(clips, Path(folder), recipe)
            if recipe.mirrors and task.symmetry:
                symmetry = {"use_data_augmentation": True, "data_augmentation_func": self._with_mirror_images}
                config["algorithm"]["symmetry_cfg"] = symmetry | {"amp_dataset_augmentation_func": lambda obs: obs}
            self._runner = AMPOnPolicyRunner(facade, config)
        self._runner.train_mode()

    def warm_start(self, should_stop: object) -> None:
        """The peer has none."""

    def iterate(self, iteration: int) -> None:
        runner, learner = self._runner, self._runner.alg
        with torch.inference_mode(), torch_threads(1):
            for _ in range(runner.num_steps_per_env):
                before = self._obs["amp"]
                actions = learner.act(self._obs)
                learner.act_amp(before)
                step = self.env.step(actions)
                after, ended = step.window[:, 0], step.terminated | step.truncated
                self._obs = self._observations(self.env.tensors["feature_history"][:, -1])
                reward = torch.lerp(
                    step.task_reward, runner.discriminator.predict_reward(before, after), runner.style_weight
                )
                learner.process_env_step(self._obs, reward, ended, {"time_outs": step.truncated})
                learner.process_amp_step(after)
            learner.compute_returns(self._obs)
        learner.update()

    def controller(self) -> Controller:
        return Controller(self._task.interface, _Actor(self._runner.alg.actor))

    @cached_property
    def _reflections(self) -> dict[str, Reflection]:
        mirror = self._task.motion.mirror
        groups = {"policy": self._task.interface.reflection(mirror), "critic": self.env.critic_reflection(mirror)}
        return groups | {"actions": mirror.joints}

    def _with_mirror_images(self, obs: TensorDict | None, actions: Tensor | None) -> tuple[Any, Any]:
        def doubled(name: str, values: Tensor) -> Tensor:
            return torch.cat([values, self._reflections[name](values)])

        if obs is not None:
            obs = TensorDict({name: doubled(name, obs[name]) for name in ("policy", "critic")}).auto_batch_size_(1)
        return obs, None if actions is None else doubled("actions", actions)

    def _observations(self, features: Tensor) -> TensorDict:
        groups = {"policy": self.env.actor_obs, "critic": self.env.critic_obs, "amp": features}
        return TensorDict(groups, batch_size=[self.env.num_envs]).clone()  # the environment writes in place


class _Actor(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self._model = model

    def forward(self, observation: Tensor) -> Tensor:
        return self._model({"policy": observation})


def _config(clips: Sequence[Clip], folder: Path, recipe: Recipe) -> dict[str, Any]:
    for index, clip in enumerate(clips):
        motion: Any = {
            "joints_list": list(clip.joint_names),
            "joint_positions": list(clip.joint_pos),
            "root_position": list(clip.root_pos),
            "root_quaternion": list(np.roll(clip.root_quat_wxyz, -1, 1)),
            "fps": clip.fps,
        }
        np.save(folder / f"{index}.npy", motion)
    network = {"hidden_dims": list(recipe.hidden), "activation": "elu", "obs_normalization": True}
    return {
        "num_steps_per_env": recipe.steps,
        "style_weight": recipe.style_weight,
        "save_interval": 1,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "init_std": recipe.noise}},
        "critic": dict(network),
        "algorithm": {
            "class_name": "AMP_PPO",
            "schedule": "adaptive",
            "num_learning_epochs": recipe.epochs,
            "num_mini_batches": recipe.mini_batches,
            "desired_kl": recipe.desired_kl,
            "gamma": recipe.gamma,
            "lam": recipe.lam,
            "entropy_coef": recipe.entropy,
        },
        "discriminator": {
            "hidden_dims": list(recipe.discriminator),
            "reward_scale": 1.0,
            "loss_type": "BCEWithLogits",
            "empirical_normalization": True,
        },
        "dataset": {
            "amp_data_path": folder,
            "datasets": {str(index): clip.weight for index, clip in enumerate(clips)},
            "slow_down_factor": 1,
            "amp_joint_names": list(clips[0].joint_names),
        },
    }
