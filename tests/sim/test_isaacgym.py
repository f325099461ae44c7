"""The real worker against the stand-in."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import pytest
import torch

from legged_amp.configs.yaml_files import format_yaml, parse_yaml
from legged_amp.envs.terrain import Curriculum
from legged_amp.errors import EngineError
from legged_amp.robots.collisions import Collisions
from legged_amp.robots.loading import built_in_robot
from legged_amp.runs.folder import RunFolder
from legged_amp.sim import isaacgym_sim
from legged_amp.sim.conformance import run_check
from legged_amp.sim.engines import make_simulator
from legged_amp.sim.options import SimOptions
from legged_amp.sim.terrain.ground import Ground
from legged_amp.sim.terrain.kinds import Landscape
from tests.support import TINY_FLAGS


def in_worker_python(code, activated=True):
    python = os.environ["LEGGED_AMP_ISAACGYM_PYTHON"]
    environment = isaacgym_sim._environment(python) if activated else None
    return subprocess.run([python, "-c", code], env=environment, capture_output=True, text=True, timeout=120)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except FileNotFoundError:
        return False


@pytest.mark.skipif(not os.environ.get("LEGGED_AMP_TEST_PYTHON38"), reason="needs `make python38`")
def test_the_worker_runs_under_a_real_python_38():
    assert isaacgym_sim.probe(os.environ["LEGGED_AMP_ISAACGYM_PYTHON"])["python"].startswith("3.8.")


@pytest.mark.parametrize("check", ["state round trip", "partial reset"])
def test_the_gpu_pipelines_rules_hold_with_the_centre_of_mass_far_off(robot, check):
    lopsided = robot.bodies[0].model_copy(update={"centre_of_mass": (0.06, 0.03, -0.04)})
    robot = robot.model_copy(update={"bodies": (lopsided, *robot.bodies[1:])})
    run_check(check, robot, lambda robot, options: make_simulator("isaacgym", robot, replace(options, device="cuda:0")))


@pytest.mark.parametrize("name", ["go2", "g1"])
def test_the_filters_let_just_the_ignored_pairs_pass(name):
    robot = built_in_robot(name)
    collisions, masks = Collisions(robot), isaacgym_sim.collision_filters(robot)
    assert not any(masks[a] & masks[b] for a, b in collisions.body_pairs)
    assert all(masks[a] & masks[b] or robot.bodies[b].parent == a for a, b in collisions.ignored_body_pairs)


def test_every_name_of_the_stand_in_is_in_the_published_stubs():
    """The stand-in refuses all other names, so this covers the worker's."""
    stubs = distribution("isaacgym-stubs").locate_file("isaacgym-stubs/gymapi.pyi").read_text()
    classes = dict(re.findall(r"(?ms)^class (\w+)(.*?)(?=^class |\Z)", stubs))
    listing = "{n: [k for k in vars(v) if k[0] != '_'] if isinstance(v, type) else [] for n, v in vars(gymapi).items()}"
    ours = json.loads(
        in_worker_python(f"from isaacgym import gymapi; import json; print(json.dumps({listing}))").stdout.splitlines()[
            -1
        ]
    )
    used = set(re.findall(r"gymapi\.(\w+)", isaacgym_sim._WORKER.read_text()))
    assert len(used) > 8 and len(ours["Gym"]) > 15
    for name in used | {"Gym", "PhysXParams", "RigidShapeProperties"}:
        assert re.search(rf"(?m)^(class |def )?{name}\b", stubs), name
        for member in ours[name]:
            assert re.search(rf"(?m)^    (def {member}\(|{member}:)", classes[name]), f"{name}.{member}"


def test_the_stand_in_is_strict(tmp_path, robot, monkeypatch):
    assert "libpython" in in_worker_python("import isaacgym", activated=False).stderr
    assert "before isaacgym" in in_worker_python("import torch, isaacgym").stderr
    shutil.copy(isaacgym_sim._WORKER.with_name("serving.py"), tmp_path)
    careless = isaacgym_sim._WORKER.read_text().replace("chosen.to(torch.int32)", "chosen")
    (tmp_path / "worker.py").write_text(careless)
    monkeypatch.setattr(isaacgym_sim, "_WORKER", tmp_path / "worker.py")
    with pytest.raises(EngineError, match="indices are int32"):
        run_check("free fall", robot, lambda *given: make_simulator("isaacgym", *given))


@pytest.mark.parametrize(
    ("fault", "message"),
    [("crash:1", "(?s)SIGABRT.*isaacgym_worker.py"), ("hang:1", "(?s)no answer for 3 s.*in _misbehave")],
)
def test_a_worker_that_fails_tells_where_and_leaves_nothing(robot, monkeypatch, fault, message):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    with closing(make_simulator("isaacgym", robot, SimOptions(2, 0.02, 0.005))) as simulator:
        simulator._patience_s, pid = 3, simulator._workers[0]._process.pid
        shared = re.findall(r"(?m)/(?:dev/shm/|memfd:).*$", Path(f"/proc/{pid}/maps").read_text())
        with pytest.raises(EngineError, match=message):
            simulator.step(torch.zeros(2, 12))
        assert not is_running(pid) and shared and not any(Path(name).exists() for name in shared)


