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
import torch

from benchmarks.clip_sets import CLIP_SETS, settings_for
from benchmarks.plain_mujoco import PlainMujoco
from benchmarks.tables import markdown_table
from legged_amp.evaluation.reference import Reference
from legged_amp.motion_data.gait import measure_gait, phase_cosine
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.state import RobotState
from legged_amp.runs.folder import RunFolder

VARIANTS: dict[str, dict[str, object]] = {
    "default": {},
    "task-only": {"amp.task_weight": 1},
    "two-frames": {"amp.frames": 2, "amp.spacing": 1},
    "low-penalty": {"amp.gradient_penalty": 0.5},
    "high-penalty": {"amp.gradient_penalty": 10},
    "spectral-norm": {"amp.spectral_norm": True},
    "no-warm-start": {"warm_start.steps": 0},
    "no-clock": {"policy.clock": False},
    "trust-region": {"trust_region.enabled": True},
    "wide-clip": {"ppo.clip": 0.44},  # the control: about the trust region's width at a typical sample
    "pybullet": {"sim": "pybullet"},
}
_STYLE = {"cadence_ratio": "cadence ratio", "phase_cosine": "phase cosine", "duty_factor": "duty factor"}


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
    """Figures that differ by speed are listed for each straight line."""
    figures = json.loads((run / "eval.json").read_text())
    rows = figures["per_command"]
    straight = [row for row in rows if row["command"][0] and not any(row["command"][1:])]

    def by_speed(key: str) -> str:
        return " ".join("-" if row[key] is None else f"{row[key]:.2f}" for row in straight)

    return {
        "run": run.name,
        "steps": f"{figures['training']['steps'] / 1e6:.1f}M",
        "seconds": f"{figures['training']['seconds']:.0f}",
        "success": f"{figures['success_rate']:.0%}",
        "falls": f"{figures['fall_rate']:.0%}",
        "speed": " ".join(f"{row['velocity'][0]:.2f}" for row in straight),
        "worst speed error": f"{max(row['speed_error'] for row in straight):.3f}",
        "worst yaw error": f"{max(row['yaw_rate_error'] for row in rows):.3f}",
        "steps at zero": "yes" if rows[0]["stepping"] else "no",
        "pose error": f"{figures['pose_error_rad']:.3f}",
        **{label: by_speed(key) for key, label in _STYLE.items()},
        "cost of transport": by_speed("cost_of_transport"),
        **(in_plain_mujoco(run, [row["command"] for row in rows]) if RunFolder(run).read_robot().name == "a1" else {}),
        "peak MB": (run / "peak_memory_mb").read_text(),
    }


def in_plain_mujoco(run: Path, commands: list[list[float]]) -> dict[str, str]:
    folder, world = RunFolder(run), PlainMujoco(run / "policy.onnx")
    kinematics = Kinematics(folder.read_robot())
    reference = Reference(folder.read_clips(), kinematics, Mirror(kinematics.robot))
    episodes = {tuple(command): world.run(command) for command in commands}
    errors, cadences, phases = [], [], []
    for command, episode in episodes.items():
        if command[0] and not any(command[1:]):
            gait = measure_gait(
                RobotState(torch.tensor(episode.states).float()), 1 / world.meta["control_dt"], kinematics
            )
            clip = reference.nearest_gait(torch.tensor(command)).gait
            errors.append(np.hypot(*(episode.velocity - command)[:2]))
            cadences.append(gait.cadence_hz / clip.cadence_hz)
            phases.append(phase_cosine(gait, clip))
    return {
        "plain falls": f"{sum(episode.fell for episode in episodes.values())} of {len(episodes)}",
        "plain steps at zero": "yes" if episodes[0, 0, 0].highest_sole > 0.01 else "no",
        "plain worst speed error": f"{max(errors):.3f}",
        "plain cadence ratio": " ".join(f"{value:.2f}" for value in cadences),
        "plain phase cosine": " ".join(f"{value:.2f}" for value in phases),
    }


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
        shared = {"max_iterations": arguments.iterations, "eval.interval": 0}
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
