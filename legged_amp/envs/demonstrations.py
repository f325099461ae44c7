"""Observations and actions made up from the clips, for the actor to clone before it has any experience."""

import torch
from torch import Tensor

from legged_amp.envs.commands import is_zero
from legged_amp.envs.task import Task

_POOL_SIZE = 32_768
_STARTING_SHARE = 0.3
_GROWTH = 0.5
# Physics will not follow the clips, so the sensors are blurred heavily and the clone leans on the clock.
# Angular velocity, gravity, joint angles, joint rates, last action.
_SENSOR_NOISE = (0.35, 0.03, 0.14, 2.8, 0.7)


class Demonstrations:
    def __init__(self, task: Task) -> None:
        self._interface, device = task.interface, task.device
        command = task.commands.sample(_POOL_SIZE)
        moments = task.library.sample_near(command, steady=task.has_clock)
        frames, action = task.clip_frames(moments)
        # Frames are zero at rest. A faint copy of the gait is answered with a stronger one, so that walking grows
        # out of standing; and at a zero command any gait is answered with the default pose.
        stands = is_zero(command)[:, None]
        starting = stands | (torch.rand(_POOL_SIZE, 1, device=device) < _STARTING_SHARE)
        strength = torch.where(starting, torch.rand(_POOL_SIZE, 1, device=device), 1)
        self._goal = self._interface.goal(command, moments.phase[:, None])[0]
        self._frames = frames * strength[..., None]
        self._action = action * (strength + _GROWTH).clamp(max=1) * ~stands
        widths = torch.tensor([3, 3, *[self._interface.num_joints] * 3])
        self._noise = torch.tensor(_SENSOR_NOISE).repeat_interleave(widths).to(device)

    def sample(self, count: int) -> tuple[Tensor, Tensor]:
        rows = torch.randint(_POOL_SIZE, (count,), device=self._action.device)
        goal, frames, action = (pool.index_select(0, rows) for pool in (self._goal, self._frames, self._action))
        jitter, offset = torch.randn_like(frames), torch.randn_like(frames[:, :1])
        frames = frames + self._noise * (jitter + offset)
        return self._interface.observe(goal, frames[:, 0], frames[:, 1:].flatten(1)), action
