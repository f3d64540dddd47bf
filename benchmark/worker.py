"""A worker process: reads pickled jobs from standard input, and answers on standard output."""

import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from vigen.baselines.factories import explain_failure
from vigen.benchmark.jobs import Job, Scored, Scorer
from vigen.benchmark.rollout import AgentError
from vigen.errors import VigenError

REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class Progress:
    steps: int  # of the job so far, over all its episodes


@dataclass(frozen=True)
class Failure:
    reason: str
    agents_fault: bool = False


Answer = Progress | Scored | Failure


def attempt(
    scorer: Scorer, job: Job, report: Callable[[Progress], None], live: object = None
) -> Scored | Failure:
    steps, reported = 0, -REPORT_SECONDS

    def on_step() -> None:
        nonlocal steps, reported
        steps += 1
        if time.monotonic() - reported >= REPORT_SECONDS:
            reported = time.monotonic()
            report(Progress(steps))

    try:
        return scorer.score(job, on_step, live)
    except VigenError as error:
        return Failure(str(error), agents_fault=isinstance(error, AgentError))
    except Exception as error:
        return Failure(explain_failure(error))


def main() -> None:
    # Take the pipes for ourselves, so that an agent that prints or reads cannot disturb them.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, jobs), daemon=True).start()

    def send(answer: Answer) -> None:
        try:
            pickle.dump(answer, answers)
            answers.flush()
        except OSError:
            os._exit(1)

    scorer = Scorer()
    while True:
        send(attempt(scorer, jobs.get(), send))


def _listen(requests: BinaryIO, jobs: "queue.SimpleQueue[Job]") -> None:
    """The pipe closes when the parent ends, even by `kill -9`. Then so does the worker."""
    try:
        while True:
            jobs.put(pickle.load(requests))
    finally:
        os._exit(0)
