"""The job pools of this machine: worker processes, or the caller's own process.

A pool runs the jobs of a `JobQueue`. A slot is one worker's share of the machine, such as its
device, and `servers` are CARLA's. See `pool.py` for jobs, slots and their answers.
"""

import queue
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from vigen.benchmark.parallel import gpus
from vigen.benchmark.parallel.carla_servers import ServerPool
from vigen.benchmark.parallel.pool import JobQueue, Progress, WorkerCache, WorkerSlot
from vigen.benchmark.parallel.process import Failure
from vigen.benchmark.parallel.resources import worker_count
from vigen.benchmark.parallel.worker import Worker
from vigen.benchmark.request import EvaluationRequest


class _LocalPool:
    """A local pool has a worker for each slot, each with one of `servers` if there are any."""

    def __init__(self, slots: Sequence[WorkerSlot], servers: ServerPool | None = None) -> None:
        self._free = list(slots)
        self._servers = servers

    def _has_free_slot(self) -> bool:
        return bool(self._free) and (not self._servers or self._servers.has_spare())

    def _take_slot(self) -> WorkerSlot:
        slot = self._free.pop(0)
        return replace(slot, carla=self._servers.lend()) if self._servers else slot

    def _free_slot(self, slot: WorkerSlot, last_answer: object = None) -> None:
        self._free.append(slot)
        if self._servers and slot.carla:
            failed = isinstance(last_answer, Failure) and not last_answer.users_fault
            self._servers.take_back(slot.carla, failed=failed)


class InProcessPool(_LocalPool):
    """This pool runs jobs in the caller's process: a lone training run, or an agent object's."""

    def run(self, jobs: JobQueue[Any]) -> None:
        job = None
        with WorkerCache() as cache:
            while jobs.has_jobs() and self._has_free_slot():
                job = jobs.take(job)
                slot = self._take_slot()
                answer = job.run(slot, cache, lambda v, job=job: jobs.receive(job, Progress(v)))
                if isinstance(answer, Failure):
                    cache.close()
                jobs.receive(job, answer)
                self._free_slot(slot, answer)


class ProcessPool(_LocalPool):
    """This pool runs each worker as a process group, which is replaced after any failure."""

    def run(self, jobs: JobQueue[Any]) -> None:
        self._answers: queue.SimpleQueue[tuple[Worker, object]] = queue.SimpleQueue()
        self._workers: list[Worker] = []
        try:
            while self._start_jobs(jobs):
                worker, answer = self._answers.get()
                if worker not in self._workers:  # a late message from a worker that we stopped
                    continue
                if worker.is_busy:
                    # A worker that failed stays busy, so that `stop` kills it without waiting.
                    worker.is_busy = isinstance(answer, Progress | Failure)
                    jobs.receive(worker.last_job, answer)
                if isinstance(answer, Failure):
                    self._stop(worker, answer)
        finally:
            for worker in list(self._workers):
                self._stop(worker)

    def _start_jobs(self, jobs: JobQueue[Any]) -> bool:
        """Give a job to each idle worker and each free slot, and tell if any job is running."""
        for worker in [worker for worker in self._workers if not worker.is_busy]:
            if jobs.has_jobs():
                job = jobs.take(worker.last_job)
                if not worker.can_take(job):
                    self._stop(worker)
                    worker = self._spawn()
                worker.start(job)
        while jobs.has_jobs() and self._has_free_slot():
            self._spawn().start(jobs.take(None))
        return any(worker.is_busy for worker in self._workers)

    def _spawn(self) -> Worker:
        def deliver(sender: Worker, answer: object) -> None:
            self._answers.put((sender, answer))

        worker = Worker(self._take_slot(), sys.path, deliver)
        self._workers.append(worker)
        return worker

    def _stop(self, worker: Worker, last_answer: object = None) -> None:
        self._workers.remove(worker)
        worker.stop()
        self._free_slot(worker.slot, last_answer)


@contextmanager
def scoring_pool(
    request: EvaluationRequest, jobs: int, servers: ServerPool | None, *, in_process: bool = False
) -> Iterator[InProcessPool | ProcessPool]:
    """Yield a pool of as many workers as fit this machine and its GPUs, up to one for a job."""
    with scoring_slots(request, servers.count if servers else request.workers, jobs) as slots:
        if servers:
            servers.prepare(len(slots))
        yield InProcessPool(slots, servers) if in_process else ProcessPool(slots, servers)


@contextmanager
def scoring_slots(
    request: EvaluationRequest, asked: int | None, jobs: int
) -> Iterator[list[WorkerSlot]]:
    """Yield a slot for each worker that fits, and hold their GPUs until the block ends.

    `asked` is the number of workers that the user wants, or None for one on each core.
    """
    count = worker_count(asked, jobs, request.renderer)
    if request.device.startswith("cpu") or not count:
        yield [WorkerSlot(request.device)] * count
        return
    with gpus.reserved(request.device, gpus.CONTEXT_BYTES, count, "Use --device cpu.") as places:
        yield [WorkerSlot(gpu.name) for gpu in places]
