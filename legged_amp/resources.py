"""How many cores this process may really use."""

import math
import os
from pathlib import Path


def usable_cores() -> int:
    """The smaller of the affinity mask and the cgroup quota; ``os.cpu_count`` knows neither."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = cgroup_cpu_quota(Path("/sys/fs/cgroup"), Path("/proc/self/cgroup"))
    return max(1, math.floor(min(cores, quota) + 0.5))


def cgroup_cpu_quota(mount: Path, membership: Path) -> float:
    """The tightest quota, in cores, on this process's cgroups and their parents. Infinite if there is none."""
    quota = math.inf
    for line in _words(membership):
        _, controllers, group = [*line.split(":", 2), "", ""][:3]
        if controllers and "cpu" not in controllers.split(","):
            continue
        relative = Path(group.lstrip("/"))
        for part in (relative, *relative.parents):
            folder = mount / controllers / part
            fields = _words(folder / "cpu.max") or (
                _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
            )
            if len(fields) == 2 and all(field.isdigit() for field in fields):
                quota = min(quota, int(fields[0]) / int(fields[1]))
    return quota


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