def test_a_hung_worker_dies_with_a_parent_that_is_killed(monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "hang:1")
    script = """
import torch
from legged_amp.robots.loading import load_robot
from legged_amp.sim.isaacgym_sim import IsaacGymSimulator, SimOptions
simulator = IsaacGymSimulator(load_robot("a1"), SimOptions(1, 0.02, 0.005))
simulator._workers[0].ask()
print(simulator._workers[0]._process.pid, flush=True)
input()"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        assert is_running(pid)
        parent.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 20
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(pid)


@pytest.mark.system
def test_training_survives_its_workers_death_as_a_checkpoint(tmp_path, run, monkeypatch):
    words = ["train", "a1", "--sim", "isaacgym", "--device", "cpu", "--out", tmp_path, *TINY_FLAGS]
    words += ["--max-iterations", 4]
    monkeypatch.setenv("STAND_IN_FAULT", "raise:60")
    code, _, said = run(*words)
    assert code == 1 and "Traceback" in said and "PhysX ran out of luck" in said
    monkeypatch.delenv("STAND_IN_FAULT")
    code, out, said = run(*words, "--resume", "--eval.physics_dt", 0.005)
    assert code == 0 and "at iteration 2" in said and "banner" not in out + said
    figures = json.loads((tmp_path / "eval.json").read_text())
    assert figures["run_iterations"] == 4 and figures["sim"] == "mujoco"  # where limbs collide


@pytest.mark.parametrize("python", ["/no/such/python", "without the package"])
def test_an_absent_engine_exits_2_with_the_steps(tmp_path, run, monkeypatch, python):
    monkeypatch.delenv("PYTHONPATH")
    if python == "without the package":
        (python := tmp_path / "python3").symlink_to(sys.executable)
    flags = ["--sim", "isaacgym", "--physics.isaacgym_python", python]
    for command in (["doctor"], ["train", "a1", "--out", tmp_path / "run"]):
        code, _, said = run(*command, *flags)
        assert code == 2 and "developer.nvidia.com/isaac-gym" in said
    assert not (tmp_path / "run").exists()


def test_a_run_folder_cannot_bring_its_own_interpreter(tmp_path, finished_run):
    folder = RunFolder(shutil.copytree(finished_run, tmp_path / "run"))
    (folder.path / "python").touch(0o755)
    for python, kept in ((folder.path / "python", False), ("/bin/sh", False), (sys.executable, True)):
        document = parse_yaml(folder.config.read_text(), "")
        document["physics"]["isaacgym_python"] = str(python)
        folder.config.write_text(format_yaml(document))
        assert folder.read_experiment().physics.isaacgym_python == (str(python) if kept else None)


@pytest.mark.parametrize(("spread_out", "contacts", "overflows"), [(False, 16, 1), (False, 160, 0), (True, 16, 0)])
def test_a_crowd_on_terrain_overflows_aloud_unless_it_is_spread_out(
    robot, kinematics, monkeypatch, caplog, spread_out, contacts, overflows
):
    monkeypatch.setenv("STAND_IN_FROZEN", "1")
    count, ground = 1024, Ground(Landscape().terrain(["stairs up", "slope up", "kerbs"], range(3)), torch.device("cpu"))
    options = SimOptions(count, 0.02, 0.005, device="cuda:0", terrain=ground.terrain, contacts_per_env=contacts)
    with closing(make_simulator("isaacgym", robot, options)) as simulator:
        starts = Curriculum(ground, [1, 1, 1], count, 0.02, spread_out and simulator.suffers_from_crowds).centre
        for _ in range(2):
            rest = kinematics.at_rest(kinematics.default_joint_pos.expand(count, -1))
            simulator.set_state(torch.ones(count, dtype=torch.bool), rest.moved(starts))
            simulator.step(rest.joint_pos)
            simulator.check()
            assert caplog.text.count("contacts were lost") == overflows


@pytest.mark.parametrize(
    ("variable", "message"),
    [("STAND_IN_NEW_CARD", "no kernel image.*--physics.device cpu"), ("CXX", r"(?s)gymtorch.*C\+\+ compiler")],
)
def test_the_probe_finds_what_the_worker_could_not_use(tmp_path, run, monkeypatch, variable, message):
    monkeypatch.setenv(variable, "absent")
    monkeypatch.setattr(isaacgym_sim, "probe", isaacgym_sim.probe.__wrapped__)
    code, _, said = run("train", "a1", "--sim", "isaacgym", "--out", tmp_path / "run")
    assert code == 2 and re.search(message, said)
