"""The gradient of some weights in one buffer, so that whatever is done to it is one operation."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from legged_amp.robots.mirror import Reflection

MirrorImages = Mapping[Tensor, Reflection]
"""For each tensor of weights, what mirroring does to its flattened values. Empty for a network that is not mirrored."""


class Gradient:
    def __init__(self, weights: Sequence[Tensor], images: MirrorImages) -> None:
        self.weights, sizes = weights, [part.numel() for part in weights]
        self.flat = weights[0].new_zeros(sum(sizes))
        self._views = [view.view_as(part) for view, part in zip(self.flat.split(sizes), weights, strict=True)]
        self._image = Reflection.join(*(images[part] for part in weights)).to(self.flat.device) if images else None

    def set(self, parts: Sequence[Tensor]) -> None:
        """Set each weight's ``grad``, from the derivative by it."""
        torch.cat([part.flatten() for part in parts], out=self.flat)
        if self._image:
            self.flat.addcmul_(self.flat.index_select(0, self._image.order), self._image.sign).mul_(0.5)
        for part, view in zip(self.weights, self._views, strict=True):
            part.grad = view
