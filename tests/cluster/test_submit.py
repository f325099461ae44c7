import csv
import json
import os
import shlex
import shutil
import subprocess
import sys
from functools import partial

import pytest
from matplotlib.image import imread

from legged_amp.cluster import executors
from legged_amp.cluster.plan import plan_runs
from legged_amp.configs.loading import load_experiment
from legged_amp.configs.yaml_files import format_yaml, parse_yaml
from legged_amp.resources import cgroup_memory_limit
from tests.support import COMMAND, FEW_CLIPS, REPOSITORY, TINY_FLAGS, logged_iterations

BRIEF = [*TINY_FLAGS, *FEW_CLIPS]


def test_a_dry_run_prints_the_script_and_writes_nothing(tmp_path, run):
    out = tmp_path / "it's $(touch x) here"
    words = ["--partition", "gpu", "--nodes", 2, "--gpus", 4, "--time", "1-02:00:00", "--sbatch", "account=my lab"]
    code, script, _ = run(
        "submit",
        "a1",
        "--sim",
        "warp",
        "--out",
        out,
        "--seeds",
        1,
        2,
        3,
        "--sweep",
        "amp.frames",
        2,
        4,
        *words,
        "--dry-run",
    )
    asked = {line.removeprefix("#SBATCH --") for line in script.splitlines() if line.startswith("#SBATCH")}
    wanted = {"partition=gpu", "nodes=2", "gpus-per-node=4", "ntasks-per-node=4", "time=1560", "array=0-5%6", "requeue"}
    assert code == 0 and wanted | {"account='my lab'"} <= asked and script.count("# Run ") == 6
    srun = shlex.split(next(line for line in script.splitlines() if line.startswith("srun")))
    assert srun[-1] == str(out / "jobs") and "--cpus-per-task=2" in srun
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--partition", "a\necho hello"], "on one line"),
        (["--out", "100%j"], "cannot have %"),
        (["--sweep", "amp.frame", 2], "Did you mean 'amp.frames'"),
        (["--sweep", "amp.frames", 2, 0], "amp.frames"),
        (["--seeds", 1, "--seed", 2], "both swept and set"),
        (["--local", "--motions", "absent.npz"], "no such file"),
        (["--local", "--nodes", 2], "--local takes no"),
    ],
)
def test_a_mistake_is_named_before_the_queue(tmp_path, monkeypatch, run, words, message):
    monkeypatch.chdir(tmp_path)
    code, _, said = run("submit", "a1", *words, *([] if "--local" in words else ["--dry-run"]))
    assert code == 2 and message in said and not list(tmp_path.iterdir())


def test_a_submitted_experiment_reads_back_and_its_minutes_count_across_requeues(tmp_path):
    (tmp_path / "jobs").mkdir()
    runs = plan_runs("go2-rough", {"max_minutes": 29}, {"policy.hidden": [[64, 64], [32]], "robust": [True]}, tmp_path)
    assert [run.folder.name for run in runs] == ["policy.hidden=64_64,robust=True", "policy.hidden=32,robust=True"]
    runs[0].write()
    read = load_experiment(str(runs[0].file))
    assert read == runs[0].experiment and (read.max_minutes, read.max_total_minutes) == (None, 29)


@pytest.mark.system
def test_local_runs_log_to_wandb_offline_with_no_network_and_no_opengl(tmp_path, on_loopback):
    words = [
        "submit",
        "a1",
        "--local",
        "--at-once",
        "2",
        "--seeds",
        "0",
        "1",
        "--out",
        tmp_path,
        "--max-iterations",
        "2",
    ]
    environment = os.environ | {"MUJOCO_GL": "no such library", "WANDB_ERROR_REPORTING": "false"}
    wandb = ["--wandb.project", "test", "--wandb.offline"]
    done = subprocess.run(
        [*on_loopback, *COMMAND, *words, *wandb, *BRIEF], env=environment, capture_output=True, timeout=400
    )
    logs = "".join(path.read_text() for path in tmp_path.glob("jobs/*/*.out"))
    assert done.returncode == 0 and "steps/s" in logs and "s left" in logs and "\x1b" not in logs, (done.stderr, logs)
    for seed in (0, 1):
        folder = tmp_path / f"seed={seed}"
        assert (
            parse_yaml((folder / "config.yaml").read_text(), "")["seed"] == seed and (folder / "policy.onnx").exists()
        )
        assert b"reward/task" in next(folder.glob("wandb/offline-run-*/*.wandb")).read_bytes()


