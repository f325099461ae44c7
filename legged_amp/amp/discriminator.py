"""The network that tells clips from the policy, and the running statistics of its input."""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrizations

from legged_amp.amp.ranks import all_reduce_sum

_MIN_VARIANCE = 1e-6
_LIMIT = 10.0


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


class Normalizer(nn.Module):
    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(num_features))
        self.register_buffer("variance", torch.ones(num_features))

    def forward(self, raw: Tensor) -> Tensor:
        return ((raw - self.mean) * self.variance.clamp(min=_MIN_VARIANCE).rsqrt()).clamp(-_LIMIT, _LIMIT)

    @torch.no_grad()
    def update(self, raw: Tensor) -> None:
        """Every frame of a window feeds the same statistics."""
        frames = raw.reshape(-1, len(self.mean))
        count, own_mean = len(frames), frames.mean(0).nan_to_num(0)
        # About their own mean, single precision is enough for the many frames.
        offset, squares = own_mean.double() - self.mean, (frames - own_mean).square_().sum(0)
        sums = [self.count.new_full((), count), count * offset, squares.addcmul(offset, offset, value=count)]
        all_reduce_sum(sums)
        added, offset_sum, square_sum = sums
        total = (self.count + added).clamp(min=1)
        shift = offset_sum / total
        self.variance.copy_((self.variance * self.count + square_sum) / total - shift.square())
        self.mean.add_(shift)
        self.count.add_(added)
