"""The observation term that a user's environment adds, and the way from it to our own state."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.errors import LeggedAmpError
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.robots.state import RobotState

_ROOT_WIDTHS = (1, 3, 3, 3)
_FIELDS = ("projected_gravity_b", "root_link_lin_vel_b", "root_link_ang_vel_b", "joint_pos", "joint_vel")


def amp_observation(env: Any, asset_name: str = "robot") -> Tensor:
    """An observation term for mjlab and Isaac Lab. Give it a group of its own, with no noise, scale or history.

    It holds no quaternion, whose order differs among their versions.

    Args:
        env: The environment, as the observation manager passes it.
        asset_name: The robot's name in the scene.

    Returns:
        (envs, 10 + 2 J): the root's height above the environment's origin; unit gravity, the linear velocity and the
        angular velocity, in the root's frame; the joints' absolute angles; and their rates. Any environment can build
        the same by itself.
    """
    data = env.scene[asset_name].data
    height = _tensor(data.root_link_pos_w)[:, 2:] - _tensor(env.scene.env_origins)[:, 2:]
    return torch.cat([height, *(_tensor(getattr(data, name)) for name in _FIELDS)], 1)


def _tensor(values: Any) -> Tensor:
    """Isaac Lab 3 wraps its arrays."""
    return values if isinstance(values, Tensor) else values.torch


class ObservationReader:
    def __init__(self, kinematics: Kinematics, joint_names: Sequence[str]) -> None:
        ours = kinematics.robot.joint_names
        if missing := [name for name in ours if list(joint_names).count(name) != 1]:
            raise LeggedAmpError(
                f"amp: the environment lacks or repeats joints of '{kinematics.robot.name}': {', '.join(missing)}. "
                f"It has: {', '.join(joint_names)}. Give a spec of its own model as 'robot', or its joints under our "
                "names as 'joint_names'."
            )
        self._kinematics, self._widths = kinematics, (*_ROOT_WIDTHS, len(joint_names), len(joint_names))
        self._order = torch.tensor(list(map(joint_names.index, ours)), device=kinematics.default_joint_pos.device)
        self.width = sum(self._widths)

    def __call__(self, observation: Tensor) -> Posture:
        """At an arbitrary heading, on which no feature depends."""
        height, gravity, lin_vel, ang_vel, joint_pos, joint_vel = observation.float().split(self._widths, -1)
        x, y, z = gravity.unbind(-1)
        # The shortest turn from that gravity to straight down. Upside down any will do.
        quat = torch.stack([1 - z, torch.where(z > 0.9999, 1, -y), x, 0 * z], -1)
        quat = torch.nn.functional.normalize(quat, dim=-1)
        root = (torch.nn.functional.pad(height, (2, 0)), quat, rotations.rotate(quat, lin_vel), ang_vel)
        return Posture(RobotState.of(*root, joint_pos[:, self._order], joint_vel[:, self._order]), self._kinematics)
