"""Nothing harms a run folder, and damage to one is named."""

import errno
import json
import os
import signal
import struct
from pathlib import Path
from shutil import rmtree

import pytest
import torch

from legged_amp.motion_data.formats import native
from legged_amp.runs import checkpoints
from legged_amp.training import saved_run
from tests.support import TINY_FLAGS, logged_iterations


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def resume(folder, iterations=4):
    return ["train", "a1", "--out", folder, "--resume", "--max-iterations", iterations]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def without_results(folder):
    for name in ("policy.onnx", "eval.json", "curves.png"):
        (folder / name).unlink()


def cut_short(path):
    path.write_text(path.read_text().partition("\namp:\n")[0])


DAMAGE = {
    "overwrite policy.onnx": lambda run: rmtree(run / "checkpoints"),
    "overwrite metrics.jsonl": lambda run: (rmtree(run / "checkpoints"), without_results(run)),
    "policy.action_scale = 0.3, not 0.5": lambda run: edit(run / "config.yaml", "_scale: 0.3", "_scale: 0.5"),
    "amp.batch_size = 64, not 512": lambda run: cut_short(run / "config.yaml"),
    "robot.json: differs": lambda run: edit(run / "robot.json", '"kp":60.0', '"kp":20.0'),
    "config.yaml is missing": lambda run: (run / "config.yaml").unlink(),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_run_is_refused_by_name_and_left_as_it_is(moved_run, run, message):
    DAMAGE[message](moved_run)
    before = contents(moved_run)
    code, _, said = run(*resume(moved_run))
    assert code == 2 and message in said and "with --resume" not in said
    assert run("export", moved_run)[0] == 2 and contents(moved_run) == before


def test_free_keys_may_be_edited_and_damaged_rows_are_named_and_kept(moved_run, run, no_export):
    edit(moved_run / "config.yaml", "keep: 2", "keep: 3")
    damaged = b'{"iteration": null}\n\xff[1\n{"iteration": 2, "steps": 1, "seconds": "x"}\n'
    (moved_run / "metrics.jsonl").write_bytes(damaged + (moved_run / "metrics.jsonl").read_bytes())
    code, _, said = run("summarise", moved_run)
    assert code == 0 and "3 damaged row(s)" in said and "line 1, 2, 3" in said
    assert run(*resume(moved_run))[0] == 0 and logged_iterations(moved_run) == [1, 2, 3, 4]
    assert (moved_run / "metrics.damaged.txt").read_bytes() == damaged


def test_a_run_killed_before_its_first_checkpoint_starts_again(moved_run, run, no_export):
    without_results(moved_run)
    next(moved_run.glob("checkpoints/iteration*")).unlink()
    code, _, said = run(*resume(moved_run, 1))
    assert code == 0 and "starts from the beginning" in said and logged_iterations(moved_run) == [1]


def test_a_flipped_bit_in_a_checkpoints_directory_is_noticed_or_harmless(tmp_path):
    checkpoints.save_best_checkpoint(tmp_path, {"weights": torch.arange(64.0)})
    whole = (tmp_path / "best.pt").read_bytes()
    (start,), noticed = struct.unpack("<I", whole[-6:-2]), 0
    for bit in range(8 * start, 8 * len(whole), 3):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        (tmp_path / "best.pt").write_bytes(flipped)
        state = checkpoints.find_best_checkpoint(tmp_path)
        assert state is None or torch.equal(state["weights"], torch.arange(64.0))
        noticed += state is None
    assert noticed > 100


def test_a_checkpoints_keys_are_chosen_names(robot, finished_run):
    def keys(tree):
        branches = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
        return [name for key, branch in branches for name in (*str(key).split("."), *keys(branch))]

    found = keys(checkpoints.load_latest_checkpoint(finished_run / "checkpoints"))
    assert "goal_state" in found and not [key for key in found if key.startswith("_")]


@pytest.mark.parametrize(("signals", "code", "is_new"), [(1, 0, True), (2, 130, False)])
def test_the_policy_and_its_evaluation_are_replaced_together(moved_run, run, monkeypatch, signals, code, is_new):
    def signalled(controller, robot, experiment, figures, path):
        for _ in range(signals):
            signal.raise_signal(signal.SIGINT)
        path.write_bytes(b"new")

    monkeypatch.setattr(saved_run, "export_policy", signalled)
    assert run(*resume(moved_run))[0] == code
    assert ((moved_run / "policy.onnx").read_bytes() == b"new") == is_new
    assert json.loads((moved_run / "eval.json").read_text())["run_iterations"] == 3 + is_new


def test_ctrl_c_while_clips_are_written_leaves_a_run_that_resumes(tmp_path, run, monkeypatch, no_export):
    words, write = [*resume(tmp_path, 1), *TINY_FLAGS, "--motions", "synthetic:stand"], native.write
    with monkeypatch.context() as patch:
        patch.setattr(native, "write", lambda *arguments: (signal.raise_signal(signal.SIGINT), write(*arguments)))
        assert run(*words)[0] == 130
    assert run(*words)[0] == 0 and logged_iterations(tmp_path) == [1]


@pytest.mark.parametrize("name", ["clips", "000-", "config.yaml", "metrics.jsonl"])
def test_a_full_disk_is_no_mistake_of_the_users(tmp_path, run, monkeypatch, name):
    def failing(real):
        def call(path, *arguments, **options):
            if name in path.name:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
            return real(path, *arguments, **options)

        return call

    for method in ("mkdir", "replace"):
        monkeypatch.setattr(Path, method, failing(getattr(Path, method)))
    code, _, said = run(*resume(tmp_path, 1), *TINY_FLAGS, "--motions", "synthetic:stand")
    assert code == 1 and "No space left" in said


@pytest.mark.parametrize(
    ("flags", "what"),
    [
        (["--amp.learning_rate", "1e30"], "discriminator diverged"),
        (["--ppo.learning_rate", "1e30"], "actor diverged"),
        (["--reward.terms", "{power: -1e300}"], "reward term 'power' is -inf"),
        (["--reward.terms", "{power: -1e30}"], "loss diverged"),
    ],
)
def test_divergence_stops_the_run_and_is_named(tmp_path, run, flags, what):
    code, _, said = run(*resume(tmp_path), *TINY_FLAGS, *flags, "--motions", "synthetic:stand")
    assert code == 1 and what in said and not list(tmp_path.glob("checkpoints/*"))


def test_divergence_keeps_the_last_good_checkpoint(moved_run, run, monkeypatch):
    monkeypatch.setattr(torch.optim.Adam, "step", lambda self: self.param_groups[0]["params"][0].data.fill_(torch.inf))
    before = contents(moved_run / "checkpoints"), (moved_run / "policy.onnx").read_bytes()
    code, _, said = run(*resume(moved_run))
    assert code == 1 and "diverged" in said and "iteration_0000003.pt" in said
    assert (contents(moved_run / "checkpoints"), (moved_run / "policy.onnx").read_bytes()) == before
