import gc
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import pytest
import torch
from hypothesis import settings

from legged_amp.cli.main import main
from legged_amp.motion_data.editing import resample
from legged_amp.motion_data.synthetic.gaits import generate_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from legged_amp.tasks.velocity import command_task, course, exam
from legged_amp.training import recorder, saved_run
from tests.mocap import walking_person
from tests.support import REPOSITORY, TINY_FLAGS, retarget_path

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # by default, a tenth of the time goes on looking through torch's and ONNX's modules


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep what is slow to make, a trained run or Warp's kernels, on one worker."""
    for item in items:
        if {"styled_run", "g1_track_run", "exported"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.xdist_group("styles"))
        elif "walking_run" in item.fixturenames or "warp" in item.name:
            item.add_marker(pytest.mark.xdist_group("warp" if "warp" in item.name else "walking"))


def pytest_runtest_setup(item):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits it as ignored
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(autouse=True)
def _seeded_and_single_threaded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _own_cache_and_no_network(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LEGGED_AMP_CACHE", str(tmp_path_factory.getbasetemp() / f"cache-{uuid4().hex}"))
    monkeypatch.setenv("LEGGED_AMP_MIRROR", str(tmp_path_factory.getbasetemp() / "no mirror"))


@pytest.fixture(autouse=True)
def _isaac_gym_is_the_stand_in(monkeypatch):
    """Under the Python 3.8 that LEGGED_AMP_TEST_PYTHON38 names, or else under this one."""
    monkeypatch.setenv("LEGGED_AMP_ISAACGYM_PYTHON", os.environ.get("LEGGED_AMP_TEST_PYTHON38") or sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "sim" / "stand_in"))


@pytest.fixture(autouse=True, scope="session")
def _synthetic_clips_are_made_once():
    made, make = {}, command_task.cover_commands

    def remembered(*arguments):
        key = repr(arguments)
        return made[key] if key in made else made.setdefault(key, make(*arguments))

    with patch.object(command_task, "cover_commands", remembered):
        yield


@contextmanager
def _exam_of(values):
    with pytest.MonkeyPatch.context() as patched:
        for (module, name), value in values.items():
            patched.setattr(module, name, value)
        yield


_BRIEF = {(exam, "_EPISODE_SECONDS"): 1.0, (exam, "_MEASURED_SECONDS"): 0.8, (course, "_POINTS_OF_A_STRIDE"): 1}
_BRIEF |= {(course, "_CHANGE_SECONDS"): 0.4, (course, "_SETTLING_SECONDS"): 0.2}
_WHOLE = {key: getattr(*key) for key in _BRIEF}


@pytest.fixture(autouse=True, scope="session")
def _the_exam_is_brief():
    """Most tests only pass through it. Those about what it finds ask for ``whole_exam``."""
    with _exam_of(_BRIEF):
        yield


@pytest.fixture
def whole_exam():
    with _exam_of(_WHOLE):
        yield


@pytest.fixture
def run(capsys):
    """A command line's exit code, standard output and standard error."""

    def run(*words):
        code = main([str(word) for word in words])
        return code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def g1():
    return load_robot("g1")


@pytest.fixture(scope="session")
def g1_walk(g1, tmp_path_factory):
    path = tmp_path_factory.mktemp("walk") / "walk.bvh"
    path.write_text(walking_person(seconds=1.5))
    return resample(retarget_path(path, g1).clip, 30)


@pytest.fixture(scope="session")
def robot():
    return load_robot("a1")


@pytest.fixture(scope="session")
def kinematics(robot):
    return Kinematics(robot)


@pytest.fixture(scope="session")
def trot(robot):
    return generate_gait(robot, "trot", (0.8, 0.1, 0.3), seconds=3)


@pytest.fixture(scope="session")
def corpus():
    folder = os.environ.get("LEGGED_AMP_CORPUS")
    if not folder:
        pytest.skip("LEGGED_AMP_CORPUS does not name the folder of real motion files")
    return Path(folder)


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A short run. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("runs") / "first run é"
    assert main(["train", "a1", "--out", str(folder), "--max-iterations", "3", *TINY_FLAGS]) == 0
    return folder


@pytest.fixture(scope="session")
def styled_run(tmp_path_factory):
    """A short run with two styles, at one speed."""
    folder = tmp_path_factory.mktemp("runs") / "styles"
    words = "--motions pace=synthetic:pace trot=synthetic:trot --commands.forward 0.8 0.8 --commands.sideways 0 0"
    words += " --commands.yaw_rate 0 0 --max-iterations 2"
    assert main(["train", "a1", "--out", str(folder), *words.split(), *TINY_FLAGS]) == 0
    return folder


@pytest.fixture(scope="session")
def g1_track_run(tmp_path_factory):
    """A short run of the tracking task."""
    folder = tmp_path_factory.mktemp("runs")
    assert (
        main(
            [
                "motions",
                "generate",
                "--robot",
                "g1",
                "--speed",
                "0.6",
                "--seconds",
                "1",
                "--out",
                str(folder / "walk.npz"),
            ]
        )
        == 0
    )
    words = ["g1", "--task", "track", "--motions", str(folder / "walk.npz"), "--max-iterations", "1"]
    words += ["--track.start_from", "null", "--policy.hidden", "32", "--model.hidden", "32"]
    assert main(["train", *words, "--out", str(folder / "track"), *TINY_FLAGS]) == 0
    return folder / "track"


@pytest.fixture
def moved_run(finished_run, tmp_path):
    return shutil.copytree(finished_run, tmp_path / "moved")


@pytest.fixture(scope="session")
def walking_run(tmp_path_factory):
    """A run that has really learned, on narrow commands."""
    folder = tmp_path_factory.mktemp("runs") / "walking"
    narrow = "--commands.forward 0.4 1.2 --commands.sideways 0 0 --commands.yaw_rate -0.8 0.8 --eval.episodes 1"
    short = "--max-iterations 200 --noise.iterations 200 --warm_start.fade_iterations 150 --amp.ramp_iterations 100"
    sharing_cores = "--threads.physics 1 --threads.learner 1"
    with _exam_of(_WHOLE):
        assert main(["train", "a1", "--out", str(folder), *f"{narrow} {short} {sharing_cores}".split()]) == 0
    return folder


@pytest.fixture(scope="session")
def on_loopback():
    """What to put before a command so that it has no network but loopback."""
    script = REPOSITORY / "scripts" / "on-loopback"
    if subprocess.run([script, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux namespaces and iproute2")
    return [script]


@pytest.fixture
def no_export(monkeypatch):
    """For tests of the job, which the seconds of an export would only slow."""
    monkeypatch.setattr(saved_run, "export_policy", lambda *arguments: None)
    monkeypatch.setattr(recorder, "draw_curves", lambda *arguments: None)
