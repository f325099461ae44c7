"""Drop policies that get up in 200 random poses, of which the exam has only 12, and count the rises that go wrong.

python -m benchmarks.rising RUN...

Each policy.onnx is driven on 2 ms physics for 5 s.
"""

import argparse
from contextlib import closing

import torch

from benchmarks.ablation import OnnxController
from benchmarks.tables import markdown_table
from legged_amp.evaluation.rollout import Drive, evaluation_options, record
from legged_amp.robots.kinematics import Kinematics
from legged_amp.tasks.velocity.getting_up.exam import dropped_poses, measure_rises
from legged_amp.tasks.velocity.trials import MOST_AIR_S, UP_WITHIN_S
from legged_amp.training.pretrained import open_run
from legged_amp.training.saved_run import SavedRun

POSES, SECONDS, COMMAND = 200, 5.0, (0.8, 0.0, 0.0)


def rises(name: str) -> dict[str, str]:
    run = open_run(name)
    saved, policy = SavedRun(run, overrides={"threads.physics": 1}), OnnxController(run.policy)
    kinematics, engine = Kinematics(saved.robot), saved.engine
    start, options = dropped_poses(kinematics, POSES, seed=5), evaluation_options(engine, POSES)
    commands = torch.tensor(COMMAND).expand(POSES, round(SECONDS / engine.control_dt), -1)
    with closing(Drive(policy, kinematics, engine.name, options, start, engine.evaluation_delay)) as drive:
        _, seconds, aloft = measure_rises(record(drive, commands).states, kinematics, engine.control_dt)
    return {
        "run": run.path.name,
        "not up in time": str(int((seconds > UP_WITHIN_S).sum())),
        "off the floor for too long": str(int((aloft > MOST_AIR_S).sum())),
        "median time, s": f"{seconds.median():.1f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rising", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="RUN")
    torch.set_num_threads(1)
    print(markdown_table([*map(rises, parser.parse_args().runs)]))
