"""The processes of one job, as torchrun or ``submit`` starts them. With one process, nothing here does anything."""

import hashlib
import logging
import os
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from legged_amp.errors import LeggedAmpError, RankError

_SET_UP = timedelta(minutes=30)  # the first rank may be downloading and retargeting, and engines may be compiling
_PEER_IS_GONE = re.compile(r"(?i)closed by|reset by|broken pipe|timed? ?out|remote process exited|failed to recv")

Result = TypeVar("Result")


class Ranks:
    def __init__(self) -> None:
        self.size, self.rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
        self.is_first = self.rank == 0
        self._store: Any = None

    @contextmanager
    def joined(self) -> Iterator[None]:
        """At first with the patience that setting up needs. ``start_training`` ends that."""
        if self.size == 1:
            yield
            return
        if not self.is_first:
            logging.getLogger("legged_amp").setLevel(logging.ERROR)
        has_met = False
        try:
            self._store = next(dist.rendezvous("env://", timeout=_SET_UP))[0]
            self._form_group("setting up", "gloo", _SET_UP)
            has_met = True
            yield
        except (RuntimeError, ValueError) as error:
            if not _is_from_torch_distributed(error):
                raise
            said = " ".join(str(error).split())
            raise RankError(f"Rank {self.rank} of {self.size} {_diagnosis(said, has_met)} ({said:.400})") from error
        finally:
            if dist.is_initialized():
                dist.destroy_process_group()

    def start_training(self, device: torch.device, timeout_seconds: float) -> None:
        if self.size > 1:
            dist.barrier()
            dist.destroy_process_group()
            backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
            self._form_group("training", backend, timedelta(seconds=timeout_seconds))

    def from_first(self, work: Callable[[], Result]) -> Result:
        """The first rank does the work. All get its result, or its refusal."""
        if self.size == 1:
            return work()
        outcome: list[Any] = [None]
        if self.is_first:
            try:
                outcome = [work()]
            except LeggedAmpError as error:
                outcome = [error]
        dist.broadcast_object_list(list(outcome) if self.is_first else outcome, device=torch.device("cpu"))
        if isinstance(outcome[0], LeggedAmpError):
            raise outcome[0]
        return outcome[0]

    def gather(self, own: Any) -> list[Any]:
        """Every rank's, on the first."""
        if self.size == 1:
            return [own]
        everyones = [None] * self.size
        dist.gather_object(None if self.is_first else own, everyones if self.is_first else None)
        return [own, *everyones[1:]]

    def all_reduce_max(self, *values: int) -> list[int]:
        if self.size == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.long)
        dist.all_reduce(shared, dist.ReduceOp.MAX)
        return shared.tolist()

    def _form_group(self, stage: str, backend: str, timeout: timedelta) -> None:
        # torchrun's store outlives a restart of its workers.
        store = dist.PrefixStore(f"{stage} {os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", self._store)
        dist.init_process_group(backend, store=store, rank=self.rank, world_size=self.size, timeout=timeout)


def _is_from_torch_distributed(error: Exception) -> bool:
    files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
    return isinstance(error, dist.DistError) or any(file.is_relative_to(Path(dist.__file__).parent) for file in files)


def _diagnosis(said: str, has_met: bool) -> str:
    if not has_met:
        address, port = (os.environ.get(name, "unset") for name in ("MASTER_ADDR", "MASTER_PORT"))
        return (
            f"could not meet the others at MASTER_ADDR {address}, MASTER_PORT {port}. Check that every rank started, "
            "that all nodes reach that address, and that the port is free. GLOO_SOCKET_IFNAME chooses the interface."
        )
    if _PEER_IS_GONE.search(said):
        return (
            "has lost the others: one died, or stalled for longer than ranks.timeout_seconds. "
            "See their logs, then add --resume."
        )
    if "nccl" in said.lower():
        return (
            "failed in NCCL. Check that each rank has a GPU of its own, and run with NCCL_DEBUG=INFO for the cause. "
            "NCCL_SOCKET_IFNAME chooses the interface."
        )
    return "failed in torch.distributed. Run with TORCH_DISTRIBUTED_DEBUG=DETAIL for the cause."


def hash_of(tensors: Iterable[Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.detach().cpu().numpy().tobytes())
    return digest.hexdigest()
