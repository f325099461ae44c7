import json
import random
import runpy
import shlex
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import legged_amp as la
from legged_amp.cli.dispatch import build_parser
from legged_amp.cli.settings import read_overrides
from legged_amp.envs.reward_terms import PENALTIES
from legged_amp.robots.spec import find_spec
from legged_amp.runs.checkpoints import load_latest_checkpoint
from legged_amp.tasks.names import ADDED_TASKS
from tests.mocap import walking_person
from tests.support import REPOSITORY, TINY_FLAGS, checkpoint_hash

TINY = read_overrides(build_parser().parse_args(["train", "a1", *TINY_FLAGS]))
TINY |= {"eval.commands": [[0.8, 0, 0]], "amp.stretch_clips": False}


def process_state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)]
    draws = random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().numpy().tobytes()
    return handlers, draws, torch.get_num_threads()


def test_training_twice_is_silent_alike_and_leaves_the_process_as_it_was(tmp_path, trot, capfd, no_export):
    torch.set_num_threads(2)
    before, rows = process_state(), []
    train = partial(la.train, "a1", motions=[trot], amp={"frames": 3}, **TINY)
    first = train(out=tmp_path / "a", max_iterations=2)
    second = train(out=tmp_path / "b", callback=lambda row: rows.append(torch.rand(1)) or row["iteration"] == 2)
    assert la.evaluate(first)["fall_rate"] == first.evaluation()["fall_rate"]
    assert process_state() == before and capfd.readouterr() == ("", "")
    assert checkpoint_hash(first.path) == checkpoint_hash(second.path) and len(rows) == len(second.metrics()) == 2
    assert second.evaluation()["training"]["iteration"] == 2 and first.settings()["amp"]["frames"] == 3
    assert np.array_equal(first.clips()[0].joint_pos, trot.joint_pos)
    with pytest.raises(la.LeggedAmpError, match="cannot be resumed"):
        train(out=first, resume=True, motions=[la.edit_clip(trot, mirror=True)])
    with pytest.raises(la.LeggedAmpError, match="was given from Python"):
        la.train(first.path / "config.yaml", out=tmp_path / "c")


def test_neither_ctrl_c_nor_a_faulty_callback_loses_the_run(tmp_path, trot, no_export):
    train = partial(la.train, "a1", motions=trot, out=tmp_path, resume=True, max_iterations=9, **TINY)
    with pytest.raises(KeyboardInterrupt):
        train(callback=lambda row: row["iteration"] == 1 and signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyError, match="absent"):
        train(callback=lambda row: row["absent"])
    assert [row["iteration"] for row in la.load_run(tmp_path).metrics()] == [1, 2]


def test_a_callbacks_keyboard_interrupt_writes_a_checkpoint(tmp_path, trot, no_export):
    def interrupt(row):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        la.train("a1", motions=trot, out=tmp_path, max_iterations=9, callback=interrupt, **TINY)
    assert load_latest_checkpoint(tmp_path / "checkpoints")["progress"]["iteration"] == 1


def test_a_second_thread_is_refused_while_one_trains(tmp_path, trot, no_export):
    train, refusals = partial(la.train, "a1", motions=trot, max_iterations=1, **TINY), []
    with ThreadPoolExecutor(1) as other:
        train(
            out=tmp_path / "a",
            callback=lambda row: refusals.append(other.submit(train, out=tmp_path / "b").exception()),
        )
    assert "Another thread" in str(refusals[0]) and not (tmp_path / "b").exists()


def test_a_reward_term_that_is_not_a_number_is_named(tmp_path, trot, monkeypatch):
    monkeypatch.setitem(PENALTIES, "power", lambda robots: torch.nan * robots.height)
    with pytest.raises(la.LeggedAmpError, match="reward term 'power' is nan"):
        la.train("a1", motions=trot, out=tmp_path, reward={"terms": {"torques": -1e-5, "power": -1}}, **TINY)


