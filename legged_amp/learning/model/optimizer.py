"""Muon for a network's hidden layers, and Adam for its other weights."""

from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.amp.ranks import all_reduce_sum, world_size
from legged_amp.learning.symmetry import Gradient, MirrorImages


class Optimizer:
    def __init__(self, mlp: nn.Sequential, learning_rate: float, images: MirrorImages) -> None:
        hidden = [layer.weight for layer in mlp if isinstance(layer, nn.Linear)][:-1]
        others = [weights for weights in mlp.parameters() if all(weights is not layer for layer in hidden)]
        self._gradient, self._learning_rate = Gradient(list(mlp.parameters()), images), learning_rate
        self._parts = {
            "muon": torch.optim.Muon(
                hidden, weight_decay=0.01, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"
            ),
            "adam": torch.optim.Adam(others, betas=(0.9, 0.99), fused=True),
        }

    def step(self, loss: Tensor, share_of_rate: float) -> Tensor:
        """Returns the gradient's norm, which is clipped to 1. A gradient that is not finite counts as none."""
        gradient = self._gradient
        gradient.set(torch.autograd.grad(loss, gradient.weights))
        all_reduce_sum([gradient.flat.div_(world_size())])
        norm = gradient.flat.norm()
        gradient.flat.div_(norm.clamp(min=1)).nan_to_num_(0, 0, 0)
        for part in self._parts.values():
            part.param_groups[0]["lr"] = self._learning_rate * share_of_rate
            part.step()
        return norm

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts.items():
            part.load_state_dict(state[name])
