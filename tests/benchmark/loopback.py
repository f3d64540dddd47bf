"""A Dask scheduler and its workers, as processes that listen on this machine only."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

# With no host, Dask would listen on every interface, and probe a public address for its own.
_PRIVATE = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# If we are killed, the scheduler ends by itself, and its workers with it.
_SCHEDULER = ("--port", "0", "--idle-timeout", "15 minutes")
# As docs/cluster.md starts them. Otherwise each process wakes over 100 times a second.
_CALM = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
}
_START_SECONDS = 300


class LoopbackCluster:
    """Its logs and scratch files go in `folder`. `close` ends every process."""

    def __init__(self, folder: Path, variables: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.file = folder / "scheduler.json"
        self.address = ""
        self._variables = {"DASK_TEMPORARY_DIRECTORY": str(folder), **_CALM, **(variables or {})}
        self._processes: list[subprocess.Popen] = []

    def start(self) -> subprocess.Popen:
        scheduler = self._start("scheduler", *_SCHEDULER, "--scheduler-file", str(self.file))

        def has_address() -> bool:
            with suppress(OSError, ValueError):
                self.address = json.loads(self.file.read_text())["address"]
            return bool(self.address)

        self._wait_for(scheduler, has_address)
        return scheduler

    def add_worker(self, *flags: str, **variables: str) -> subprocess.Popen:
        """Returns once it has joined. It has one thread."""
        log = self._log(len(self._processes))
        worker = self._start("worker", self.address, "--nthreads", "1", *flags, **variables)
        self._wait_for(worker, lambda: "Registered to" in log.read_text(errors="replace"))
        return worker

    def close(self) -> None:
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)  # with a nanny, the worker is its child
                process.wait()

    def _start(self, role: str, *flags: str, **variables: str) -> subprocess.Popen:
        with self._log(len(self._processes)).open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"distributed.cli.dask_{role}", *_PRIVATE, *flags],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=os.environ | self._variables | variables,
                process_group=0,
            )
        self._processes.append(process)
        return process

    def _log(self, number: int) -> Path:
        return self.folder / f"{number}.log"

    def _wait_for(self, process: subprocess.Popen, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                said = self._log(self._processes.index(process)).read_text(errors="replace")
                raise AssertionError(f"Dask did not start: {said}")
            time.sleep(0.1)
