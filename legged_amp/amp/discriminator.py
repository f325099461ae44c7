"""The network that tells clips from the policy."""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrizations


class Discriminator(nn.Module):
    """A ReLU MLP from normalised (..., frames, features) windows to one score each."""

    def __init__(self, num_inputs: int, hidden: Sequence[int], spectral_norm: bool, bf16: bool) -> None:
        super().__init__()
        layers = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise([num_inputs, *hidden, 1])]
        self.layers = nn.ModuleList(map(parametrizations.spectral_norm, layers) if spectral_norm else layers)
        self._bf16 = bf16

    def forward(self, windows: Tensor) -> Tensor:
        *hidden, output = self.layers
        values = windows.flatten(-2)
        with torch.autocast(values.device.type, torch.bfloat16) if self._bf16 else nullcontext():
            for layer in hidden:
                values = layer(values).relu()
        return output(values.to(windows.dtype)).squeeze(-1)

    def squared_weights(self) -> Tensor:
        """One sum per layer."""
        return torch.stack([layer.weight.square().sum() for layer in self.layers])  # type: ignore[operator]
