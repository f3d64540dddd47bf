"""Where jobs run: in local worker processes, or in the caller's own."""

import queue
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

import psutil

from vigen.benchmark import gpus
from vigen.benchmark.children import Child
from vigen.benchmark.jobs import Job, Scorer, Setting
from vigen.benchmark.request import EvaluationRequest
from vigen.benchmark.resources import WORKER_BYTES, worker_count
from vigen.benchmark.server_pool import ServerPool
from vigen.benchmark.worker import Answer, Failure, Progress, attempt
from vigen.tasks.carla.servers import Server


class Work(Protocol):
    """Hands out jobs, and is told how each goes."""

    def next_job(self, last: Setting | None) -> Job | None: ...

    def receive(self, job: Job, answer: Answer) -> None: ...


class Worker(Child):
    def __init__(
        self,
        search_path: list[str],
        deliver: Callable[["Worker", Answer], None],
        folder: Path | None = None,
        unset: Collection[str] = (),
    ) -> None:
        self.job: Job | None = None
        self.setting: Setting | None = None
        self.server: Server | None = None
        self.device: str | None = None  # its GPU, in place of the one that a job names
        self._hosts_code = False
        super().__init__(attempt.__module__, search_path, partial(deliver, self), folder, unset)

    def start(self, job: Job) -> None:
        self.job, self.setting, self._hosts_code = job, job.setting, job.agent.runs_code
        self.send(replace(_on(self.server, job), device=self.device or job.device))

    def stop(self) -> None:
        try:
            if self._hosts_code and self.job is None:  # so that the agent's `close` is called
                self.send(None)
                self._process.wait()
        finally:
            super().stop()

    def is_too_full_for(self, job: Job) -> bool:
        """A simulator keeps much of what it has loaded, so a full worker starts afresh."""
        try:
            memory = psutil.Process(self._process.pid).memory_info().rss
        except psutil.Error:
            return False
        return job.setting != self.setting and memory > WORKER_BYTES / 2


def run_in_workers(
    work: Work,
    count: int,
    search_path: list[str],
    servers: ServerPool | None = None,
    devices: Sequence[str] = (),
) -> None:
    """Run until no job is left. A worker is replaced after any failure.

    `devices` has a GPU for each worker, if they use any.
    """
    answers: queue.SimpleQueue[tuple[Worker, Answer]] = queue.SimpleQueue()
    workers: list[Worker] = []

    def hire() -> Worker:
        spare = Counter(devices) - Counter(worker.device for worker in workers if worker.device)
        workers.append(Worker(search_path, lambda *answer: answers.put(answer)))
        workers[-1].server = servers.lend() if servers else None
        workers[-1].device = next(iter(spare), None)
        return workers[-1]

    def dismiss(worker: Worker, *, failed: bool = False) -> None:
        workers.remove(worker)
        worker.stop()
        if servers and worker.server:
            servers.take_back(worker.server, failed=failed)

    try:
        while True:
            for worker in [worker for worker in workers if worker.job is None]:
                if not (job := work.next_job(worker.setting)):
                    break
                if worker.is_too_full_for(job):
                    dismiss(worker)
                    worker = hire()
                worker.start(job)
            most = min(count, servers.count) if servers else count
            while len(workers) < most and (job := work.next_job(None)):
                hire().start(job)
            if not any(worker.job for worker in workers):
                return
            worker, answer = answers.get()
            if worker not in workers:
                continue
            job = worker.job
            if not isinstance(answer, Progress):
                worker.job = None
            if job:
                work.receive(job, answer)
            if isinstance(answer, Failure):
                dismiss(worker, failed=not answer.agents_fault)
    finally:
        for worker in list(workers):
            dismiss(worker)


@contextmanager
def local_workers(
    request: EvaluationRequest, asked: int | None, jobs: int
) -> Iterator[tuple[int, list[str]]]:
    """How many workers fit this machine, and their GPUs if the request is for any."""
    count = worker_count(asked, jobs, request.renderer)
    if request.device.startswith("cpu") or not count:
        yield count, []
        return
    with gpus.reserved(request.device, gpus.CONTEXT_BYTES, count, "Use --device cpu.") as places:
        yield len(places), [gpu.name for gpu in places]


def run_here(work: Work, agent: object, servers: ServerPool | None = None) -> None:
    """For an agent that exists only as an object in this process."""
    scorer, setting = Scorer(), None
    try:
        while (not servers or servers.count) and (job := work.next_job(setting)):
            setting, server = job.setting, servers.lend() if servers else None
            answer = attempt(scorer, _on(server, job), partial(work.receive, job), agent)
            if isinstance(answer, Failure):
                scorer.close()
            work.receive(job, answer)
            if servers and server:
                failed = isinstance(answer, Failure) and not answer.agents_fault
                servers.take_back(server, failed=failed)
    finally:
        scorer.close()


def _on(server: Server | None, job: Job) -> Job:
    return replace(job, server=str(server.address)) if server else job
