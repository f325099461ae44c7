"""Time and memory to load ten hours of G1 clips, as a run does before it trains.

python -m benchmarks.loading CLIP FOLDER --format npz
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.set_up import prepare
from legged_amp.configs.motion_files import ReadSettings
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.learning.hardware import torch_threads
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.formats.clip_files import read_clip_file
from legged_amp.motion_data.formats.writing import choose_format, encode
from legged_amp.robots.loading import load_robot
from legged_amp.training.assembly import build_task


def write_copies(source: Path, folder: Path, suffix: str, hours: float) -> None:
    read = read_clip_file(MotionFile(source), load_robot("g1"), ReadSettings())
    folder.mkdir(parents=True)
    for index in range(int(np.ceil(hours * 3600 / read.clip.duration))):
        path = folder / f"{index}.{suffix}"
        clip = replace(read.clip, root_pos=read.clip.root_pos + np.array([index, 0, 0]))
        path.write_bytes(encode(clip, read.robot, choose_format(None, path))[1])


def load(folder: Path) -> str:
    started, processor = time.perf_counter(), time.process_time()
    prepared = prepare("a1", {"robot": "g1", "motions": [str(folder)]})
    with torch_threads(1):  # as in a job
        Evaluator(
            build_task(prepared.experiment, prepared.task.robot, lambda: prepared.clips), prepared.experiment.engine
        )
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    hours, processor = sum(clip.duration for clip in prepared.clips) / 3600, time.process_time() - processor
    return f"{hours:.1f} hours in {seconds:.1f} s ({processor:.1f} s of processor time) and {peak:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clip", type=Path, help="a G1 clip to make copies of")
    parser.add_argument("folder", type=Path, help="for the copies; one that exists is used as it is")
    parser.add_argument("--format", choices=("npz", "csv", "pkl"), default="npz")
    parser.add_argument("--hours", type=float, default=10)
    arguments = parser.parse_args()
    if not arguments.folder.exists():
        write_copies(arguments.clip, arguments.folder, arguments.format, arguments.hours)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:  # so that the peak is the loading's own
        print(pool.submit(load, arguments.folder).result())


if __name__ == "__main__":
    main()
