"""Run the checks of `vigen doctor` in a child process, which a driver may crash or hang."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.carla.addresses import Address
from vigen.tasks.carla.logs import log_tail

Status = Literal["ok", "absent", "warning", "failed"]

CHECK_SECONDS = 600  # the first to draw compiles the renderer
_EXIT_SECONDS = 10
_START = """
import json, sys
sys.path[:] = sys.argv[2:]
from vigen.benchmark.doctor.checks import main
main(json.loads(sys.argv[1]))
"""


@dataclass(frozen=True)
class Finding:
    check: str
    status: Status
    detail: str


@dataclass(frozen=True)
class _Check:
    name: str
    function: str  # of `doctor_checks`
    argument: str | None = None
    at_worst: Status = "failed"  # a warning, for what scoring can do without


def examine(
    suites: Sequence[str], servers: Sequence[str], carla_root: str | None
) -> Iterator[Finding]:
    """Downloads nothing, and contacts only `servers`."""
    asked = dict.fromkeys(map(registry.find_suite, suites or registry.suites()))
    local = [suite for suite in asked if suite in registry.local_suites()]
    addresses = dict.fromkeys(str(Address.parse(server)) for server in servers)
    if addresses and carla_root:
        raise InputError(
            "Give --carla for a running server or --carla-root for a folder, not both."
        )
    root = None if addresses else carla_root or os.environ.get("CARLA_ROOT")
    checks = [
        *(_Check(name, name) for name in ("vigen", "machine", "packages", "extras")),
        _Check("cache", "cache", at_worst="warning"),
        _Check("builtin pack", "builtin_pack"),
        _Check("paper pack", "paper_pack", at_worst="warning"),
        *(_Check(suite, "suite", suite) for suite in local),
        _Check("agents", "agents"),
        _Check("gpu", "gpu", at_worst="warning"),
        _Check("opengl", "opengl", at_worst="warning"),
        *(_Check("carla", "carla_server", address) for address in addresses),
        *([] if addresses else [_Check("carla", "carla_install", root or None)]),
    ]
    while checks:
        yield from _run_until_a_crash(checks)


def _run_until_a_crash(checks: list[_Check]) -> Iterator[Finding]:
    """Takes each check that it has reported on off the list."""
    calls = json.dumps([(check.function, check.argument) for check in checks])
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _START, calls, *sys.path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            process_group=0,
        ) as child,
    ):
        try:
            while checks:
                check = checks.pop(0)
                line, hung = _next_line(child)
                if not line:
                    what = f"hung for {CHECK_SECONDS} s" if hung else f"crashed ({_end(child)})"
                    yield _finding(check, "failed", f"It {what}.{log_tail(log)}")
                    return
                yield _finding(check, *json.loads(line))
            with suppress(subprocess.TimeoutExpired):  # a driver can hang at exit too
                child.wait(_EXIT_SECONDS)
        finally:
            _kill(child)


def _next_line(child: subprocess.Popen[bytes]) -> tuple[bytes, bool]:
    assert child.stdout
    hung = threading.Event()

    def give_up() -> None:
        hung.set()
        _kill(child)

    timer = threading.Timer(CHECK_SECONDS, give_up)
    timer.start()
    try:
        return child.stdout.readline(), hung.is_set()
    finally:
        timer.cancel()


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _end(child: subprocess.Popen[bytes]) -> str:
    status = child.wait()
    return f"exit status {status}" if status >= 0 else signal.strsignal(-status) or "a signal"


def _finding(check: _Check, status: Status, detail: str) -> Finding:
    detail = " ".join(detail.split()).replace(f"{Path.home()}{os.sep}", f"~{os.sep}")
    return Finding(check.name, check.at_worst if status == "failed" else status, detail)
