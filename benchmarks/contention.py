"""How much longer an iteration takes beside one busy process. Needs a machine that is otherwise quiet.

python -m benchmarks.contention [FLAGS FOR TRAIN]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from legged_amp.runs.metrics import read_metrics

ROUNDS, ITERATIONS = 2, 15


def main() -> None:
    """One job, through the command line, with the busy process started and stopped in turn."""
    with tempfile.TemporaryDirectory() as folder:
        metrics = Path(folder) / "metrics.jsonl"
        flags = ["--out", folder, "--max-minutes", "30", "--eval.interval", "0", *sys.argv[1:]]
        job = subprocess.Popen([sys.executable, "-m", "legged_amp", "train", "a1", *flags], stderr=subprocess.DEVNULL)

        def timed() -> list[dict[str, float]]:
            first = len(read_metrics(metrics)) + 1
            while len(rows := read_metrics(metrics)) < first + ITERATIONS:
                if job.poll() is not None:
                    sys.exit("Training ended early. Run it by itself to see why.")
                time.sleep(0.5)
            return rows[first:]

        alone, beside = [], []
        try:
            timed()
            for _ in range(ROUNDS):
                alone += timed()
                with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
                    try:
                        beside += timed()
                    finally:
                        busy.kill()
        finally:
            job.kill()
            job.wait()
    for part in ("rollout", "update", "iteration"):
        quiet, loaded = (mean(row[f"time/{part}"] for row in rows) for rows in (alone, beside))
        print(f"{part}: {quiet:.3f} s alone, {loaded:.3f} s beside it, {loaded / quiet:.2f} times as long")


if __name__ == "__main__":
    main()