@pytest.mark.system
def test_a_real_slurm_requeues_a_job_when_warned_and_when_pre_empted(tmp_path, on_loopback):
    if not shutil.which("slurmctld") or os.geteuid():
        pytest.skip("needs Slurm's packages, and root")
    submit = shlex.join([*COMMAND, "submit", "a1", "--out", "out", "--cpus", "1", "--max-minutes", "0.15", *BRIEF])
    script = f"""
        {submit} --partition absent --out refused; [ $? = 2 ] || exit 1
        {submit} --partition main --seeds 7 || exit 1
        until [ -s out/seed=7/metrics.jsonl ]; do [ -n "$(squeue -h)" ] || exit 1; sleep 0.1; done
        job=$(squeue -h -o %A)
        scancel --signal USR2 $job
        until scontrol show job $job | grep -q Restarts=1; do [ -n "$(squeue -h)" ] || exit 1; sleep 0.5; done
        hurry() {{
            if [ -n "$(squeue -h -t PENDING)" ]; then
                sleep 2  # a node refuses a job that starts in the second in which its credential was revoked
                scontrol update JobId=$job StartTime=now 2>/dev/null
            fi
            [ -n "$(squeue -h)" ] && sleep 0.2
        }}
        logged=$(wc -l <out/seed=7/metrics.jsonl)
        until [ $(wc -l <out/seed=7/metrics.jsonl) -gt $logged ]; do hurry || exit 1; done
        srun --partition urgent --cpus-per-task 2 true
        while hurry; do :; done
        scontrol show job $job | grep JobState=COMPLETED && scontrol show job $job | grep Restarts=2
    """
    done = subprocess.run(
        [REPOSITORY / "scripts" / "with-slurm", "bash", "-c", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=400,
    )
    log = "".join(path.read_text() for path in tmp_path.glob("out/jobs/*.out"))
    assert done.returncode == 0 and "Slurm refused the job" in done.stderr, (done.stderr, log)
    assert log.count("Stopped, with a checkpoint") == log.count("from its last good checkpoint") == 2, log
    iterations = logged_iterations(tmp_path / "out" / "seed=7")
    assert iterations == [*range(1, len(iterations) + 1)] and (tmp_path / "out" / "seed=7" / "policy.onnx").exists()


def test_seeds_are_summarised_together_and_other_settings_apart(finished_run, tmp_path, run):
    for name, change, level in (("a", {"seed": 1}, 0.2), ("b", {"seed": 2}, 0.6), ("c", {"mirror": False}, 0.9)):
        folder = shutil.copytree(finished_run, tmp_path / name)
        for file, load, dump, new in (
            ("config.yaml", lambda text: parse_yaml(text, ""), format_yaml, change),
            ("eval.json", json.loads, json.dumps, {"success_rate": level}),
        ):
            (folder / file).write_text(dump(load((folder / file).read_text()) | new))
        rows = [{"iteration": i, "steps": 10 * i, "reward/task": i * level} for i in range(1, 3 + (name == "b"))]
        (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    code, printed, _ = run("summarise", tmp_path)
    assert code == 0 and "mirror = true" in printed and "0.400 +- 0.283" in printed
    curves = [
        row
        for row in csv.DictReader((tmp_path / "summary_curves.csv").read_text().splitlines())
        if row["group"] == "mirror = true"
    ]
    assert [(row["runs"], round(float(row["mean"]), 6)) for row in curves] == [("2", 0.4), ("2", 0.8), ("1", 1.8)]
    assert imread(tmp_path / "summary.png").std() > 0.05


def test_the_tightest_memory_limit_counts(tmp_path):
    (tmp_path / "job" / "step").mkdir(parents=True)
    for name, text in (("job/memory.max", "4096"), ("job/step/memory.max", "max"), ("member", "0::/job/step")):
        (tmp_path / name).write_text(text)
    assert cgroup_memory_limit(tmp_path, tmp_path / "member") == 4096


@pytest.mark.parametrize(
    ("visible", "gpus", "seen"),
    [("GPU-a,5,7", 2, ["GPU-a,5", "7,GPU-a"]), ("3", 0, ["3", "3"]), (None, 0, ["unset", "unset"])],
)
def test_local_runs_keep_to_the_users_gpus(tmp_path, monkeypatch, visible, gpus, seen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    if visible is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    shares = executors.share_gpus(executors.Resources(1, gpus, 1, 1, None, 10, 2, {}))
    # Each waits for the other, so that they do run at once.
    tell = 'echo "${CUDA_VISIBLE_DEVICES-unset}" >$0; for _ in $(seq 300); do [ -e $1 ] && exit; sleep 0.1; done'
    tasks = [partial(subprocess.run, ["bash", "-c", tell, *names], cwd=tmp_path) for names in ("ab", "ba")]
    assert executors.run_locally(tasks, 1, shares, tmp_path / "logs") == [None, None]
    assert [(tmp_path / name).read_text().strip() for name in "ab"] == seen


def test_more_gpus_than_the_user_allows_are_refused(tmp_path, monkeypatch, run):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    code, _, said = run("submit", "a1", "--local", "--gpus", 2, "--out", tmp_path / "runs")
    assert code == 2 and "CUDA_VISIBLE_DEVICES names 1" in said and not list(tmp_path.iterdir())


def test_without_the_signals_of_posix_submit_imports_and_refuses(tmp_path):
    script = """
import signal, sys
del signal.SIGUSR1, signal.SIGUSR2, signal.SIGKILL
import legged_amp.cluster.executors, legged_amp.cluster.plan
from legged_amp.cli.main import main
import legged_amp.cli.dispatch
assert main(["submit", "a1", "--dry-run"]) == 0
sys.platform = "win32"
sys.exit(main(["submit", "a1", "--local"]))"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "On Windows use train" in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--env.num_envs 262144 --ppo.steps 4096", "Lower env.num_envs, or"),
        ("--env.num_envs 512 --ppo.steps 4096", "Lower env.num_envs or lower ppo.steps, or"),
        ("--env.num_envs 512 --ppo.steps 4096 --amp.replay_size 5000000", "env.num_envs and lower amp.replay_size"),
    ],
)
def test_a_memory_refusal_names_only_settings_that_can_help(tmp_path, monkeypatch, run, words, advice):
    monkeypatch.setattr("legged_amp.training.memory.available_bytes", lambda: 2 * 2**30)
    code, _, said = run("train", "a1", "--out", tmp_path / "run", *FEW_CLIPS, *words.split())
    assert code == 2 and advice in said, said
