"""What submitit runs on a node: training as a child process, which a signal asks for a checkpoint."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import submitit

WARNING_SECONDS = 60
"""How long before its time limit a job is told to stop."""
_WAIT_FOR_WARNING_S = 10
VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


class TrainingTask:
    def __init__(self, words: Sequence[str]) -> None:
        self._words = list(words)
        self._child: subprocess.Popen | None = None

    def __call__(self) -> None:
        job = submitit.JobEnvironment()
        if job.num_tasks > 1:
            submitit.helpers.TorchDistributedEnvironment().export(set_cuda_visible_devices=False, overwrite=True)
            if job.num_nodes == 1:
                os.environ["MASTER_ADDR"] = "127.0.0.1"
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "legged_amp", *self._words], stdin=subprocess.DEVNULL
        )
        code = self._wait(float("inf"))
        if any(code in (128 + n, -n) for n in (signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)):
            if job.global_rank:
                return  # a failure here could end the first task before it has requeued the job
            time.sleep(_WAIT_FOR_WARNING_S)  # on pre-emption, SIGTERM can come before the signal that requeues
        if code:
            raise RuntimeError(f"Training ended with exit code {code}. Its own message is above.")

    def checkpoint(self) -> Any:
        """submitit calls this from a signal handler, and requeues what it returns."""
        if self._child:
            self._child.send_signal(signal.SIGUSR1)
            self._wait(WARNING_SECONDS - 10)
        return submitit.helpers.DelayedSubmission(TrainingTask(self._words))

    def _wait(self, seconds: float) -> int | None:
        """By polling: the handler would deadlock on a ``wait`` that it had interrupted."""
        assert self._child
        deadline = time.monotonic() + seconds
        while self._child.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
        return self._child.returncode


def run_on_gpus(task: TrainingTask, visible: str | None) -> None:
    """submitit's local executor overwrites the variable, and knows GPUs only as numbers from 0."""
    os.environ.pop(VISIBLE_GPUS, None)
    os.environ.update({} if visible is None else {VISIBLE_GPUS: visible})
    task()
