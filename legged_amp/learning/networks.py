"""Actor and critic as rsl_rl models, and the whole controller as one torch module."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from rsl_rl.models import MLPModel
from rsl_rl.modules import EmpiricalNormalization
from tensordict import TensorDict
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from legged_amp.amp.stored_names import store_as
from legged_amp.configs.experiment import NoiseSettings, PolicySettings
from legged_amp.envs.observations import ActorInterface, Groups
from legged_amp.learning.exploration import Exploration
from legged_amp.robots.mirror import Reflection


class ObservationNormalizer(EmpiricalNormalization):
    """With a reflection, it is also fed the mirror image of each observation."""

    def __init__(self, size: int, reflect: Reflection | None = None) -> None:
        super().__init__(size)
        self._reflect = reflect
        store_as(self, {"_mean": "mean", "_var": "variance", "_std": "std"})

    def update(self, values: Tensor) -> None:
        super().update(self.with_images(values))

    def with_images(self, values: Tensor) -> Tensor:
        return torch.cat([values, self._reflect.to(values.device)(values)]) if self._reflect else values


def build_actor(policy: PolicySettings, noise: NoiseSettings, interface: ActorInterface) -> MLPModel:
    distribution = {"class_name": Exploration, "noise": noise, "policy": policy}
    return _model("actor", interface.groups.size, interface.num_joints, policy.hidden, policy.activation, distribution)


def build_critic(policy: PolicySettings, size: int) -> MLPModel:
    return _model("critic", size, 1, policy.critic_hidden, policy.activation, None)


def _model(
    name: str, inputs: int, outputs: int, hidden: Sequence[int], activation: str, distribution: dict | None
) -> MLPModel:
    example = TensorDict({name: torch.zeros(1, inputs)})
    model = MLPModel(
        example,
        {name: [name]},
        name,
        outputs,
        hidden,
        activation,
        obs_normalization=True,
        distribution_cfg=distribution,
    )
    model.obs_normalizer = ObservationNormalizer(inputs)
    return model


def count_weights(*widths: int) -> int:
    return sum(before * after for before, after in pairwise(widths))


def network_output(model: MLPModel, observation: Tensor, bf16: bool) -> Tensor:
    return mlp_output(model, model.obs_normalizer(observation), bf16)


def for_many_steps(model: MLPModel, bf16: bool) -> Callable[[Tensor], Tensor]:
    """``network_output`` with the weights cast only once. Autocast's own cache is emptied by any other thread."""
    dtype, (*hidden, last) = torch.bfloat16 if bf16 else torch.float32, model.mlp
    layers = [
        partial(nn.functional.linear, weight=layer.weight.to(dtype), bias=layer.bias.to(dtype))
        if isinstance(layer, nn.Linear)
        else layer
        for layer in hidden
    ]

    def output(observation: Tensor) -> Tensor:
        values = model.obs_normalizer(observation).to(dtype)
        for layer in layers:
            values = layer(values)
        return last(values.float())

    return output


def mlp_output(model: MLPModel, values: Tensor, bf16: bool) -> Tensor:
    return first_layer_and_output(model, values, bf16)[1]


def first_layer_and_output(model: MLPModel, values: Tensor, bf16: bool) -> tuple[Tensor, Tensor]:
    """The last layer stays in fp32: a mean rounded to bf16 would move PPO's ratios by more than an update does."""
    first, activation, *hidden, last = model.mlp
    with torch.autocast(values.device.type, torch.bfloat16) if bf16 else nullcontext():
        values = first_layer = activation(first(values))
        for layer in hidden:
            values = layer(values)
    return first_layer, last(values.float())


class DeterministicActor(nn.Module):
    """It shares the actor's weights."""

    def __init__(self, actor: MLPModel) -> None:
        super().__init__()
        self.normalizer, self.mlp = actor.obs_normalizer, actor.mlp
        self.mean_action = actor.distribution.as_deterministic_output_module()

    def forward(self, observation: Tensor) -> Tensor:
        return self.mean_action(self.mlp(self.normalizer(observation)))


class AveragedActor:
    """The actor, averaged over recent iterations, which evens out its wandering in speed and heading."""

    def __init__(self, actor: MLPModel) -> None:
        self._latest = DeterministicActor(actor)
        self.module = deepcopy(self._latest).requires_grad_(False)

    def follow(self, decay: float) -> None:
        average, latest = (
            [values for values in actor.state_dict().values() if values.is_floating_point()]
            for actor in (self.module, self._latest)
        )
        get_ema_multi_avg_fn(decay)(average, latest, None)
        self.module.normalizer.count.copy_(self._latest.normalizer.count)


class Controller(nn.Module):
    """Sensors in, joint targets out. Its state is the goal's, the last action, and the past sensor frames.

    A recurrent actor has a ``memory_size``, and takes and gives that much more of it.
    """

    def __init__(self, interface: ActorInterface, actor: nn.Module) -> None:
        super().__init__()
        self.interface, self.actor = interface, actor
        past, memory = interface.groups.widths["past"], getattr(actor, "memory_size", 0)
        self._state = Groups(goal=interface.goal.state_size, last_action=interface.num_joints, past=past, memory=memory)
        self.state_size = self._state.size

    @property
    def guide(self) -> Any:
        return self.interface.goal.guide

    @property
    def height_points(self) -> Tensor | None:
        return self.interface.ground.points if self.interface.ground else None

    def forward(
        self,
        base_ang_vel: Tensor,
        projected_gravity: Tensor,
        command: Tensor,
        joint_pos: Tensor,
        joint_vel: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """``command`` has the goal's other inputs after it, and then any heights."""
        interface, kept = self.interface, self._state.split(state)
        command, heights = command[:, : interface.goal.inputs.size], command[:, interface.goal.inputs.size :]
        goal, goal_state = interface.goal(command, kept["goal"])
        frame = interface.sense(base_ang_vel, projected_gravity, joint_pos, joint_vel, kept["last_action"])
        observation = interface.observe(command, goal, frame, kept["past"], heights)
        is_recurrent = self._state.widths["memory"] > 0
        action, memory = self.actor(observation, kept["memory"]) if is_recurrent else (self.actor(observation), state)
        action, past = interface.bounded(action), interface.next_past(observation)
        state = self._state.join(goal=goal_state, last_action=action, past=past, memory=memory)
        return interface.joint_targets(action, observation), state
