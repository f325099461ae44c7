"""Device, precision and threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from legged_amp.amp.ranks import world_size
from legged_amp.configs.experiment import EngineSettings
from legged_amp.resources import usable_cores
from legged_amp.sim.engines import engine_device, find_device

_MOST_LEARNER_THREADS = 8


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
