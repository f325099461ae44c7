"""The folder for a Unitree robot, in its own process, with the policy that comes with the package."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from hypothesis import given
from hypothesis import strategies as st

from legged_amp import LeggedAmpError
from legged_amp.deploy.unitree import run_policy
from legged_amp.deploy.unitree.folder import write_unitree_folder
from legged_amp.robots.loading import load_robot
from legged_amp.runs.location import SHIPPED
from tests.deploy.driving import RUN, STAND, stick_for, with_stand_in, with_unitrees_simulator

STORED = Path(__file__).parents[1] / "stored"
END = {"signal": "SIGTERM"}
FIT = {"robust": True, "exam": {"passed": True, "criteria": {"course": True}}}
GETS_UP = {"gets_up": True, "exam": {"passed": True, "criteria": {"get_up": True}}}
AT_ONCE = [[0.1, {"press": "A"}]]  # of a policy that gets up, which spares the seconds of standing up
pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def go2():
    return load_robot("go2")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unitree")
    write_unitree_folder(edited(SHIPPED / "go2", folder, **FIT), folder / "for the robot")
    return folder / "for the robot"


@pytest.fixture
def drive(exported, go2, tmp_path):
    """The Go2 on the stand-in, with ``facts`` changed in its policy's metadata."""

    def drive(events, facts=None, words=(), **settings):
        policy = edited(exported, tmp_path, **facts or {})
        return with_stand_in(exported, tmp_path, go2, events, ["--policy", policy, *words], **settings)

    return drive


@pytest.fixture
def drive_g1(exported, tmp_path):
    """A hung G1, whose policy holds the joints where they are."""

    def drive(events, words=(), name="g1", **settings):
        robot = load_robot(name)
        sizes = {"base_ang_vel": 3, "projected_gravity": 3, "command": 3, "state": 1}
        sizes |= dict.fromkeys(("joint_pos", "joint_vel"), len(robot.joints))
        model = onnx.parser.parse_model(
            f"""<ir_version: 8, opset_import: ["": 18]>
            hold ({", ".join(f"float[1, {size}] {port}" for port, size in sizes.items())})
            => (float[1, {len(robot.joints)}] joint_targets, float[1, 1] next_state)
            {{ joint_targets = Identity(joint_pos) next_state = Identity(state) }}"""
        )
        facts = {"format_version": 1, "robot": name, "joint_names": robot.joint_names, "control_dt": 0.02, **FIT}
        facts |= {"command_ranges": [[-1, 1]] * 3, "default_joint_pos": robot.per_joint("default")}
        facts |= {gain: robot.per_joint(gain) for gain in ("kp", "kd")}
        onnx.helper.set_model_props(model, {"legged_amp": json.dumps(facts)})
        onnx.save(model, tmp_path / "policy.onnx")
        write_unitree_folder(tmp_path / "policy.onnx", tmp_path / name, overwrite=True)
        return with_stand_in(tmp_path / name, tmp_path, robot, [[-1, {"harness": 1.0}], *events], words, **settings)

    return drive


def edited(source, folder, weight=None, **facts):
    """A fact that is None is left out."""
    model = onnx.load(source / "policy.onnx")
    (entry,) = model.metadata_props
    entry.value = json.dumps({k: v for k, v in (json.loads(entry.value) | facts).items() if v is not None})
    if weight is not None:
        largest = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
        largest.raw_data = np.full(len(largest.raw_data) // 4, weight, np.float32).tobytes()
    onnx.save(model, folder / "policy.onnx")
    return folder / "policy.onnx"


def calf(**state):
    return {"motors": {"RL_calf_joint": state}}


def knee(**state):
    return {"motors": {"left_knee_joint": state}}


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


def test_it_stands_walks_turns_stops_and_damps_on_the_stand_in(drive):
    done = check_the_whole_sequence(drive)
    assert done.truth["calls"][0] == "domain 0 on lo" and done.calls == ["stand down", "release"]
    assert not done.truth["rejected"] and not re.search("UNSAFE|Warning|time-out", done.said)
    assert [done.between(1, 4, gain).min() for gain in ("kp", "kd")] == [80, 5] and done.truth["kd"][0] == 3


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
        (calf(casing=85), 143, "RL_calf_joint has its casing at 85 C"),
        (calf(fault=4), 143, "RL_calf_joint reports the fault 0x4"),
        ({"charge": 20}, 143, "down to 20%"),
        ({"stall": 0.08}, 1, "late"),
        *(({"signal": name}, 128 + getattr(signal, name), "") for name in ("SIGINT", "SIGHUP", "SIGQUIT", "SIGTSTP")),
    ],
)
def test_it_goes_to_damping(drive, event, code, cause):
    done = drive([*AT_ONCE, [0.4, event], *[[0.6, END]] * (code == 143)], GETS_UP)
    assert done.code == code and cause in done.said and "Stopped, with the joints damped" in done.said, done.said
    assert done.between(0.3, 0.4, "kp").min() == 25 and done.is_damped_from(0.55) and not done.truth["rejected"]


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"rate_error": "nan"}, "not finite"),
        ({"error": True}, "a fault in the SDK"),
        ({"rival": True}, "else publishes"),
    ],
)
def test_it_damps_but_does_not_claim_what_it_cannot_see(drive, event, cause):
    done = drive([*AT_ONCE, [0.4, event]], GETS_UP)
    assert done.code == 1 and cause in done.said and done.is_damped_from(0.5) and "damped" not in done.said, done.said


