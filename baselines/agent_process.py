"""Start `agent_host` in a process group of its own, and talk to it within a time limit.

The host is the process in which a user's agent runs. `hosted_agent.py` decides what to ask of it.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from vigen.baselines.agent_host import messages
from vigen.errors import InputError, RunError

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
# Without these, glibc would map each step's frames anew, page by page.
_KEEP_FREED_MEMORY = dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**25))
# Imports the host as the top-level package `agent_host`, since its Python may lack vigen.
_START_SCRIPT = """
import json, sys
(folder, descriptors, search_path), sys.argv[1:] = json.loads(sys.argv[1]), []
search_path = search_path or [place for place in sys.path if place]
sys.path[:] = [*search_path, folder]
from agent_host.host import main
sys.path[:] = search_path
main(*descriptors)
"""
# The guard leads the process group, and kills all of it when its input closes. That happens when
# our process ends, even by `kill -9`.
_GUARD = ["sh", "-c", "read line; kill -9 0"]
_POLL_MILLISECONDS = 200
_LIBC = ctypes.CDLL(None)


class AgentFailure(RunError):
    """The agent failed. The message continues a sentence that begins with "it"."""


class AgentCrash(AgentFailure):
    """The agent's process died, or gave no answer in time."""


class AgentKilled(RunError):
    """The agent's process was killed from outside, so another try may succeed."""


class AgentProcess:
    def __init__(self, python: str | None, timeout: float) -> None:
        """Start the host under the interpreter `python`. Each call may take `timeout` seconds.

        Without `python`, the host has this interpreter and its search path.
        """
        self._timeout = timeout
        guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        ours, theirs = socket.socketpair()
        for end in (ours, theirs):
            end.setblocking(True)  # whatever `socket.setdefaulttimeout` was given
        self._ready = select.poll()
        self._ready.register(ours, select.POLLIN)
        requests = tempfile.TemporaryFile()  # noqa: SIM115
        answers = tempfile.TemporaryFile()  # noqa: SIM115
        self._channel = messages.Channel(ours, incoming=answers, outgoing=requests)
        descriptors = [end.fileno() for end in (theirs, requests, answers)]
        search_path = None if python else sys.path
        arguments = json.dumps([str(Path(__file__).parent), descriptors, search_path], default=str)
        with theirs:
            self._process = subprocess.Popen(
                [python or sys.executable, "-u", "-c", _START_SCRIPT, arguments],
                stdin=subprocess.DEVNULL,
                stdout=2,  # so that an agent's prints stay out of --json
                pass_fds=descriptors,
                env=_KEEP_FREED_MEMORY | dict(os.environ) | ONE_THREAD,
                process_group=guard.pid,
            )
        # `kill()` runs at most once, and `kill.alive` is true until it has.
        self.kill = weakref.finalize(self, _kill, guard, self._process, self._channel)

    def call(self, name: str, *arguments: Any) -> Any:
        """Call the method `name` of `agent_host.host.Host`, and return its result."""
        deadline = time.monotonic() + self._timeout
        try:
            if not self.kill.alive:
                raise EOFError
            self._channel.send(name, *arguments)
            while not self._ready.poll(_POLL_MILLISECONDS):
                if self._process.poll() is not None:  # its children may hold the connection open
                    raise EOFError
                if time.monotonic() > deadline:
                    self.kill()
                    raise AgentCrash(
                        f"gave no answer in {self._timeout:g} s. If it is slow, raise --timeout"
                    )
            outcome, value = self._channel.receive()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            outcome, value = "died", self._process.returncode
        if outcome == "died":
            self.kill()
            raise _error_for_exit(value)
        if outcome == "refused":
            raise InputError(value)
        if outcome != "ok":
            raise AgentFailure(f"raised {value}")
        return value

    def close(self) -> None:
        """Close the agent, let its process tidy up, and end whatever is left."""
        try:
            if self.kill.alive:
                self.call("close")
                self._channel.send("exit")
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(min(self._timeout, 5))
        finally:
            self.kill()


@contextmanager
def sharing_a_core(process: int) -> Iterator[None]:
    """Pin this process and the one with the id `process` to the same core. This needs Linux.

    The two take turns, which is a fifth slower on two cores than on one.
    """
    allowed = os.sched_getaffinity(0)
    with suppress(OSError):  # the process has died, which the call reports
        core = {_LIBC.sched_getcpu()}
        os.sched_setaffinity(process, core)
        os.sched_setaffinity(0, core)
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def find_python(given: str | Path) -> str:
    """Return the interpreter that a path, a command's name or an environment's folder means."""
    path = Path(given).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path)
    if not found:
        raise InputError(f"--python {given} is no program. Give a path such as env/bin/python.")
    check = "import sys, numpy; assert sys.version_info >= (3, 8); print('usable')"
    if b"usable" not in subprocess.run([found, "-c", check], capture_output=True).stdout:
        raise InputError(f"--python {given} must be Python 3.8 or newer, with NumPy installed.")
    return str(Path(found).absolute())  # not resolved: a link tells Python its environment


def _error_for_exit(status: int | None) -> RunError:
    if status == -signal.SIGKILL:
        return AgentKilled("The agent was killed. Memory may have run out: try fewer --workers.")
    if status is not None and status < 0:
        return AgentCrash(f"crashed ({signal.strsignal(-status)})")
    return AgentCrash(f"exited with status {status}")


def _kill(guard: subprocess.Popen, process: subprocess.Popen, channel: messages.Channel) -> None:
    with suppress(ProcessLookupError):
        os.killpg(guard.pid, signal.SIGKILL)
    process.kill()  # in case it has left the group
    process.wait()
    guard.communicate()
    channel.close()
