import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from legged_amp.cli.main import main
from legged_amp.motion_data.synthetic import generate_gait
from legged_amp.robots.kinematics import Kinematics
from legged_amp.robots.loading import load_robot
from tests.support import TINY_FLAGS

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(autouse=True)
def _seeded_and_single_threaded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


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
