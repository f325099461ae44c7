"""A loss that has the actor's first layer estimate values that only the critic is given.

PPO alone is slow to work out the robot's velocity from its legs, and so tunes each command's gait with no feedback.
The read-out is fixed and is used only here, so the policy and its checkpoints gain no weights.
"""

import torch
from rsl_rl.models import MLPModel
from torch import Tensor

from legged_amp.robots.mirror import Reflection

_READ_OUT_STD, _WEIGHT = 0.12, 0.5


class Estimation:
    def __init__(self, actor: MLPModel, columns: slice, critic_reflection: Reflection | None) -> None:
        weights = actor.mlp[0].weight
        draw = torch.Generator().manual_seed(0)
        own, twins = torch.randn(2, len(weights), columns.stop - columns.start, generator=draw)
        if critic_reflection:  # a mirrored actor's units are twins, counted from both ends
            twins = own.flip(0) * critic_reflection.sign[columns]
        self._read_out, self._columns = (_READ_OUT_STD * (own + twins)).to(weights), columns

    def loss(self, first_layer: Tensor, critic_inputs: Tensor) -> Tensor:
        """``critic_inputs`` are normalized, and are of its first rows."""
        estimates = (first_layer.float() @ self._read_out)[: len(critic_inputs)]
        return _WEIGHT * torch.nn.functional.mse_loss(estimates, critic_inputs[:, self._columns])
