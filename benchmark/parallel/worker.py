"""A worker process, which runs the jobs that its parent sends.

`Worker` is the parent's side, while `preload` and `main` run in the child. `pool.py` defines a job,
its group and a worker's slot.
"""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

from vigen.benchmark.parallel.pool import Job, Progress, Report, WorkerCache, WorkerSlot
from vigen.benchmark.parallel.process import Child, serve
from vigen.benchmark.parallel.resources import WORKER_BYTES


class Worker(Child):
    """The parent's handle on a worker process. `deliver` is given each message that it sends."""

    def __init__(
        self,
        slot: WorkerSlot,
        search_path: list[str],
        deliver: Callable[["Worker", Any], None],
        folder: Path | None = None,
        unset: Collection[str] = (),
    ) -> None:
        self.slot = slot
        self.last_job: Job | None = None
        self.is_busy = False
        super().__init__(__name__, search_path, lambda said: deliver(self, said), folder, unset)

    def start(self, job: Job) -> None:
        self.last_job = job
        self.is_busy = True
        self.send((job, self.slot))

    def can_take(self, job: Job) -> bool:
        """Tell whether this process can run the job, or a new one must be started for it."""
        if self.last_job is None:
            return True
        if job.group is None:
            return False
        # A simulator keeps much of what it has loaded, so a full worker takes no other group.
        with suppress(psutil.Error):
            is_full = psutil.Process(self._process.pid).memory_info().rss > WORKER_BYTES / 2
            return job.group == self.last_job.group or not is_full
        return False

    def stop(self) -> None:
        try:
            if not self.is_busy:  # so that an agent's `close` is called
                self.send(None)
                self._process.wait()
        finally:
            super().stop()


def preload(*, job_module: str, renders: bool, loads_checkpoints: bool) -> None:
    """Load what the first job will need, while the parent is still planning it.

    `job_module` defines the job's class. `renders` says that the job uses the portable renderer.
    """
    import_module(job_module)
    import_module("vigen.tasks.env")
    from vigen.tasks.render.portable import renderer

    # isort: split
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()  # or else Numba does this as it loads the first kernel
    if renders:
        renderer.compile_in_a_fork()
    if loads_checkpoints:
        import_module("vigen.baselines.checkpoint")


def main() -> None:
    """Run jobs in the worker process, until the parent sends None."""
    cache = WorkerCache()

    def answer(request: tuple[Job, WorkerSlot] | None, send: Report) -> object:
        if request is None:  # no more will come
            cache.close()
            os._exit(0)
        job, slot = request
        return job.run(slot, cache, lambda value: send(Progress(value)))

    serve(answer)
