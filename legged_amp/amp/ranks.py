"""Agreement between the processes of a torch.distributed job. With one process these do nothing."""

from collections.abc import Iterable

import torch
import torch.distributed as dist
from torch import Tensor


def world_size() -> int:
    return dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1


def all_reduce_sum(tensors: list[Tensor]) -> None:
    if world_size() > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        if flat.is_cpu and world_size() == 2:  # one exchange, where gloo's ring takes several
            halves = [torch.empty_like(flat), torch.empty_like(flat)]
            dist.all_gather(halves, flat)
            flat = halves[0] + halves[1]
        else:
            dist.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor))


def broadcast_from_first_rank(tensors: Iterable[Tensor]) -> None:
    if world_size() > 1:
        for tensor in tensors:
            dist.broadcast(tensor.detach(), src=0)
