"""Retarget many files, each to its own result, in parallel."""

import json
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.errors import LeggedAmpError
from legged_amp.files import write_text
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.formats.registry import ADDED_FORMATS
from legged_amp.motion_data.skeletons.registry import ADDED_SKELETON_FORMATS
from legged_amp.motion_data.source_files import Listed
from legged_amp.paths import Inputs, check_free
from legged_amp.retargeting.pipeline import Retargeted, retarget_file
from legged_amp.retargeting.profile import UnknownSkeletonError
from legged_amp.robots.model import Robot


@dataclass(frozen=True)
class RetargetJob:
    source: Listed
    out: Path
    robot: Robot
    flags: ReadSettings
    settings: RetargetSettings
    plot: Callable[[Retargeted, Path], None] | None
    overwrite: bool

    @property
    def inputs(self) -> list[str | Path | None]:
        return [self.source.path, self.flags.source_robot, self.flags.body_model, self.settings.profile]

    @property
    def outputs(self) -> list[Path]:
        return [self.out, self.out.with_suffix(".png")][: 1 + bool(self.plot)]


@dataclass(frozen=True)
class Outcome:
    """With neither metrics nor an error, the file was no motion."""

    metrics: dict[str, Any] | None = None
    line: str = ""
    is_poor: bool = False
    error: str = ""


def run_jobs(jobs: Sequence[RetargetJob], workers: int) -> Iterator[Outcome]:
    """As they finish."""
    inputs = Inputs(path for job in jobs for path in job.inputs)
    for job in jobs:
        for path in job.outputs:
            inputs.check_spared(path)
    has_own_formats = ADDED_FORMATS.all() or ADDED_SKELETON_FORMATS.all()  # a script's are unknown to new processes
    if min(workers, len(jobs)) < 2 or has_own_formats:
        yield from map(_run, jobs)
        return
    pool = ProcessPoolExecutor(
        min(workers, len(jobs)), multiprocessing.get_context("spawn"), torch.set_num_threads, (1,)
    )
    try:
        futures = {pool.submit(_run, job): job for job in jobs}
        for future in as_completed(futures):
            try:
                yield future.result()
            except BrokenProcessPool:
                yield Outcome(
                    error=f"{futures[future].source.path}: a worker died, perhaps of too little memory. Use --jobs 1."
                )
    finally:
        pool.shutdown(cancel_futures=True)


def _run(job: RetargetJob) -> Outcome:
    try:
        return job.source.read(lambda path: _retarget(path, job)) or Outcome()
    except UnknownSkeletonError as error:
        try:
            draft = _save_profile(error.draft, job)
        except LeggedAmpError as failure:
            return Outcome(error=f"{error.problem} {failure}")
        return Outcome(error=f"{error.problem} Edit the draft {draft}, and give it as --profile.")
    except LeggedAmpError as error:
        return Outcome(error=str(error))


def _save_profile(text: str, job: RetargetJob) -> Path:
    path = job.out.with_suffix(".profile.yaml")
    if not path.exists():  # it may hold the user's edits
        write_text(path, text)
    return path


def _retarget(path: Path, job: RetargetJob) -> Outcome:
    file, picture = MotionFile(path), job.out.with_suffix(".png")
    for out in job.outputs:
        check_free(out, job.overwrite)
    result = retarget_file(file, job.robot, job.flags, job.settings)
    quality = asdict(result.quality)
    native.write(replace(result.clip, notes=result.clip.notes | {"quality": np.array(json.dumps(quality))}), job.out)
    if job.plot:
        job.plot(result, picture)
    remarks = list(result.source.remarks)
    if result.source.mapped_profile:
        remarks.append(
            f"to change the mapping, edit {_save_profile(result.source.mapped_profile, job)} and give it as --profile"
        )
    metrics = {"file": str(path), "out": str(job.out), "remarks": remarks, **quality}
    return Outcome(metrics, f"{job.out}: {result.clip.summary}; {result.quality}", result.quality.is_poor)
