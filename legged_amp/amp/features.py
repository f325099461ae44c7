"""The one function from a state to what the discriminator sees, for clips and simulation alike."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture

Feature = Callable[[Posture], Tensor]
_HANDS = ("left_hand", "right_hand")
BUILT_IN: dict[str, Feature] = {
    "height": lambda posture: posture.height[..., None],
    "gravity": lambda posture: posture.gravity_b,
    "lin_vel": lambda posture: posture.lin_vel_b,
    "ang_vel": lambda posture: posture.state.ang_vel_b,
    "joint_pos": lambda posture: posture.state.joint_pos,
    "joint_vel": lambda posture: posture.state.joint_vel,
    "feet": lambda posture: posture.feet_b.flatten(-2),
    # How far a foot sinks is the floor's doing, not the gait's.
    "clearance": lambda posture: posture.sole_heights.clamp(min=0),
    "hands": lambda posture: posture.links_b(_HANDS).flatten(-2),
}


class Features:
    def __init__(
        self,
        robot: Robot,
        names: Sequence[str],
        key_bodies: Sequence[str] = (),
        own: Mapping[str, Feature] | None = None,
    ) -> None:
        """``own`` are a user's, for those of ``names`` that they have."""
        parts = {name: (BUILT_IN | dict(own or {}))[name] for name in names}
        if key_bodies:
            parts["bodies"] = lambda posture: posture.links_b(tuple(key_bodies)).flatten(-2)
        points = {"feet": [foot.name for foot in robot.feet], "hands": _HANDS, "bodies": key_bodies}
        columns: dict[str, Sequence[str]] = {
            "height": [""],
            "joint_pos": robot.joint_names,
            "joint_vel": robot.joint_names,
            "clearance": points["feet"],
            **{name: [f"{point} {axis}" for point in each for axis in "xyz"] for name, each in points.items()},
        }
        if own or parts.keys() & {"hands", "bodies"}:  # which also refuses links that the robot lacks
            kinematics = Kinematics(robot)
            example = Posture(kinematics.at_rest(kinematics.default_joint_pos.repeat(7, 1)), kinematics)
            widths = {name: part(example).shape[1] for name, part in parts.items()}
            columns |= {name: [*map(str, range(widths[name]))] for name in own or ()}
        self._parts = list(parts.values())
        self.labels = [f"{name} {column}".strip() for name in parts for column in columns.get(name, "xyz")]

    def __call__(self, posture: Posture) -> Tensor:
        return torch.cat([part(posture) for part in self._parts], -1)
