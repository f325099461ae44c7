"""Real processes, on loopback."""

import shlex
import shutil
import subprocess
import sys

import pytest
import torch
import torch.distributed as dist

from legged_amp.errors import RankError
from legged_amp.runs.checkpoints import load_latest_checkpoint
from legged_amp.runs.metrics import read_metrics
from legged_amp.training.ranks import Ranks
from tests.support import FEW_CLIPS, TINY_FLAGS, checkpoint_hash, logged_iterations

PYTHON = shlex.quote(sys.executable)
TORCHRUN = f"{PYTHON} -m torch.distributed.run --master-addr 127.0.0.1"
TRAIN = "-m legged_amp train a1 --resume"
# Two ranks by hand, so that each one's own exit code is seen.
BY_HAND = "export WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=29500"
UNTIL_TRAINING = "until [ -s run/metrics.jsonl ]; do kill -0 $first || exit 9; sleep 0.1; done"


def shell(on_loopback, folder, script):
    return subprocess.run([*on_loopback, "bash", "-c", script], cwd=folder, capture_output=True, text=True, timeout=400)


@pytest.mark.system
def test_two_ranks_agree_resume_exactly_as_two_nodes_and_go_on_as_one(tmp_path, on_loopback, run, no_export):
    every = "--max-iterations 8 --checkpoint.interval_seconds 0.001 --checkpoint.keep 9 "
    every += shlex.join([*TINY_FLAGS, *FEW_CLIPS])
    done = shell(on_loopback, tmp_path, f"{TORCHRUN} --nproc-per-node 2 {TRAIN} --out whole {every}")
    assert done.returncode == 0 and done.stdout.count("Every measure") == done.stderr.count("with 2 ranks") == 1, (
        done.stderr
    )
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    first, second = load_latest_checkpoint(whole / "checkpoints")["ranks"]
    assert first["hash"] == second["hash"] and not torch.equal(first["env"]["simulator"], second["env"]["simulator"])
    assert (
        len(list(whole.glob("events.*"))) == 1 and read_metrics(whole / "metrics.jsonl")[-1]["steps"] == 2 * 8 * 6 * 8
    )

    shutil.copytree(whole, broken)
    for path in sorted(broken.glob("checkpoints/iteration*"))[3:]:
        path.unlink()
    node = f"{TORCHRUN} --nnodes 2 --node-rank {{}} {TRAIN} --out broken"
    done = shell(on_loopback, tmp_path, f"{node.format(1)} & {node.format(0)} && wait $!")
    assert done.returncode == 0 and "at iteration 3" in done.stderr, done.stderr
    assert checkpoint_hash(broken) == checkpoint_hash(whole)

    code, _, said = run("train", "a1", "--out", broken, "--resume", "--max-iterations", 9)
    assert code == 0 and "ranks 2 to 1" in said and logged_iterations(broken) == [*range(1, 10)]


@pytest.mark.system
def test_two_ranks_learn_through_one_world_model(tmp_path, on_loopback):
    flags = shlex.join([*TINY_FLAGS, "--task", "track", "--motions", "synthetic:stand", "--max-iterations", "3"])
    done = shell(on_loopback, tmp_path, f"{TORCHRUN} --nproc-per-node 2 {TRAIN} --out run {flags}")
    assert done.returncode == 0, done.stderr
    first, second = load_latest_checkpoint(tmp_path / "run" / "checkpoints")["ranks"]
    assert first["hash"] == second["hash"]
    assert not torch.equal(*(rank["transitions"]["tensors"]["state"] for rank in (first, second)))


@pytest.mark.system
def test_a_signal_to_one_rank_stops_both_and_a_stalled_rank_ends_the_other(tmp_path, on_loopback, finished_run):
    shutil.copytree(finished_run, tmp_path / "run")
    start = (
        f": > run/metrics.jsonl; for RANK in 0 1; do first=$last; RANK=$RANK {PYTHON} {TRAIN} --out run "
        f"--max-minutes 5 --ranks.timeout_seconds $1 & last=$!; done; {UNTIL_TRAINING}"
    )
    done = shell(
        on_loopback,
        tmp_path,
        f"{BY_HAND}; start() {{ {start}; }}; "
        "start 60; kill -USR1 $last; wait $first; echo $?; wait $last; echo $?; "
        "start 3; kill -STOP $last; wait $first; echo $?; kill -CONT $last; wait $last; echo $?",
    )
    assert done.stdout.split() == ["138", "138", "1", "1"], done.stderr
    assert "ranks 1 to 2" in done.stderr and done.stderr.count("has lost the others") == 2
    assert "Traceback" not in done.stderr


def test_ranks_that_cannot_meet_are_told_the_address(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.delenv("MASTER_PORT", raising=False)
    with pytest.raises(RankError, match=r"could not meet .* 127.0.0.1, MASTER_PORT unset"), Ranks().joined():
        pass


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (dist.DistBackendError("NCCL error: invalid usage\nDuplicate GPU"), RankError, "NCCL_DEBUG.*Duplicate GPU"),
        (dist.DistBackendError("NCCL: remote process exited"), RankError, "lost the others"),
        (dist.DistError("Something new"), RankError, "failed in torch.distributed"),
        (ValueError("Timed out, but ours"), ValueError, "^Timed out, but ours"),
    ],
)
def test_a_failure_among_ranks_is_called_what_it_is(monkeypatch, error, kind, message):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(dist, "rendezvous", lambda *_, **__: iter([[None]]))
    monkeypatch.setattr(Ranks, "_form_group", lambda *_: None)
    with pytest.raises(kind, match=message), Ranks().joined():
        raise error
