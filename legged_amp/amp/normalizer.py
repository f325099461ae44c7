"""Running mean and variance of raw features."""

import torch
from torch import Tensor, nn

from legged_amp.amp.ranks import all_reduce_sum

_MIN_VARIANCE = 1e-6
_LIMIT = 10.0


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
        offset, spread = own_mean.double() - self.mean, (frames - own_mean).square_().sum(0)
        sums = [self.count.new_full((), count), count * offset, spread.addcmul(offset, offset, value=count)]
        all_reduce_sum(sums)
        added, offset_sum, square_sum = sums
        total = (self.count + added).clamp(min=1)
        shift = offset_sum / total
        self.variance.copy_((self.variance * self.count + square_sum) / total - shift.square())
        self.mean.add_(shift)
        self.count.add_(added)
