"""What runs on Dask's workers: a scratch folder, and a process for each job.

`dask_pool.py` submits `run_job`, and `cluster.py` calls `describe` and `grant`. A command is the
user's process, which sends the jobs. A workspace is a scratch folder with copies of a job's files,
together with the process that runs the job. The files arrive in bundles, each a list of pickled
chunks.
"""

import asyncio
import os
import pickle
import queue
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from vigen.benchmark.parallel.pool import Job, Progress, WorkerSlot
from vigen.benchmark.parallel.process import Failure
from vigen.benchmark.parallel.versions import versions
from vigen.benchmark.parallel.worker import Worker

COPIES = "copies"  # the folder of a workspace that has the command's files
# Dask sets it for its own workers. Inherited, it makes torch ask the kernel for each tensor.
_DASKS_VARIABLES = ("MALLOC_TRIM_THRESHOLD_",)
_WATCH_SECONDS = 0.5
_IDLE_SECONDS = 5.0  # an idle workspace then closes, since its command may have been killed

Chunk = list[tuple[Path, int, bytes]]  # pieces of files: path in the workspace, offset, content


class Command(NamedTuple):
    """The process that sent a job. Its folders are given as their `copy_of`."""

    name: str  # also of the Dask queue that it reads
    working: Path  # its working directory
    search_path: list[Path]  # its `sys.path`


class Workspace:
    """A workspace keeps its files and its process from one job of a command to the next."""

    def __init__(self, command: Command, parent: str, memory_limit: int | None) -> None:
        self.command = command
        self._memory_limit = memory_limit
        self._folder = Path(tempfile.mkdtemp(prefix="vigen-", dir=parent))
        self._bundles: dict[str, set[Path]] = {}  # the files that each bundle has written
        self._worker: Worker | None = None

    def stage(self, bundles: Mapping[str, Sequence[bytes]]) -> None:
        """Hold the files of these bundles, and no others."""
        if bundles.keys() == self._bundles.keys():
            return
        for path in set().union(*self._bundles.values()):
            path.unlink(missing_ok=True)
        self._bundles = {key: set() for key in bundles}
        for key, chunks in bundles.items():
            for name, offset, content in (part for c in chunks for part in pickle.loads(c)):
                path = self._folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("ab" if offset else "wb") as file:
                    file.write(content)
                self._bundles[key].add(path)

    def run(self, job: Job, report: Callable[[Any], None], is_wanted: Callable[[], bool]) -> object:
        """Run the job in a worker process, and return its answer.

        In Dask's own process, jobs would share random generators and crashes.
        """
        if not (self._worker and self._worker.can_take(job)):
            self._start_worker()
        assert self._worker
        self._worker.start(job)
        while is_wanted():
            with suppress(queue.Empty):
                answer = self._answers.get(timeout=_WATCH_SECONDS)
                if not isinstance(answer, Progress):
                    self._worker.is_busy = isinstance(answer, Failure)
                    return answer
                report(answer)
        return Failure("The job was cancelled.")

    def close(self) -> None:
        if self._worker:
            self._worker.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start_worker(self) -> None:
        if self._worker:
            self._worker.stop()
        answers: queue.SimpleQueue[object] = queue.SimpleQueue()
        working = self._folder / self.command.working
        working.mkdir(parents=True, exist_ok=True)
        path = [*sys.path, *(str(self._folder / folder) for folder in self.command.search_path)]
        slot = WorkerSlot(workspace=self._folder, memory_limit=self._memory_limit)
        self._answers = answers
        self._worker = Worker(slot, path, lambda _, a: answers.put(a), working, _DASKS_VARIABLES)


_idle: dict[Workspace, threading.Timer] = {}
_idle_lock = threading.Lock()


def run_job(request: bytes, bundles: Mapping[str, Sequence[bytes]]) -> bytes:
    """Run one job, as a Dask task.

    Jobs and answers travel as bytes, so that the scheduler imports none of their classes.
    """
    from distributed import Queue, get_client, get_worker

    worker = get_worker()
    command, job = pickle.loads(request)
    key = worker.get_current_task()

    def is_wanted() -> bool:
        return getattr(worker.state.tasks.get(key), "state", None) in ("executing", "resumed")

    with closing(Queue(command.name, get_client())) as messages:

        def report(message: object) -> None:
            messages.put(pickle.dumps((key, message)))

        report(worker.address)
        workspace = _take_idle(command) or Workspace(
            command, worker.local_directory, worker.memory_manager.memory_limit
        )
        try:
            workspace.stage(bundles)
            answer = workspace.run(job, report, is_wanted)
        except BaseException:
            workspace.close()
            raise
    if isinstance(answer, Failure) or job.group is None:
        workspace.close()
    else:
        _keep_idle(workspace)
    return pickle.dumps(answer)


def _take_idle(command: Command) -> Workspace | None:
    with _idle_lock:
        workspace = next((each for each in _idle if each.command == command), None)
        if workspace:
            _idle.pop(workspace).cancel()
    return workspace


def _keep_idle(workspace: Workspace) -> None:
    """Keep the workspace for its command's next job, and close it if none comes soon."""

    def close() -> None:
        with _idle_lock:
            if _idle.get(workspace) is not timer:
                return
            del _idle[workspace]
        workspace.close()

    timer = threading.Timer(_IDLE_SECONDS, close)
    timer.daemon = True
    with _idle_lock:
        _idle[workspace] = timer
    timer.start()


async def describe(
    simulators: Sequence[str], renderer: str, dask_worker: Any
) -> tuple[dict[str, str], int | None]:
    """Return the worker's versions, and the bytes of memory that it was given."""
    found = await asyncio.to_thread(versions, simulators, renderer)
    return found, dask_worker.memory_manager.memory_limit


async def grant(resource: str, slots: Mapping[str, int], dask_worker: Any) -> None:
    """Give the worker one unit of the resource for each job that it may run at a time."""
    await dask_worker.set_resources(**{resource: slots[dask_worker.address]})


def copy_of(path: Path) -> Path:
    """Return where a file's copy lies, relative to a workspace.

    `/a/b.py` becomes `copies/a/b.py`, so that an agent's code still finds the files around it.
    """
    return Path(COPIES, *Path(os.path.abspath(path)).parts[1:])  # noqa: PTH100 (links stay)
