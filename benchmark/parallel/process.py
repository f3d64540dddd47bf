"""A child process that takes pickled requests on its standard input, and ends with its parent.

The parent holds a `Child`, and the child runs `serve`. `worker.py` and `isolated.py` build on both.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from vigen.baselines.agent_process import ONE_THREAD

# The child's program, whose arguments become its `sys.path`. We do not use `multiprocessing`, which
# would run the caller's script again in each child.
_START = """
import gc, sys
sys.path[:], sys.argv[1:] = sys.argv[1:], []
gc.disable()  # the collector would double the time of these imports
import {module} as module
preload_keywords = {preload_keywords!r}
if preload_keywords is not None:
    try:
        module.preload(**preload_keywords)
    except Exception:  # the request that needs it will report the fault
        pass
gc.freeze()
gc.enable()
module.main()
"""
_started_early: dict[str, "subprocess.Popen[bytes]"] = {}  # by module


@dataclass(frozen=True)
class Failure:
    """The answer to a request that failed. One that is the user's fault is not tried again."""

    reason: str
    users_fault: bool = False


class Child:
    """A process that runs `main` of `module`, which calls `serve`.

    `deliver` is called from a thread with each of its messages, and with a `Failure` when it dies.
    It works in `folder`, without the environment variables that `unset` names. `search_path` is its
    `sys.path`.
    """

    def __init__(
        self,
        module: str,
        search_path: list[str],
        deliver: Callable[[Any], None],
        folder: Path | None = None,
        unset: Collection[str] = (),
    ) -> None:
        early = None if folder or unset else _started_early.pop(module, None)
        self._process = early or _spawn(module, search_path, folder, unset)
        threading.Thread(target=self._listen, args=(deliver,), daemon=True).start()

    def send(self, request: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # it has died, which `_listen` reports
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def stop(self) -> None:
        assert self._process.stdin
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)  # with whatever it has started
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()

    def _listen(self, deliver: Callable[[Any], None]) -> None:
        assert self._process.stdout
        with self._process.stdout as answers, suppress(Exception):
            while True:
                deliver(pickle.load(answers))
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=1)
        deliver(Failure(_cause_of_death(self._process.returncode)))


@contextmanager
def started_early(module: str, preload_keywords: Mapping[str, object]) -> Iterator[None]:
    """Start the next `Child` of `module` now, and let it call the module's `preload` as it waits.

    The keywords reach the child by their `repr`, so their values must be literals.
    """
    _started_early[module] = _spawn(module, sys.path, preload_keywords=dict(preload_keywords))
    try:
        yield
    finally:
        if unused := _started_early.pop(module, None):
            with suppress(ProcessLookupError):
                os.killpg(unused.pid, signal.SIGKILL)
            unused.communicate()


def _spawn(
    module: str,
    search_path: list[str],
    folder: Path | None = None,
    unset: Collection[str] = (),
    preload_keywords: dict[str, object] | None = None,
) -> "subprocess.Popen[bytes]":
    inherited = {name: value for name, value in os.environ.items() if name not in unset}
    code = _START.format(module=module, preload_keywords=preload_keywords)
    return subprocess.Popen(
        [sys.executable, "-c", code, *search_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=folder,
        env=inherited | ONE_THREAD,
        process_group=0,  # Ctrl-C is for the parent, which then stops its children
    )


def serve(answer: Callable[[Any, Callable[[object], None]], object]) -> NoReturn:
    """Answer the parent's requests, in the child, for as long as the parent lives.

    `answer` is given each request, and a function that reports progress.
    """
    # Take the pipes for ourselves, so that an agent that prints or reads cannot disturb them.
    requests = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    waiting: queue.SimpleQueue[object] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests, waiting), daemon=True).start()

    def send(message: object) -> None:
        try:
            pickle.dump(message, answers)
            answers.flush()
        except OSError:
            os._exit(1)

    while True:
        send(answer(waiting.get(), send))


def _read_requests(requests: BinaryIO, waiting: "queue.SimpleQueue[object]") -> None:
    """Queue each request. Kill the child's group once the parent ends, even by `kill -9`."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os.killpg(0, signal.SIGKILL)


def _cause_of_death(status: int | None) -> str:
    if status is None or status >= 0:
        return f"The worker exited with status {status}."
    hint = " Memory may have run out: try fewer --workers." if status == -signal.SIGKILL else ""
    return f"The worker died ({signal.strsignal(-status)}).{hint}"