def test_clips_are_edited_saved_read_and_carried_over(tmp_path, trot):
    short = la.edit_clip(trot, trim=(1, 2), resample=30, label="trot", weight=2)
    for name in ("a.npz", "a.txt"):
        la.save_clip(short, tmp_path / "new" / name)
        assert np.allclose(la.load_clip(tmp_path / "new" / name, robot="a1").joint_pos, short.joint_pos, atol=1e-4)
    moved = la.retarget(short, robot="go2")
    assert (short.duration, moved.robot, moved.label, moved.weight) == (1, "go2", "trot", 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda clip, run: la.train("a1", amp={"frame": 3}), "^arguments: .*Did you mean 'amp.frames'"),
        (lambda clip, run: la.train("go2", motions=[clip]), "robot 'a1', not of 'go2'"),
        (lambda clip, run: la.train("a1", out=run), "already holds a run"),
        (lambda clip, run: la.evaluate(run, policy={"clock": False}), "belongs to training"),
        (lambda clip, run: la.load_run("absent"), "not a run folder"),
        (lambda clip, run: la.load_clip("absent.npz"), "absent.npz"),
        (lambda clip, run: la.load_clip("absent.npz", seed=1), "no bearing"),
        (lambda clip, run: la.save_clip(clip, run / "config.yaml"), "already exists"),
        (lambda clip, run: la.edit_clip(clip, smooth=-1), "smooth"),
        (lambda clip, run: la.edit_clip(replace(clip, robot="mine"), mirror=True), "Give its spec as robot="),
        (lambda clip, run: la.register_task("velocity", abs, success=abs), "built-in task"),
    ],
)
def test_a_mistake_is_our_error_and_writes_nothing(tmp_path, monkeypatch, trot, finished_run, call, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(la.LeggedAmpError, match=message):
        call(trot, finished_run)
    assert not list(tmp_path.iterdir())


def test_advice_for_a_spec_file_can_be_pasted(tmp_path, monkeypatch, trot, run):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my dog.yaml").write_text(find_spec("go2").read_text().replace("name: go2", "name: mine"))
    la.save_clip(la.edit_clip(trot, trim=(0, 1)), "it's.npz")
    with pytest.raises(la.LeggedAmpError, match="--source-robot a1") as refusal:
        la.load_clip("it's.npz", robot="my dog.yaml")
    assert run(*shlex.split(str(refusal.value).partition("use: legged-amp")[2]), "--no-plot")[0] == 0
    assert la.load_clip("it's-retargeted.npz", robot="my dog.yaml").robot == "mine"


def test_a_registered_task_is_trained_examined_and_exported(tmp_path, monkeypatch):
    monkeypatch.setitem(ADDED_TASKS, "height", None)  # so that it is forgotten afterwards
    la.register_task(
        "height",
        lambda robots: torch.exp((robots.height - robots.command[:, 0]).abs() / -0.03),
        success=lambda robots: robots.command[:, 0] > 0.25,
        commands=lambda count, device: torch.tensor([[0.2], [0.3]], device=device).repeat(count, 1)[:count],
    )
    run = la.train("a1", task="height", motions="synthetic:stand", out=tmp_path, max_iterations=2, **TINY)
    assert run.evaluation()["success_rate"] == 0.5 and 0 < run.evaluation()["task_reward"] < 1
    assert run.policy().metadata["task"] == "height" and not run.settings()["mirror"]
    assert run.policy().step([0, 0, 0], [0, 0, -1], [0.25], np.zeros(12), np.zeros(12)).shape == (12,)
    assert run.policy().metadata["exam"] == {"passed": False, "criteria": {"success": False, "limbs": True}}
    assert run.policy().metadata["robust"] is False


@pytest.mark.system
def test_the_notebook_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk.bvh").write_text(walking_person(seconds=2))
    monkeypatch.setattr(sys, "argv", ["notebook.py", "walk.bvh", "g1", "2"])
    monkeypatch.setattr(la, "train", partial(la.train, **TINY), raising=False)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    runpy.run_path(str(REPOSITORY / "examples" / "notebook.py"))
    assert "Joint targets" in capsys.readouterr().out and len(list(tmp_path.glob("runs/*/notebook.png"))) == 1


def test_importing_the_package_loads_no_library():
    script = "import json, sys, legged_amp; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert not {"numpy", "torch", "pydantic", "mujoco"} & set(loaded)
