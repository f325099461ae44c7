"""Batched forward kinematics of the feet, for clips and simulation alike."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from legged_amp import rotations
from legged_amp.errors import LeggedAmpError, suggest
from legged_amp.robots.frames import Frames, joint_terms
from legged_amp.robots.model import Robot, Vector
from legged_amp.robots.roles import find_roles
from legged_amp.robots.state import RobotState

CPU = torch.device("cpu")
_AT_ONCE = 65_536  # bounds the memory that an hour-long take needs


class Kinematics:
    """Foot positions, and the standing pose that follows from them."""

    def __init__(self, robot: Robot, device: torch.device = CPU, dtype: torch.dtype = torch.float32) -> None:
        self.robot, self._links = robot, dict[tuple[str, ...], BodyPoints]()
        self._centres = BodyPoints(robot, [(foot.body, foot.pos) for foot in robot.feet], device, dtype)
        self.has_flat_feet = any(foot.corners for foot in robot.feet)
        most = max(len(foot.spheres) for foot in robot.feet)
        spheres = [(foot.body, pos) for foot in robot.feet for pos in (foot.spheres * most)[:most]]
        self._spheres = BodyPoints(robot, spheres, device, dtype)
        self.foot_radius = torch.tensor([foot.radius for foot in robot.feet], device=device, dtype=dtype)
        self.default_joint_pos = torch.tensor(robot.per_joint("default"), device=device, dtype=dtype)
        pose = Frames.at_default(robot)
        self.standing_height = float(
            max(f.radius - pose.point(f.body, pos)[0, 2] for f in robot.feet for pos in f.spheres)
        )

    def feet_b(self, joint_pos: Tensor) -> Tensor:
        """(..., J) angles to (..., feet, 3) foot centres in the root frame."""
        return self._centres(joint_pos)

    def spheres_b(self, joint_pos: Tensor) -> Tensor:
        """(..., feet, spheres, 3): what can touch the floor."""
        return self._spheres(joint_pos).unflatten(-2, (len(self.robot.feet), -1))

    def links_b(self, names: tuple[str, ...], joint_pos: Tensor) -> Tensor:
        """(..., names, 3): the origins of links of the model, or of roles such as ``left_hand``."""
        if names not in self._links:
            known = dict(self.robot.links)
            known = known if known.keys() >= set(names) else find_roles(self.robot) | known
            for name in (name for name in names if name not in known):
                raise LeggedAmpError(f"Robot '{self.robot.name}' has no link or role '{name}'. {suggest(name, known)}")
            points, like = [(known[name].body, known[name].pos) for name in names], self.default_joint_pos
            self._links[names] = BodyPoints(self.robot, points, like.device, like.dtype)
        return self._links[names](joint_pos)

    def feet_w(self, state: RobotState) -> Tensor:
        feet_b = self.feet_b(state.joint_pos)
        return state.root_pos_w[..., None, :] + rotations.rotate(state.root_quat_w[..., None, :], feet_b)

    def at_rest(self, joint_pos: Tensor) -> RobotState:
        """Upright and still in the given poses, with the lowest sole on the floor."""
        zeros = joint_pos.new_zeros(*joint_pos.shape[:-1], 3)
        height = (self.foot_radius - self.spheres_b(joint_pos)[..., 2].amin(-1)).amax(-1, keepdim=True)
        root_pos = torch.cat([zeros[..., :2], height], -1)
        upright = rotations.from_rotation_vector(zeros)
        return RobotState.of(root_pos, upright, zeros, zeros, joint_pos, torch.zeros_like(joint_pos))


_last: list[Kinematics] = []


def kinematics_of(robot: Robot) -> Kinematics:
    """Kept while the robot stays the same, since building them takes longer than reading a short clip."""
    if not _last or _last[0].robot is not robot:
        _last[:] = [Kinematics(robot)]
    return _last[0]


class BodyPoints:
    """Points that are fixed to bodies, in the root frame."""

    def __init__(
        self, robot: Robot, points: Sequence[tuple[int, Vector]], device: torch.device, dtype: torch.dtype
    ) -> None:
        joints, terms = _chain_terms(robot, [body for body, _ in points])
        self._joints = torch.tensor(joints, device=device)
        self._linear = torch.tensor(terms[..., :3], device=device, dtype=dtype)
        self._offset = torch.tensor(terms[..., 3:], device=device, dtype=dtype)
        self._points = torch.tensor([pos for _, pos in points], device=device, dtype=dtype)[..., None]

    def __call__(self, joint_pos: Tensor) -> Tensor:
        rows = joint_pos.reshape(-1, joint_pos.shape[-1])
        points = self.place(rows) if len(rows) <= _AT_ONCE else torch.cat([*map(self.place, rows.split(_AT_ONCE))])
        return points.reshape(*joint_pos.shape[:-1], len(self._points), 3)

    def place(self, rows: Tensor) -> Tensor:
        """(rows, J) to (rows, points, 3)."""
        # The batch goes last, where the arithmetic vectorises.
        angles = rows.T.contiguous().index_select(0, self._joints.flatten()).unflatten(0, (*self._joints.shape, 1))
        points = self._points
        for linear, offset, sin, cos in zip(self._linear, self._offset, angles.sin(), angles.cos(), strict=True):
            fixed, by_sin, by_cos = torch.baddbmm(offset, linear, points).chunk(3, 1)
            points = fixed.addcmul(by_sin, sin).addcmul(by_cos, cos)
        return points.permute(2, 0, 1)


def _chain_terms(robot: Robot, bodies: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Per step from foot to root: the joint, and its ``joint_terms`` (each 3 x 4)."""
    chains = [robot.chain(body) for body in bodies]
    depth = max(1, *map(len, chains))
    joints = np.zeros((depth, len(chains)), dtype=np.int64)
    terms = np.zeros((depth, len(chains), 9, 4))
    terms[:, :, :3, :3] = np.eye(3)  # shorter chains are padded with steps that do nothing
    of_joints = joint_terms(robot)[:, :, :3].reshape(-1, 9, 4)
    for foot, chain in enumerate(chains):
        joints[: len(chain), foot], terms[: len(chain), foot] = chain, of_joints[chain]
    return joints, terms
