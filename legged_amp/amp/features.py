"""The one function from a state to what the discriminator sees, for clips and simulation alike."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture

_FEATURES: dict[str, Callable[[Posture], Tensor]] = {
    "height": lambda posture: posture.height[..., None],
    "gravity": lambda posture: posture.gravity_b,
    "lin_vel": lambda posture: posture.lin_vel_b,
    "ang_vel": lambda posture: posture.state.ang_vel_b,
    "joint_pos": lambda posture: posture.state.joint_pos,
    "joint_vel": lambda posture: posture.state.joint_vel,
    "feet": lambda posture: posture.feet_b.flatten(-2),
    # How far a foot sinks is the floor's doing, not the gait's.
    "clearance": lambda posture: posture.sole_heights.clamp(min=0),
}


class Features:
    def __init__(self, robot: Robot, names: Sequence[str]) -> None:
        self._parts = [_FEATURES[name] for name in names]
        columns: dict[str, Sequence[str]] = {
            "height": [""],
            "joint_pos": robot.joint_names,
            "joint_vel": robot.joint_names,
            "clearance": [foot.name for foot in robot.feet],
            "feet": [f"{foot.name} {axis}" for foot in robot.feet for axis in "xyz"],
        }
        self.labels = [f"{name} {column}".strip() for name in names for column in columns.get(name, "xyz")]

    def __call__(self, posture: Posture) -> Tensor:
        return torch.cat([part(posture) for part in self._parts], -1)
