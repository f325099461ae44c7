"""Muon for a network's hidden layers, and Adam for its other weights."""

from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.amp.ranks import all_reduce_sum, world_size
from legged_amp.learning.hardware import cpu_has_bf16
from legged_amp.learning.symmetry import Gradient, MirrorImages

_QUINTIC = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024


def orthogonalized(matrix: Tensor, steps: int) -> Tensor:
    """Newton-Schulz steps, which bring the larger singular values near to 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalized(matrix.T, steps).T
    matrix, (linear, cubic, quintic) = matrix / matrix.norm().clamp(min=1e-7), _QUINTIC
    for _ in range(steps):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Muon):
    """torch's own always works in bf16. A processor that must emulate it spends most of an iteration there."""

    def __init__(self, layers: list[Tensor]) -> None:
        super().__init__(layers, weight_decay=0.01, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw")
        self._dtype = torch.bfloat16 if layers[0].is_cuda or cpu_has_bf16() else torch.float32

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        rate, memory = group["lr"], group["momentum"]
        for weights in group["params"]:
            if not (state := self.state[weights]):
                state["momentum_buffer"] = torch.zeros_like(weights)
            ahead = weights.grad.lerp(state["momentum_buffer"].lerp_(weights.grad, 1 - memory), memory)
            weights.mul_(1 - rate * group["weight_decay"])
            # As large a step as Adam would take.
            weights.sub_(
                orthogonalized(ahead.to(self._dtype), group["ns_steps"]), alpha=0.2 * rate * max(weights.shape) ** 0.5
            )


class Optimizer:
    def __init__(self, mlp: nn.Sequential, learning_rate: float, images: MirrorImages) -> None:
        hidden = [layer.weight for layer in mlp if isinstance(layer, nn.Linear)][:-1]
        others = [weights for weights in mlp.parameters() if all(weights is not layer for layer in hidden)]
        self._gradient, self._learning_rate = Gradient(list(mlp.parameters()), images), learning_rate
        self._parts = {"muon": Muon(hidden), "adam": torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)}

    def step(self, loss: Tensor, share_of_rate: float) -> Tensor:
        self.differentiate(loss)
        return self.descend(share_of_rate)

    def differentiate(self, loss: Tensor) -> None:
        self._gradient.set(torch.autograd.grad(loss, self._gradient.weights))

    def descend(self, share_of_rate: float) -> Tensor:
        """Returns the gradient's norm, which is clipped to 1. A gradient that is not finite counts as none."""
        gradient = self._gradient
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
