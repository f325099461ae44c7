import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch

from legged_amp import LeggedAmpError, PolicyRunner
from legged_amp.deploy import export
from legged_amp.robots.posture import Posture
from legged_amp.runs.folder import RunFolder
from legged_amp.training.saved_run import SavedRun
from tests.support import REPOSITORY, TINY_FLAGS, Wrapped, tiny_experiment, tiny_learner


class KeepsTargets(Wrapped):
    def step(self, targets):
        self.targets = targets
        self.inner.step(targets)


UNEXAMINED = {"passed": False, "criteria": {}}
AT_REST = ([0, 0, 0], [0, 0, -1], [0.5, 0, 0], [0, 0.8, -1.6] * 4, [0] * 12)


def test_the_file_keeps_the_contract(finished_run, robot):
    session = onnxruntime.InferenceSession(finished_run / "policy.onnx")
    ports = {port.name: (port.type, *port.shape) for port in (*session.get_inputs(), *session.get_outputs())}
    state = ports["state"][2]
    widths = {"base_ang_vel": 3, "projected_gravity": 3, "command": 3, "joint_pos": 12, "joint_vel": 12}
    widths |= {"state": state, "joint_targets": 12, "next_state": state}
    assert ports == {name: ("tensor(float)", "batch", width) for name, width in widths.items()}
    assert json.loads(session.get_modelmeta().custom_metadata_map["legged_amp"]) == {
        "format_version": 1,
        "robot": "a1",
        "joint_names": list(robot.joint_names),
        "control_dt": 0.02,
        "robust": False,
        "exam": {"passed": False, "criteria": RunFolder(finished_run).read_evaluation()["criteria"]},
        "command_ranges": [[0, 1.8], [-0.3, 0.3], [-1, 1]],
        "default_joint_pos": [0, 0.8, -1.6] * 4,
        **{field: robot.per_joint(field) for field in ("kp", "kd", "effort_limit", "armature")},
    }
    assert str(REPOSITORY).encode() not in (finished_run / "policy.onnx").read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "policy__history": 1,
            "policy__bound": "tanh",
            "noise__kind": "state_dependent",
            "commands__acceleration": None,
        },
    ],
)
def test_the_file_acts_as_the_actor_does_in_the_training_environment(robot, kinematics, trot, tmp_path, options):
    learner = tiny_learner(
        robot,
        [trot],
        KeepsTargets,
        env__reference_state_init=0,
        env__episode_seconds=1e4,
        warm_start__steps=100,
        **options,
    )
    learner.warm_start(lambda: False)
    env, controller = learner.env, learner.controller()
    export.export_policy(controller, robot, tiny_experiment(), UNEXAMINED, tmp_path / "policy.onnx")
    runner = PolicyRunner(tmp_path / "policy.onnx")
    env.simulator.set_state(
        torch.ones(8, dtype=torch.bool), kinematics.at_rest(kinematics.default_joint_pos.repeat(8, 1))
    )
    for _ in range(10):
        now, action = Posture(env.simulator.state(), kinematics), controller.actor(env.actor_obs)
        sensors = (now.state.ang_vel_b, now.gravity_b, env.command, now.state.joint_pos, now.state.joint_vel)
        targets = runner.step(*(values.numpy() for values in sensors))
        env.step(action)
        assert np.allclose(targets, env.simulator.targets, atol=1e-4)


def test_a_file_that_disagrees_is_not_written(finished_run, robot, tmp_path, monkeypatch):
    controller, trace = SavedRun(RunFolder(finished_run)).controller, export._write_onnx

    def trace_then_drift(controller, *others):
        model = trace(controller, *others)
        controller.actor.mlp[-1].bias += 0.01
        return model

    monkeypatch.setattr(export, "_write_onnx", trace_then_drift)
    with pytest.raises(LeggedAmpError, match="not written"):
        export.export_policy(controller, robot, tiny_experiment(), UNEXAMINED, tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())


def test_the_runner_needs_only_numpy_and_onnxruntime(finished_run):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'mujoco', 'pydantic', 'ruamel', 'onnx', 'scipy']))\n"
        f"from legged_amp import PolicyRunner; print(PolicyRunner(sys.argv[1]).step(*{AT_REST}).shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, finished_run / "policy.onnx"], text=True) == "(12,)\n"


def test_the_runner_resets_and_refuses_bad_readings(finished_run):
    runner = PolicyRunner(finished_run / "policy.onnx")
    first, second = runner.step(*AT_REST), runner.step(*AT_REST)
    runner.reset()
    assert np.array_equal(runner.step(*AT_REST), first) and not np.array_equal(first, second)
    with pytest.raises(ValueError, match="base_ang_vel is not finite"):
        runner.step([np.nan] * 3, *AT_REST[1:])
    with pytest.raises(ValueError, match="joint_vel has shape"):
        runner.step(*AT_REST[:4], [0] * 11)
    assert np.array_equal(runner.step(*AT_REST), second)
    with pytest.raises(LeggedAmpError, match="not a legged-amp policy"):
        PolicyRunner(finished_run / "eval.json")


def test_targets_stay_within_the_joints_ranges_unless_told_otherwise(finished_run, robot):
    wild = np.random.default_rng(0).normal(0, 30, (5, 200, 12))
    lower, upper = np.array(robot.per_joint("lower")), np.array(robot.per_joint("upper"))
    for run, is_clipped in ((finished_run, True), (REPOSITORY / "tests" / "stored" / "run_1", False)):
        runner = PolicyRunner(run / "policy.onnx")
        targets = np.array([runner.step(*wild[:3, :, :3], *wild[3:]) for _ in range(5)])
        assert ((lower <= targets) & (targets <= upper)).all() == is_clipped


@pytest.mark.system
def test_the_policy_that_comes_with_the_package_passes_the_course_is_shown_and_is_fine_tuned(
    tmp_path, run, whole_exam, no_export, monkeypatch
):
    code, printed, _ = run("eval", "pretrained:go2", "--json", "--eval.episodes", 1, "--eval.commands", "[[1, 0, 0]]")
    figures = json.loads(printed)
    assert code == 0 and figures["passed"] and figures["course_success_rate"] == 1 and figures["actuator_model"]
    monkeypatch.setenv("MUJOCO_GL", "disable")
    assert run("play", "--video", tmp_path / "go2.gif", "--seconds", 0.1, "--width", 160)[0] == 0
    words = ["go2", "--robust", "--init", "pretrained:go2", "--max-iterations", 1, "--out", tmp_path / "run"]
    narrow = ["--commands.forward", 0.4, 0.8, "--commands.sideways", 0, 0, "--commands.yaw_rate", 0, 0]
    assert run("train", *words, *TINY_FLAGS, *narrow)[0] == 0
    assert json.loads((tmp_path / "run" / "eval.json").read_text())["success_rate"] == 1
