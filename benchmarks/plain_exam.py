"""The exam of a policy.onnx in plain MuJoCo, sharing no code with legged-amp.

python -m benchmarks.plain_exam RUN... [--speed 1.5 --torque-speed --friction 0.2 --delay 0.01]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.plain_mujoco import Command, Episode, PlainMujoco
from benchmarks.tables import markdown_table

TURN, SIDEWAYS = 0.8, 0.3
CHANGE_SECONDS = (2.65, 2.77, 2.89, 3.01)


def manoeuvres(speed: float) -> dict[str, tuple[Command, Command]]:
    return {
        "stop": ((speed, 0, 0), (0, 0, 0)),
        "slow": ((speed, 0, 0), (speed / 4, 0, 0)),
        "spin": ((speed, 0, 0), (0, 0, TURN)),
        "swerve": ((speed / 2, 0, TURN), (speed / 2, 0, -TURN)),
        "stop turning": ((speed / 2, 0, TURN), (0, 0, 0)),
        "reverse sideways": ((0, SIDEWAYS, 0), (0, -SIDEWAYS, 0)),
    }


def errors(episode: Episode, command: Command) -> tuple[float, float]:
    off = episode.velocity - command
    return float(np.hypot(*off[:2])), float(abs(off[2]))


def jitter(episode: Episode, dt: float) -> float:
    spectrum = np.fft.rfft(episode.targets, axis=0)
    spectrum[np.fft.rfftfreq(len(episode.targets), dt) <= 10] = 0
    return float(np.sqrt(np.square(np.fft.irfft(spectrum, len(episode.targets), axis=0)).mean()))


def landings_a_stride(episode: Episode, travels: bool) -> float:
    swing, padding = episode.feet_ahead if travels else episode.soles, 16
    power = np.square(np.abs(np.fft.rfft(swing - swing.mean(0), padding * len(swing), axis=0))).sum(1)
    lifted = episode.soles > 0.01
    return float((lifted[:-1] & ~lifted[1:]).sum(0).max() / max(1, power.argmax() / padding))


def examine(world: PlainMujoco, speed: float, top_speed: float) -> dict[str, str]:
    lines = [(share * top_speed, 0, 0) for share in (2 / 3, 0.22, 0.45, 1)]
    steady = {c: world.run(c) for c in [*lines, (0, SIDEWAYS, 0), (0, 0, 1), (top_speed / 2, 0, 1)]}
    worst = np.max([errors(episode, command) for command, episode in steady.items()], 0)
    failed, tilts = [], []
    for name, (before, after) in manoeuvres(speed).items():
        for seconds in CHANGE_SECONDS:
            episode = world.run(after, before, seconds)
            speed_error, yaw_rate_error = errors(episode, after)
            tilts.append(episode.tilt_degrees)
            if episode.fell or episode.tilt_degrees > 30 or speed_error > 0.2 or yaw_rate_error > 0.25:
                failed.append(name)
    lower, upper = world.model.jnt_range[world.model.dof_jntid[world.rates]].T
    targets = np.concatenate([episode.targets for episode in steady.values()])
    return {
        "course": f"{len(tilts) - len(failed)} of {len(tilts)} {', '.join(dict.fromkeys(failed))}".strip(),
        "tilt, degrees": f"{max(tilts):.0f}",
        "steady falls": f"{sum(episode.fell for episode in steady.values())} of {len(steady)}",
        "speed error": f"{worst[0]:.2f}",
        "yaw rate error": f"{worst[1]:.2f}",
        "jitter": f"{jitter(steady[lines[0]], world.meta['control_dt']):.4f}",
        "lift, cm": f"{min(100 * np.quantile(e.soles, 0.97, axis=0).min() for e in steady.values()):.1f}",
        "landings a stride": f"{max(landings_a_stride(e, bool(c[0])) for c, e in steady.items()):.2f}",
        "past a range, rad": f"{np.maximum(lower - targets, targets - upper).clip(0).max():.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--top-speed", type=float, default=1.8, help="of the steady commands, m/s")
    parser.add_argument("--speed", type=float, help="of the course, m/s; by default the top speed")
    parser.add_argument("--torque-speed", action="store_true", help="torque falls from 45%% of the URDF's top speed")
    parser.add_argument("--friction", type=float, default=0.0, help="in each joint, N m")
    parser.add_argument("--delay", type=float, default=0.0, help="from sensing to acting, s")
    given, rows = parser.parse_args(), []
    for run in given.runs:
        world = PlainMujoco(run / "policy.onnx", given.torque_speed, given.friction, given.delay)
        rows.append({"run": run.name} | examine(world, given.speed or given.top_speed, given.top_speed))
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
