"""Connect to a Dask scheduler, and admit the workers that are like this process.

A worker here is one of Dask's, named by its address. It is admitted if it has this process's code
and package versions (see `versions.py`), so that it gives the same scores. Its slots are how many
jobs it can run at a time. `dask_pool.py` submits the jobs.
"""

import asyncio
import json
import logging
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from vigen.benchmark.messages import note
from vigen.benchmark.parallel import workspace
from vigen.benchmark.parallel.versions import differences, versions
from vigen.errors import InputError, RunError
from vigen.files import short_id

CONNECT_SECONDS = 5
_MOST_FAILURES = 2  # a worker is refused after this many outside its jobs, as on a full disk
_SILENT_SECONDS = 120  # a scheduler that is silent for this long counts as lost
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-f:]+\]):(?P<port>\d{1,5})/?", re.IGNORECASE)


class Cluster:
    """A cluster keeps track of which of a scheduler's workers may run our jobs.

    An admitted worker gets a Dask resource, of which each job needs one.
    """

    def __init__(self, client: Any, address: str) -> None:
        self.client = client
        self.address = address
        self.admitted: dict[str, int] = {}  # each admitted worker's number of slots
        self._refused: dict[str, str] = {}  # the reason why each other worker was refused
        self._failures: Counter[str | None] = Counter()
        self._is_waiting = False

    @property
    def slots(self) -> int:
        return sum(self.admitted.values())

    def require(self, simulators: Iterable[str], renderer: str, job_bytes: int) -> int:
        """Say what a worker needs, check those that are there, and return their slots.

        Call this first. `simulators` are package names, and `job_bytes` is the memory of one job.
        """
        self._simulators = sorted(simulators)
        self._renderer = renderer
        self._job_bytes = job_bytes
        self._ours = versions(self._simulators, renderer)
        self._resource = f"vigen-{short_id([self._ours, job_bytes])}"
        self.admit_newcomers(is_first_look=True)
        return self.slots

    def restrictions(self) -> dict[str, Any]:
        """Return the keywords of `Client.submit` that keep a job to the admitted workers."""
        keywords: dict[str, Any] = {"resources": {self._resource: 1}}
        # A worker that was refused for its failures still has the resource.
        if any(self._failures[worker] for worker in self._refused):
            keywords["workers"] = list(self.admitted)
        return keywords

    def admit_newcomers(self, *, is_first_look: bool = False) -> bool:
        """Examine new workers, forget the ones that have left, and tell if any was admitted."""
        threads = self._threads()
        before = set(self.admitted)
        if newcomers := sorted(threads.keys() - self.admitted.keys() - self._refused.keys()):
            self._examine(newcomers, threads)
            threads = self._threads()
        self.admitted = {w: count for w, count in self.admitted.items() if w in threads}
        self._refused = {w: reason for w, reason in self._refused.items() if w in threads}
        self._check_that_one_is_left(InputError if is_first_look else RunError)
        if not (self.admitted or self._is_waiting or is_first_look):
            note(f"Waiting for workers to join {self.address}.")
        self._is_waiting = not (self.admitted or is_first_look)
        return bool(self.admitted.keys() - before)

    def count_failure(self, worker: str | None, reason: str) -> None:
        """Count a failure outside a job against the worker, and refuse one that keeps failing."""
        self._threads()  # a lost scheduler is no worker's fault
        self._failures[worker] += 1
        if worker and worker in self.admitted and self._failures[worker] >= _MOST_FAILURES:
            self._refuse({worker: f"keeps failing ({reason})"})
            self._check_that_one_is_left(RunError)

    @contextmanager
    def reaching_scheduler(self) -> Iterator[None]:
        """Report any error in the block as the loss of the scheduler."""
        try:
            if self.client.status != "running":
                raise ConnectionError("the connection closed")
            yield
        except Exception as error:
            raise RunError(
                f"Lost the scheduler at {self.address}: {describe_error(error)}."
            ) from None

    def _check_that_one_is_left(self, kind: type[Exception]) -> None:
        if self._refused and not self.admitted:
            raise kind(
                f"Every worker of {self.address} is refused. {next(iter(self._refused.values()))} "
                "Start workers in the environment that runs this command."
            )

    def _examine(self, workers: list[str], threads: dict[str, int]) -> None:
        """Admit each worker that has our versions, with as many slots as its memory holds."""
        reasons = {}
        slots = {}
        answers = self._ask(workers, workspace.describe, self._simulators, self._renderer)
        for worker, answer in answers.items():
            if isinstance(answer, BaseException):
                reasons[worker] = f"cannot run vigen ({describe_error(answer)})"
                continue
            theirs, memory_limit = answer
            if unlike := differences(theirs, self._ours):
                reasons[worker] = f"has {unlike}"
            else:
                fitting = memory_limit // self._job_bytes if memory_limit else threads[worker]
                slots[worker] = max(1, min(threads[worker], fitting))
        if slots:
            self._ask([*slots], workspace.grant, self._resource, slots)
        self.admitted |= slots
        self._refuse(reasons)

    def _ask(
        self, workers: list[str], function: Callable[..., object], *args: Any
    ) -> dict[str, Any]:
        """Call the function on each worker, and return its result or its exception."""
        with self.reaching_scheduler():
            return self.client.run(function, *args, workers=workers, on_error="return")

    def _refuse(self, reasons: dict[str, str]) -> None:
        for worker, reason in reasons.items():
            self.admitted.pop(worker, None)
            self._refused[worker] = f"{worker} {reason}."
        if not self.admitted:  # then `_check_that_one_is_left` gives the reason
            return
        for reason, count in Counter(reasons.values()).items():
            first = next(worker for worker in reasons if reasons[worker] == reason)
            others = f" So were {count - 1} like it." if count > 1 else ""
            note(f"Refused the worker {first}: it {reason}.{others}")

    def _threads(self) -> dict[str, int]:
        """Return each present worker's number of threads. Raise RunError without a scheduler."""
        with self.reaching_scheduler():
            return self.client.nthreads(callback_timeout=_SILENT_SECONDS)


