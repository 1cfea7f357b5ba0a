"""How many cores this process may use, which can be fewer than the machine has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Within the process's affinity, and within a container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([allowed or 1, *map(math.ceil, _quotas())]))


def _quotas() -> Iterator[float]:
    """In cores: of the process's control group and each one above it, then of version 1's."""
    with suppress(OSError):
        group = Path(MEMBERSHIP.read_text().rpartition("0::/")[2].strip())
        for folder in (group, *group.parents):
            yield from _quota(CGROUPS / folder / "cpu.max")
    yield from _quota(CGROUPS / "cpu/cpu.cfs_quota_us", CGROUPS / "cpu/cpu.cfs_period_us")


def _quota(*files: Path) -> Iterator[float]:
    with suppress(OSError, ValueError):  # no such file, or the quota is "max"
        quota, period = map(int, " ".join(file.read_text() for file in files).split())
        if quota > 0:
            yield quota / period
