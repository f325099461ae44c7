"""Batched rotations in torch. Quaternions are wxyz, of unit length, in the last dimension."""

import torch
from torch import Tensor


def from_xyzw(quat: Tensor) -> Tensor:
    return quat.roll(1, -1)


def conjugate(quat: Tensor) -> Tensor:
    return torch.cat([quat[..., :1], -quat[..., 1:]], -1)


def multiply(a: Tensor, b: Tensor) -> Tensor:
    a, b = torch.broadcast_tensors(a, b)
    aw, av, bw, bv = a[..., :1], a[..., 1:], b[..., :1], b[..., 1:]
    return torch.cat([aw * bw - (av * bv).sum(-1, keepdim=True), aw * bv + bw * av + torch.linalg.cross(av, bv)], -1)


def rotate(quat: Tensor, vector: Tensor) -> Tensor:
    """From the body frame to the world frame."""
    return _rotate(quat[..., :1], quat[..., 1:], vector)


def rotate_inverse(quat: Tensor, vector: Tensor) -> Tensor:
    """From the world frame to the body frame."""
    return _rotate(-quat[..., :1], quat[..., 1:], vector)


def _rotate(w: Tensor, axis: Tensor, vector: Tensor) -> Tensor:
    axis, vector = torch.broadcast_tensors(axis, vector)
    twice_cross = 2 * torch.linalg.cross(axis, vector)
    return vector + w * twice_cross + torch.linalg.cross(axis, twice_cross)


def projected_gravity(quat: Tensor) -> Tensor:
    """Unit gravity in the body frame: (0, 0, -1) when upright."""
    w, x, y, z = quat.unbind(-1)
    return 2 * torch.stack([w * y - x * z, -(w * x + y * z), x * x + y * y - 0.5], -1)


def from_rotation_vector(vector: Tensor) -> Tensor:
    half_angle = vector.norm(dim=-1, keepdim=True) / 2
    return torch.cat([half_angle.cos(), vector * torch.sinc(half_angle / torch.pi) / 2], -1)


def to_rotation_vector(quat: Tensor) -> Tensor:
    """The shortest rotation, so ``q`` and ``-q`` agree."""
    quat = torch.where(quat[..., :1] < 0, -quat, quat)
    half_angle = torch.atan2(quat[..., 1:].norm(dim=-1, keepdim=True), quat[..., :1])
    return 2 * quat[..., 1:] / torch.sinc(half_angle / torch.pi)


def from_pitch(pitch: Tensor) -> Tensor:
    zero = torch.zeros_like(pitch)
    return from_rotation_vector(torch.stack([zero, pitch, zero], -1))


def from_yaw(yaw: Tensor) -> Tensor:
    zero = torch.zeros_like(yaw)
    return from_rotation_vector(torch.stack([zero, zero, yaw], -1))


def heading(quat: Tensor) -> Tensor:
    """The yaw of the forward axis."""
    w, x, y, z = quat.unbind(-1)
    return torch.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def without_sign_flips(quats: Tensor) -> Tensor:
    """A (T, 4) sequence with signs chosen so that neighbours lie in one hemisphere and can be interpolated."""
    flipped = (quats[1:] * quats[:-1]).sum(-1) < 0
    signs = torch.cat([quats.new_ones(1), (1 - 2 * flipped.to(quats.dtype)).cumprod(0)])
    return quats * signs[:, None]
