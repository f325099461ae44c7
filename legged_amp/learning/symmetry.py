"""Mirror augmentation, exact and at no cost.

Give each hidden unit a twin with mirrored weights, and a sample's mirror image has the mirror image of its gradient.
Averaging each gradient with its own image then equals training on the doubled batch, and keeps the twins twins.
Mirroring the batches of an ordinary network is worse: it drifts lopsided, and PPO clips the images' ratios away.
"""

import math
from collections.abc import Mapping, Sequence

import torch
from rsl_rl.models import MLPModel
from torch import Tensor, nn

from legged_amp.learning.networks import ObservationNormalizer
from legged_amp.robots.mirror import Reflection

MirrorImages = Mapping[Tensor, Reflection]
"""For each tensor of weights, what mirroring does to its flattened values. Empty for a network that is not mirrored."""


def learn_from_mirror_images(model: MLPModel, inputs: Reflection, outputs: Reflection) -> dict[Tensor, Reflection]:
    """Call once, on a fresh model that is on its device. Returns the weights' images, for their ``Gradient``."""
    layers = [layer for layer in model.mlp if isinstance(layer, nn.Linear)]
    device = layers[0].weight.device
    model.obs_normalizer = ObservationNormalizer(len(inputs.order), inputs.to(device)).to(device)
    of_stds = Reflection(outputs.order, outputs.sign.abs())
    if layers[-1].out_features > len(outputs.order):
        outputs = Reflection.join(outputs, of_stds)
    twins = [Reflection.of([1] * layer.out_features, range(layer.out_features)[::-1]) for layer in layers[:-1]]
    images: dict[Tensor, Reflection] = {}
    for layer, before, after in zip(layers, [inputs, *twins], [*twins, outputs], strict=True):
        order = after.order[:, None] * layer.in_features + before.order
        images[layer.weight] = Reflection(order.flatten(), torch.outer(after.sign, before.sign).flatten())
        images[layer.bias] = after
    images |= dict.fromkeys(model.distribution.parameters() if model.distribution else (), of_stds)
    with torch.no_grad():
        for weights, reflect in images.items():
            average = (weights + reflect.to(device)(weights.flatten()).view_as(weights)) / 2
            # The gain gives back the variance that averaging takes from random weights.
            weights.copy_(math.sqrt(2) * average if weights.dim() == 2 else average)
    return images


class Gradient:
    """Of some weights, in one buffer, so that whatever is done to it is one operation."""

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
