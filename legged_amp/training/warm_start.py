"""Cloning the clips: first by itself, then as a loss that fades out of PPO."""

from collections.abc import Callable

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from legged_amp.envs.demonstrations import Demonstrations
from legged_amp.envs.task import Task
from legged_amp.training.networks import network_output

_BATCH_SIZE = 256
_LEARNING_RATE = 3e-3


class WarmStart:
    def __init__(self, task: Task, bf16: bool) -> None:
        self._settings = task.experiment.warm_start
        self._demonstrations = Demonstrations(task)
        self._bf16 = bf16

    def clone(self, actor: MLPModel, should_stop: Callable[[], bool]) -> None:
        # Many samples, so that the first rollouts shift the statistics slowly under the cloned network.
        for _ in range(16):
            actor.obs_normalizer.update(self._demonstrations.sample(8192)[0])
        optimizer = torch.optim.Adam(actor.mlp.parameters(), _LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self._settings.steps)
        for _ in range(self._settings.steps):
            if should_stop():
                break
            optimizer.zero_grad()
            self.loss(actor).backward()
            optimizer.step()
            schedule.step()

    def weight(self, iteration: int) -> float:
        fade = self._settings.fade_iterations
        return self._settings.weight * (1 - iteration / fade) if iteration < fade else 0.0

    def loss(self, actor: MLPModel) -> Tensor:
        observations, actions = self._demonstrations.sample(_BATCH_SIZE)
        mean = actor.distribution.deterministic_output(network_output(actor, observations, self._bf16))
        return (mean - actions).square().mean()
