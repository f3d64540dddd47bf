"""What every back end shares: jobs, their queue, and the one policy on retries.

A job is a piece of work for one worker, such as a few episodes to score or a training run. A pool
(the back end, in `local.py` or `dask_pool.py`) takes jobs from a queue and runs them. It gives the
queue each answer: any number of `Progress` messages, and then a result or a `Failure`.
"""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from vigen.benchmark.messages import note
from vigen.benchmark.parallel.process import Failure

ATTEMPTS = 3
MOST_ABANDONED_JOBS = 3  # once this many have used up their attempts, no further job starts

Report = Callable[[Any], None]  # a running job calls this with its progress
_Kept = TypeVar("_Kept")


@dataclass(frozen=True)
class WorkerSlot:
    """A worker's share of its machine. Only the kind of device changes a result."""

    device: str = "cpu"
    replay_bytes: int = 0  # memory for a replay buffer; a larger one is mapped from its file
    carla: str | None = None  # the address of a running CARLA server
    carla_root: str | None = None  # CARLA's folder, from which to start a server
    device_replay_bytes: int = 0  # GPU memory for a replay buffer; a larger one stays on the host
    evaluates_aside: bool = False  # whether training has room to evaluate in a second process
    workspace: Path = Path()  # on a cluster, the folder that has the job's files
    memory_limit: int | None = None  # on a cluster, the bytes that Dask gave the worker


@dataclass(frozen=True)
class Progress:
    value: Any  # what a job has reported


class WorkerCache(ExitStack):
    """What a worker keeps from one job to the next, and closes at its end."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[object, Any] = {}

    def get(self, kind: Callable[[], _Kept]) -> _Kept:
        """Return this worker's one instance of `kind`, which is made on first use."""
        if kind not in self._kept:
            made: Any = kind()
            self._kept[kind] = self.enter_context(closing(made))
            self.callback(self._kept.pop, kind)
        return self._kept[kind]


class Job(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def group(self) -> Hashable:
        """Return a key shared by jobs that reuse what a worker built, or None for a new process."""

    def run(self, slot: WorkerSlot, cache: WorkerCache, report: Report) -> Any:
        """Return the result, or a `Failure`."""


AnyJob = TypeVar("AnyJob", bound=Job)


class JobQueue(Generic[AnyJob]):
    """A queue hands out jobs, and retries those that fail by no fault of the user's.

    A subclass stores what comes back, in the three `on_` methods.
    """

    def __init__(self, jobs: Iterable[AnyJob]) -> None:
        self._waiting: dict[Hashable, deque[AnyJob]] = {}
        for job in jobs:
            self._waiting.setdefault(job.group, deque()).append(job)
        self._running: set[AnyJob] = set()
        self._attempts: Counter[AnyJob] = Counter()
        self._abandoned = 0

    def has_jobs(self) -> bool:
        return bool(self._waiting) and self._abandoned < MOST_ABANDONED_JOBS

    def take(self, last: Job | None) -> AnyJob:
        """Return the next job for the worker that has just run `last`.

        Environments are slow to build, so it stays with that group, or else moves to the one that
        the fewest workers have.
        """
        group = last.group if last else None
        if group not in self._waiting:
            busy = Counter(job.group for job in self._running)
            group = min(self._waiting, key=lambda group: busy[group])
        job = self._waiting[group].popleft()
        if not self._waiting[group]:
            del self._waiting[group]
        self._running.add(job)
        return job

    def put_back(self, job: AnyJob) -> None:
        self._running.discard(job)
        self._waiting.setdefault(job.group, deque()).appendleft(job)

    def drop(self, is_dropped: Callable[[AnyJob], bool]) -> None:
        """Remove the waiting jobs for which `is_dropped` is true."""
        waiting = {}
        for group, jobs in self._waiting.items():
            if kept := deque(job for job in jobs if not is_dropped(job)):
                waiting[group] = kept
        self._waiting = waiting

    def receive(self, job: AnyJob, answer: object) -> None:
        """Handle a running job's progress, result or failure."""
        if isinstance(answer, Progress):
            return self.on_progress(job, answer.value)
        self._running.remove(job)
        if not isinstance(answer, Failure):
            return self.on_result(job, answer)
        self._attempts[job] += 1
        if not answer.users_fault and self._attempts[job] < ATTEMPTS:
            note(f"Retrying {job.label}: {answer.reason}")
            return self.put_back(job)
        if not answer.users_fault:
            self._abandoned += 1
        return self.on_failure(job, answer)

    def on_progress(self, job: AnyJob, value: Any) -> None:
        pass

    def on_result(self, job: AnyJob, result: Any) -> None:
        raise NotImplementedError

    def on_failure(self, job: AnyJob, failure: Failure) -> None:
        """Handle a job that has failed for good."""
        raise NotImplementedError


class Pool(Protocol):
    def run(self, jobs: JobQueue[Any]) -> None:
        """Return once no job is left, with every worker stopped."""
