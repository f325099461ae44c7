"""The gait of a policy.onnx in plain MuJoCo, beside its clips'.

python -m benchmarks.plain_gaits RUN... [--speeds 0.3 1.0]

By default a run that took its commands from its clips is tried at their speed. With styles, each row is of the gait
from 2 s after a change to that style.
"""

import argparse
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.plain_exam import landings_a_stride
from benchmarks.plain_mujoco import Episode, PlainMujoco
from benchmarks.tables import markdown_table
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.motion_data.analysis.gait import measure_gait, phase_cosine
from legged_amp.robots.state import RobotState
from legged_amp.runs.folder import RunFolder
from legged_amp.training.assembly import build_task

SPEEDS, CHANGE_SECONDS = (0.3, 0.6, 1.0, 1.6), 3.0


def compare(episode: Episode, speed: float, clips: ReferenceGaits, task: Any) -> dict[str, Any]:
    states, fps = RobotState(torch.tensor(episode.states).float()), 1 / task.motion.control_dt
    gait, mirrored = (
        measure_gait(seen, fps, clips.kinematics)
        for seen in (states, RobotState(task.motion.mirror.state(states.packed)))
    )
    clip = clips.nearest_gait(torch.tensor([speed, 0, 0])).gait
    row = {
        "speed": speed,
        "fell": episode.fell,
        "speed error": np.hypot(episode.velocity[0] - speed, episode.velocity[1]),
        "cadence ratio": gait.cadence_hz / clip.cadence_hz,
        "phase cosine": max(phase_cosine(gait, clip), phase_cosine(mirrored, clip)),
        "lift, cm": 100 * np.quantile(episode.soles, 0.97, axis=0).min(),
        "landings": landings_a_stride(episode, travels=True),
        "duty": (episode.soles <= 0.01).mean(),
        "clip's duty": clip.duty_factor,
        "flight": (episode.soles > 0.01).all(1).mean(),
        "no contact": (episode.soles > 0).all(1).mean(),
        "clip's flight": (~clip.contacts).all(1).mean(),
    }
    is_clean = not episode.fell and row["lift, cm"] >= 3 and row["landings"] <= 1.2 and row["speed error"] <= 0.15
    return row | {
        "clip's gait": bool(is_clean and abs(row["cadence ratio"] - 1) <= 0.15 and row["phase cosine"] >= 0.7)
    }


def gaits_of(run: Path, speeds: list[float] | None = None) -> list[dict[str, Any]]:
    folder, world = RunFolder(run), PlainMujoco(run / "policy.onnx")
    experiment = folder.read_experiment()
    task = build_task(experiment, folder.read_robot(), folder.read_clips)
    gaits, styles, rows = task.motion.gaits, task.motion.styles, []
    if styles:
        speed, one_hot = experiment.eval.style_speed or 1.0, np.eye(len(styles))
        for old, new in permutations(range(len(styles)), 2):
            episode = world.run((speed, 0, 0, *one_hot[new]), (speed, 0, 0, *one_hot[old]), CHANGE_SECONDS)
            rows.append(
                {"run": f"{run.name}, {styles[old]} to {styles[new]}"} | compare(episode, speed, gaits[new], task)
            )
        return rows
    own = [round(float(gaits[0].twists[:, 0].median()), 2)]
    return [
        {"run": run.name} | compare(world.run((speed, 0, 0)), speed, gaits[0], task)
        for speed in speeds or (own if experiment.commands_from_clips else SPEEDS)
    ]


def table(rows: list[dict[str, Any]]) -> str:
    return markdown_table([{k: f"{v:.2f}" if isinstance(v, float) else str(v) for k, v in row.items()} for row in rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--speeds", type=float, nargs="+")
    given = parser.parse_args()
    print(table([row for run in given.runs for row in gaits_of(run, given.speeds)]))
