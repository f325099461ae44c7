"""Past policy windows, so that the discriminator does not forget what it has already refuted."""

from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.amp.stored_names import store_as


class Replay(nn.Module):
    """A ring of raw windows."""

    windows: Tensor

    def __init__(self, capacity: int, frames: int, num_features: int) -> None:
        super().__init__()
        self.register_buffer("windows", torch.zeros(capacity, frames, num_features))
        self._added = 0
        store_as(self, {"_extra_state": "added"})

    @property
    def size(self) -> int:
        return min(self._added, len(self.windows))

    def add(self, windows: Tensor) -> None:
        kept = windows[: len(self.windows)]
        if len(kept):
            self.windows[(self._added + torch.arange(len(kept), device=kept.device)) % len(self.windows)] = kept
            self._added += len(kept)

    def sample(self, count: int) -> Tensor:
        return draw_rows(self.windows[: self.size], count)

    def get_extra_state(self) -> int:
        return self._added

    def set_extra_state(self, state: Any) -> None:
        self._added = state


def draw_rows(rows: Tensor, count: int) -> Tensor:
    """With replacement. Nothing comes of nothing."""
    return rows.index_select(0, torch.randint(len(rows), (count,), device=rows.device)) if len(rows) else rows
