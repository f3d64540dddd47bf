"""Run an evaluation into a folder, or resume the one that is there."""

import sys
from contextlib import ExitStack, nullcontext
from pathlib import Path

from vigen.benchmark import executors
from vigen.benchmark.cluster import Cluster, connect
from vigen.benchmark.diagnosis.frame_check import note_frame_differences
from vigen.benchmark.episode_bar import EpisodeBar
from vigen.benchmark.ledger import Ledger
from vigen.benchmark.messages import note
from vigen.benchmark.planning import plan_jobs
from vigen.benchmark.preparation import Plan, admit_workers, prepare
from vigen.benchmark.remote import RemoteScoring
from vigen.benchmark.request import API_COMMAND, EvaluationRequest
from vigen.errors import RunError
from vigen.results.records import DISK_FULL, RunWriter

__all__ = ["EvaluationRequest", "IncompleteRun", "run_evaluation"]


class IncompleteRun(RunError):
    """Some episodes could not be scored. The others are in `folder`."""

    def __init__(self, message: str, folder: Path | None = None) -> None:
        super().__init__(message)
        self.folder = folder


def run_evaluation(request: EvaluationRequest) -> Path:
    """Score every agent on its tasks at every level, and return the run's folder.

    That of a study has a run for each suite.
    """
    search_path = list(sys.path)  # before any agent's code adds to it
    problems = []
    remote = nullcontext() if request.scheduler is None else connect(request.scheduler)
    with remote as cluster, ExitStack() as servers_held:
        folder, plans = prepare(request, servers_held)
        if cluster:
            admit_workers(cluster, plans)
        for plan in plans:
            note_frame_differences(list(dict.fromkeys(c.entry for c in plan.cells)), plan.request)
        for number, plan in enumerate(plans, 1):
            if request.is_study:
                note(
                    f"Suite {number} of {len(plans)}: {plan.info.suite}, {plan.episodes} episodes."
                )
            problems += _run(plan, search_path, cluster if plan.request.scheduler else None)
            servers_held.close()  # they serve the first plan only
    if problems:
        raise IncompleteRun("\n".join(problems), folder)
    return folder


def _run(plan: Plan, search_path: list[str], cluster: Cluster | None) -> list[str]:
    """Returns what went wrong, where other suites could go on."""
    advice = _how_to_resume(plan)
    kept = f"The finished episodes are in {plan.folder}.{advice}"
    measures = {name for cell in plan.cells for name in cell.entry.task.measures}
    with RunWriter(plan.folder, plan.info, measures) as writer:
        try:
            problems = _score(plan, writer, search_path, cluster)
            missing = _missing(plan, writer)
            writer.finish(complete=not missing)
        except KeyboardInterrupt:
            note(kept)
            raise
        except RunError as error:
            raise IncompleteRun(f"{error} {kept}") from None
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise
            raise IncompleteRun(f"Cannot write more: {error.strerror}. Make room. {kept}") from None
    state = f"{missing} of {plan.episodes} episodes are missing from {plan.folder}.{advice}"
    return [*problems, state] if problems else []


def _how_to_resume(plan: Plan) -> str:
    if any(cell.entry.live is not None for cell in plan.cells):
        return ""
    if tuple(plan.request.command) == API_COMMAND:
        return f" To resume, pass {'its parent' if plan.in_study else 'that folder'} as out=."
    return " The same command resumes."


def _missing(plan: Plan, writer: RunWriter) -> int:
    return sum(not writer.is_done(cell.key(k)) for cell in plan.cells for k in cell.wanted)


def _score(
    plan: Plan, writer: RunWriter, search_path: list[str], cluster: Cluster | None
) -> list[str]:
    """Run what is missing, and return what went wrong."""
    request, cells, servers = plan.request, plan.cells, plan.servers
    if done := plan.episodes - _missing(plan, writer):
        note(f"Resuming {writer.folder}: {done} of {plan.episodes} episodes are done.")
    jobs = plan_jobs(cells, request, writer.folder, writer.is_done)
    problems = []
    total = sum(len(job.episodes) for job in jobs)
    with EpisodeBar(total, hidden=request.quiet or not jobs) as bar:
        for live in {id(cell.entry.live): cell.entry.live for cell in cells}.values():
            own = {job: group for job, group in jobs.items() if group[0].entry.live is live}
            ledger = Ledger(own, writer, bar)
            if cluster:
                cluster.share_out(RemoteScoring(ledger, search_path), request.workers)
            else:
                _run_locally(plan, ledger, len(own), live, search_path)
            problems += ledger.problems
    if servers and _missing(plan, writer):
        problems += servers.problems
    return problems


def _run_locally(
    plan: Plan, ledger: Ledger, jobs: int, live: object, search_path: list[str]
) -> None:
    servers = plan.servers
    asked = servers.count if servers else plan.request.workers
    with executors.local_workers(plan.request, asked, jobs if live is None else 1) as (count, gpus):
        if servers:
            servers.prepare(count)
        if live is None:
            executors.run_in_workers(ledger, count, search_path, servers, gpus)
        else:
            executors.run_here(ledger, live, servers)