def test_a_robot_that_ignores_the_damping_is_not_called_damped(drive):
    done = drive([*STAND, [3.5, {"deaf": True}], [3.6, END]])
    assert done.code == 1 and "MAY STILL HOLD" in done.said and "damped" not in done.said and done.truth["kp"][-1] == 80


@pytest.mark.parametrize("way", ["unplugged", "unwritable"])
def test_damping_goes_on_until_a_lost_link_is_back(drive, way):
    done = drive([*AT_ONCE, [0.4, {way: True}], [1.5, {"signal": "SIGHUP"}], [3.5, {way: False}]], GETS_UP)
    assert done.between(0.3, 3.5, "kp").min() == 25 and done.is_damped_from(3.55) and done.truth["seconds"][-1] > 5.4
    assert done.code == 1 and done.said.index("link is lost") < done.said.index("damped")


def test_ctrl_c_gives_up_on_a_lost_link_only_once_that_is_known(drive):
    ctrl_c = {"signal": "SIGINT"}
    done = drive([*AT_ONCE, [0.4, {"unplugged": True} | ctrl_c], [0.5, ctrl_c], [3, ctrl_c]], GETS_UP)
    assert done.code == 1 and "MAY STILL HOLD" in done.said and "damped" not in done.said
    assert done.truth["seconds"][-1] == pytest.approx(3, abs=0.1)


def test_a_dead_remote_stops_it_and_a_short_gap_does_not(drive):
    gaps = [[0.4, {"remote_off": True}], [1, {"remote_off": False}], [1.1, {"remote_off": True}]]
    done = drive([*AT_ONCE, *gaps, [4.3, END]], GETS_UP)
    assert "remote has not been heard" in done.said and done.between(0.3, 4, "kp").min() == 25
    assert done.is_damped_from(4.15)


def test_heat_is_logged_is_warned_of_first_and_bars_a_restart(drive):
    heating = [[0.3, calf(casing=76)], [0.6, calf(casing=90)], [0.8, {"press": "start"}], [1.2, {"press": "A"}]]
    done = drive([*AT_ONCE, *heating, [1.5, END]], GETS_UP)
    assert done.said.count("Warning") == 1 and done.said.index("76 C") < done.said.index("90 C")
    assert done.between(0.3, 0.6, "kp").min() == 25 and done.is_damped_from(0.65) and "Standing" not in done.said
    last = done.rows[-1]
    assert (last["casing_celsius"], last["motor_faults"], last["charge"]) == ([35] * 8 + [90, 35, 35, 35], [0] * 12, 80)


def test_a_target_that_is_not_finite_is_never_sent(drive):
    done = drive([*AT_ONCE, [1, END]], GETS_UP | {"weight": np.nan})
    assert done.code == 1 and "target is not finite" in done.said and done.is_damped_from(0)
    assert not done.truth["rejected"]


def test_a_policy_that_passed_get_up_runs_on_when_it_tilts(drive):
    done = drive([*AT_ONCE, [0.5, {"roll": 1.5}], [1, END]], GETS_UP)
    assert done.between(0.5, 1, "tilt").max() > 70 and done.between(0.3, 1, "kp").min() == 25


@pytest.mark.parametrize("exam", [None, {"passed": False, "criteria": {"get_up": False}}])
def test_one_that_was_only_trained_to_get_up_is_called_unsafe_and_stops_when_it_tilts(drive, exam):
    done = drive([*AT_ONCE, *RUN, [4.8, {"roll": 1.2}], [5, END]], {"gets_up": True, "exam": exam})
    assert not done.between(0, 0.3, "kp").any() and done.between(4.7, 4.8, "kp").min() == 25
    assert "tilts" in done.said and done.is_damped_from(4.85)
    assert done.said.index("UNSAFE: The policy") < done.said.index("Press Enter")


