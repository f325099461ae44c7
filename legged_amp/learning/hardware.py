"""Device, precision and threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.resources import usable_cores
from legged_amp.sim.engines import engine_device, find_device

_MOST_LEARNER_THREADS = 8


def learner_device(experiment: Experiment) -> torch.device:
    physics = engine_device(experiment)
    if experiment.device != "auto":
        return find_device(experiment.device)
    return find_device(physics if torch.cuda.is_available() else "cpu")


def uses_bf16(experiment: Experiment, device: torch.device) -> bool:
    if experiment.precision != "auto":
        return experiment.precision == "bf16"
    # Without these instructions bf16 is emulated, and slower than fp32.
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def learner_threads(experiment: Experiment) -> int:
    return experiment.threads.learner or min(usable_cores(), _MOST_LEARNER_THREADS)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
