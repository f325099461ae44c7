"""Stock rsl_rl's PPO, 5.4 to 6.1, with the prior."""

import warnings
from typing import Any

from rsl_rl.algorithms import PPO
from torch import Tensor

from legged_amp.errors import LeggedAmpError
from legged_amp.integrations.rollout_prior import PluginSettings, RolloutPrior

_IN_A_CHECKPOINT = "legged_amp"


class AmpPPO(PPO):
    """For ``algorithm.class_name = "legged_amp.AmpPPO"``. The runner builds it and calls its methods.

    Args:
        *arguments: Those of rsl_rl's PPO.
        amp: The prior's settings, with ``robot`` and ``motions`` at least. The manual lists them.
        **options: Those of rsl_rl's PPO.
    """

    _rollout_prior: RolloutPrior

    def __init__(self, *arguments: Any, amp: dict[str, Any] | None = None, **options: Any) -> None:
        self._settings = PluginSettings.of(amp)
        super().__init__(*arguments, **options)

    @staticmethod
    def construct_algorithm(obs: Any, env: Any, cfg: dict, device: str) -> "AmpPPO":
        """Build it from ``cfg`` on ``device``, and check ``obs``, the first of ``env``, against the clips."""
        algorithm: AmpPPO = PPO.construct_algorithm(obs, env, cfg, device)
        settings, inner = algorithm._settings, getattr(env, "unwrapped", env)
        if not isinstance(first := obs.get(settings.group, None), Tensor):
            raise LeggedAmpError(
                f"amp: the environment has no concatenated observation group '{settings.group}'. "
                "Add one that holds legged_amp.amp_observation."
            )
        asset = inner.scene[settings.asset_name] if hasattr(inner, "scene") and not settings.joint_names else inner
        joint_names = settings.joint_names or getattr(asset, "joint_names", None)
        control_dt = settings.control_dt or getattr(inner, "step_dt", None)
        if not joint_names or not control_dt:
            raise LeggedAmpError(
                "amp: the environment does not tell its joints or its period. Give 'joint_names', in the observation's "
                "order, and 'control_dt', in seconds."
            )
        steps = cfg["num_steps_per_env"]
        algorithm._rollout_prior = RolloutPrior(settings, list(joint_names), control_dt, steps, first.to(device))
        return algorithm

    def train_mode(self) -> None:
        """Called as learning starts, when the environment may have been reset or stepped unseen."""
        super().train_mode()
        self._rollout_prior.forget_the_past()

    def process_env_step(self, obs: Any, rewards: Tensor, dones: Tensor, extras: dict) -> Any:
        """Add the style of ``obs`` to ``rewards``, starting windows anew at ``dones``. ``extras`` is PPO's."""
        style = self._rollout_prior.reward(obs[self._settings.group], dones)
        return super().process_env_step(obs, rewards + style.view_as(rewards), dones, extras)

    def update(self) -> Any:
        """Train the discriminator too. Its figures are logged among the losses."""
        result = super().update()
        losses = result[0] if isinstance(result, tuple) else result  # 6.1 also returns statistics
        losses |= {f"amp_{name}": value for name, value in self._rollout_prior.update().items()}
        return result

    def save(self) -> dict:
        """PPO's state, and the prior's."""
        return super().save() | {_IN_A_CHECKPOINT: self._rollout_prior.state_dict()}

    def load(self, loaded_dict: dict, load_cfg: dict | None, strict: bool) -> bool:
        """Take the prior from ``loaded_dict`` with the critic, or as ``load_cfg["amp"]`` says. ``strict`` is PPO's."""
        if load_cfg is None or load_cfg.get("amp", load_cfg.get("critic")):
            if _IN_A_CHECKPOINT in loaded_dict:
                self._rollout_prior.load_state_dict(loaded_dict[_IN_A_CHECKPOINT])
            else:
                warnings.warn("amp: the checkpoint has no prior, so a new one is trained.", stacklevel=2)
        return super().load(loaded_dict, load_cfg, strict)
