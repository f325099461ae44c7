"""Each environment's last few feature frames."""

import torch
from torch import Tensor


class FrameWindows:
    """Windows of ``frames`` frames, ``spacing`` steps apart, oldest first.

    In each step: ``push`` the true last frame, read ``current``, and only then ``reset`` the environments whose
    episodes ended. Then no window spans two episodes.
    """

    _STATE = ("_ring", "_oldest")

    def __init__(
        self, num_envs: int, num_features: int, frames: int = 2, spacing: int = 1, device: torch.device | str = "cpu"
    ) -> None:
        if min(num_envs, num_features, frames, spacing) < 1:
            raise ValueError("num_envs, num_features, frames and spacing must each be at least 1")
        self.span = (frames - 1) * spacing + 1
        """Steps that a window covers, its last included."""
        self._ring = torch.zeros(self.span, num_envs, num_features, device=device)
        self._oldest = 0
        steps = torch.arange(self.span, device=device)
        self._slots = (steps[:, None] + steps[::spacing]) % self.span

    def push(self, features: Tensor) -> None:
        """Add one (envs, features) frame."""
        self._ring[self._oldest] = features
        self._oldest = (self._oldest + 1) % self.span

    def current(self) -> Tensor:
        """A copy of the (envs, frames, features) windows that end at the last frame."""
        return self._ring.index_select(0, self._slots[self._oldest]).transpose(0, 1)

    def reset(self, mask: Tensor, history: Tensor) -> None:
        """Replace the past of the environments where ``mask`` is true.

        ``history`` is (envs, span, features), oldest first and ending at the episode's first frame; or that frame
        alone, (envs, features), as if the robot had been holding it.
        """
        rows = mask.nonzero()[:, 0] if mask.is_cpu else slice(None)  # a GPU would have to wait for the count
        past = history[None, rows] if history.dim() == 2 else history[rows].transpose(0, 1).roll(self._oldest, 0)
        self._ring[:, rows] = torch.where(mask[rows, None], past, self._ring[:, rows])
