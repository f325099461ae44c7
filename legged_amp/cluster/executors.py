"""Hand tasks to Slurm, or run them on this machine."""

import logging
import os
import re
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import submitit

from legged_amp.cluster.task import VISIBLE_GPUS, WARNING_SECONDS, TrainingTask, run_on_gpus
from legged_amp.errors import LeggedAmpError

log = logging.getLogger(__name__)

_MOST_TIME_OUTS = 50
_A_YEAR_IN_MINUTES = 525_600


@dataclass(frozen=True)
class Resources:
    nodes: int
    gpus: int
    """On each node, as are the ranks and the memory."""
    ranks: int
    cpus_per_rank: int
    memory_gb: float | None
    minutes: int
    at_once: int | None
    sbatch: dict[str, str]
    """Further options by their long names, such as the partition."""


class _Slurm(submitit.SlurmExecutor):
    """It can also show its script, on a machine that has no Slurm."""

    @classmethod
    def affinity(cls) -> int:
        return 2

    def script(self, count: int) -> str:
        self.parameters["map_count"] = count if count > 1 else None
        return self._make_submission_file_text(self._submitit_command_str, "")


def job_script(resources: Resources, logs: Path, count: int) -> str:
    return _slurm(resources, logs).script(count)


def check_slurm() -> None:
    if not shutil.which("sbatch"):
        raise LeggedAmpError("There is no sbatch on this machine. Submit from a Slurm login node, or add --local.")


def submit_to_slurm(tasks: Sequence[TrainingTask], resources: Resources, logs: Path) -> list[str]:
    """Returns the jobs' ids."""
    executor = _slurm(resources, logs)
    try:
        jobs = executor.submit_array(tasks) if len(tasks) > 1 else [executor.submit(tasks[0])]
    except submitit.core.utils.FailedJobError as error:
        raise LeggedAmpError(
            f"Slurm refused the job: {str(error).strip()}\nCorrect the request; --dry-run shows the script."
        ) from error
    return [job.job_id for job in jobs]


def share_gpus(resources: Resources) -> list[str | None]:
    """CUDA_VISIBLE_DEVICES for each run that goes at once here. They share GPUs only if there are too few."""
    asked, at_once = os.environ.get(VISIBLE_GPUS), resources.at_once or 1
    if not resources.gpus:
        return [asked] * at_once
    gpus = _numbered_gpus() if asked is None else [name.strip() for name in asked.split(",") if name.strip()]
    if len(gpus) < resources.gpus:
        limit = "torch sees" if asked is None else f"{VISIBLE_GPUS} names"
        raise LeggedAmpError(f"command line: --gpus is {resources.gpus}, and {limit} {len(gpus)}. Ask for fewer.")
    turns = cycle(gpus)
    return [",".join(islice(turns, resources.gpus)) for _ in range(at_once)]


def _numbered_gpus() -> list[str]:
    import torch

    return [str(index) for index in range(torch.cuda.device_count())]


def run_locally(tasks: Sequence[TrainingTask], ranks: int, gpus: Sequence[str | None], logs: Path) -> list[Path | None]:
    """As many at once as ``gpus`` has shares. Returns the log of each that failed, and None for the others."""
    executor = submitit.LocalExecutor(logs / "%j")
    executor.update_parameters(timeout_min=_A_YEAR_IN_MINUTES, tasks_per_node=ranks, stderr_to_stdout=True)
    jobs: list[Any] = []
    holders: dict[int, Any] = {}
    while len(jobs) < len(tasks) or not all(job.done() for job in jobs):
        free = [share for share in range(len(gpus)) if share not in holders or holders[share].done()]
        if len(jobs) < len(tasks) and free:
            holders[free[0]] = executor.submit(run_on_gpus, tasks[len(jobs)], gpus[free[0]])
            jobs.append(holders[free[0]])
            log.info("Run %d of %d has started. Its log: %s", len(jobs), len(tasks), jobs[-1].task(0).paths.stdout)
        time.sleep(0.2)
    return [job.task(0).paths.stdout if job.exception() else None for job in jobs]


def check_script_text(resources: Resources, logs: Path) -> None:
    """Slurm reads #SBATCH lines by rules of its own, where quoting does not hold a line break or a percent sign."""
    if not str(logs).isprintable() or re.search(r"[%\\]", str(logs)):
        raise LeggedAmpError(
            f"{logs.parent}: a job's folder cannot have %, \\ or control characters. Choose another --out."
        )
    for key, value in resources.sbatch.items():
        if not re.fullmatch(r"[a-z][a-z-]*", key) or not value.isprintable() or "\\" in value:
            raise LeggedAmpError(
                f"command line: {key}={value!r} is not an option for sbatch. Give NAME=VALUE on one line."
            )


def _slurm(resources: Resources, logs: Path) -> _Slurm:
    executor = _Slurm(logs, max_num_timeout=_MOST_TIME_OUTS)
    executor.update_parameters(
        job_name="legged-amp",
        nodes=resources.nodes,
        ntasks_per_node=resources.ranks,
        gpus_per_node=resources.gpus or None,
        cpus_per_task=resources.cpus_per_rank,
        mem=f"{round(1024 * resources.memory_gb)}MB" if resources.memory_gb else None,
        time=resources.minutes,
        signal_delay_s=WARNING_SECONDS,
        array_parallelism=resources.at_once or 256,
        stderr_to_stdout=True,
        wckey=None,
        srun_args=_repeated_for_srun(resources),
        additional_parameters={"requeue": True} | {key: value or True for key, value in resources.sbatch.items()},
    )
    return executor


def _repeated_for_srun(resources: Resources) -> list[str]:
    """Slurm 22.05 to 23.02 does not hand the job's cores for each task on to its steps."""
    return [f"--cpus-per-task={resources.sbatch.get('cpus-per-task', resources.cpus_per_rank)}"]
