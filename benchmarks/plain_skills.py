"""A tracking policy, one that gets up, or a humanoid's whole range, in plain MuJoCo. It shares no code with legged-amp.

python -m benchmarks.plain_skills RUN...
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.plain_mujoco import Episode, PlainMujoco
from benchmarks.tables import markdown_table

LYING = {"left side": (-np.pi / 2, 0, 0), "right side": (np.pi / 2, 0, 0), "back": (np.pi, 0, 0)}
LYING_BIPED = {"back": (0, -np.pi / 2, 0), "front": (0, np.pi / 2, 0)}
WHOLE_RANGE = [(speed, 0, 0) for speed in (0, 0.5, 1.2, 2.2, -0.5)] + [
    (0, 0.3, 0),
    (0, -0.3, 0),
    (0, 0, 0.8),
    (0.8, 0, 0.8),
]


def is_up(episode: Episode, standing_height: float) -> np.ndarray:
    _, x, y, _ = episode.states[:, 3:7].T
    return (episode.states[:, 2] > 0.75 * standing_height) & (1 - 2 * (x * x + y * y) > np.cos(np.radians(30)))


def tracking(world: PlainMujoco, run: Path) -> list[dict[str, str]]:
    dt, lead_in, length = (world.meta[key] for key in ("control_dt", "lead_in_seconds", "clip_seconds"))
    episode = world.run(
        (0, 0, 0), seconds=lead_in + length + 5, settling=0, tilt=LYING_BIPED.get(world.meta.get("starts_lying"))
    )
    clip, times = np.load(next((run / "clips").glob("*.npz"))), dt * np.arange(len(episode.states)) - lead_in
    during, frames = (times > -dt / 2) & (times <= length), np.arange(len(clip["joint_pos"]))
    wanted = np.array([np.interp(times[during] * clip["fps"], frames, angles) for angles in clip["joint_pos"].T]).T
    error = np.sqrt(np.square(episode.states[during, 13 : 13 + wanted.shape[1]] - wanted).mean())
    is_still = is_up(episode, world.run((0, 0, 0), seconds=0.02, settling=0).states[0, 2]) & (
        np.linalg.norm(episode.states[:, 7:10], axis=1) < 0.1
    )
    return [
        {
            "fell": str(episode.fell),
            "stands": str(is_still[times > length + 2].all()),
            "joint error": f"{error:.3f}",
            "of a statue's": f"{error / np.sqrt(wanted.var(0).mean()):.0%}",
            "flight, s": f"{dt * (episode.soles[during] > 0.01).all(1).sum():.2f}",
        }
    ]


def getting_up(world: PlainMujoco) -> list[dict[str, str]]:
    rest, rows = world.run((0, 0, 0), seconds=0.02, settling=0), []
    for name, tilt in (LYING if rest.soles.shape[1] == 4 else LYING_BIPED).items():
        episode = world.run((0.8, 0, 0), settling=0, tilt=tilt)
        seconds = world.meta["control_dt"] * np.flatnonzero(~is_up(episode, rest.states[0, 2])).max(initial=0)
        speed = np.linalg.norm(episode.states[-150:, 7:9].mean(0))
        rows.append({"from": name, "up after, s": f"{seconds:.1f}", "then, m/s": f"{speed:.2f}"})
    return rows


def whole_range(world: PlainMujoco) -> list[dict[str, str]]:
    low, high = np.transpose(world.meta["command_ranges"])
    episodes = {
        command: world.run(command) for command in dict.fromkeys(map(tuple, np.clip(WHOLE_RANGE, low, high).tolist()))
    }
    return [
        {
            "command": str(command),
            "fell": str(episode.fell),
            "velocity": str(episode.velocity.round(2) + 0.0),
            "lift, cm": f"{100 * np.quantile(episode.soles, 0.97, axis=0).min():.1f}",
            "flight": f"{(episode.soles > 0.01).all(1).mean():.0%}",
        }
        for command, episode in episodes.items()
    ]


if __name__ == "__main__":
    for run in map(Path, sys.argv[1:]):
        world = PlainMujoco(run / "policy.onnx")
        is_tracking, gets_up = world.meta.get("task") == "track", world.meta.get("gets_up")
        rows = tracking(world, run) if is_tracking else getting_up(world) if gets_up else whole_range(world)
        print(markdown_table([{"run": run.name} | row for row in rows]))
