"""Functions of tensors as CUDA graphs, which a GPU replays with no help from the host."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook
from torch.utils._pytree import tree_leaves, tree_map_only

Result = TypeVar("Result")
_WARM_UP_CALLS = 3  # optimisers, libraries and caches make their tensors on first use


class Graphed(Generic[Result]):
    """The function must read no value, keep its shapes, and write all that outlasts a call in place.

    Its arguments are tensors, nested in tuples or dictionaries. One that turns to None has it captured anew.
    """

    def __init__(self, function: Callable[..., Result]) -> None:
        self._function, self._calls = function, 0
        self._given: list[bool] = []

    def __call__(self, *arguments: Any) -> Result:
        leaves = tree_leaves(arguments)
        given = [leaf is not None for leaf in leaves]
        self._calls, self._given = self._calls + 1 if given == self._given else 1, given
        if self._calls <= _WARM_UP_CALLS:
            with side_stream():
                result = self._function(*arguments)
            return _cloned(result)
        if self._calls == _WARM_UP_CALLS + 1:
            self._inputs = _cloned(arguments)
            self._replay, self._outputs = capture(lambda: self._function(*self._inputs))
        for held, leaf in zip(tree_leaves(self._inputs), leaves, strict=True):
            if leaf is not None:
                held.copy_(leaf)
        self._replay()
        return _cloned(self._outputs)


def graphed_if(wanted: bool, function: Callable[..., Result]) -> Callable[..., Result]:
    return Graphed(function) if wanted else function


def capture(function: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
    """Records it without running it. Each replay fills the tensors that it returned."""
    graph = torch.cuda.CUDAGraph()
    with _capturable_optimizers(), garbage_kept(), torch.cuda.graph(graph, stream=_stream()):
        return graph.replay, function()


@contextmanager
def side_stream() -> Iterator[None]:
    """Autograd remembers the stream of a first pass, so warming up is on the one that captures."""
    _stream().wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(_stream()):
        yield
    torch.cuda.current_stream().wait_stream(_stream())


@contextmanager
def garbage_kept() -> Iterator[None]:
    """Freeing an old array would be recorded too."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@cache
def _stream() -> Any:
    return torch.cuda.Stream()


@contextmanager
def _capturable_optimizers() -> Iterator[None]:
    """A fused Adam can be captured as it is, but asks for the flag. Left on, that would go into checkpoints."""

    def setting(value: bool) -> Callable[..., None]:
        def hook(optimizer: torch.optim.Optimizer, *_: Any) -> None:
            for group in optimizer.param_groups:
                group["capturable"] = value

        return hook

    with register_optimizer_step_pre_hook(setting(True)), register_optimizer_step_post_hook(setting(False)):
        yield


def _cloned(tree: Any) -> Any:
    return tree_map_only(Tensor, Tensor.clone, tree)
