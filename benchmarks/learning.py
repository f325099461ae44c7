"""Train through the command line, and tabulate what was learned, in our evaluation and in plain MuJoCo.

    python -m benchmarks.learning OUT --clips synthetic dog --variants default task-only

Runs are kept in OUT, and one that is finished is not trained again.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.clip_sets import CLIP_SETS, settings_for
from benchmarks.summary import summarise
from benchmarks.tables import markdown_table

_NO_DISCRIMINATOR: dict[str, object] = {"amp.discriminator": False}
_NO_CLOCK: dict[str, object] = {"policy.clock": False}
_NO_WARM_START: dict[str, object] = {"warm_start.steps": 0}
VARIANTS: dict[str, dict[str, object]] = {
    "default": {},
    "task-only": {"amp.task_weight": 1},
    "two-frames": {"amp.frames": 2, "amp.spacing": 1},
    "low-penalty": {"amp.gradient_penalty": 0.5},
    "high-penalty": {"amp.gradient_penalty": 10},
    "spectral-norm": {"amp.spectral_norm": True},
    "no-discriminator": _NO_DISCRIMINATOR,
    "no-clock": _NO_CLOCK,
    "no-warm-start": _NO_WARM_START,
    "discriminator-alone": _NO_CLOCK | _NO_WARM_START,
    "clock-alone": _NO_DISCRIMINATOR | _NO_WARM_START,
    "warm-start-alone": _NO_DISCRIMINATOR | _NO_CLOCK,
    "plain-style-reward": {"amp.standardize_reward": False},
    "no-mending": {"amp.mend_clips": False},
    "no-stretching": {"amp.stretch_clips": False},
    "no-conditioning": {"amp.conditioned": False},
    "no-ramp": {"amp.ramp_iterations": 0},
    "no-mirror": {"mirror": False},
    "no-progress": {"reward.progress": False},
    "no-miss": {"reward.miss_weight": 0},
    "no-tapping": {"reward.tapping_weight": 0},
    "no-smoothness": {"reward.smoothness_weight": 0},
    "no-easing": {"commands.acceleration": "null"},
    "trust-region": {"trust_region.enabled": True},
    "wide-clip": {"ppo.clip": 0.44},  # the control: about the trust region's width at a typical sample
    "pybullet": {"sim": "pybullet"},
}


def train(run: Path, settings: dict[str, object]) -> None:
    if (run / "curves.png").exists():
        return
    words = [sys.executable, "-m", "legged_amp", "train", "a1", "--out", str(run)]
    for key, value in settings.items():
        words += [f"--{key}", *map(str, value if isinstance(value, list) else [value])]
    with run.with_suffix(".log").open("w") as log:
        if subprocess.run(words, stdout=log, stderr=log).returncode:
            sys.exit(f"Training failed. See {log.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--clips", nargs="+", choices=CLIP_SETS, default=["synthetic"])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["default"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--minutes", type=float, help="of training; by default the preset's")
    parser.add_argument("--iterations", type=int, help="in place of minutes, so that a busy machine changes nothing")
    parser.add_argument("--side-by-side", type=int, default=1, help="runs at once; above 1, each has one thread")
    arguments = parser.parse_args()
    shared: dict[str, Any] = {"max_minutes": arguments.minutes} if arguments.minutes else {}
    if arguments.iterations:
        shared = {"max_iterations": arguments.iterations, "eval.interval": 0, "eval.episodes": 1}
    if arguments.side_by_side > 1:
        shared |= {"threads.physics": 1, "threads.learner": 1}
    runs = {
        arguments.out / f"{clips}-{variant}-{seed}": settings_for(clips) | VARIANTS[variant] | shared | {"seed": seed}
        for clips, variant, seed in product(arguments.clips, arguments.variants, arguments.seeds)
    }
    arguments.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.side_by_side) as pool:
        list(pool.map(train, runs, runs.values()))
    print(markdown_table([summarise(run) for run in runs]))


if __name__ == "__main__":
    main()
