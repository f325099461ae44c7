"""A user's observation term. Isaac Lab imports it before Kit starts, so it needs nothing but torch."""

from typing import Any

import torch
from torch import Tensor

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