def describe_error(error: BaseException) -> str:
    """Return the error's type and message on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".:")


@contextmanager
def connect(scheduler: str) -> Iterator[Cluster]:
    """Connect to `[tcp://]HOST:PORT`, `tls://HOST:PORT`, or the address in a scheduler file."""
    address = _address(scheduler)
    distributed = import_dask()
    with ExitStack() as stack:
        # We say in a line what Dask would log with a traceback.
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            with ThreadPoolExecutor() as thread:  # a notebook's thread has an event loop already
                thread.submit(asyncio.run, _greet(distributed, address)).result()
            with warnings.catch_warnings(action="ignore"):  # of versions, which we compare
                client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            cause = "" if isinstance(error, OSError) else f" ({describe_error(error)})"
            raise InputError(
                f"No Dask scheduler answers at {address}{cause}. Start one with `dask scheduler`, "
                "and give the address that it prints, not its dashboard's."
            ) from None
        stack.callback(_close, client)
        yield Cluster(client, address)


def import_dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A cluster needs the dask extra. In a clone: pip install '.[dask]'"
        ) from None
    return distributed


async def _greet(distributed: Any, address: str) -> None:
    """Fail if no scheduler answers. Dask's client would wait for ever on a silent port."""
    security = distributed.Security().get_connection_args("client")
    line = await asyncio.wait_for(distributed.comm.connect(address, **security), CONNECT_SECONDS)
    await line.close()


def _close(client: Any) -> None:
    with suppress(Exception):  # a lost scheduler does not answer
        client.close(timeout=CONNECT_SECONDS)


def _address(scheduler: str) -> str:
    """Return the address that `--scheduler` gives, directly or in a scheduler file.

    An empty or in-process one is refused, since Dask would start a cluster of its own for it.
    """
    address = scheduler.strip()
    file = Path(scheduler).expanduser()
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError), file.open("rb") as f:
        address = str(json.loads(f.read(2**20))["address"])
    found = _ADDRESS.fullmatch(address)
    if not (found and 0 < int(found["port"]) < 2**16):
        raise InputError(
            f"--scheduler is '{scheduler}'. Give an address such as tcp://10.0.0.1:8786, "
            "or the file that `dask scheduler --scheduler-file` wrote."
        )
    return address.rstrip("/").lower()
