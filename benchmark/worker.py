"""A worker process: scores the jobs that its parent sends, and tells how far it is."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from vigen.baselines.agent_host.user_code import explain_failure
from vigen.benchmark.children import Failure, serve
from vigen.benchmark.jobs import Job, Scored, Scorer
from vigen.benchmark.rollout import AgentError
from vigen.errors import VigenError

REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class Progress:
    steps: int  # of the job so far, over all its episodes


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
    scorer = Scorer()

    def answer(job: Job | None, report: Callable[[Progress], None]) -> Scored | Failure:
        if job is None:  # no more will come
            scorer.close()
            os._exit(0)
        return attempt(scorer, job, report)

    serve(answer)
