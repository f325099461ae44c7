"""PPO's optimiser. Clipping, the adaptive rate and skipping a bad step are all decided on the device."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.amp.ranks import all_reduce_sum, world_size
from legged_amp.configs.experiment import PpoSettings
from legged_amp.learning.gradient import Gradient, MirrorImages

# A factor, a floor and a ceiling for the learning rate.
_HOLD, _RAISE, _LOWER = (1.0, 0.0, math.inf), (1.5, 0.0, 1e-2), (1 / 1.5, 1e-5, math.inf)


class Descent:
    def __init__(self, actor: nn.Module, critic: nn.Module, settings: PpoSettings, images: MirrorImages) -> None:
        weights = [*actor.parameters(), *critic.parameters()]
        self.gradient, self._settings = Gradient(weights, images), settings
        flat = self.gradient.flat
        self._of_each_network = flat.tensor_split([sum(part.numel() for part in actor.parameters())])
        self.learning_rate = flat.new_tensor(settings.learning_rate)
        self._optimizer = torch.optim.Adam(weights, fused=True)
        self._optimizer.param_groups[0]["lr"] = self.learning_rate
        self._kl_edges = flat.new_tensor([0, 0.5, 2]) * (settings.kl_target or 0)
        self._rate_rules = flat.new_tensor([_HOLD, _RAISE, _HOLD, _LOWER])

    def step(self, kl: Tensor) -> Tensor:
        """Follow ``gradient``. Returns 1 if it was not finite, so that no step was taken, and otherwise 0."""
        if (ranks := world_size()) > 1:  # they share both, so they agree on the rate, and on skipping a step
            all_reduce_sum([kl := kl / ranks, self.gradient.flat.div_(ranks)])
        if self._settings.kl_target:
            factor, floor, ceiling = self._rate_rules.index_select(0, torch.bucketize(kl[None], self._kl_edges))[0]
            self.learning_rate.mul_(factor).clamp_(floor, ceiling)
        norms = torch.stack([part.norm() for part in self._of_each_network])
        excesses = (norms / self._settings.max_grad_norm).clamp(min=1)
        for part, excess in zip(self._of_each_network, excesses, strict=True):
            part /= excess
        skipped = (0 * norms.sum()).nan_to_num(1)
        self._optimizer.found_inf = skipped  # type: ignore[attr-defined]  # as torch's GradScaler tells a fused Adam
        self._optimizer.step()
        return skipped

    def state_dict(self) -> dict[str, Any]:
        state = self._optimizer.state_dict()
        state["param_groups"][0]["lr"] = float(self.learning_rate)
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._optimizer.load_state_dict(state)
        group = self._optimizer.param_groups[0]
        group["lr"] = self.learning_rate.fill_(group["lr"])
