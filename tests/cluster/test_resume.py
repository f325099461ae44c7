"""A run that is stopped, however rudely, ends as one that never was."""

import errno
import itertools
import signal
import subprocess
from pathlib import Path

import pytest

from legged_amp.runs import checkpoints
from legged_amp.training import memory, recorder
from legged_amp.training.status import Stopper
from tests.support import COMMAND, FEW_CLIPS, TINY_FLAGS, checkpoint_hash, logged_iterations, wait_for

HARD = [
    "go2-rough",
    "--robust",
    "--terrain.levels",
    2,
    "--env.episode_seconds",
    0.5,
    "--amp.spectral_norm",
    *TINY_FLAGS,
]
HARD += [
    "--warm_start.steps",
    50,
    "--amp.replay_size",
    100,
    "--commands.forward",
    0.4,
    0.6,
    "--commands.sideways",
    0,
    0,
]


pytestmark = pytest.mark.usefixtures("no_export")


@pytest.mark.system
def test_stops_in_the_warm_start_and_later_change_no_bit(tmp_path, run, monkeypatch):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    assert run("train", *HARD, "--out", whole, "--max-iterations", 20)[0] == 0
    synchronize, calls = Stopper.synchronize, itertools.count()

    def synchronize_after_signals(stopper, *arguments, **options):
        if next(calls) in (1, 12, 25):
            signal.raise_signal(signal.SIGUSR1)
        return synchronize(stopper, *arguments, **options)

    monkeypatch.setattr(Stopper, "synchronize", synchronize_after_signals)
    words = ["train", *HARD, "--out", broken, "--max-iterations", 20, "--resume"]
    stops = [(run(*words)[0], len(logged_iterations(broken))) for _ in range(4)]
    assert [code for code, _ in stops] == [138, 138, 138, 0] and 0 == stops[0][1] < stops[1][1] < stops[2][1] < 20
    assert checkpoint_hash(broken) == checkpoint_hash(whole) and logged_iterations(broken) == [*range(1, 21)]


@pytest.mark.system
def test_a_kill_and_a_cut_checkpoint_change_no_bit(tmp_path, run):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    words = ["train", "a1", *TINY_FLAGS, "--checkpoint.interval_seconds", "0.2", "--eval.interval", "0", "--resume"]
    words += FEW_CLIPS
    job = subprocess.Popen([*COMMAND, *words, "--out", broken, "--max-iterations", "9999"])
    try:
        wait_for(lambda: len(list(broken.glob("checkpoints/iteration*"))) >= 2, job)
    finally:
        job.kill()
        job.wait()
    newest = max(broken.glob("checkpoints/iteration*"))
    newest.write_bytes(newest.read_bytes()[:5000])
    last = logged_iterations(broken)[-1] + 2
    code, _, said = run(*words, "--out", broken, "--max-iterations", last)
    assert code == 0 and "damaged" in said and "last good checkpoint" in said and "are run again" in said
    assert run(*words, "--out", whole, "--max-iterations", last)[0] == 0
    assert checkpoint_hash(broken) == checkpoint_hash(whole) and logged_iterations(broken) == [*range(1, last + 1)]
    assert not list(broken.rglob("*.partial")) and (broken / "checkpoints" / "best.pt").exists()


def test_a_signal_does_not_wait_for_an_evaluation(moved_run, run, monkeypatch):
    steps, evaluate = [], recorder.Evaluator.evaluate

    def signalled(evaluator, controller, episodes, before_step, is_quick):
        signal.raise_signal(signal.SIGINT)
        return evaluate(evaluator, controller, episodes, lambda step: (steps.append(step), before_step(step)))

    monkeypatch.setattr(recorder.Evaluator, "evaluate", signalled)
    assert run("train", "a1", "--out", moved_run, "--resume", "--max-iterations", 9, "--eval.interval", 4)[0] == 130
    assert steps == [0] and logged_iterations(moved_run) == [1, 2, 3, 4]
    assert checkpoints.load_latest_checkpoint(moved_run / "checkpoints")["progress"]["iteration"] == 4


def test_a_full_disk_leaves_the_last_good_checkpoint(moved_run, run, monkeypatch):
    write, words = Path.write_bytes, ["train", "a1", "--out", moved_run, "--resume", "--max-iterations", 4]

    def until_full(path, data):
        if "iteration_" not in path.name:
            return write(path, data)
        write(path, data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", until_full)
        code, _, said = run(*words)
    assert code == 1 and "No space left" in said and "last good checkpoint is iteration_0000003.pt" in said
    code, _, said = run(*words)
    assert code == 0 and "at iteration 3" in said and logged_iterations(moved_run) == [1, 2, 3, 4]


def test_a_folder_that_was_left_half_made_starts_again(tmp_path, run):
    (tmp_path / "clips").mkdir()
    words = ["train", "a1", "--out", tmp_path, "--resume", "--max-iterations", 1, *TINY_FLAGS]
    assert run(*words)[0] == 2  # the user's own clips
    (tmp_path / ".unfinished").touch()
    assert run(*words)[0] == 0 and not (tmp_path / ".unfinished").exists()


def test_total_minutes_count_across_resumes(moved_run, run):
    code, _, said = run("train", "a1", "--out", moved_run, "--resume", "--max-total-minutes", 1e-5)
    assert code == 0 and "already reached" in said and logged_iterations(moved_run) == [1, 2, 3]


@pytest.mark.parametrize(
    ("words", "key"),
    [(["--env.num_envs", 200_000], "env.num_envs"), (["--amp.replay_size", 9_000_000], "amp.replay_size")],
)
def test_a_run_that_cannot_fit_is_refused_with_the_setting(tmp_path, run, monkeypatch, words, key):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**31)
    code, _, said = run("train", "a1", "--out", tmp_path / "run", *words)
    assert code == 2 and f"Lower {key}" in said and not (tmp_path / "run").exists()