def test_buttons_out_of_turn_do_nothing(drive):
    early = [[0.5, {"press": "A"}], [1, {"hold": None}], [1.2, {"press": "start"}], [2, {"press": "A"}]]
    done = drive([[-1, {"hold": "start"}], *early, [2.5, END]], built_in="")
    modes = {row["mode"] for row in done.rows if row["seconds"] < 1.2}, done.rows[-1]["mode"]
    assert modes == ({"passive"}, "standing")


@pytest.mark.parametrize(
    ("at_first", "settings", "cause"),
    [
        ({}, {"facts": {"robot": "a1"}}, "for 'a1', not for 'go2'"),
        ({}, {"words": ["--robot", "g1"]}, "for 'go2', not for 'g1'"),
        ({}, {"family": "unitree_hg"}, "No state comes"),
        ({}, {"facts": {"format_version": 99}}, "another release"),
        ({}, {"built_in": None}, "--simulator"),
        ({}, {"words": ["--interface", "no-such"]}, "no network interface"),
        ({}, {"typed": ""}, "Enter was not pressed"),
        ({}, {"typed": "no\n", "built_in": ""}, "Enter was not pressed"),
        ({"rival": True}, {}, "else publishes"),
        ({"rival": True}, {"built_in": ""}, "else publishes"),
        ({"rival": True}, {"built_in": "", "words": ["--simulator"]}, "else publishes"),
        ({"remote_off": True}, {}, "The remote"),
        ({"charge": 12}, {}, "down to 12%"),
        ({"volts": 54}, {}, "than a Go2"),
        ({"spare_motors": 30}, {}, "than a Go2"),
    ],
)
def test_it_refuses_before_it_changes_anything(drive, at_first, settings, cause):
    done = drive([[-1, at_first], [0.1, END]], **settings)
    assert done.code == 2 and cause in done.said and "Traceback" not in done.said, done.said
    assert done.sent_nothing and not done.calls


def test_a_go2_that_does_not_lie_down_keeps_its_controller(drive):
    done = drive([[0.1, END]], stays_up=True)
    assert done.code == 2 and "did not lie down" in done.said and done.calls == ["stand down"] and done.sent_nothing


@pytest.mark.parametrize(("call", "calls"), [("domain 0 on lo", []), ("check", []), ("stand down", ["stand down"])])
def test_ctrl_c_inside_the_sdk_is_heeded(drive, call, calls):
    done = drive([[0.1, END]], ctrl_c_in=call)
    assert done.code == 130 and done.calls == calls and done.sent_nothing


def test_ctrl_c_inside_an_import_is_heeded(drive, tmp_path):
    swallow = "import signal\ntry:\n    signal.raise_signal(signal.SIGINT)\nexcept KeyboardInterrupt:\n    pass\n"
    (tmp_path / "onnxruntime.py").write_text(swallow)
    script = shutil.copy(run_policy.__file__, tmp_path)
    done = subprocess.run([sys.executable, script, "--robot", "go2", "--interface", "lo"], capture_output=True)
    assert done.returncode == 130 and not done.stderr


def test_an_enter_from_before_the_question_is_no_answer_and_ctrl_c_is(exported):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n")
    ask = "import runpy, sys; script = runpy.run_path(sys.argv[1]); import signal; "
    ask += "signal.signal(2, lambda *_: script['SIGNALS'].append(2)); script['confirm']('?')"
    words = [sys.executable, "-c", ask, exported / "run_policy.py"]
    with subprocess.Popen(words, stdin=terminal, stdout=subprocess.PIPE) as asking:
        asking.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            asking.wait(0.3)
        asking.send_signal(signal.SIGINT)
        assert asking.wait(30) == 130
    os.close(keyboard), os.close(terminal)


def test_messages_go_on_when_the_disk_is_full(tmp_path, monkeypatch, capfd):
    full = Path("/dev/full").open("w")  # noqa: SIM115
    monkeypatch.setattr(Path, "open", lambda *_, **__: full)
    log = run_policy.Log(tmp_path / "log.jsonl", {})
    log.add({"seconds": 0}), log.add("Damping."), log.close()
    assert re.fullmatch(r"Warning: the log ends here .*\nDamping.\n", capfd.readouterr().out)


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
    policy = run_policy.Policy(edited(exported, tmp_path, command_ranges=[[0.4, 1.2], [0, 0], [-0.5, 1]]), "go2")
    for sticks, command in (
        ((0.09, -0.09, 0.05), (0, 0, 0)),
        ((5, 1, -1), (1.2, 0, -0.5)),
        ((0.2, 0, 0), (0.4, 0, 0)),
        ((-1, 1, 0), (0, 0, 0)),
        ((0, 0, 0.2), (0, 0, 0)),
        ((-1, 0, 1), (0, 0, 0)),
    ):
        assert policy.command(sticks) == pytest.approx(command)


