"""Score bipeds' velocity policies: steady commands, posture, lift, flight, the course, and sideways pushes.

python -m benchmarks.walkers RUN... [--real-motors]

Each policy.onnx is driven from rest on 2 ms physics with every collider. Measures are of the last 6 s of 8.
"""

import argparse
import math
from contextlib import closing
from dataclasses import replace

import torch

from benchmarks.ablation import OnnxController
from benchmarks.tables import markdown_table
from legged_amp.envs.starts import exam_starts
from legged_amp.evaluation.evaluator import Evaluator
from legged_amp.evaluation.rollout import Drive, evaluation_options, record
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.posture import Posture
from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun

STRAIGHT = [(speed, 0, 0) for speed in (0, 0.5, 0.8, 1.2, 2.2, -0.5)]
COMMANDS = [*STRAIGHT, (0, 0.3, 0), (0, -0.3, 0), (0, 0, 0.8), (0, 0, -0.8), (0.8, 0, 0.8), (0.8, 0, -0.8)]
MEASURES = ("speed_error", "yaw_rate_error", "stance_knee_rad", "arm_swing_m", "foot_lift_m", "pose_error_rad")
PUSHES, PUSHED_AT_S, PUSHED_WHILE = (0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0), (2.0, 2.24, 2.48, 2.72), (0.0, 1.0)


def steady(saved: SavedRun, policy: OnnxController) -> tuple[list[dict[str, str]], str]:
    evaluation = Evaluator(saved.task, saved.engine).evaluate(policy, episodes=1)
    figures, kinematics = evaluation.figures, Kinematics(saved.robot)
    soles = {tuple(sample.command): Posture(sample.states, kinematics).sole_heights for sample in evaluation.gaits}
    rows = [
        {"command": "{:g}, {:g}, {:g}".format(*row["command"]), "falls": f"{row['fall_rate']:.0f}"}
        | {key: "-" if row.get(key) is None else f"{row[key]:.3f}" for key in MEASURES}
        | {"steps a second": f"{2 * (row['cadence_hz'] or 0):.1f}"}
        | {"flight": f"{(soles.get(tuple(row['command']), torch.zeros(1, 1)).amin(1) > 0.01).float().mean():.0%}"}
        for row in figures["per_command"]
    ]
    failed = [name for name, is_met in figures["criteria"].items() if not is_met]
    return rows, f"Course: {figures['course_success_rate']:.0%}. Jitter: {figures['jitter_rad']}. Fails: {failed}."


def pushed(saved: SavedRun, policy: OnnxController) -> list[dict[str, str]]:
    trials = torch.cartesian_prod(*map(torch.tensor, (PUSHED_WHILE, PUSHES, PUSHED_AT_S, (-1.0, 1.0))))
    speed, push, when, side = trials.T
    kinematics, engine = Kinematics(saved.robot), replace(saved.engine, name="mujoco")
    start, options = exam_starts(kinematics, 1, len(trials)), evaluation_options(engine, len(trials))
    commands = torch.nn.functional.pad(speed[:, None, None], (0, 2)).expand(-1, round(5.5 / engine.control_dt), -1)
    with closing(Drive(policy, kinematics, engine.name, options, start, engine.evaluation_delay)) as drive:
        steps = (when / engine.control_dt).round()
        fell = record(drive, commands, lambda step: drive.push(side * math.pi / 2, push * (steps == step))).fallen
    survived = (~fell.any(1)).view(len(PUSHED_WHILE), len(PUSHES), -1).sum(-1)
    return [
        {"pushes survived of 8, at m/s": f"{own:g}"}
        | {f"{size:g}": str(int(n)) for size, n in zip(PUSHES, row, strict=True)}
        for own, row in zip(PUSHED_WHILE, survived, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.walkers", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    parser.add_argument("--real-motors", action="store_true", help="with the actuator model and 10 ms of delay")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    settings = {"actuators.realistic": arguments.real_motors, "eval.delay": 0.01 * arguments.real_motors}
    settings |= {"eval.physics_dt": 0.002, "eval.commands": COMMANDS, "eval.course_speed": 1.2, "threads.physics": 1}
    for run in map(open_run, arguments.runs):
        saved = SavedRun(run, overrides=settings)
        rows, verdict = steady(saved, OnnxController(run.policy))
        tables = map(markdown_table, (rows, pushed(saved, OnnxController(run.policy))))
        print(run.path.name, *tables, verdict, sep="\n\n")


if __name__ == "__main__":
    main()
