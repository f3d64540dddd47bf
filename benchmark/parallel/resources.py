"""How many workers this machine can hold."""

import ctypes
import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

from vigen.benchmark.messages import note

GIGABYTE = 2**30
WORKER_BYTES = 2 * GIGABYTE  # five environments, torch and the largest known network stay below
OPENGL_BYTES = GIGABYTE  # more, for a software driver's copies of the meshes and shadow maps
_CGROUP, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def worker_bytes(renderer: str) -> int:
    return WORKER_BYTES + (OPENGL_BYTES if renderer == "gl" else 0)


def worker_count(asked: int | None, jobs: int, renderer: str = "portable") -> int:
    each = worker_bytes(renderer)
    wanted = min(asked or usable_cores(), jobs)
    free = free_memory()
    fitting = max(1, free // each)
    if fitting < wanted:
        note(
            f"Using {fitting} of {wanted} workers: each may take {each / GIGABYTE:.0f} GB, "
            f"and {free / GIGABYTE:.1f} GB are free."
        )
    return min(wanted, fitting)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [math.ceil(limit[0] / limit[1]) for limit in _limits("cpu.max") if len(limit) == 2]
    older = zip(
        _limits("cpu.cfs_quota_us", "cpu"), _limits("cpu.cfs_period_us", "cpu"), strict=True
    )
    return min([cores or 1, *quotas, *(math.ceil(q[0] / p[0]) for q, p in older if q and p)])


def free_memory() -> int:
    """Containers and batch schedulers set limits that the machine's own figures do not show."""
    ours = psutil.Process().memory_info().rss
    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes", "memory")]
    return min([psutil.virtual_memory().available, *(limit[0] - ours for limit in limits if limit)])


def keep_freed_memory() -> None:
    """Else glibc returns each update's tensors to the system, and takes them back page by page."""
    trim_threshold, most_mappings = -1, -4  # its names for these options
    with suppress(OSError, AttributeError, TypeError):  # another C library
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(most_mappings, 0)


def _limits(name: str, controller: str = "") -> list[list[int]]:
    """The numbers in the file `name` of our control group, and of each group above it.

    In cgroup v1 each `controller` has a tree of its own. A group with no limit has no numbers.
    """
    lines = (line.split(":", 2) for line in _read(_OWN_GROUPS).splitlines())
    own = Path(next((path for _, kinds, path in lines if controller in kinds.split(",")), "/")[1:])
    texts = (_read(_CGROUP / controller / group / name).split() for group in (own, *own.parents))
    return [list(map(int, words)) if words and words[0].isdigit() else [] for words in texts]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
