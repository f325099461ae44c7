"""Actor and critic, as rsl_rl models."""

from contextlib import nullcontext
from copy import deepcopy

import torch
from rsl_rl.models import MLPModel
from tensordict import TensorDict
from torch import Tensor, nn

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.observations import ActorInterface
from legged_amp.learning.exploration import Exploration

_GROUPS = {"actor": ["actor"], "critic": ["critic"]}


def build_actor(experiment: Experiment, interface: ActorInterface) -> MLPModel:
    policy = experiment.policy
    return MLPModel(
        TensorDict(actor=torch.zeros(1, interface.size)),
        _GROUPS,
        "actor",
        interface.num_joints,
        policy.hidden,
        policy.activation,
        obs_normalization=True,
        distribution_cfg={"class_name": Exploration, "noise": experiment.noise, "policy": policy},
    )


def build_critic(experiment: Experiment, size: int) -> MLPModel:
    policy = experiment.policy
    example = TensorDict(critic=torch.zeros(1, size))
    return MLPModel(example, _GROUPS, "critic", 1, policy.critic_hidden, policy.activation, obs_normalization=True)


def network_output(model: MLPModel, observation: Tensor, bf16: bool) -> Tensor:
    """The last layer stays in fp32: a mean rounded to bf16 would move PPO's ratios by more than an update does."""
    *hidden, last = model.mlp
    values = model.obs_normalizer(observation)
    with torch.autocast(values.device.type, torch.bfloat16) if bf16 else nullcontext():
        for layer in hidden:
            values = layer(values)
    return last(values.float())


class AveragedActor(nn.Module):
    """The deterministic actor, averaged over recent iterations, which evens out PPO's jitter in speed and heading."""

    def __init__(self, actor: MLPModel) -> None:
        super().__init__()
        self.normalizer, self.mlp = deepcopy(actor.obs_normalizer), deepcopy(actor.mlp)
        self.mean_action = deepcopy(actor.distribution.as_deterministic_output_module())
        self.requires_grad_(False)

    def forward(self, observation: Tensor) -> Tensor:
        return self.mean_action(self.mlp(self.normalizer(observation)))

    @torch.no_grad()
    def follow(self, actor: MLPModel, decay: float) -> None:
        for average, latest in ((self.normalizer, actor.obs_normalizer), (self.mlp, actor.mlp)):
            for old, new in zip(average.state_dict().values(), latest.state_dict().values(), strict=True):
                old.copy_(new.lerp(old, decay) if old.is_floating_point() else new)
