"""Time how long a command takes to refuse bad input, beside the time of importing torch.

python -m benchmarks.refusals
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import markdown_table

_REPEATS = 3
_MISTAKE_IN_THE_INPUT = 2  # the exit status
_MISTAKES = {
    "An unknown setting": "train a1 --ppo.gama 0.9",
    "An unknown robot": "train a1 --robot a2",
    "An unknown task": "train a1 --task trak",
    "A missing clip": "train a1 --motions missing.npz",
    "A damaged clip, to train on": "train a1 --motions damaged.npz",
    "A damaged clip, to perform": "export pretrained:g1-tracker --motions damaged.npz --out performed",
    "A damaged take, to retarget": "retarget damaged.bvh --robot g1 --out retargeted",
    "A missing run": "eval missing",
    "Another robot's run, to start from": "train a1 --init pretrained:g1",
    "A GPU engine, with no GPU": "train a1 --sim warp --max-iterations 1",
}


def _seconds(words: list[str], folder: str, status: int) -> float:
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode != status or "Traceback" in done.stderr:
            sys.exit(f"`{' '.join(words)}` ended with status {done.returncode}, not {status}:\n{done.stderr}")
    return statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "damaged.npz").write_bytes(b"PK\x03\x04 cut short")
        Path(folder, "damaged.bvh").write_text("HIERARCHY\nROOT Hips\n{\n")
        torch = _seconds(["-c", "import torch"], folder, 0)
        rows = []
        for mistake, command in _MISTAKES.items():
            seconds = _seconds(["-m", "legged_amp", *command.split()], folder, _MISTAKE_IN_THE_INPUT)
            rows.append({"Mistake": mistake, "Seconds": f"{seconds:.1f}", "Times torch": f"{seconds / torch:.2f}"})
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
