"""A reward term, an observation and a command source of your own.

legged-amp train examples/extensions.yaml --plugin examples/extensions.py
"""

import torch

import legged_amp


def smoothness(robots: legged_amp.RewardInputs) -> torch.Tensor:
    return -(robots.joint_targets - robots.previous_joint_targets).square().mean(1)


def turning_error(sensors: legged_amp.Sensors) -> torch.Tensor:
    return sensors.command[:, 2:] - sensors.base_ang_vel[:, 2:]


def like_a_car(count: int, device: torch.device) -> torch.Tensor:
    """Never sideways, and turning only on the move."""
    speed, steering = torch.rand(2, count, device=device)
    return torch.stack([0.2 + speed, torch.zeros_like(speed), (2 * steering - 1) * (0.2 + speed)], 1)


legged_amp.register_reward("smoothness", smoothness)
legged_amp.register_observation("turning_error", turning_error)
legged_amp.register_command_source("like_a_car", like_a_car)
