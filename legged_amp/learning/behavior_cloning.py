"""Cloning the clips: first by itself, then as a loss that fades out of PPO."""

import math
from collections.abc import Callable
from typing import Any

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from legged_amp.envs.demonstrations import Demonstrations
from legged_amp.envs.task import Task
from legged_amp.learning.networks import network_output

_BATCH_SIZE = 256
_LEARNING_RATE = 3e-3
_STEPS_BETWEEN_GLANCES = 20


class WarmStart:
    def __init__(self, task: Task, actor: MLPModel, bf16: bool) -> None:
        self._settings = task.experiment.warm_start
        self._demonstrations = Demonstrations(task)
        self._actor, self._bf16, self._steps = actor, bf16, 0
        self._optimizer = torch.optim.Adam(actor.mlp.parameters(), _LEARNING_RATE, fused=True)

    @property
    def is_done(self) -> bool:
        return self._steps >= self._settings.steps

    def clone(self, should_stop: Callable[[], bool]) -> None:
        """Goes on from where it was stopped."""
        # Many samples, so that the first rollouts shift the statistics slowly under the cloned network.
        for _ in range(0 if self._steps else 16):
            self._actor.obs_normalizer.update(self._demonstrations.sample(8192)[0])
        while not self.is_done:
            fading = (1 + math.cos(math.pi * self._steps / self._settings.steps)) / 2
            self._optimizer.param_groups[0]["lr"] = _LEARNING_RATE * fading
            self._optimizer.zero_grad()
            self.loss().backward()
            self._optimizer.step()
            self._steps += 1
            if self._steps % _STEPS_BETWEEN_GLANCES == 0 and should_stop():
                return

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "optimizer": self._optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps = state["steps"]
        self._optimizer.load_state_dict(state["optimizer"])

    def weight(self, iteration: int) -> float:
        fade = self._settings.fade_iterations
        return self._settings.weight * (1 - iteration / fade) if iteration < fade else 0.0

    def loss(self) -> Tensor:
        actor = self._actor
        observations, actions = self._demonstrations.sample(_BATCH_SIZE)
        mean = actor.distribution.deterministic_output(network_output(actor, observations, self._bf16))
        return (mean - actions).square().mean()