@given(st.lists(st.tuples(*[st.integers(-10, 10).map(lambda tenths: tenths / 10)] * 3), min_size=3, max_size=3))
def test_no_axis_moves_unless_its_stick_asks(axes):
    policy, sticks = object.__new__(run_policy.Policy), [stick for stick, *_ in axes]
    policy._ranges = [sorted(ends) for _, *ends in axes]
    command = policy.command(sticks)
    for value, stick, (low, high) in zip(command, sticks, policy._ranges, strict=True):
        assert not value or (abs(stick) > 0.1 and value * stick > 0)
        assert not any(command) or low <= value <= high


def test_a_g1_performs_its_clip(g1_track_run, g1, tmp_path, run):
    words = ["export", g1_track_run, "--target", "unitree", "--out", tmp_path / "g1"]
    code, _, said = run(*words)
    assert code == 2 and "--allow-unsafe" in said and not (tmp_path / "g1").exists()
    code, _, said = run(*words, "--allow-unsafe")
    assert code == 0 and "--robust" in said and "--robust" in (tmp_path / "g1" / "README.md").read_text()
    events = [[0, {"harness": 1.0}], *STAND, [3, {"press": "A"}], [4, {"press": "A"}], [5, END]]
    done = with_stand_in(tmp_path / "g1", tmp_path, g1, events)
    running = np.array([row["targets"] for row in done.rows if row["mode"] == "running"])
    assert done.code == 143 and not done.truth["rejected"] and done.said.count("Running") == 1, done.said
    assert running[-30:].std(0).max() > 0.05  # the clip goes on by itself
    assert "taut rope" in done.said and done.calls == ["release"] and done.between(1, 2.5, "kp").min() == 200


@pytest.mark.parametrize(
    ("name", "machine", "words"),
    [
        ("g1-23dof", 4, []),
        ("g1-locked-waist", 6, []),
        ("g1", 15, ["--machine-type", "15"]),
        ("g1", 0, ["--simulator"]),
    ],
)
def test_a_g1_of_the_policys_type_is_driven(drive_g1, name, machine, words):
    done = drive_g1([[0.1, END]], words, name, machine=machine, built_in="")
    assert done.code == 143 and not done.truth["rejected"] and done.is_damped_from(0), done.said


@pytest.mark.parametrize(("name", "wanted"), [("g1", 5), ("g1-23dof", 4), ("g1-locked-waist", 6)])
def test_every_other_machine_type_is_refused(name, wanted):
    def passes(kind, *words):
        arguments = run_policy.parse(["--robot", name, "--interface", "lo", *words])
        try:
            run_policy.check_machine_type(kind, arguments)
        except run_policy.Refusal:
            return False
        return True

    assert [kind for kind in range(256) if passes(kind)] == [wanted]
    named = [kind for kind in range(256) if passes(kind, "--machine-type", str(kind))]
    assert named == {5: [2, 5, 11, 13, 15], 4: [1, 4, 10], 6: [3, 6, 12, 14, 16]}[wanted]


@pytest.mark.parametrize(
    ("at_first", "machine", "cause"), [({}, 6, "type is 6, which is a 'g1-locked-waist'"), ({"garbled": 1}, 5, "sound")]
)
def test_a_g1_is_refused(drive_g1, at_first, machine, cause):
    done = drive_g1([[-1, at_first], [0.1, END]], machine=machine)
    assert done.code == 2 and cause in done.said and done.sent_nothing and not done.calls


@pytest.mark.parametrize(
    ("event", "cause"),
    [(knee(winding=120), "winding at 120"), (knee(casing=85, fault=512), "0x200; the"), ({"charge": 19}, "19%")],
)
def test_a_g1_is_watched_through_its_own_messages(drive_g1, event, cause):
    done = drive_g1([[-1, {"charge": None}], *STAND, [0.4, knee(winding=100)], [0.6, event], [0.8, END]])
    assert cause in done.said and done.between(0.4, 0.6, "kp").all() and done.is_damped_from(0.65), done.said
    assert "does not report its charge" in done.said


