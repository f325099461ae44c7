"""Nested dictionaries and lists of tensors, as checkpoints hold them."""

from collections.abc import Iterator, Mapping
from typing import Any

from torch import Tensor


def tensors_in(tree: Any) -> Iterator[Tensor]:
    if isinstance(tree, Tensor):
        yield tree
    elif isinstance(tree, Mapping | list | tuple):
        for branch in tree.values() if isinstance(tree, Mapping) else tree:
            yield from tensors_in(branch)


def copy_into(live: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """In place, so that a captured CUDA graph goes on reading the right memory."""
    for name, branch in live.items():
        if not isinstance(branch, Tensor):
            copy_into(branch, new[name])
        elif branch.shape == new[name].shape:
            branch.copy_(new[name])
        else:
            raise ValueError(f"'{name}' has shape {tuple(new[name].shape)}, not {tuple(branch.shape)}")


def copied(tree: Mapping[str, Any], device: Any = None) -> dict[str, Any]:
    return {
        name: branch.to(device, copy=True).contiguous() if isinstance(branch, Tensor) else copied(branch, device)
        for name, branch in tree.items()
    }
