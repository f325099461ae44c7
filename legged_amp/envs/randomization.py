"""Domain randomization: each environment's own physics, and the disturbances that need no help from an engine."""

import math

import numpy as np
import torch
from torch import Tensor

from legged_amp.configs.experiment import RandomizationSettings
from legged_amp.envs.observations import Groups
from legged_amp.robots.model import Robot
from legged_amp.robots.state import RobotState
from legged_amp.sim.options import FRICTION, RandomizedPhysics

_SENSOR_NOISE_STD = {"ang_vel": 0.1, "gravity": 0.025, "joint_pos": 0.005, "joint_vel": 0.5, "last_action": 0.0}
_RANGES = ("friction", "payload", "stiffness", "damping", "strength")


def draw_physics(settings: RandomizationSettings, count: int, random: np.random.Generator) -> RandomizedPhysics | None:
    """None if nothing is varied."""
    varied = (*_RANGES, "centre_of_mass", "twist_friction")
    if all(getattr(settings, name) == getattr(RandomizationSettings(), name) for name in varied):
        return None
    ranges = {name: getattr(settings, name) for name in _RANGES}
    draws = {name: random.uniform(low, high, count) for name, (low, high) in ranges.items()}
    draws["centre_shift"] = settings.centre_of_mass * random.uniform(-1, 1, (count, 3))
    return RandomizedPhysics(**draws, twist_friction=random.uniform(*settings.twist_friction, count))


def described(physics: RandomizedPhysics, robot: Robot) -> np.ndarray:
    """(robots, 9): each one's parameters, as differences of about 1 from the nominal ones."""
    factors = 6 * (np.stack([physics.stiffness, physics.damping, physics.strength], 1) - 1)
    grip = [2 * (physics.friction - FRICTION), physics.twist_friction / robot.feet[0].radius]
    return np.column_stack([*grip, 6 * physics.payload / robot.mass, 20 * physics.centre_shift, factors])


class Disturbances:
    """Joint offsets, action delay, sensor noise and pushes. What the settings leave out costs nothing."""

    def __init__(
        self, settings: RandomizationSettings, count: int, frame: Groups, dt: float, device: torch.device
    ) -> None:
        self._settings, self._push_chance = settings, dt / settings.push_seconds
        self._noise = (settings.sensor_noise * frame.filled(_SENSOR_NOISE_STD)).to(device)
        self._angles, joints = frame.columns["joint_pos"], frame.widths["joint_pos"]
        self._bias = torch.zeros(count, len(self._noise), device=device)
        self._bias[:, self._angles].uniform_(-settings.joint_offset, settings.joint_offset)
        # A delay of part of a step blends the two targets on either side of it.
        steps = torch.empty(count, 1, device=device).uniform_(*settings.delay) / dt
        ages = torch.arange(math.ceil(settings.delay[1] / dt - 1e-6) + 1, device=device)[:, None, None]
        self._delay_shares = (1 - (steps - ages).abs()).clamp(min=0)
        self.sent = torch.zeros(len(ages), count, joints, device=device)
        self.tensors = {"sensor_bias": self._bias, "delay_shares": self._delay_shares, "sent_targets": self.sent}

    def delayed(self, targets: Tensor, sent: Tensor) -> tuple[Tensor, Tensor]:
        """The targets that the motors act on, and the (ages, robots, J) that are on their way afterwards."""
        if len(sent) > 1:
            sent = torch.cat([targets[None], sent[:-1]])
            targets = (self._delay_shares * sent).sum(0)
        return (targets - self._bias[:, self._angles] if self._settings.joint_offset else targets), sent

    def sense(self, frame: Tensor) -> Tensor:
        if self._settings.sensor_noise:
            frame = torch.addcmul(frame, self._noise, torch.randn_like(frame))
        return frame + self._bias if self._settings.joint_offset else frame

    def restart(self, mask: Tensor, start: RobotState, now: RobotState) -> tuple[Tensor, RobotState]:
        """Which robots the engine is to set, and to what: those that start anew, and those that are pushed."""
        if len(self.sent) > 1:
            torch.where(mask[:, None], start.joint_pos, self.sent, out=self.sent)
        if not self._settings.push:
            return mask, start
        chance, turn, strength = torch.rand(3, len(mask), device=mask.device)
        pushed = now.pushed(2 * torch.pi * turn, self._settings.push * strength.sqrt())
        return mask | (chance < self._push_chance), RobotState(torch.where(mask[:, None], start.packed, pushed.packed))
