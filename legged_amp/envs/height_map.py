"""How the actor sees the ground. Training and the exported policy share this code."""

import math

import torch
from torch import Tensor, nn

from legged_amp import rotations
from legged_amp.robots.kinematics import BodyPoints, Kinematics
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.model import Robot
from legged_amp.robots.posture import Posture

_SPACING_M, _COLUMNS, _LEAST_COLUMN_M = 0.06, 5, 0.1
_SIZE_M = 0.33  # the standing height that the lengths below are for. They grow with its square root, as a stride does
_BEHIND_THE_FEET_M, _AHEAD_OF_THE_FEET_M = 0.23, 0.53
_AROUND_A_FOOT_M = [*((ahead, 0.0) for ahead in (-0.07, 0, 0.06, 0.12, 0.19, 0.28, 0.4)), (0.05, 0.08), (0.05, -0.08)]
_FARTHEST_M, _FARTHEST_ON_A_LINE_M, _ABSURD_M = 0.3, 0.45, 100.0
_NEIGHBOURS_AHEAD, _NEIGHBOURS_ACROSS, _FAINT = 0.05, 0.3, 1e-4  # weights for filling a hole. Stairs run across


def height_points(robot: Robot) -> Tensor:
    """(rows, columns, 2): ahead and to the left of the root, m."""
    kinematics = Kinematics(robot)
    feet, scale = kinematics.feet_b(kinematics.default_joint_pos), math.sqrt(kinematics.standing_height / _SIZE_M)
    first = round((float(feet[:, 0].min()) - scale * _BEHIND_THE_FEET_M) / _SPACING_M)
    last = round((float(feet[:, 0].max()) + scale * _AHEAD_OF_THE_FEET_M) / _SPACING_M)
    across = round(max(_LEAST_COLUMN_M, float(feet[:, 1].abs().max())), 2)
    ahead, left = _SPACING_M * torch.arange(first, last + 1), across * (torch.arange(_COLUMNS) - _COLUMNS // 2)
    return torch.stack(torch.meshgrid(ahead, left, indexing="ij"), -1)


def true_heights(posture: Posture, points: Tensor) -> Tensor:
    """At (N, 2) points, as the input ``heights`` has them."""
    state = posture.state
    return heights_around(posture, state.root_pos_w, rotations.heading(state.root_quat_w), points)


def heights_around(posture: Posture, root_pos: Tensor, heading: Tensor, points: Tensor) -> Tensor:
    if posture.ground is None:
        return -root_pos[..., 2:].expand(*heading.shape, len(points))
    return posture.ground.seen(places_of(root_pos, heading, points)) - root_pos[..., 2:]


def places_of(root_pos: Tensor, heading: Tensor, points: Tensor) -> Tensor:
    """(..., N, 2), in the world."""
    cos, sin = heading.cos(), heading.sin()
    return root_pos[..., None, :2] + points @ torch.stack([cos, sin, -sin, cos], -1).unflatten(-1, (2, 2))


class GroundAtTheFeet(nn.Module):
    """From the map: the ground around each foot, which tells how high to lift it; the ground along the two lines that
    the feet walk on, which tells where to put them; and the share of the map that is known.

    Holes are filled from their neighbours. Where there are none, the ground is taken to be level with the lowest foot.
    """

    points: Tensor
    _middle: Tensor
    _half_extent: Tensor
    _offsets: Tensor
    _neighbours: Tensor
    _forward: Tensor

    def __init__(self, robot: Robot) -> None:
        super().__init__()
        grid, kinematics = height_points(robot), Kinematics(robot)
        self._feet = _Feet(robot)
        self._grid, self._sole = (1, *grid.shape[:2]), max(foot.radius for foot in robot.feet)
        rows, columns = (torch.arange(count) for count in grid.shape[:2])
        apart = [(index[:, None] - index).abs() for index in (rows, columns)]
        buffers = {
            "points": grid.flatten(0, 1),
            "_middle": (grid[-1, -1] + grid[0, 0]) / 2,
            "_half_extent": (grid[-1, -1] - grid[0, 0]) / 2,
            "_offsets": torch.tensor(_AROUND_A_FOOT_M) * math.sqrt(kinematics.standing_height / _SIZE_M),
            "_neighbours": torch.kron(_NEIGHBOURS_AHEAD ** apart[0] * (apart[0] < 3), _NEIGHBOURS_ACROSS ** apart[1]),
            "_forward": torch.tensor([1.0, 0, 0]),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)
        self.labels = [f"ground {foot.name} {index}" for foot in robot.feet for index in range(len(_AROUND_A_FOOT_M))]
        self.labels += [
            *(f"ground {side} {row}" for row in rows.tolist() for side in ("right", "left")),
            "ground known",
        ]

    def forward(self, heights: Tensor, gravity: Tensor, joint_pos: Tensor) -> Tensor:
        ahead = nn.functional.normalize(self._forward - gravity * gravity[:, :1], dim=-1)
        level_axes = torch.stack([ahead, torch.linalg.cross(ahead, gravity), -gravity], -1)
        places, soles = (self._feet(joint_pos) @ level_axes).split([2, 1], -1)
        soles, is_known = soles - self._sole, heights.abs() < _ABSURD_M
        known, weights = torch.where(is_known, heights, 0), is_known.to(heights.dtype)
        guess = (known @ self._neighbours + _FAINT * soles.amin(1)) / (weights @ self._neighbours + _FAINT)
        filled = torch.addcmul(known, 1 - weights, guess).unflatten(1, self._grid)
        around = ((places[:, :, None] + self._offsets - self._middle) / self._half_extent).flip(-1)
        above = nn.functional.grid_sample(filled, around, padding_mode="border", align_corners=True)[:, 0] - soles
        lines = filled[:, 0, :, 1::2].flatten(1) - soles.mean(1)
        seen = [
            above.flatten(1).clamp(-_FARTHEST_M, _FARTHEST_M),
            lines.clamp(-_FARTHEST_ON_A_LINE_M, _FARTHEST_ON_A_LINE_M),
        ]
        return torch.cat([*seen, weights.mean(1, keepdim=True)], 1)

    def reflection(self, mirror: Mirror) -> Reflection:
        twins = torch.tensor([_AROUND_A_FOOT_M.index((ahead, -left)) for ahead, left in _AROUND_A_FOOT_M])
        order = (len(twins) * mirror.per_foot.order[:, None] + twins).flatten()
        lines = [Reflection.of([1, 1], [1, 0])] * self._grid[1]
        return Reflection.join(Reflection(order, torch.ones(len(order))), *lines, mirror.scalar)


class _Feet(nn.Module, BodyPoints):
    """As a module, so that it moves between devices with the policy."""

    def __init__(self, robot: Robot) -> None:
        nn.Module.__init__(self)
        points = BodyPoints(robot, [(foot.body, foot.pos) for foot in robot.feet], torch.device("cpu"), torch.float32)
        for name, values in vars(points).items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, joint_pos: Tensor) -> Tensor:
        return self.place(joint_pos)
