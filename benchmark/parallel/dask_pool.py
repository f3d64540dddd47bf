"""The job pool on Dask, which places the jobs, moves their files and redoes a lost worker's.

The workers need share no disk with this process. So each job is staged: its files are sent as
bundles of chunks, and the job is rewritten to read them from a workspace, a scratch folder on the
worker (see `workspace.py`). A task here is Dask's unit of work, not an RL task.
"""

import pickle
import queue
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from vigen.benchmark.messages import note
from vigen.benchmark.parallel.cluster import Cluster, describe_error, import_dask
from vigen.benchmark.parallel.pool import Job, JobQueue, Progress
from vigen.benchmark.parallel.process import Failure
from vigen.benchmark.parallel.workspace import Chunk, Command, copy_of, run_job
from vigen.errors import InputError

CHUNK_BYTES = 4 * 2**20  # about how much file content one Dask task carries
_POLL_SECONDS = 1.0  # between two looks at who has joined and left
_LEAST_BACKLOG = 4  # jobs that wait at the scheduler, by which an adaptive cluster grows

Files = Mapping[Path, Path]  # each path in a workspace, and the local file that goes there
# `stage(job, send)` calls `send` with the job's files, and returns the job for a workspace.
Staging = Callable[[Any, Callable[[Files], None]], Job]


@dataclass(eq=False)
class _Bundle:
    """A set of files at the scheduler. Dask forgets them when no submitted job holds it."""

    chunks: list[Any]  # Dask's futures, each of one pickled `Chunk`
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass
class _Submitted:
    job: Job
    future: Any
    bundles: list[_Bundle]
    worker: str | None = None  # the address of the worker that has started it


class DaskPool:
    """This pool runs a queue's jobs on a cluster.

    At most `most` jobs are submitted at a time; by default, twice as many as can run.
    """

    def __init__(self, cluster: Cluster, stage: Staging, most: int | None) -> None:
        self._cluster = cluster
        self._stage = stage
        self._most = most
        folders = [copy_of(Path(folder)) for folder in sys.path]
        self._command = Command(
            name=f"vigen-{uuid.uuid4().hex}", working=copy_of(Path.cwd()), search_path=folders
        )
        self._submitted: dict[str, _Submitted] = {}
        self._last: _Submitted | None = None
        self._bundles: WeakValueDictionary[object, _Bundle] = WeakValueDictionary()
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()  # futures that have ended

    def run(self, jobs: JobQueue[Any]) -> None:
        cluster = self._cluster
        last_poll = 0.0
        with cluster.reaching_scheduler():
            messages = import_dask().Queue(self._command.name, cluster.client)
        with closing(self), closing(messages):
            while jobs.has_jobs() or self._submitted:
                if time.monotonic() - last_poll >= _POLL_SECONDS:
                    if cluster.admit_newcomers():
                        self._resubmit_waiting(jobs)
                    last_poll = time.monotonic()
                self._submit(jobs)
                done = None
                with suppress(queue.Empty):
                    done = self._done.get(timeout=_POLL_SECONDS)
                # A job's messages are all at the scheduler before it ends.
                with cluster.reaching_scheduler():
                    received = messages.get(batch=True)
                for key, message in map(pickle.loads, received):
                    self._receive(jobs, key, message)
                if done and (submitted := self._submitted.pop(done.key, None)):
                    jobs.receive(submitted.job, self._answer(submitted))

    def close(self) -> None:
        with suppress(Exception):  # with the scheduler, the futures are gone too
            self._cluster.client.cancel([each.future for each in self._submitted.values()])

    def _submit(self, jobs: JobQueue[Any]) -> None:
        cluster = self._cluster
        most = self._most or cluster.slots + max(cluster.slots, _LEAST_BACKLOG)
        while jobs.has_jobs() and len(self._submitted) < most:
            job = jobs.take(self._last.job if self._last else None)
            try:
                staged, bundles = self._stage_with_bundles(job)
            except InputError as error:
                jobs.receive(job, Failure(str(error).rstrip("."), users_fault=True))
                continue
            with cluster.reaching_scheduler():
                future = cluster.client.submit(
                    run_job,
                    pickle.dumps((self._command, staged)),
                    {bundle.key: bundle.chunks for bundle in bundles},
                    key=f"vigen_{type(job).__name__}-{uuid.uuid4().hex}",
                    **cluster.restrictions(),
                )
            future.add_done_callback(self._done.put)
            self._submitted[future.key] = self._last = _Submitted(job, future, bundles)

    def _stage_with_bundles(self, job: Job) -> tuple[Job, list[_Bundle]]:
        """Send the job's files, and return the job as a worker runs it and the files' bundles."""
        bundles: list[_Bundle] = []
        staged = self._stage(job, lambda files: bundles.append(self._bundle(files)))
        return staged, bundles

    def _resubmit_waiting(self, jobs: JobQueue[Any]) -> None:
        """Put the jobs that no admitted worker is running back in the queue.

        Dask does not place a task again when a worker gains the resource that it needs.
        """
        for key, each in reversed(list(self._submitted.items())):
            if each.worker not in self._cluster.admitted and not each.future.done():
                if each.worker:
                    note(f"Retrying {each.job.label}: the worker {each.worker} was lost.")
                with self._cluster.reaching_scheduler():
                    self._submitted.pop(key).future.cancel()
                jobs.put_back(each.job)

    def _receive(self, jobs: JobQueue[Any], key: str, message: Progress | str) -> None:
        """Handle a job's message: its progress, or its worker's address when it starts."""
        if not (submitted := self._submitted.get(key)):
            return
        if isinstance(message, Progress):
            jobs.receive(submitted.job, message)
            return
        if submitted.worker:
            note(f"Retrying {submitted.job.label}: the worker {submitted.worker} was lost.")
        submitted.worker = message

    def _answer(self, submitted: _Submitted) -> object:
        """Return a finished job's answer, or a `Failure` if Dask could not run it."""
        try:
            return pickle.loads(submitted.future.result())
        except BaseException as error:  # a cancelled future's is no Exception
            if isinstance(error, KeyboardInterrupt):
                raise
            self._cluster.count_failure(submitted.worker, describe_error(error))
            return Failure(f"The worker {submitted.worker} failed: {describe_error(error)}.")

    def _bundle(self, files: Files) -> _Bundle:
        """Send the files to the scheduler, unless a submitted job holds the same ones."""
        key = frozenset(files.items())
        if not (bundle := self._bundles.get(key)):
            # A task's arguments stay at the scheduler, and so outlast the workers that have them.
            submit = self._cluster.client.submit
            chunks = [submit(bytes, pickle.dumps(chunk), pure=False) for chunk in _chunks(files)]
            bundle = self._bundles[key] = _Bundle(chunks)
        return bundle


def _chunks(files: Files) -> Iterator[Chunk]:
    """Split large files and gather small ones, into chunks of about `CHUNK_BYTES`."""
    chunk: Chunk = []
    size = 0
    for name, path in files.items():
        with path.open("rb") as file:
            for offset in range(0, path.stat().st_size or 1, CHUNK_BYTES):
                content = file.read(CHUNK_BYTES)
                chunk.append((name, offset, content))
                size += len(content)
                if size >= CHUNK_BYTES:
                    yield chunk
                    chunk = []
                    size = 0
    if chunk:
        yield chunk
