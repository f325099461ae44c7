"""Train through the command line, and tabulate what was learned, in our evaluation and in plain MuJoCo.

    python -m benchmarks.learning OUT --clips synthetic dog --variants default task-only

Runs are kept in OUT, and one that is finished is not trained again.
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.clip_sets import CLIP_SETS, settings_for
from benchmarks.plain_mujoco import PlainMujoco
from benchmarks.tables import markdown_table

VARIANTS: dict[str, dict[str, object]] = {
    "default": {},
    "task-only": {"amp.task_weight": 1},
    "two-frames": {"amp.frames": 2, "amp.spacing": 1},
    "low-penalty": {"amp.gradient_penalty": 0.5},
    "spectral-norm": {"amp.spectral_norm": True},
    "no-warm-start": {"warm_start.steps": 0},
    "no-clock": {"policy.clock": False},
    "trust-region": {"trust_region.enabled": True},
    "wide-clip": {"ppo.clip": 0.44},  # the control: about the trust region's width at a typical sample
}


def train(run: Path, settings: dict[str, object]) -> None:
    if (run / "peak_memory_mb").exists():
        return
    words = [sys.executable, "-m", "legged_amp", "train", "a1", "--out", str(run)]
    for key, value in settings.items():
        words += [f"--{key}", *map(str, value if isinstance(value, list) else [value])]
    with run.with_suffix(".log").open("w") as log:
        _, status, usage = os.wait4(subprocess.Popen(words, stdout=log, stderr=log).pid, 0)
    if status:
        sys.exit(f"Training failed. See {log.name}")
    (run / "peak_memory_mb").write_text(str(usage.ru_maxrss // 1024))


def summarise(run: Path) -> dict[str, str]:
    figures = json.loads((run / "eval.json").read_text())
    rows = figures["per_command"]
    straight = [row for row in rows if row["command"][0] and not any(row["command"][1:])]
    world = PlainMujoco(run / "policy.onnx")
    plain = [world.run(row["command"]) for row in rows]
    plain_errors = [
        np.hypot(*(e.velocity - r["command"])[:2]) for e, r in zip(plain, rows, strict=True) if r in straight
    ]

    def by_speed(key: str) -> str:
        return " ".join("-" if row[key] is None else f"{row[key]:.2f}" for row in straight)

    return {
        "run": run.name,
        "steps": f"{figures['training']['steps'] / 1e6:.1f}M",
        "success": f"{figures['success_rate']:.0%}",
        "falls": f"{figures['fall_rate']:.0%}",
        "speed": " ".join(f"{row['velocity'][0]:.2f}" for row in straight),
        "worst speed error": f"{max(row['speed_error'] for row in straight):.3f}",
        "worst yaw error": f"{max(row['yaw_rate_error'] for row in rows):.3f}",
        "steps at zero": "yes" if rows[0]["stepping"] or plain[0].highest_sole > 0.01 else "no",
        "pose error": f"{figures['pose_error_rad']:.3f}",
        "cadence ratio": by_speed("cadence_ratio"),
        "phase cosine": by_speed("phase_cosine"),
        "cost of transport": by_speed("cost_of_transport"),
        "plain falls": f"{sum(episode.fell for episode in plain)} of {len(plain)}",
        "plain worst speed error": f"{max(plain_errors):.3f}",
        "peak MB": (run / "peak_memory_mb").read_text(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--clips", nargs="+", choices=CLIP_SETS, default=["synthetic"])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["default"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--minutes", type=float, help="of training; by default the preset's")
    parser.add_argument("--side-by-side", type=int, default=1, help="runs at once; above 1, each has one thread")
    arguments = parser.parse_args()
    shared: dict[str, Any] = {"max_minutes": arguments.minutes} if arguments.minutes else {}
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
