"""Users' registered observations, as a part of the actor's input."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from legged_amp.envs.extensions import OBSERVATIONS
from legged_amp.envs.reward_inputs import Sensors
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot


class OwnObservations(nn.Module):
    """How a user's values mirror is unknown. So they are also taken of the mirror image, and the two just swap."""

    _order: Tensor
    _sign: Tensor

    def __init__(self, names: Sequence[str], robot: Robot, mirror: Mirror | None) -> None:
        super().__init__()
        self._functions = {name: OBSERVATIONS.find(name) for name in names}
        self._widths, self._is_mirrored = [3, 3, 3, *[len(robot.joints)] * 2], mirror is not None
        example = Sensors(*torch.zeros(7, sum(self._widths)).split(self._widths, -1))
        sizes = {
            name: OBSERVATIONS.checked(name, f(example), (7, None)).shape[1] for name, f in self._functions.items()
        }
        views = ("own", "mirrored") if mirror else ("own",)
        self.labels = [f"{view} {name} {index}" for view in views for name in sizes for index in range(sizes[name])]
        self.size, width = len(self.labels), sum(sizes.values())
        self.reflection = Reflection(torch.arange(self.size).roll(width), torch.ones(self.size))
        if mirror:
            reflect = Reflection.join(mirror.twist, mirror.spin, mirror.vector, mirror.joints, mirror.joints)
            self.register_buffer("_order", reflect.order, persistent=False)
            self.register_buffer("_sign", reflect.sign, persistent=False)

    def forward(self, sensed: Tensor) -> Tensor:
        """``sensed`` is the fields of ``Sensors``, side by side."""
        views = [sensed, sensed.index_select(-1, self._order) * self._sign] if self._is_mirrored else [sensed]
        sensors = [Sensors(*view.split(self._widths, -1)) for view in views]
        return torch.cat([function(view).float() for view in sensors for function in self._functions.values()], -1)
