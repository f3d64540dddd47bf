"""How many workers this machine can hold.

Containers and batch schedulers limit a process through Linux's control groups (cgroups), so those
limits count too.
"""

import ctypes
import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

from vigen.benchmark.messages import note

GIGABYTE = 2**30
WORKER_BYTES = 2 * GIGABYTE  # five environments, torch and the largest known network stay below
OPENGL_BYTES = GIGABYTE  # extra with OpenGL, for a software driver's meshes and shadow maps
_CGROUP = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")
_M_TRIM_THRESHOLD = -1  # options of `mallopt`, from glibc's malloc.h
_M_MMAP_MAX = -4


def worker_bytes(renderer: str) -> int:
    return WORKER_BYTES + (OPENGL_BYTES if renderer == "gl" else 0)


def worker_count(asked: int | None, jobs: int, renderer: str = "portable") -> int:
    """Return how many workers to start: as asked or one a core, within the jobs and the memory."""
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
    """Return the cores that this process may use, within the quotas of its control groups."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for numbers in _limits("cpu.max"):  # cgroup v2
        if len(numbers) == 2:
            quota, period = numbers
            limits.append(math.ceil(quota / period))
    v1_quotas = _limits("cpu.cfs_quota_us", "cpu")
    v1_periods = _limits("cpu.cfs_period_us", "cpu")
    for quotas, periods in zip(v1_quotas, v1_periods, strict=True):
        if quotas and periods:
            limits.append(math.ceil(quotas[0] / periods[0]))
    return min(limits)


def free_memory() -> int:
    """Return the free bytes, within any limit that a container or a batch scheduler has set."""
    ours = psutil.Process().memory_info().rss
    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes", "memory")]
    return min([psutil.virtual_memory().available, *(limit[0] - ours for limit in limits if limit)])


def keep_freed_memory() -> None:
    """Tell glibc to keep the memory that this process frees.

    Otherwise it returns each update's tensors to the system, and takes them back page by page.
    """
    with suppress(OSError, AttributeError, TypeError):  # another C library
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(_M_MMAP_MAX, 0)


def _limits(name: str, controller: str = "") -> list[list[int]]:
    """Return the numbers in the file `name` of our control group, and of each group above it.

    In cgroup v1 each `controller` has a tree of its own. A group with no limit has no numbers.
    """
    own = _own_group(controller)
    limits = []
    for group in (own, *own.parents):
        words = _read(_CGROUP / controller / group / name).split()
        has_limit = bool(words) and words[0].isdigit()  # or else it says "max" or -1
        limits.append([int(word) for word in words] if has_limit else [])
    return limits


def _own_group(controller: str) -> Path:
    """Return this process's control group, relative to the root of the controller's tree."""
    for line in _read(_OWN_GROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return Path(path[1:])
    return Path()


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
