"""The folder for a Unitree robot, in its own process, with the policy that comes with the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from legged_amp.cli.main import main
from legged_amp.deploy.unitree import run_policy
from legged_amp.robots.loading import load_robot
from legged_amp.training.pretrained import SHIPPED
from tests.deploy.driving import RUN, STAND, stick_for, with_stand_in, with_unitrees_simulator

END = {"signal": "SIGTERM"}
pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def go2():
    return load_robot("go2")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unitree")
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("LEGGED_AMP_CACHE", str(folder / "cache"))
        assert (
            main(
                [
                    "export",
                    "pretrained:go2",
                    "--target",
                    "unitree",
                    "--out",
                    str(folder / "for the robot"),
                    "--allow-unsafe",
                ]
            )
            == 0
        )
    return folder / "for the robot"


def edited(exported, folder, weight=None, **facts):
    model = onnx.load(exported / "policy.onnx")
    (entry,) = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | facts)
    if weight is not None:
        largest = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
        largest.raw_data = np.full(len(largest.raw_data) // 4, weight, np.float32).tobytes()
    onnx.save(model, folder / "policy.onnx")
    return ["--policy", folder / "policy.onnx"]


def check_the_whole_sequence(drive_with):
    walk, turn = [stick_for(1.0, 1.8), 0, 0], [0, 0, stick_for(0.8, 1.0)]
    events = [[5.5, {"sticks": walk}], [9, {"sticks": turn}], [12.5, {"sticks": [0, 0, 0]}], [15, {"press": "B"}]]
    drive = drive_with([*RUN, *events, [17, END]])
    assert drive.code == 143, drive.said
    assert not drive.between(0, 0.3, "kp").any() and drive.between(0, 1.5, "height").max() < 0.18
    assert drive.between(4.4, 15, "height").min() > 0.22 and drive.between(0, 15, "tilt").max() < 15
    assert np.diff(drive.between(0.5, 4.5, "height")).max() < 0.02 * 0.4  # m/s, as it rises
    for start, wanted in ((7, (1.0, 0, 0)), (10.5, (0, 0, 0.8)), (13.5, (0, 0, 0))):
        twist = [drive.between(start, start + 1.5, key).mean() for key in ("forward", "left", "turn")]
        assert twist == pytest.approx(wanted, abs=0.2)
    assert drive.is_damped_from(15.2) and drive.truth["height"][-1] < 0.16
    return drive


def test_it_stands_walks_turns_stops_and_damps_on_the_stand_in(exported, go2, tmp_path):
    drive = check_the_whole_sequence(lambda events: with_stand_in(exported, tmp_path, go2, events))
    assert drive.truth["calls"].tolist() == ["domain 0 on lo", "stand down", "release"] and not drive.truth["rejected"]


def test_it_does_the_same_in_unitrees_simulator(exported, go2, tmp_path, on_loopback):
    if not (sources := os.environ.get("LEGGED_AMP_UNITREE")):
        pytest.skip("LEGGED_AMP_UNITREE does not name a folder with Unitree's SDK and simulator")
    check_the_whole_sequence(
        lambda events: with_unitrees_simulator(exported, tmp_path, go2, events, Path(sources), on_loopback)
    )


@pytest.mark.parametrize(
    ("event", "code", "cause"),
    [
        ({"press": "select"}, 143, "stop button"),
        ({"roll": 1.2}, 143, "tilts"),
        ({"silence": True}, 1, "no state"),
        ({"rate_error": "nan"}, 1, "not finite"),
        ({"stall": 0.08}, 1, "late"),
        ({"signal": "SIGINT"}, 130, "Stopped"),
        ({"signal": "SIGHUP"}, 129, "Stopped"),
        ({"error": True}, 1, "a fault in the SDK"),
    ],
)
def test_it_goes_to_damping(exported, go2, tmp_path, event, code, cause):
    ending = [[5.5, END]] * (code == 143)
    drive = with_stand_in(exported, tmp_path, go2, [*RUN, [5, event], *ending])
    assert drive.code == code and cause in drive.said, drive.said
    assert drive.between(4.9, 5, "kp").min() == 25 and drive.is_damped_from(5.15) and not drive.truth["rejected"]


def test_a_target_that_is_not_finite_is_never_sent(exported, go2, tmp_path):
    drive = with_stand_in(exported, tmp_path, go2, [*RUN, [6, END]], edited(exported, tmp_path, weight=np.nan))
    assert drive.code == 1 and "target is not finite" in drive.said and drive.is_damped_from(4.7)
    assert not drive.truth["rejected"]


def test_a_policy_that_gets_up_runs_on_when_it_tilts(exported, go2, tmp_path):
    words = edited(exported, tmp_path, gets_up=True)
    drive = with_stand_in(exported, tmp_path, go2, [[0.2, {"press": "A"}], [0.5, {"roll": 1.5}], [1, END]], words)
    assert drive.between(0.5, 1, "tilt").max() > 70 and drive.between(0.3, 1, "kp").min() == 25


def test_buttons_out_of_turn_do_nothing(exported, go2, tmp_path):
    early = [[0.5, {"press": "A"}], [1, {"hold": None}], [1.2, {"press": "start"}], [2, {"press": "A"}]]
    drive = with_stand_in(exported, tmp_path, go2, [[-1, {"hold": "start"}], *early, [2.5, END]], built_in="")
    modes = {row["mode"] for row in drive.rows if row["seconds"] < 1.2}, drive.rows[-1]["mode"]
    assert modes == ({"passive"}, "standing")


@pytest.mark.parametrize(
    ("facts", "settings", "words", "cause"),
    [
        ({"robot": "a1"}, {}, [], "for 'a1', not for 'go2'"),
        ({}, {}, ["--robot", "g1"], "for 'go2', not for 'g1'"),
        ({}, {"family": "unitree_hg"}, [], "No state comes"),
        ({"format_version": 2}, {}, [], "another release"),
        ({}, {"built_in": None}, [], "--simulator"),
        ({}, {}, ["--interface", "no-such"], "no network interface"),
    ],
)
def test_it_refuses_before_it_sends_anything(exported, go2, tmp_path, facts, settings, words, cause):
    drive = with_stand_in(exported, tmp_path, go2, STAND, [*edited(exported, tmp_path, **facts), *words], **settings)
    assert drive.code == 2 and cause in drive.said and "Traceback" not in drive.said, drive.said
    assert not len(drive.truth.get("seconds", [])) and "release" not in drive.truth.get("calls", [])


def test_it_stands_alone_and_never_guesses_the_interface(exported):
    assert sorted(path.name for path in exported.iterdir()) == ["README.md", "policy.onnx", "run_policy.py"]
    bare = "import runpy, sys; sys.modules.update(legged_amp=None, torch=None, unitree_sdk2py=None); sys.argv.pop(0); "
    bare += "runpy.run_path(sys.argv[0], run_name='__main__')"

    def said(*words):
        done = subprocess.run(
            [sys.executable, "-c", bare, exported / "run_policy.py", *words], capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    assert said("--help")[0] == 0
    for words, cause in (([], "--interface"), (["--interface", "lo"], "SDK is not installed")):
        code, text = said("--robot", "go2", *words)
        assert code == 2 and cause in text


def test_sticks_give_commands_within_the_trained_ranges(exported, tmp_path):
    edited(exported, tmp_path, command_ranges=[[0.4, 1.2], [0, 0], [-0.5, 1]])
    policy = run_policy.Policy(tmp_path / "policy.onnx", "go2")
    for sticks, command in (
        ((0.09, -0.09, 0.05), (0, 0, 0)),
        ((5, 1, -1), (1.2, 0, -0.5)),
        ((0.2, 0, 0), (0.4, 0, 0)),
        ((-1, 1, 0), (0, 0, 0)),
    ):
        assert policy.command(sticks) == pytest.approx(command)


def test_the_g1s_machine_type_is_echoed_and_checked(g1_track_run, g1, tmp_path, run):
    code, _, said = run("export", g1_track_run, "--target", "unitree", "--out", tmp_path / "g1", "--allow-unsafe")
    assert code == 0 and "--robust" in said
    assert "--robust" in (tmp_path / "g1" / "README.md").read_text()
    events = [[0, {"harness": 1.0}], *STAND, [3, {"press": "A"}], [4, {"press": "A"}], [5, END]]
    drive = with_stand_in(tmp_path / "g1", tmp_path, g1, events, machine=15)
    running = np.array([row["targets"] for row in drive.rows if row["mode"] == "running"])
    assert drive.code == 143 and not drive.truth["rejected"] and drive.said.count("Running") == 1
    assert running[-30:].std(0).max() > 0.05  # the clip goes on by itself
    drive.log.unlink()
    assert "machine type is 4" in with_stand_in(tmp_path / "g1", tmp_path, g1, events, machine=4).said


def test_styles_change_on_a_button(styled_run, go2, tmp_path):
    words = edited(styled_run, tmp_path, robot="go2")  # the A1 has the same joints
    events = [*RUN, [4.9, {"sticks": [1, 0, 0]}], [5, {"press": "X"}], [5.3, END]]
    drive = with_stand_in(Path(run_policy.__file__).parent, tmp_path, go2, events, words)
    assert (
        "Style: 'trot'" in drive.said
        and [row["style"] for row in drive.rows][::250] == [0, 0]
        and drive.rows[-1]["style"] == 1
    )


def test_export_refuses_other_robots_and_keeps_what_is_there(finished_run, exported, tmp_path, run):
    code, _, said = run("export", finished_run, "--target", "unitree", "--out", tmp_path / "a1")
    assert code == 2 and "'a1'" in said and not (tmp_path / "a1").exists()
    code, _, said = run("export", "pretrained:go2", "--target", "unitree", "--out", exported, "--allow-unsafe")
    assert code == 2 and "--overwrite" in said
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) < 1e6


@pytest.mark.parametrize("hung", [True, False])
def test_a_replay_finds_the_joint_that_differs(exported, go2, tmp_path, run, hung):
    def seize(scene):
        scene.joint("RL_calf_joint").frictionloss = 6

    events = [[0, {"harness": hung * 1.0}], *RUN, [4.7, {"sticks": [0.3, 0, 0]}], [7, END]]
    drive = with_stand_in(exported, tmp_path, go2, events, edit=seize)
    code, printed, _ = run("replay", drive.log, *["--hung"] * hung)
    (first, most), (_, next_most) = [line.split()[:2] for line in printed.splitlines()[1:3]]
    assert code == 0 and first == "RL_calf_joint" and float(most) > 1.2 * float(next_most), printed
    assert drive.log.with_suffix(".png").stat().st_size > 10_000


def test_a_stored_log_is_replayed_and_a_damaged_one_is_refused(tmp_path, run):
    log = Path(shutil.copy(Path(__file__).parent.parent / "stored" / "unitree_log_1.jsonl", tmp_path))
    lines = log.read_text().splitlines()
    for text, wanted, cause in (
        ("\n".join(lines)[:-40], 0, "cut off"),
        ("\n".join(lines[1:]), 2, "not a log"),
        ("\n".join(lines + lines[1:]), 2, "time jumps"),
        ("\n".join([*lines[:3], lines[3].replace('"targets": [', '"targets": [0, '), *lines[4:]]), 2, "line 4"),
        ("\n".join([*lines[:3], "[" * 9999, *lines[4:]]), 2, "line 4"),
    ):
        log.write_text(text)
        code, _, said = run("replay", log, "--overwrite")
        assert code == wanted and cause in said
