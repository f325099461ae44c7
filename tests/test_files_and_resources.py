import math
import os

import pytest

from legged_amp import LeggedAmpError, resources
from legged_amp.files import atomic_write, read_bytes
from legged_amp.learning.hardware import learner_threads


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(LeggedAmpError, match=r"kept.*No space"), atomic_write(path) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_file_past_its_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 11)
    with pytest.raises(LeggedAmpError, match="past the limit"):
        read_bytes(tmp_path / "big", 10)


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/job/step", {"job/cpu.max": "150000 100000", "job/step/cpu.max": "max 100000"}, 1.5),
        ("3:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_cgroup_quota(tmp_path, membership, files, cores):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert resources.cgroup_cpu_quota(tmp_path, tmp_path / "membership") == cores


@pytest.mark.parametrize(
    ("affinity", "quota", "cores", "learner"), [(64, 6, 6, 3), (2, 16, 2, 1), (32, math.inf, 32, 8), (4, 0.2, 1, 1)]
)
def test_default_threads_follow_the_tighter_limit(monkeypatch, affinity, quota, cores, learner):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(affinity)), raising=False)
    monkeypatch.setattr(resources, "cgroup_cpu_quota", lambda *paths: quota)
    assert (resources.usable_cores(), learner_threads(None)) == (cores, learner)
    assert learner_threads(5) == 5
