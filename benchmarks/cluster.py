"""What a job pays for scaling out, and whether it survives being killed.

scripts/on-loopback python -m benchmarks.cluster OUT ranks
python -m benchmarks.cluster OUT kills
python -m benchmarks.cluster RUN memory
"""

import argparse
import multiprocessing
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from legged_amp import main as legged_amp
from legged_amp.envs.tensor_trees import tensors_in
from legged_amp.runs.checkpoints import load_latest_checkpoint
from legged_amp.runs.metrics import read_metrics
from legged_amp.training.ranks import hash_of

ONE_THREAD = ["--threads.physics", "1", "--threads.learner", "1", "--eval.interval", "0"]
SMALL = "--env.num_envs 16 --warm_start.steps 100 --amp.replay_size 2000 --eval.episodes 1 --eval.commands [[0.8,0,0]]"
SETTLED_SECONDS = 180


def ranks(out: Path, rounds: int = 3) -> str:
    """One rank on one core and two on two, in turn, since a machine's speed drifts."""

    def rate(count: int, run: Path) -> float:
        launch = f"-m torch.distributed.run --master-addr 127.0.0.1 --nproc-per-node {count}".split()
        train = ["-m", "legged_amp", "train", "a1", "--out", str(run), "--max-iterations", "50", "--eval.episodes", "1"]
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
        subprocess.run(["taskset", "-c", cores, sys.executable, *launch, *train, *ONE_THREAD], check=True)
        first, *_, last = read_metrics(run / "metrics.jsonl")[5:]
        return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])

    rates = [[rate(count, out / f"{count}-{index}") for count in (1, 2)] for index in range(rounds)]
    return "\n".join(f"One rank: {one:,.0f} steps/s. Two: {two:,.0f}, or {two / one:.2f} times." for one, two in rates)


def kills(out: Path, count: int = 50) -> str:
    """Each run is killed once, at a moment between its folder's making and its last checkpoint, and is resumed."""
    context = multiprocessing.get_context(
        "forkserver"
    )  # importing torch a hundred times would take longer than the runs
    context.set_forkserver_preload(["legged_amp.training.job", "torch._dynamo", "benchmarks.cluster"])

    def attempt(run: Path, kill_after: float | None = None) -> float:
        words = ["train", "a1", "--out", str(run), "--resume", "--max-iterations", "30", *ONE_THREAD, *SMALL.split()]
        job = context.Process(target=legged_amp, args=([*words, "--checkpoint.interval_seconds", "0.05"],))
        job.start()
        while job.is_alive() and not run.exists():
            time.sleep(0.001)
        started, last = time.monotonic(), run / "checkpoints" / "iteration_0000030.pt"
        while job.is_alive() and not last.exists() and time.monotonic() - started < (kill_after or 1e9):
            time.sleep(0.001)
        job.kill()
        job.join()
        return time.monotonic() - started

    def outcome(run: Path) -> tuple[str, list[int]]:
        tensors = tensors_in(load_latest_checkpoint(run / "checkpoints"))
        return hash_of(tensors), [row["iteration"] for row in read_metrics(run / "metrics.jsonl")]

    seconds, moments, same, reached = attempt(out / "whole"), random.Random(0), 0, []
    for index in range(count):
        attempt(run := out / str(index), moments.uniform(0.001, seconds))
        reached.append(len(read_metrics(run / "metrics.jsonl")))
        attempt(run)
        same += outcome(run) == outcome(out / "whole")
    return f"{same} of {count} ended with the same tensors and log. Iterations before each kill: {sorted(reached)}"


def memory(run: Path) -> str:
    rows = read_metrics(run / "metrics.jsonl")
    settled = [row["memory/resident_mb"] for row in rows if row["seconds"] > SETTLED_SECONDS]
    early, late = median(settled[:200]), median(settled[-200:])
    saving = rows[-1]["time/all_checkpoints"] / rows[-1]["seconds"]
    return (
        f"Over {rows[-1]['seconds'] / 60:.0f} minutes, memory went from {early:.0f} to {late:.0f} MB "
        f"({late / early - 1:+.1%}), and checkpoints took {saving:.2%} of the time."
    )


def main() -> None:
    measures = {"ranks": ranks, "kills": kills, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("measure", choices=measures)
    arguments = parser.parse_args()
    print(measures[arguments.measure](arguments.folder))


if __name__ == "__main__":
    main()
