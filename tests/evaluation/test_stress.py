import json
import re
from contextlib import closing

import torch

from legged_amp.envs.starts import exam_starts
from legged_amp.evaluation.rollout import Drive, evaluation_options
from legged_amp.evaluation.stress import StressTest
from tests.support import task_of, tiny_experiment


class Holds:
    state_size = 1

    def __init__(self, pose):
        self.pose = pose

    def __call__(self, ang_vel, gravity, command, joint_pos, joint_vel, state):
        return self.pose.expand_as(joint_pos), state


def test_each_row_has_its_own_hardship(robot, kinematics, trot, whole_exam):
    hardships = {
        "stress__friction": [0.05],
        "stress__payload": [1, 150],
        "stress__push": [0.1, 6],
        "stress__terrain": [1],
    }
    experiment = tiny_experiment(eval__commands=[[0, 0, 0]], stress__delay=[], **hardships)
    test = StressTest(Holds(kinematics.default_joint_pos), task_of(experiment, robot, [trot]), experiment.engine, 1)
    rows = {(r["factor"], r["value"]): r for r in test.table(experiment.stress)}
    assert [
        rows[key]["fall_rate"] for key in (("none", 0), ("payload", 1), ("payload", 150), ("push", 0.1), ("push", 6))
    ] == [0, 0, 1, 0, 1]
    assert rows["none", 0]["success_rate"] == 1
    assert (rows["slope down", 1]["success_rate"], rows["slope down", 1]["fall_rate"]) == (0, 0)


def test_a_delay_is_exact_to_the_physics_step(kinematics):
    options, start = (
        evaluation_options(tiny_experiment().engine, 3),
        exam_starts(kinematics, 3, 1).moved(torch.tensor([0, 0, 9])),
    )
    controller, delays = Holds(kinematics.default_joint_pos + 0.2), torch.tensor([0, 0.018, 0.02])
    with closing(Drive(controller, kinematics, "mujoco", options, start, delays)) as drive:
        drive.step(torch.zeros(3, 3))
        first = drive.posture.state.joint_pos - start.joint_pos
        drive.step(torch.zeros(3, 3))
        second = drive.posture.state.joint_pos - start.joint_pos
    assert first[1].abs().max() > 1e-4 > first[2].abs().max() and torch.allclose(second[2], first[0], atol=1e-5)


def test_the_table_is_printed_on_another_engine(finished_run, run):
    few = [
        "--stress.friction",
        0.4,
        "--stress.payload",
        3,
        "--stress.delay",
        "[]",
        "--stress.push",
        "[]",
        "--stress.terrain",
        "[]",
    ]
    code, printed, _ = run(
        "eval", finished_run, "--stress", "--sim", "pybullet", "--json", "--eval.commands", "[[0, 0, 0]]", *few
    )
    assert code == 0 and [row["label"] for row in json.loads(printed)["stress"]] == [
        "",
        "0.4",
        "3 kg",
        "torque-speed, 0.2 N m",
    ]
    assert re.search("payload +3 kg", run("eval", finished_run, "--stress", "--best", *few)[1])
