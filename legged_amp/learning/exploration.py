"""The actor's Gaussian: where its mean is bounded, and where its standard deviation comes from."""

import math

import torch
from rsl_rl.modules.distribution import Distribution, GaussianDistribution
from torch import Tensor, nn
from torch.distributions import Normal

from legged_amp.configs.experiment import NoiseSettings, PolicySettings


class MeanAction(nn.Module):
    """From the network's output to the action that is used at test time."""

    def __init__(self, num_actions: int, policy: PolicySettings) -> None:
        super().__init__()
        self._num_actions = num_actions
        self._tanh_limit = policy.action_limit if policy.bound == "tanh" else None

    def forward(self, output: Tensor) -> Tensor:
        mean = output[..., : self._num_actions]
        return mean if self._tanh_limit is None else self._tanh_limit * torch.tanh(mean / self._tanh_limit)


class Exploration(GaussianDistribution):
    """Samples are not clipped here: the environment clips them, so log-probabilities are of the unclipped ones."""

    given_std: Tensor

    def __init__(self, output_dim: int, noise: NoiseSettings, policy: PolicySettings) -> None:
        Distribution.__init__(self, output_dim)
        self._noise = noise
        self._mean_action = MeanAction(output_dim, policy)
        self.register_buffer("given_std", torch.tensor(noise.std), persistent=False)
        if noise.kind in ("learned", "state_dependent"):
            # The floor is added, not clamped to, so that one that has reached it can still rise.
            self.log_excess = nn.Parameter(torch.full((output_dim,), math.log(noise.std - noise.floor)))

    @property
    def input_dim(self) -> int:
        return self.output_dim * (2 if self._noise.kind == "state_dependent" else 1)

    def init_mlp_weights(self, mlp: nn.Sequential) -> None:
        """Start near the default pose, at the stated standard deviation."""
        with torch.no_grad():
            for values in mlp[-1].parameters():
                values[: self.output_dim] *= 0.1
                values[self.output_dim :] = 0

    def follow_schedule(self, progress: float) -> None:
        if self._noise.kind == "scheduled":
            share = min(1.0, progress / self._noise.iterations)
            self.given_std.fill_(self._noise.std + share * (self._noise.floor - self._noise.std))

    def update(self, mlp_output: Tensor) -> None:
        mean = self._mean_action(mlp_output)
        if self._noise.kind == "learned":
            std = self._noise.floor + self.log_excess.exp()
        elif self._noise.kind == "state_dependent":
            std = self._noise.floor + (self.log_excess + mlp_output[..., self.output_dim :]).clamp(max=2).exp()
        else:
            std = self.given_std.expand_as(mean)
        self._distribution = Normal(mean, std, validate_args=False)

    def deterministic_output(self, mlp_output: Tensor) -> Tensor:
        return self._mean_action(mlp_output)

    def as_deterministic_output_module(self) -> nn.Module:
        return self._mean_action
