"""Device, precision and threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from legged_amp.configs.experiment import Experiment
from legged_amp.configs.loading import with_overrides
from legged_amp.resources import usable_cores
from legged_amp.sim.engines import engine_device, find_device

_MOST_LEARNER_THREADS = 8
_GPU_SIZES: dict[str, object] = {
    "env.num_envs": 4096,
    "policy.hidden": (512, 256, 128),
    "policy.critic_hidden": (512, 256, 128),
    "amp.hidden": (1024, 512),
    "amp.batch_size": 4096,
    "amp.replay_size": 250_000,
}


def learner_device(experiment: Experiment) -> torch.device:
    physics = engine_device(experiment)
    if experiment.device != "auto":
        return find_device(experiment.device)
    return find_device(physics if torch.cuda.is_available() else "cpu")


def with_gpu_sizes(experiment: Experiment) -> Experiment:
    """Where the engine is on a GPU, larger values for the settings that the user has not given."""
    if engine_device(experiment) == "cpu":
        return experiment
    sizes = _GPU_SIZES if learner_device(experiment).type == "cuda" else {"env.num_envs": _GPU_SIZES["env.num_envs"]}
    unset = [key for key in sizes if key.split(".")[1] not in getattr(experiment, key.split(".")[0]).model_fields_set]
    return with_overrides(experiment, {key: sizes[key] for key in unset})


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
