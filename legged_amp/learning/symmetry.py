"""Mirror augmentation, exact and at no cost.

Give each hidden unit a twin with mirrored weights, and a sample's mirror image has the mirror image of its gradient.
Averaging each gradient with its own image then equals training on the doubled batch, and keeps the twins twins.
Mirroring the batches of an ordinary network is worse: it drifts lopsided, and PPO clips the images' ratios away.
"""

import math
from functools import partial

import torch
from rsl_rl.models import MLPModel
from torch import Tensor, nn

from legged_amp.learning.networks import ObservationNormalizer
from legged_amp.robots.mirror import Reflection


def learn_from_mirror_images(model: MLPModel, inputs: Reflection, outputs: Reflection) -> None:
    """Call once, on a fresh model that is on its device."""
    layers = [layer for layer in model.mlp if isinstance(layer, nn.Linear)]
    model.obs_normalizer = ObservationNormalizer(len(inputs.order), inputs).to(layers[0].weight.device)
    spreads = Reflection(outputs.order, outputs.sign.abs())
    if layers[-1].out_features > len(outputs.order):
        outputs = Reflection.join(outputs, spreads)
    twins = [Reflection.of([1] * layer.out_features, range(layer.out_features)[::-1]) for layer in layers[:-1]]
    for layer, before, after in zip(layers, [inputs, *twins], [*twins, outputs], strict=True):
        order = after.order[:, None] * layer.in_features + before.order
        _tie(layer.weight, Reflection(order.flatten(), torch.outer(after.sign, before.sign).flatten()), math.sqrt(2))
        _tie(layer.bias, after)
    for log_spread in model.distribution.parameters() if model.distribution else ():
        _tie(log_spread, spreads)


def _tie(weights: Tensor, reflect: Reflection, gain: float = 1.0) -> None:
    """``gain`` gives back the variance that averaging takes from random weights."""
    average = partial(_average_with_image, reflect.to(weights.device))
    with torch.no_grad():
        weights.copy_(gain * average(weights))
    weights.register_hook(average)


def _average_with_image(reflect: Reflection, values: Tensor) -> Tensor:
    return (values + reflect(values.flatten()).view_as(values)) / 2
