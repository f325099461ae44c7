"""How many cores and how much memory this process may really use, and how it starts another."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUPS = (Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def own_python(module: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run a module of this very package, with nothing from the user's folder."""
    paths = filter(None, [str(Path(__file__).parent.parent), os.environ.get("PYTHONPATH")])
    return [sys.executable, "-P", "-m", module], os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def ranks_on_this_node() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def usable_cores() -> int:
    """This rank's share of the affinity mask or the cgroup quota; ``os.cpu_count`` knows neither."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = min(cores, cgroup_cpu_quota(*_CGROUPS)) / ranks_on_this_node()
    if ranks_on_this_node() > 1 and "SLURM_CPUS_PER_TASK" in os.environ and "TORCHELASTIC_RUN_ID" not in os.environ:
        share = min(cores, int(os.environ["SLURM_CPUS_PER_TASK"]))  # Slurm has already shared them out
    return max(1, math.floor(share + 0.49))


def keep_freed_memory() -> None:
    """By default glibc hands large tensors back to the system, and pays a fault for each page of the next ones."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def available_bytes() -> float:
    under_limit = cgroup_memory_limit(*_CGROUPS) - resident_bytes() * ranks_on_this_node()
    return max(0, min(psutil.virtual_memory().available, under_limit))


def cgroup_cpu_quota(mount: Path, membership: Path) -> float:
    """The tightest quota, in cores. Infinite if there is none."""
    quota = math.inf
    for folder in _cgroups(mount, membership, "cpu"):
        fields = _words(folder / "cpu.max") or _words(folder / "cpu.cfs_quota_us") + _words(
            folder / "cpu.cfs_period_us"
        )
        if len(fields) == 2 and all(field.isdigit() for field in fields):
            quota = min(quota, int(fields[0]) / int(fields[1]))
    return quota


def cgroup_memory_limit(mount: Path, membership: Path) -> float:
    folders, names = _cgroups(mount, membership, "memory"), ("memory.max", "memory.limit_in_bytes")
    limits = [word for folder in folders for name in names for word in _words(folder / name)]
    return min((int(word) for word in limits if word.isdigit()), default=math.inf)


def _cgroups(mount: Path, membership: Path, controller: str) -> Iterator[Path]:
    """This process's own and their parents, in either version."""
    for line in _words(membership):
        _, controllers, group = [*line.split(":", 2), "", ""][:3]
        if not controllers or controller in controllers.split(","):
            relative = Path(group.lstrip("/"))
            yield from (mount / controllers / part for part in (relative, *relative.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
