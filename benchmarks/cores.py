"""Timed jobs, each in a fresh process with cores that no other job uses."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")


def on_own_cores(job: Callable[..., Result], calls: Sequence[tuple[Any, ...]], at_once: int) -> list[Result]:
    free: SimpleQueue[list[int]] = SimpleQueue()
    for share in np.array_split(sorted(os.sched_getaffinity(0)), at_once):
        free.put(share.tolist())

    def run(arguments: tuple[Any, ...]) -> Result:
        cores = free.get()
        try:
            os.sched_setaffinity(0, cores)  # of this thread, and so of the process that it starts
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                return pool.submit(job, *arguments).result()
        finally:
            free.put(cores)

    with ThreadPoolExecutor(at_once) as threads:
        return list(threads.map(run, calls))
