"""Behavior cloning from the clips: first by itself, as the warm start, and then as a loss that fades out of PPO."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from legged_amp.configs.experiment import WarmStartSettings
from legged_amp.envs.observations import ActorInterface
from legged_amp.learning.networks import DeterministicActor, mlp_output
from legged_amp.learning.symmetry import Gradient, MirrorImages
from legged_amp.tasks.protocol import Demonstrations, Task

POOL_SIZE = 32_768
_BATCH_SIZE = 256
_LEARNING_RATE, _FINE_TUNING_RATE = 3e-3, 1e-3
_STEPS_BETWEEN_POLLS = 20
# Physics will not follow the clips, so the sensors are blurred heavily and the clone leans on the goal.
_SENSOR_NOISE_STD = {"ang_vel": 0.35, "gravity": 0.03, "joint_pos": 0.14, "joint_vel": 2.8, "last_action": 0.7}
_REMEMBERED, _HELD_OUT, _FAMILIAR_QUANTILE, _LEAST_STD = 18_432, 2048, 0.995, 0.1


class Examples(NamedTuple):
    """A batch to clone, under a weighted squared error."""

    inputs: Tensor
    """Normalized."""
    actions: Tensor
    weights: Tensor

    def gradient(self, mean: Tensor) -> Tensor:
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
        self._noise = interface.frame.filled(_SENSOR_NOISE_STD).to(pool.action)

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
            self._gradient.set(torch.autograd.grad(mean, self._gradient.weights, examples.gradient(mean)))
            self._optimizer.step()
            self._steps += 1
            if self._steps % _STEPS_BETWEEN_POLLS == 0 and should_stop():
                return

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self._steps, "optimizer": self._optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._steps = state["steps"]
        self._optimizer.load_state_dict(state["optimizer"])

    def weight(self, progress: float) -> float:
        fade = self._settings.fade_iterations
        return self._settings.weight * (1 - progress / fade) if progress < fade else 0.0

    def examples(self, batches: int, weight: Tensor | float = 1.0) -> list[Examples]:
        observations, actions, rows = self._sample(batches * _BATCH_SIZE)
        weights = weight * torch.full_like(actions, 2 * batches / actions.numel())  # of a mean square's gradient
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
        heights = None if pool.heights is None else pool.heights.index_select(0, rows)
        observation = self._interface.observe(command, goal, frames[:, 0], frames[:, 1:].flatten(1), heights)
        if self._trained and self._is_new is not None:
            action = torch.where(self._is_new[rows, None], action, self._trained(observation))
        return observation, action, rows


def demonstrated_by(task: Task) -> Tensor:
    """(samples, values): the goals and poses that a trained run's clips and commands gave."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        pool = task.demonstrations(_REMEMBERED)
    return _moments(pool, task.interface) if pool else torch.zeros(0)


def _moments(pool: Demonstrations, interface: ActorInterface) -> Tensor:
    """The goal, and then the joint angles."""
    return torch.cat([pool.goal, interface.frame.get(pool.frames[:, 0], "joint_pos")], 1)


def unfamiliar(pool: Demonstrations, interface: ActorInterface, old: Mapping[str, Any]) -> Tensor:
    """Which demonstrations lie further from the old run's than those do from each other: new commands and gaits."""
    known, joints = old["demonstrated"].to(pool.goal), interface.num_joints
    if not len(known):
        return torch.ones_like(pool.goal[:, 0], dtype=torch.bool)
    old_goal, new_goal = old["labels"][: known.shape[1] - joints], interface.goal.labels
    shared = [label for label in new_goal if label in old_goal]
    known, asked = (
        moments[:, [*map(goal.index, shared), *range(-joints, 0)]]
        for moments, goal in ((known, old_goal), (_moments(pool, interface), new_goal))
    )
    std = known.std(0).clamp(min=_LEAST_STD)
    held_out, known, asked = known[:_HELD_OUT] / std, known[_HELD_OUT:] / std, asked / std
    distances = torch.cat([torch.cdist(rows, known).amin(1) for rows in torch.cat([held_out, asked]).split(_HELD_OUT)])
    return distances[_HELD_OUT:] > distances[:_HELD_OUT].quantile(_FAMILIAR_QUANTILE)
