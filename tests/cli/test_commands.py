import json
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from legged_amp.cli.main import main
from legged_amp.configs.loading import load_experiment
from legged_amp.configs.yaml_files import parse_yaml
from legged_amp.runs.checkpoints import load_latest_checkpoint
from legged_amp.runs.folder import RunFolder
from legged_amp.runs.metrics import read_metrics
from tests.support import COMMAND, REPOSITORY, TINY_FLAGS, amp_for_hardware_document, logged_iterations

CONTRACT = (
    "success_rate fall_rate speed_error yaw_rate_error cost_of_transport cadence_hz reference_cadence_hz "
    "pose_error_rad foot_slip"
)


def cli(*words):
    return main([str(word) for word in words])


def test_a_run_folder_has_all_its_parts(finished_run):
    figures = json.loads((finished_run / "eval.json").read_text())
    assert all(isinstance(row[key], float) for key in CONTRACT.split() for row in (figures, figures["per_command"][1]))
    assert logged_iterations(finished_run) == [1, 2, 3]
    assert read_metrics(finished_run / "metrics.jsonl")[-1]["eval/success_rate"] == figures["success_rate"]
    assert [event.step for event in EventAccumulator(str(finished_run)).Reload().Scalars("reward/task")] == [1, 2, 3]
    assert imread(finished_run / "curves.png").std() > 0.05
    assert parse_yaml((finished_run / "config.yaml").read_text(), "")["versions"]["torch"] == version("torch")
    assert load_experiment(str(finished_run / "config.yaml")) == RunFolder(finished_run).read_experiment()


def test_a_moved_run_evaluates_and_exports_the_same(moved_run, capfd):
    assert cli("eval", moved_run, "--json") == 0
    assert json.loads(capfd.readouterr().out) == json.loads((moved_run / "eval.json").read_text())
    exported = (moved_run / "policy.onnx").read_bytes()
    (moved_run / "policy.onnx").unlink()
    assert cli("export", moved_run) == 0
    assert (moved_run / "policy.onnx").read_bytes() == exported


def test_json_is_alone_on_standard_output_with_pybullet(finished_run):
    """In a process of its own, since PyBullet prints as it is first imported."""
    script = (
        "import legged_amp, legged_amp.tasks.velocity.exam as exam\n"
        "exam.course, exam._EPISODE_SECONDS = lambda *_: [], 1; legged_amp.main()"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, "eval", finished_run, "--sim", "pybullet", "--json"]
    )
    assert json.loads(output)["sim"] == "pybullet"


def test_resume_goes_on_from_the_last_whole_checkpoint(moved_run, capsys, no_export):
    before = load_latest_checkpoint(moved_run / "checkpoints")
    (moved_run / "checkpoints" / "iteration_0000009.pt").write_bytes(b"PK half of one")
    with (moved_run / "metrics.jsonl").open("a") as log:
        log.write('{"iteration": 4, "steps": 1, "seconds": 1}\n{"itera')
    assert cli("train", "a1", "--out", moved_run, "--resume", "--max-iterations", 5, "--eval.interval", 4) == 0
    assert "iteration_0000009.pt: damaged" in capsys.readouterr().err
    rows, after = read_metrics(moved_run / "metrics.jsonl"), load_latest_checkpoint(moved_run / "checkpoints")
    assert [(row["iteration"], "eval/fall_rate" in row) for row in rows[2:]] == [(3, True), (4, True), (5, True)]
    for optimizer in (
        lambda state: state["ppo"]["optimizer"],
        lambda state: state["prior"]["training_state"]["optimizer"],
    ):
        assert optimizer(after)["state"][0]["step"] * 3 == optimizer(before)["state"][0]["step"] * 5
    assert cli("train", "a1", "--out", moved_run, "--resume") == 0
    assert logged_iterations(moved_run) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "already holds a run"), (["--resume", "--policy.hidden", 64], "policy.hidden = [128, 128]")],
)
def test_an_earlier_run_is_never_harmed(moved_run, capsys, words, message):
    def contents():
        return {path: path.read_bytes() for path in moved_run.rglob("*") if path.is_file()}

    before = contents()
    assert cli("train", "a1", "--out", moved_run, *words) == 2
    assert message in capsys.readouterr().err
    assert contents() == before


def test_a_checkpoint_cannot_run_code(moved_run, tmp_path, capsys):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    torch.save({"format_version": 1, "policy": Payload()}, next((moved_run / "checkpoints").glob("iteration*")))
    assert cli("eval", moved_run) == 2
    assert "no checkpoint in it can be read" in capsys.readouterr().err
    assert not (tmp_path / "touched").exists()


