"""Past policy windows, so that the discriminator does not forget what it has already refuted."""

from typing import Any

import torch
from torch import Tensor, nn

from legged_amp.amp.stored_names import store_as

_ANY_ROW = 2**62


class Replay(nn.Module):
    """A ring of raw windows."""

    windows: Tensor
    _added: Tensor

    def __init__(self, capacity: int, frames: int, num_features: int) -> None:
        super().__init__()
        self.register_buffer("windows", torch.zeros(capacity, frames, num_features))
        self.register_buffer("_added", torch.tensor(0), persistent=False)  # on the device, for a CUDA graph
        self.is_empty = True
        store_as(self, {"_extra_state": "added"})

    def add(self, windows: Tensor) -> None:
        kept = windows[: len(self.windows)]
        if len(kept):
            self.windows[(self._added + torch.arange(len(kept), device=kept.device)) % len(self.windows)] = kept
            self._added += len(kept)
            self.is_empty = False

    def sample(self, count: int) -> Tensor:
        if self.is_empty:
            return self.windows[:0]
        draws = torch.randint(_ANY_ROW, (count,), device=self.windows.device)
        return self.windows.index_select(0, draws % self._added.clamp(max=len(self.windows)))

    def get_extra_state(self) -> int:
        return int(self._added)

    def set_extra_state(self, state: Any) -> None:
        self._added.fill_(state)
        self.is_empty = not state


def draw_rows(rows: Tensor, count: int) -> Tensor:
    """With replacement. Nothing comes of nothing."""
    return rows.index_select(0, torch.randint(len(rows), (count,), device=rows.device)) if len(rows) else rows
