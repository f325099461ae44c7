"""Device, precision and threads."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

from legged_amp.amp.ranks import world_size
from legged_amp.configs.experiment import EngineSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.resources import usable_cores
from legged_amp.sim.engines import engine_device, find_device

_MOST_LEARNER_THREADS = 8
_SOLE_USE = threading.RLock()
First = TypeVar("First")
Second = TypeVar("Second")


def learner_device(engine: EngineSettings) -> torch.device:
    physics = engine_device(engine)
    if engine.device != "auto":
        return find_device(engine.device)
    return find_device(physics if torch.cuda.is_available() else "cpu")


def cpu_has_bf16() -> bool:
    """Without these instructions bf16 is emulated, and slower than fp32. An older torch cannot tell."""
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def uses_bf16(precision: str, device: torch.device) -> bool:
    return device.type == "cpu" and cpu_has_bf16() if precision == "auto" else precision == "bf16"


def learner_threads(asked: int | None) -> int:
    """Half the cores. Each small operation waits for all its threads, so one that shares a core stalls the rest."""
    return asked or max(1, min(usable_cores() // 2, _MOST_LEARNER_THREADS))


def spare_threads(asked: int | None, device: torch.device) -> int:
    """The other half, for a second part of the update. Ranks have none: their all-reduces must keep one order."""
    is_free = not asked and device.type == "cpu" and world_size() == 1 and usable_cores() > 1
    return learner_threads(None) if is_free else 0


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def sole_use_of_torch() -> Iterator[None]:
    """Its random generator, its count of threads and its tracer for exports each belong to the whole process."""
    if not _SOLE_USE.acquire(blocking=False):
        raise LeggedAmpError(
            "Another thread of this process is training, evaluating or exporting, and the two would spoil each other. "
            "Wait for it, or give each a process of its own."
        )
    try:
        yield
    finally:
        _SOLE_USE.release()


class SideBySide:
    """Two parts of an update at once. Its operations are too small to split, but torch frees the GIL during each.

    The parts must share nothing that they write, and only one may draw random numbers. Then timing changes no bit.

    With no ``spare_threads`` for the second part, they run in turn.
    """

    def __init__(self, spare_threads: int) -> None:
        self._helper = None
        if spare_threads:
            self._helper = ThreadPoolExecutor(1, initializer=torch.set_num_threads, initargs=(spare_threads,))

    def __call__(self, first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
        if self._helper is None:
            return first(), second()
        offered = self._helper.submit(torch.set_grad_enabled(torch.is_grad_enabled())(second))
        result = first()
        # The helper may be busy with the second part of an outer call.
        return result, second() if offered.cancel() else offered.result()
