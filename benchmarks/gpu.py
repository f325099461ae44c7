"""All that a first run on a GPU should do, within 9 minutes, in one file that you can send us.

    pip install '.[dev]' && python -m benchmarks.gpu

With no GPU it runs small, which shows only that it works. The runs are then in MuJoCo, since an exam on Warp's CPU
device takes too long, and two ranks meet over gloo.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

_REPOSITORY = Path(__file__).parent.parent
_MOST_SECONDS, _MOST_FOR_A_PART = 530, 150  # one part that hangs must not take the time of the others
_KEPT_LINES = 80


def parts(gpus: int, folder: Path) -> dict[str, list[str]]:
    """Python's arguments for each. The checks come first, and compile Warp's kernels for what is timed."""
    sizes = ["4096", "16384"] if gpus else ["2"]
    small = ["--env.num_envs", "2", "--max-iterations", "2", "--sim", "mujoco"]
    rates = ["-m", "benchmarks.throughput", "--sim", "warp" if gpus else "mujoco", "--seconds", "3", "--envs"]

    def train(name: str, words: str, iterations: int | None = None) -> list[str]:
        brief = ["--max-iterations", str(iterations)] if iterations else []
        options = ["--eval.episodes", "1", *([*brief, "--sim", "warp"] if gpus else small)]
        return ["-m", "legged_amp", "train", *words.split(), "--out", str(folder / name), *options]

    ranks = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    return {
        "The machine": ["-m", "legged_amp", "doctor"],
        "Conformance on Warp": ["-m", "legged_amp", "doctor", "--sim", "warp"],
        "Steps a second": [*rates, *sizes],
        "A Go2 to its exam": train("go2", "go2"),
        "A G1 tracker, through the world model": train("tracker", "g1 --task track --motions synthetic:walk", 50),
        "A Go2 on stairs": train("stairs", "go2-stairs --terrain.levels 3 --warm_start.steps 500", 50),
        "Fine-tuning the shipped Go2": train("tuned", "go2 --init pretrained:go2 --commands.forward 0 1", 50),
        **({"Two ranks": [*ranks, *train("ranks", "go2", 30)]} if gpus != 1 else {}),
        "The CUDA tests": ["-m", "pytest", "-q", "-m", "cuda", "--tb=short"],
        "Steps a second, with CUDA graphs": [*rates, sizes[0], "--cuda-graphs"],
    }


def attempt(arguments: list[str], seconds_left: float) -> tuple[str, str]:
    """How it ended, and the end of what it said."""
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        try:
            command = [sys.executable, *arguments]
            code = subprocess.run(command, cwd=_REPOSITORY, stdout=said, stderr=said, timeout=seconds_left).returncode
            outcome = f"FAILED with exit code {code}" if code else "Finished"
        except subprocess.TimeoutExpired:
            outcome = "FAILED for lack of time"
        said.seek(0)
        return outcome, "".join(said.readlines()[-_KEPT_LINES:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("gpu_report.md"))
    out, on_gpu, began = parser.parse_args().out, torch.cuda.is_available(), time.monotonic()
    report, failed = [f"# legged-amp on {torch.cuda.get_device_name() if on_gpu else 'a CPU, with no GPU'}"], False
    with tempfile.TemporaryDirectory() as folder:
        for title, arguments in parts(torch.cuda.device_count(), Path(folder)).items():
            started = time.monotonic()
            outcome, said = attempt(arguments, max(1, min(_MOST_FOR_A_PART, began + _MOST_SECONDS - started)))
            summary = f"{outcome} after {time.monotonic() - started:.0f} s."
            print(f"{title}: {summary}", flush=True)
            report += [f"## {title}", summary, f"```\n{said}```"]
            failed |= outcome.startswith("FAILED")
            out.write_text("\n\n".join(report) + "\n", encoding="utf-8")
    print(f"Wrote {out}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