def test_styles_change_on_a_button(styled_run, exported, go2, tmp_path):
    policy = edited(styled_run, tmp_path, robot="go2", **GETS_UP)  # the A1 has the same joints
    done = with_stand_in(exported, tmp_path, go2, [*AT_ONCE, [0.5, {"press": "X"}], [0.8, END]], ["--policy", policy])
    assert "Style: 'trot'" in done.said and [done.rows[row]["style"] for row in (20, -1)] == [0, 1]


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"robust": False}, "trained without --robust"),
        ({"robust": None}, "does not show that it was trained with --robust"),
        ({"exam": {"passed": False, "criteria": {"course": True, "jitter": False}}}, "failed its exam (jitter)"),
        ({"exam": None}, "passed no exam"),
    ],
)
def test_an_unfit_policy_is_written_only_on_insisting(exported, tmp_path, facts, cause):
    policy, folder = edited(exported, tmp_path, **facts), tmp_path / "out"
    with pytest.raises(LeggedAmpError, match=re.escape(cause)):
        write_unitree_folder(policy, folder)
    assert not folder.exists()
    write_unitree_folder(policy, folder, allow_unsafe=True)
    assert cause in (folder / "README.md").read_text()


def test_export_refuses_other_robots(finished_run, tmp_path):
    with pytest.raises(LeggedAmpError, match="is for 'a1'"):
        write_unitree_folder(finished_run / "policy.onnx", tmp_path / "a1", allow_unsafe=True)
    assert not (tmp_path / "a1").exists()


def test_the_shipped_policies_are_small():
    assert sum(path.stat().st_size for path in (SHIPPED / "go2").rglob("*") if path.is_file()) < 1e6


@pytest.mark.parametrize("name", ["README.md", "policy.onnx", "run_policy.py"])
def test_overwrite_replaces_only_what_export_wrote(exported, tmp_path, name):
    folder, other = shutil.copytree(exported, tmp_path / "out"), edited(exported, tmp_path, **GETS_UP)
    with pytest.raises(LeggedAmpError, match="add --overwrite"):
        write_unitree_folder(other, folder)
    write_unitree_folder(other, folder, overwrite=True)
    assert (folder / "policy.onnx").read_bytes() == other.read_bytes()
    with (folder / name).open("ab") as file:
        file.write(b"# mine\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(LeggedAmpError, match=f"erase {name}, which"):
        write_unitree_folder(exported / "policy.onnx", folder, overwrite=True)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}
    (folder / name).unlink()
    write_unitree_folder(other, folder, overwrite=True)


def test_overwrite_keeps_a_file_that_no_export_wrote(exported, tmp_path):
    (tmp_path / "README.md").write_text("My project")
    with pytest.raises(LeggedAmpError, match=r"erase README\.md"):
        write_unitree_folder(exported / "policy.onnx", tmp_path, overwrite=True)


def test_no_block_has_both_a_simulators_and_a_robots_command(exported):
    for page in (exported / "README.md", Path(__file__).parents[2] / "docs" / "unitree.md"):
        runs = [block.count("run_policy.py") for block in page.read_text().split("```")[1::2]]
        assert max(runs) == 1 and sum(runs) >= 2


@pytest.mark.parametrize("hung", [True, False])
def test_a_replay_finds_the_joint_that_differs(drive, run, hung):
    def seize(scene):
        scene.joint("RL_calf_joint").frictionloss = 6

    events = [[0, {"harness": 1.0}], *STAND, [4.5, END]] if hung else [*RUN, [4.7, {"sticks": [0.3, 0, 0]}], [7, END]]
    done = drive(events, edit=seize)
    code, printed, _ = run("replay", done.log, *["--hung"] * hung)
    (first, most), (_, next_most) = [line.split()[:2] for line in printed.splitlines()[1:3]]
    assert code == 0 and first == "RL_calf_joint" and float(most) > 1.2 * float(next_most), printed
    assert "zero or sign does not show" in printed and done.log.with_suffix(".png").stat().st_size > 10_000


@pytest.mark.parametrize("stored", sorted(STORED.glob("unitree_log_*.jsonl")), ids=lambda path: path.name)
def test_a_stored_log_is_replayed(stored, tmp_path, run):
    code, printed, _ = run("replay", stored, "--out", tmp_path / "log.png")
    assert code == 0 and printed.count("_joint") == 12


def test_a_damaged_log_is_refused(tmp_path, run):
    log = Path(shutil.copy(STORED / "unitree_log_1.jsonl", tmp_path))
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
