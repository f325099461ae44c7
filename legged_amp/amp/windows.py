"""Each environment's last few feature frames."""

import torch
from torch import Tensor


class FrameWindows:
    """The discriminator's windows of many environments, in any units.

    In each step: ``push`` the true last frame, read ``current``, and only then ``reset`` the environments whose
    episodes ended. Then no window spans two episodes.

    Args:
        num_envs: Environments side by side.
        num_features: Values in one frame.
        frames: Frames in one window.
        spacing: Control steps between a window's frames.
        device: Where the frames are kept.

    Attributes:
        span: Control steps that a window covers, its last included.
        history: (num_envs, span, num_features), oldest first. It is always written in place.
    """

    def __init__(
        self, num_envs: int, num_features: int, frames: int = 4, spacing: int = 1, device: torch.device | str = "cpu"
    ) -> None:
        if min(num_envs, frames, spacing) < 1 or num_features < 0:
            raise ValueError("num_envs, frames and spacing must each be at least 1, and num_features not negative")
        self.span, self._spacing = (frames - 1) * spacing + 1, spacing
        self.history = torch.zeros(num_envs, self.span, num_features, device=device)

    def push(self, features: Tensor) -> None:
        """Add a frame.

        Args:
            features: (num_envs, num_features), from before any reset.
        """
        self.history[:, :-1] = self.history[:, 1:].clone()
        self.history[:, -1] = features

    def current(self) -> Tensor:
        """A copy of the (num_envs, frames, num_features) windows that end at the last frame, oldest frame first."""
        return self.history[:, :: self._spacing].clone()

    def reset(self, mask: Tensor, history: Tensor) -> None:
        """Replace the past of the environments whose episodes ended.

        Args:
            mask: (num_envs,) or (num_envs, 1), true or not zero where one ended, as rsl_rl's ``dones`` is.
            history: (num_envs, span, num_features), oldest first and ending at the episode's first frame; or that
                frame alone, (num_envs, num_features), as if the robot had been holding it.
        """
        if mask.numel() != len(self.history):
            raise ValueError(f"mask has shape {tuple(mask.shape)}; give one value for each of {len(self.history)} envs")
        mask = mask.reshape(-1).to(self.history.device, torch.bool)
        rows = mask.nonzero()[:, 0] if mask.is_cpu else slice(None)  # a GPU would have to wait for the count
        past = history[rows, None] if history.dim() == 2 else history[rows]
        self.history[rows] = torch.where(mask[rows, None, None], past, self.history[rows])
