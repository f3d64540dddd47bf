"""Run the checks of `vigen doctor` in a child process, which a driver may crash or hang."""

import os
import queue
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vigen.benchmark.parallel.process import Child, Failure
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.carla.addresses import Address
from vigen.tasks.carla.logs import log_tail

Status = Literal["ok", "absent", "warning", "failed"]

CHECK_SECONDS = 600  # the first check that draws also compiles the renderer
_ENVIRONMENT_VARIABLES = (
    "VIGEN_CACHE",
    "VIGEN_CARLA_TIMEOUT",
    "CARLA_ROOT",
    "MUJOCO_GL",
    "PYOPENGL_PLATFORM",
    "CUDA_VISIBLE_DEVICES",
    "OMP_NUM_THREADS",
    "NUMBA_CACHE_DIR",
    "NUMBA_DISABLE_JIT",
)


@dataclass(frozen=True)
class Finding:
    """A finding is the outcome of one check."""

    check: str
    status: Status
    detail: str


@dataclass(frozen=True)
class _Check:
    name: str  # as the user sees it
    function: str  # in `checks.py`, without its prefix `check_`
    argument: str | None = None
    at_worst: Status = "failed"  # a failure's status: "warning" if scoring can do without the part


def examine(
    suites: Sequence[str], servers: Sequence[str], carla_root: str | None
) -> Iterator[Finding]:
    """Run the checks and yield each finding. They download nothing, and contact only `servers`.

    `servers` are running CARLA servers, as HOST:PORT. With no `suites`, all are checked.
    """
    asked = dict.fromkeys(map(registry.find_suite, suites or registry.suites()))
    local_suites = [suite for suite in asked if not registry.tasks_of(suite)[0].needs_server]
    addresses = dict.fromkeys(str(Address.parse(server)) for server in servers)
    if addresses and carla_root:
        raise InputError(
            "Give --carla for a running server or --carla-root for a folder, not both."
        )
    variables = (
        f"{name}={os.environ[name]}" for name in _ENVIRONMENT_VARIABLES if name in os.environ
    )
    checks = [
        _Check("vigen", "vigen"),
        # The variables are read here, since the child is started with other thread counts.
        _Check("machine", "machine", " ".join(variables)),
        _Check("packages", "packages"),
        _Check("extras", "extras"),
        _Check("cache", "cache", at_worst="warning"),
        _Check("builtin pack", "builtin_pack"),
        _Check("paper pack", "paper_pack", at_worst="warning"),
        *(_Check(suite, "suite", suite) for suite in local_suites),
        _Check("agents", "agents"),
        _Check("gpu", "gpu", at_worst="warning"),
        _Check("opengl", "opengl", at_worst="warning"),
    ]
    if addresses:
        checks += [_Check("carla", "carla_server", address) for address in addresses]
    else:
        root = carla_root or os.environ.get("CARLA_ROOT")
        checks.append(_Check("carla", "carla_install", root or None))
    while checks:  # after a crash, a new child takes the rest
        yield from _run_until_a_crash(checks)


def _run_until_a_crash(checks: list[_Check]) -> Iterator[Finding]:
    """Run checks in one child until it crashes or hangs, and remove each from `checks`."""
    answers: queue.SimpleQueue[tuple[Status, str] | Failure] = queue.SimpleQueue()
    child = Child(f"{__package__}.checks", sys.path, answers.put)
    with tempfile.NamedTemporaryFile() as log:
        try:
            while checks:
                check = checks.pop(0)
                child.send((check.function, check.argument, log.name))
                try:
                    answer = answers.get(timeout=CHECK_SECONDS)
                except queue.Empty:
                    answer = Failure(f"It hung for {CHECK_SECONDS} s.")
                if isinstance(answer, Failure):
                    yield _finding(check, "failed", answer.reason + log_tail(log.file))
                    return
                yield _finding(check, *answer)
        finally:
            child.stop()


def _finding(check: _Check, status: Status, detail: str) -> Finding:
    """Return the finding on one line, and without the home folder's path, fit for a bug report."""
    detail = " ".join(detail.split()).replace(f"{Path.home()}{os.sep}", f"~{os.sep}")
    return Finding(check.name, check.at_worst if status == "failed" else status, detail)
