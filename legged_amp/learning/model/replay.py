"""What real physics has shown of late: transitions for the model, and moments for imagined rollouts to start from."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map


class Ring:
    """The last ``length`` of some nested (envs, ...) tensors."""

    def __init__(self, example: Mapping[str, Any], length: int) -> None:
        self.length, self.added = length, 0
        self.tensors = tree_map(lambda values: values.new_zeros(length, *values.shape), example)

    def add(self, values: Mapping[str, Any]) -> None:
        tree_map(lambda kept, new: kept[self.added % self.length].copy_(new), self.tensors, values)
        self.added += 1

    def draw(self, envs: Tensor, steps: int = 1) -> dict[str, Any]:
        """(steps, len(envs), ...): for each of ``envs``, that many entries in a row, from a random time."""
        first = torch.randint_like(envs, max(0, self.added - self.length), self.added - steps + 1)
        times = (first + torch.arange(steps, device=envs.device)[:, None]) % self.length
        return tree_map(lambda kept: kept[times, envs], self.tensors)

    def state_dict(self) -> dict[str, Any]:
        """Only the part that has been filled."""
        return {"added": self.added, "tensors": tree_map(lambda x: x[: self.added].to("cpu", copy=True), self.tensors)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.added = state["added"]
        tree_map(lambda kept, stored: kept[: self.added].copy_(stored), self.tensors, state["tensors"])
