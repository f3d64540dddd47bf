"""Connect to a Dask scheduler, and admit the workers that are like this process."""

import asyncio
import json
import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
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
_MOST_FAILURES = 2  # of one worker outside its jobs, such as on a full disk
_SILENT_SECONDS = 120  # after which a scheduler counts as lost
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-f:]+\]):(?P<port>\d{1,5})/?", re.IGNORECASE)


class Cluster:
    """An admitted worker gets a Dask resource, of which each job needs one."""

    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self.admitted: dict[str, int] = {}  # with the jobs that each can run at a time
        self._refused: dict[str, str] = {}  # with the reason
        self._failures: Counter[str | None] = Counter()
        self._is_waiting = False

    @property
    def slots(self) -> int:
        return sum(self.admitted.values())

    def require(self, simulators: Iterable[str], renderer: str, job_bytes: int) -> int:
        """Say what a worker needs, check those that are there, and return their slots."""
        self._asked, self._job_bytes = (sorted(simulators), renderer), job_bytes
        self._ours = versions(*self._asked)
        self._resource = f"vigen-{short_id([self._ours, job_bytes])}"
        self.admit_newcomers(is_first_look=True)
        return self.slots

    def restrictions(self) -> dict[str, Any]:
        """For `submit`. A worker that keeps failing has the resource already."""
        broken = any(self._failures[worker] for worker in self._refused)
        return {"resources": {self._resource: 1}} | (
            {"workers": [*self.admitted]} if broken else {}
        )

    def admit_newcomers(self, *, is_first_look: bool = False) -> bool:
        """Returns whether there were any."""
        threads, before = self._threads(), set(self.admitted)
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
        self._threads()  # a lost scheduler is no worker's fault
        self._failures[worker] += 1
        if worker and worker in self.admitted and self._failures[worker] >= _MOST_FAILURES:
            self._refuse({worker: f"keeps failing ({reason})"})
            self._check_that_one_is_left(RunError)

    @contextmanager
    def reaching_scheduler(self) -> Iterator[None]:
        try:
            if self.client.status != "running":
                raise ConnectionError("the connection closed")
            yield
        except Exception as error:
            raise RunError(f"Lost the scheduler at {self.address}: {explained(error)}.") from None

    def _check_that_one_is_left(self, kind: type[Exception]) -> None:
        if self._refused and not self.admitted:
            raise kind(
                f"Every worker of {self.address} is refused. {next(iter(self._refused.values()))} "
                "Start workers in the environment that runs this command."
            )

    def _examine(self, workers: list[str], threads: dict[str, int]) -> None:
        reasons, slots = {}, {}
        for worker, answer in self._ask(workers, workspace.describe, *self._asked).items():
            if isinstance(answer, BaseException):
                reasons[worker] = f"cannot run vigen ({explained(answer)})"
            elif unlike := differences(answer[0], self._ours):
                reasons[worker] = f"has {unlike}"
            else:
                fitting = answer[1] // self._job_bytes if answer[1] else threads[worker]
                slots[worker] = max(1, min(threads[worker], fitting))
        if slots:
            self._ask([*slots], workspace.grant, self._resource, slots)
        self.admitted |= slots
        self._refuse(reasons)

    def _ask(self, workers: list[str], *call: Any) -> dict[str, Any]:
        with self.reaching_scheduler():
            return self.client.run(*call, workers=workers, on_error="return")

    def _refuse(self, reasons: dict[str, str]) -> None:
        for worker, reason in reasons.items():
            self.admitted.pop(worker, None)
            self._refused[worker] = f"{worker} {reason}."
        for reason, count in Counter(reasons.values()).items() if self.admitted else ():
            first = next(worker for worker in reasons if reasons[worker] == reason)
            others = f" So were {count - 1} like it." if count > 1 else ""
            note(f"Refused the worker {first}: it {reason}.{others}")

    def _threads(self) -> dict[str, int]:
        with self.reaching_scheduler():
            return self.client.nthreads(callback_timeout=_SILENT_SECONDS)


def explained(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".:")


@contextmanager
def connect(scheduler: str) -> Iterator[Cluster]:
    """`scheduler` is `[tcp://]HOST:PORT`, `tls://HOST:PORT`, or Dask's scheduler file."""
    address = _address(scheduler)
    distributed = import_dask()
    with ExitStack() as stack:
        # We say in a line what Dask would log with a traceback.
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            with ThreadPoolExecutor() as thread:  # a notebook's own has an event loop already
                thread.submit(asyncio.run, _greet(distributed, address)).result()
            with warnings.catch_warnings(action="ignore"):  # of versions, which we compare
                client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            cause = "" if isinstance(error, OSError) else f" ({explained(error)})"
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
    """Dask's client would wait for ever on a port that listens and says nothing."""
    security = distributed.Security().get_connection_args("client")
    line = await asyncio.wait_for(distributed.comm.connect(address, **security), CONNECT_SECONDS)
    await line.close()


def _close(client: Any) -> None:
    with suppress(Exception):  # a lost scheduler does not answer
        client.close(timeout=CONNECT_SECONDS)


def _address(scheduler: str) -> str:
    """Never an empty or in-process one, for which Dask would start a cluster of its own."""
    address, file = scheduler.strip(), Path(scheduler).expanduser()
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError), file.open("rb") as f:
        address = str(json.loads(f.read(2**20))["address"])
    found = _ADDRESS.fullmatch(address)
    if not (found and 0 < int(found["port"]) < 2**16):
        raise InputError(
            f"--scheduler is '{scheduler}'. Give an address such as tcp://10.0.0.1:8786, "
            "or the file that `dask scheduler --scheduler-file` wrote."
        )
    return address.rstrip("/").lower()
