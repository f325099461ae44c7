"""Observations and actions made up from the clips, for the actor to clone before it has any experience."""

import torch
from torch import Tensor

from legged_amp.envs.commands import is_zero
from legged_amp.envs.task import Task

_POOL_SIZE = 32_768
_STARTING_SHARE = 0.3
_GROWTH = 0.15


class Demonstrations:
    def __init__(self, task: Task) -> None:
        interface, device = task.interface, task.device
        command = task.commands.sample(_POOL_SIZE)
        frames, action = task.clip_frames(task.library.sample_near(command))
        # Frames are zero at rest. A faint copy of the gait is answered with a stronger one, so that walking grows
        # out of standing; and at a zero command any gait is answered with the default pose.
        stands = is_zero(command)[:, None]
        starting = stands | (torch.rand(_POOL_SIZE, 1, device=device) < _STARTING_SHARE)
        strength = torch.where(starting, torch.rand(_POOL_SIZE, 1, device=device), 1)
        self._frames = frames * strength[..., None]
        self._action = action * (strength + _GROWTH).clamp(max=1) * ~stands
        self._command, self._interface = command, interface

        def per_joint(value: float) -> Tensor:
            return torch.full((interface.num_joints,), value, device=device)

        # Physics will not follow the clips exactly, and a clone that has seen nothing else copies its last action.
        spreads = torch.tensor([[0.5] * 3, [0.04] * 3], device=device)
        zero_frame = interface.frame(*torch.zeros(2, 3, device=device), *torch.zeros(3, interface.num_joints, device=device))
        self._noise = interface.frame(spreads[0], spreads[1], per_joint(0.07), per_joint(1.5), per_joint(0.4)) - zero_frame

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        rows = torch.randint(_POOL_SIZE, (count,), device=self._action.device)
        frames = self._frames.index_select(0, rows)
        frames = frames + self._noise * 0.7 * (torch.randn_like(frames) + torch.randn_like(frames[:, :1]))
        observation = self._interface.observe(self._command[rows], frames[:, 0], frames[:, 1:].flatten(1))
        return observation, self._action[rows]
