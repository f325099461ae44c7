"""Device, precision and threads."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.errors import LeggedAmpError
from legged_amp.resources import usable_cores

_MOST_LEARNER_THREADS = 8


def find_device(name: str) -> torch.device:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise LeggedAmpError(f"'device' is '{name}'. Use cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise LeggedAmpError(
            f"'device' is '{name}', but torch {torch.__version__} sees {torch.cuda.device_count()} CUDA devices. "
            "Use --device cpu, or install a CUDA build of torch on a machine with an NVIDIA GPU."
        )
    return device


def uses_bf16(experiment: Experiment) -> bool:
    if experiment.precision != "auto":
        return experiment.precision == "bf16"
    # Without these instructions bf16 is emulated, and slower than fp32.
    return experiment.device == "cpu" and torch.cpu._is_avx512_bf16_supported()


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
