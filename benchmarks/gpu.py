"""All that a first run on a GPU should do, within 8 minutes, in one file that you can send us.

    pip install '.[dev]' && python -m benchmarks.gpu

With no GPU it runs small, which shows only that it works. The Go2 is then in MuJoCo, since an exam on Warp's CPU device
takes too long.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

_REPOSITORY = Path(__file__).parent.parent
_MOST_SECONDS = 470
_KEPT_LINES = 80


def parts(on_gpu: bool, run: Path) -> dict[str, list[str]]:
    """Python's arguments for each. The checks come first, and compile Warp's kernels for what is timed."""
    sizes = ["4096", "16384"] if on_gpu else ["2"]
    small = ["--env.num_envs", "2", "--max-iterations", "2", "--eval.episodes", "1", "--sim", "mujoco"]
    train = ["train", "go2", "--out", str(run), *(["--sim", "warp"] if on_gpu else small)]
    rates = ["-m", "benchmarks", "--sim", "warp", "--learners", "--seconds", "3", "--envs"]
    return {
        "The machine": ["-m", "legged_amp", "doctor"],
        "Conformance on Warp": ["-m", "legged_amp", "doctor", "--sim", "warp"],
        "Steps a second": [*rates, *sizes],
        "A Go2 to its exam": ["-m", "legged_amp", *train],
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
        for title, arguments in parts(on_gpu, Path(folder) / "go2").items():
            started = time.monotonic()
            outcome, said = attempt(arguments, max(1, began + _MOST_SECONDS - started))
            summary = f"{outcome} after {time.monotonic() - started:.0f} s."
            print(f"{title}: {summary}", flush=True)
            report += [f"## {title}", summary, f"```\n{said}```"]
            failed |= outcome.startswith("FAILED")
            out.write_text("\n\n".join(report) + "\n", encoding="utf-8")
    print(f"Wrote {out}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
