"""Tabulate finished runs of any robot with a URDF, in our evaluation and in plain MuJoCo.

python -m benchmarks.summary RUN...

A run with styles has our evaluation alone. benchmarks.plain_gaits tries each style in plain MuJoCo.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from benchmarks.plain_mujoco import Episode, PlainMujoco
from benchmarks.tables import markdown_table
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.motion_data.analysis.gait import measure_gait, phase_cosine
from legged_amp.robots.frames import Frames
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import Robot
from legged_amp.robots.roles import find_roles
from legged_amp.robots.state import RobotState
from legged_amp.runs.folder import RunFolder

_STYLE = {"cadence_ratio": "cadence ratio", "phase_cosine": "phase cosine", "duty_factor": "duty factor"}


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
        **(
            in_plain_mujoco(run, [row["command"] for row in rows])
            if RunFolder(run).read_robot().model_file.lower().endswith(".urdf") and not figures.get("styles")
            else {}
        ),
    }


def in_plain_mujoco(run: Path, commands: list[list[float]]) -> dict[str, str]:
    folder, world = RunFolder(run), PlainMujoco(run / "policy.onnx")
    kinematics = Kinematics(folder.read_robot())
    reference = ReferenceGaits(folder.read_clips(), kinematics, Mirror(kinematics.robot))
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
        "plain steps at zero": "yes" if episodes[0, 0, 0].soles.max() > 0.01 else "no",
        "plain worst speed error": f"{max(errors):.3f}",
        "plain cadence ratio": " ".join(f"{value:.2f}" for value in cadences),
        "plain phase cosine": " ".join(f"{value:.2f}" for value in phases),
        "plain worst yaw error": f"{max(abs(e.velocity[2] - command[2]) for command, e in episodes.items()):.3f}",
    } | ({"arm swing": arm_swing(kinematics.robot, episodes[0.8, 0, 0])} if len(kinematics.robot.feet) == 2 else {})


def arm_swing(robot: Robot, episode: Episode) -> str:
    """How far the left hand travels fore and aft, and its correlation with the left foot."""
    frames, roles = Frames.of(robot, episode.states[:, 13 : 13 + len(robot.joints)]), find_roles(robot)
    hand, foot = (frames.link_origin(roles[role])[:, 0] for role in ("left_hand", "left_ankle"))
    return f"{np.ptp(hand):.2f} m, {np.corrcoef(hand, foot)[0, 1]:+.2f}"


if __name__ == "__main__":
    print(markdown_table([summarise(Path(run)) for run in sys.argv[1:]]))
