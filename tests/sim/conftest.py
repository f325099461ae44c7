import os
import sys
from pathlib import Path

import pytest

STAND_IN = Path(__file__).parent / "stand_in"


@pytest.fixture(autouse=True)
def _isaac_gym_is_the_stand_in(monkeypatch):
    """Under the Python 3.8 that LEGGED_AMP_TEST_PYTHON38 names, or else under this one."""
    monkeypatch.setenv("LEGGED_AMP_ISAACGYM_PYTHON", os.environ.get("LEGGED_AMP_TEST_PYTHON38") or sys.executable)
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
