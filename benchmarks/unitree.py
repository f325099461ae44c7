"""The course in Unitree's simulator, through their SDK, and how long a step of run_policy.py takes.

    scripts/on-loopback python -m benchmarks.unitree EXPORTED_FOLDER SOURCES [--speed 1.0]

SOURCES holds unitree_sdk2_python, unitree_mujoco, and python, an environment for both. It runs in real time.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.plain_exam import CHANGE_SECONDS, manoeuvres
from benchmarks.tables import markdown_table
from legged_amp import PolicyRunner, load_robot
from legged_amp.robots.kinematics import Kinematics
from tests.deploy.driving import RUN, stick_for, with_unitrees_simulator

RESTING_S, SETTLING_S, HOLDING_S = 1.5, 2.0, 5.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("exported", type=Path)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--speed", type=float, default=1.0, help="of the course, m/s")
    parser.add_argument("--manoeuvres", nargs="+", default=list(manoeuvres(1)), choices=manoeuvres(1))
    given = parser.parse_args()
    facts = PolicyRunner(given.exported / "policy.onnx").metadata
    robot = load_robot(facts["robot"])
    height = Kinematics(robot).standing_height

    def sticks(command: tuple[float, ...]) -> dict:
        return {
            "sticks": [
                stick_for(x, abs(ends[x > 0]) or 1) for x, ends in zip(command, facts["command_ranges"], strict=True)
            ]
        }

    harness = [[0, {"harness": height}], [RUN[-1][0] + 0.1, {"harness": 0}]] * (len(robot.feet) == 2)
    events, trials, start = sorted([*RUN, *harness], key=lambda event: event[0]), [], RUN[-1][0] + RESTING_S
    for name in given.manoeuvres:
        before, after = manoeuvres(given.speed)[name]
        for change in CHANGE_SECONDS:
            end = start + change + HOLDING_S
            events += [[start, sticks(before)], [start + change, sticks(after)], [end, sticks((0, 0, 0))]]
            trials.append((name, start, start + change, end, after))
            start = end + RESTING_S * any(after)
    with tempfile.TemporaryDirectory() as folder:
        ending = [start + 0.1, {"signal": "SIGTERM"}]
        drive = with_unitrees_simulator(given.exported, Path(folder), robot, [*events, ending], given.sources)
        steps = np.array([row["step_ms"] for row in drive.rows if row["mode"] == "running"])
    print(drive.said)
    rows = []
    for name, start, change, end, command in trials:
        off = (
            np.array([drive.between(change + SETTLING_S, end, key).mean() for key in ("forward", "left", "turn")])
            - command
        )
        tilt, lowest = drive.between(start, end, "tilt").max(), drive.between(start, end, "height").min()
        passed = tilt <= 30 and lowest > height / 2 and np.hypot(*off[:2]) <= 0.2 and abs(off[2]) <= 0.25
        errors = {"speed error": f"{np.hypot(*off[:2]):.2f}", "yaw rate error": f"{abs(off[2]):.2f}"}
        rows.append({"trial": name, "passed": str(passed), "tilt, degrees": f"{tilt:.0f}"} | errors)
    print(markdown_table(rows))
    print(f"A step takes {np.median(steps):.2f} ms, and {np.quantile(steps, 0.99):.2f} ms at the 99th percentile.")


if __name__ == "__main__":
    main()
