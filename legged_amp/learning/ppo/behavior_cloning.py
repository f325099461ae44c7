"""Behavior cloning from the clips: first by itself, as the warm start, and then as a loss that fades out of PPO."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from legged_amp.configs.experiment import WarmStartSettings
from legged_amp.envs.observations import ActorInterface
from legged_amp.learning.gradient import Gradient, MirrorImages
from legged_amp.learning.networks import DeterministicActor, mlp_output
from legged_amp.tasks.protocol import Demonstrations

POOL_SIZE = 32_768
_BATCH_SIZE = 256
_LEARNING_RATE, _FINE_TUNING_RATE = 3e-3, 1e-3
_STEPS_BETWEEN_POLLS = 20
# Physics will not follow the clips, so the sensors are blurred heavily and the clone leans on the goal.
# Angular velocity, gravity, joint angles, joint rates, last action.
_SENSOR_NOISE = (0.35, 0.03, 0.14, 2.8, 0.7)


class Examples(NamedTuple):
    """A batch to clone, under a weighted squared error."""

    inputs: Tensor
    """Normalized."""
    actions: Tensor
    weights: Tensor

    def slope(self, mean: Tensor) -> Tensor:
        return self.weights * (mean.detach() - self.actions)


class BehaviorCloning:
    """For a trained actor, ``is_new`` marks the demonstrations to clone. On the others it keeps its own answers."""

    def __init__(
        self,
        settings: WarmStartSettings,
        pool: Demonstrations,
        interface: ActorInterface,
        actor: MLPModel,
        images: MirrorImages,
        bf16: bool,
        is_new: Tensor | None = None,
    ) -> None:
        self._is_new, self._rate = is_new, _LEARNING_RATE if is_new is None else _FINE_TUNING_RATE
        self._trained = None if is_new is None else deepcopy(DeterministicActor(actor)).requires_grad_(False)
        self._settings, self._pool, self._interface = settings, pool, interface
        self._actor, self._bf16, self._steps = actor, bf16, 0
        self._gradient = Gradient(list(actor.mlp.parameters()), images)
        self._optimizer = torch.optim.Adam(self._gradient.weights, self._rate, fused=True)
        self._noise = (
            torch.tensor(_SENSOR_NOISE).repeat_interleave(torch.tensor(interface.frame_widths)).to(pool.action)
        )

    @property
    def is_done(self) -> bool:
        return self._steps >= self._settings.steps

    def clone(self, should_stop: Callable[[], bool]) -> None:
        """Goes on from where it was stopped."""
        # Many samples, so that the first rollouts shift the statistics slowly under the cloned network.
        for _ in range(0 if self._steps or self._trained else 16):
            self._actor.obs_normalizer.update(self._sample(8192)[0])
        while not self.is_done:
            fading = (1 + math.cos(math.pi * self._steps / self._settings.steps)) / 2
            self._optimizer.param_groups[0]["lr"] = self._rate * fading
            (examples,) = self.examples(1)
            mean = self._actor.distribution.deterministic_output(mlp_output(self._actor, examples.inputs, self._bf16))
            self._gradient.set(torch.autograd.grad(mean, self._gradient.weights, examples.slope(mean)))
            self._optimizer.step()
            self._steps += 1
            if self._steps % _STEPS_BETWEEN_POLLS == 0 and should_stop():
                return

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "optimizer": self._optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps = state["steps"]
        self._optimizer.load_state_dict(state["optimizer"])

    def weight(self, iteration: int) -> float:
        fade = self._settings.fade_iterations
        return self._settings.weight * (1 - iteration / fade) if iteration < fade else 0.0

    def examples(self, batches: int, joint_weights: Tensor | float = 1.0) -> list[Examples]:
        observations, actions, rows = self._sample(batches * _BATCH_SIZE)
        weights = joint_weights * torch.full_like(actions, 2 * batches / actions.numel())  # of a mean square's slope
        if self._pool.is_cloned is not None:
            weights = weights * self._pool.is_cloned[rows]
        fields = (self._actor.obs_normalizer(observations), actions, weights)
        return [Examples(*batch) for batch in zip(*(field.split(_BATCH_SIZE) for field in fields), strict=True)]

    def _sample(self, count: int) -> tuple[Tensor, Tensor, Tensor]:
        pool = self._pool
        rows = torch.randint(len(pool.action), (count,), device=pool.action.device)
        command, goal, frames, action = (
            part.index_select(0, rows) for part in (pool.command, pool.goal, pool.frames, pool.action)
        )
        jitter, offset = torch.randn_like(frames), torch.randn_like(frames[:, :1])
        frames = frames + self._noise * (jitter + offset)
        observation = self._interface.observe(command, goal, frames[:, 0], frames[:, 1:].flatten(1))
        if self._trained and self._is_new is not None:
            action = torch.where(self._is_new[rows, None], action, self._trained(observation))
        return observation, action, rows