@pytest.mark.system
def test_a_running_job_holds_its_folder_and_a_signal_checkpoints_it(tmp_path, capsys):
    run = tmp_path / "run"
    often = ["--checkpoint.interval_seconds", "0.01"]
    job = subprocess.Popen([*COMMAND, "train", "a1", "--out", run, "--max-minutes", "3", *often, *TINY_FLAGS])
    try:
        while job.poll() is None and len(logged_iterations(run)) < 5:
            time.sleep(0.1)
        assert cli("train", "a1", "--out", run, "--resume") == 2
        assert "another job" in capsys.readouterr().err
        job.terminate()
        assert job.wait(60) == 128 + signal.SIGTERM
    finally:
        job.kill()
    assert load_latest_checkpoint(run / "checkpoints")["progress"]["iteration"] == logged_iterations(run)[-1]
    assert len(list((run / "checkpoints").iterdir())) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a2"], "a2: neither a preset nor a file"),
        (["a1", "--amp.frame", 3], "Did you mean 'amp.frames'"),
        (["a1", "--env.num-envs", 0], "env.num_envs"),
        (["a1", "--motions", "absent.npz"], "absent.npz: no such file"),
        (["a1", "--motions", "synthetic:trott"], "Did you mean 'trot'"),
        (["a1", "--robot", "b2"], "neither a built-in robot"),
        (["a1", "--sim", "mujocoo"], "Did you mean 'mujoco'"),
        (["a1", "--device", "cuda:63"], "--device cpu"),
        (["a1", "--amp.frames", 60], "shorter than the discriminator's window"),
        (["a1", "--env.episode_seconds", "1e30"], "env.episode_seconds"),
        (["a1", "--commands.forward", 0, "1e30"], "commands.forward"),
        (["a1", "--warm_start.lead_seconds", "1e30"], "warm_start.lead_seconds"),
        (["a1", "--motions", "~nobodyx/clips"], "no such user"),
        (["x" * 300], "neither a preset nor a file"),
        (["a1", "--robot", "x" * 300], "too long"),
        (["a1", "--out", "x" * 300], "too long"),
        (["a1", "--task", "dance"], "no task 'dance'"),
        (["a1", "--actuators.kp", "{knee: 20}"], "matches no joint"),
        (["a1", "--resume"], "no run of 'a1'"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    assert cli("train", *words) == 2
    said = capsys.readouterr().err
    assert message in said and said.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_own_clips_are_warned_about_narrowed_to_and_kept_with_the_run(tmp_path, monkeypatch, capsys, no_export):
    monkeypatch.chdir(tmp_path)
    assert cli("motions", "generate", "--robot", "a1", "--gait", "pace", "--speed", 0.7, "--out", "pace.npz") == 0
    words = ["train", "a1", "--motions", "pace.npz", *TINY_FLAGS]
    assert cli(*words, "--out", "wide", "--max-minutes", 0.001) == 0
    assert "Commands lie outside what the clips cover: forward 0 to 1.8" in capsys.readouterr().err
    assert cli(*words, "--commands-from-clips", "--max-iterations", 1) == 0
    assert "Commands lie outside" not in capsys.readouterr().err
    (tmp_path / "pace.npz").unlink()
    assert cli(*words, "--commands-from-clips", "--max-iterations", 2, "--resume") == 0
    (run,) = (tmp_path / "runs").iterdir()
    assert (RunFolder(run).read_experiment().commands.forward, logged_iterations(run)) == ((0.6, 0.8), [1, 2])


def test_convert_writes_a_clip_and_overwrites_nothing(tmp_path, trot, kinematics):
    (tmp_path / "dog.txt").write_text(json.dumps(amp_for_hardware_document(trot, kinematics, (1, 0, 3, 2))))
    words = ["motions", "convert", tmp_path / "dog.txt", "--robot", "a1", "--out", tmp_path / "dog.npz"]
    assert [cli(*words), cli(*words), cli(*words, "--overwrite")] == [0, 2, 0]
    assert np.array_equal(np.load(tmp_path / "dog.npz")["joint_pos"], trot.joint_pos)


def test_help_loads_nothing_heavy():
    script = (
        "import runpy, sys; sys.modules.update(torch=None, mujoco=None, numpy=None)\n"
        "runpy.run_module('legged_amp', run_name='__main__')"
    )
    assert "--amp.frames" in subprocess.check_output([sys.executable, "-c", script, "train", "--help-all"], text=True)
    brief = subprocess.check_output([sys.executable, "-c", script, "train", "--help"], text=True)
    assert "--motions" in brief and "--help-all" in brief and len(brief.splitlines()) <= 56


@pytest.mark.parametrize(
    "words",
    [
        *(f"train a1 --{flag} wrong" for flag in ("motions", "robot", "init", "sim", "task", "learner")),
        *(f"{command} wrong" for command in ("eval", "export", "play", "report", "summarise", "replay", "robots add")),
        *("eval pretrained:wrong", "motions inspect wrong", "retarget wrong --robot g1 --out clip.npz"),
        *(f"train g1 --motions wrong{kind}" for kind in (".csv", ".npz", "-folder")),
        *(f"{command} pretrained:g1-tracker --motions wrong.csv" for command in ("eval", "export", "play")),
        *("train a1 --robot wrong.yaml", "motions inspect wrong.npz", "retarget wrong.csv --robot g1 --out clip.npz"),
    ],
)
def test_a_wrong_name_or_file_is_refused_before_torch_loads(tmp_path, words):
    (tmp_path / "wrong-folder").mkdir()
    for name, content in {"wrong.csv": b"no clip", "wrong.npz": b"PK\3\4 cut short", "wrong.yaml": b"a: 1"}.items():
        (tmp_path / name).write_bytes(content)
    script = "import sys; from legged_amp.cli.main import main; sys.exit(main() + ('torch' in sys.modules))"
    done = subprocess.run([sys.executable, "-c", script, *words.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("error: ") and "wrong" in done.stderr


def test_what_needs_torch_to_be_refused_needs_no_other_large_library(tmp_path):
    script = (
        "import runpy, sys; sys.modules.update(dict.fromkeys(['tensordict', 'onnx', 'matplotlib', 'tensorboard']))\n"
        "runpy.run_module('legged_amp', run_name='__main__')"
    )
    words = [sys.executable, "-c", script, "train", "a1", "--motions", "synthetic:wrong"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("error: ") and "wrong" in done.stderr


@pytest.mark.parametrize("module", ["pydantic", "numpy"])
def test_ctrl_c_while_a_library_loads_is_quiet(tmp_path, module):
    (tmp_path / f"{module}.py").write_text(
        "import signal\ntry: signal.raise_signal(signal.SIGINT)\nexcept BaseException: raise ImportError from None"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(REPOSITORY)])}
    done = subprocess.run([*COMMAND, "train", "a1"], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
