"""Batched forward kinematics of the feet, for clips and simulation alike."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from legged_amp import rotations
from legged_amp.robots.model import Robot
from legged_amp.robots.state import RobotState

CPU = torch.device("cpu")


class Kinematics:
    """Foot positions, and the standing pose that follows from them."""

    def __init__(self, robot: Robot, device: torch.device = CPU, dtype: torch.dtype = torch.float32) -> None:
        self.robot = robot
        joints, terms = _chain_terms(robot)
        self._joints = torch.tensor(joints, device=device)
        self._linear = torch.tensor(terms[..., :3], device=device, dtype=dtype)
        self._offset = torch.tensor(terms[..., 3:], device=device, dtype=dtype)
        self._foot_offset = torch.tensor([foot.pos for foot in robot.feet], device=device, dtype=dtype)[..., None]
        self.foot_radius = torch.tensor([foot.radius for foot in robot.feet], device=device, dtype=dtype)
        self.default_joint_pos = torch.tensor(robot.per_joint("default"), device=device, dtype=dtype)
        self.standing_height = float(self.at_rest(self.default_joint_pos).root_pos_w[2])

    def feet_b(self, joint_pos: Tensor) -> Tensor:
        """(..., J) angles to (..., feet, 3) foot centres in the root frame."""
        # The batch goes last, where the arithmetic vectorises.
        by_joint = joint_pos.reshape(-1, joint_pos.shape[-1]).T.contiguous()
        angles = by_joint.index_select(0, self._joints.flatten()).unflatten(0, (*self._joints.shape, 1))
        points = self._foot_offset
        for linear, offset, sin, cos in zip(self._linear, self._offset, angles.sin(), angles.cos(), strict=True):
            fixed, by_sin, by_cos = torch.baddbmm(offset, linear, points).chunk(3, 1)
            points = fixed.addcmul(by_sin, sin).addcmul(by_cos, cos)
        return points.permute(2, 0, 1).reshape(*joint_pos.shape[:-1], len(points), 3)

    def feet_w(self, state: RobotState) -> Tensor:
        feet_b = self.feet_b(state.joint_pos)
        return state.root_pos_w[..., None, :] + rotations.rotate(state.root_quat_w[..., None, :], feet_b)

    def at_rest(self, joint_pos: Tensor) -> RobotState:
        """Upright and still in the given poses, with the lowest sole on the floor."""
        zeros = joint_pos.new_zeros(*joint_pos.shape[:-1], 3)
        height = (self.foot_radius - self.feet_b(joint_pos)[..., 2]).amax(-1, keepdim=True)
        root_pos = torch.cat([zeros[..., :2], height], -1)
        upright = rotations.from_rotation_vector(zeros)
        return RobotState.of(root_pos, upright, zeros, zeros, joint_pos, torch.zeros_like(joint_pos))


def _chain_terms(robot: Robot) -> tuple[np.ndarray, np.ndarray]:
    """Per step from foot to root: the joint, and Rodrigues' formula split as ``A + B sin + C cos`` (each 3 x 4)."""
    chains = [robot.chain(foot.body) for foot in robot.feet]
    depth = max(1, *map(len, chains))
    joints = np.zeros((depth, len(chains)), dtype=np.int64)
    terms = np.zeros((depth, len(chains), 9, 4))
    terms[:, :, :3, :3] = np.eye(3)  # shorter chains are padded with steps that do nothing
    for foot, chain in enumerate(chains):
        for step, index in enumerate(chain):
            joint = robot.joints[index]
            body = robot.bodies[joint.body]
            mount = Rotation.from_quat(body.quat, scalar_first=True).as_matrix()
            along, across = np.outer(joint.axis, joint.axis), np.cross(np.eye(3), joint.axis)
            joints[step, foot] = index
            terms[step, foot, :, :3] = np.concatenate([mount @ along, mount @ across, mount @ (np.eye(3) - along)])
            terms[step, foot, :3, 3] = body.pos
    return joints, terms
