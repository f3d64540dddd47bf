"""Run an evaluation into a folder, or resume the one that is there.

`plan.py` turns the request into a plan for each suite. A plan's cells are its combinations of
agent, task, level and variant, and a cell's entry is its agent on its task. An agent is `live` if
it is a Python object of the caller's, and not a file.
"""

from contextlib import ExitStack, nullcontext
from pathlib import Path

from vigen.benchmark.evaluation.batches import plan_jobs
from vigen.benchmark.evaluation.frame_check import note_frame_differences
from vigen.benchmark.evaluation.missing_floors import measure_missing_floors
from vigen.benchmark.evaluation.plan import Plan, admit_workers, prepare
from vigen.benchmark.evaluation.resume_check import check_stored_episodes
from vigen.benchmark.evaluation.scheduler import ScoringQueue
from vigen.benchmark.evaluation.staging import Stager
from vigen.benchmark.messages import note
from vigen.benchmark.parallel import local
from vigen.benchmark.parallel.cluster import Cluster, connect
from vigen.benchmark.parallel.dask_pool import DaskPool
from vigen.benchmark.request import API_COMMAND, EvaluationRequest
from vigen.errors import RunError
from vigen.progress import progress_bar
from vigen.results.records.runs import DISK_FULL, FRAME, RunWriter

__all__ = ["EvaluationRequest", "IncompleteRun", "run_evaluation"]


class IncompleteRun(RunError):
    """Some episodes could not be scored. The others are in `folder`."""

    def __init__(self, message: str, folder: Path | None = None) -> None:
        super().__init__(message)
        self.folder = folder


def run_evaluation(request: EvaluationRequest) -> Path:
    """Score every agent on its tasks at every level, and return the run's folder.

    With `--suite all`, that folder holds one run for each suite.
    """
    problems = []
    remote = nullcontext() if request.scheduler is None else connect(request.scheduler)
    with remote as cluster, ExitStack() as servers_held:
        folder, plans = prepare(request, servers_held)
        if cluster:
            admit_workers(cluster, plans)
        for plan in plans:
            entries = list(dict.fromkeys(cell.entry for cell in plan.cells))
            note_frame_differences(entries, plan.request)
        for number, plan in enumerate(plans, 1):
            if request.is_study:
                note(
                    f"Suite {number} of {len(plans)}: {plan.info.suite}, {plan.episodes} episodes."
                )
            problems += _run(plan, cluster if plan.request.scheduler else None)
            servers_held.close()  # CARLA's servers: its suite is always the first plan
    if problems:
        raise IncompleteRun("\n".join(problems), folder)
    for plan in plans:
        measure_missing_floors(plan, run_evaluation)
    return folder


def _run(plan: Plan, cluster: Cluster | None) -> list[str]:
    """Run one suite, and return its problems. One that must stop other suites too is raised."""
    advice = _how_to_resume(plan)
    kept = f"The finished episodes are in {plan.folder}.{advice}"
    measures = {name for cell in plan.cells for name in cell.entry.task.measures}
    if plan.request.all_checkpoints:
        measures.add(FRAME)
    with RunWriter(plan.folder, plan.info, measures) as writer:
        if _count_missing(plan, writer) < plan.episodes:
            check_stored_episodes(plan)
        try:
            problems = _score(plan, writer, cluster)
            missing = _count_missing(plan, writer)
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
    """Return advice that ends a message, or "" if an agent is an object of this process."""
    if any(cell.entry.live is not None for cell in plan.cells):
        return ""
    if tuple(plan.request.command) == API_COMMAND:
        return f" To resume, pass {'its parent' if plan.in_study else 'that folder'} as out=."
    return " The same command resumes."


def _count_missing(plan: Plan, writer: RunWriter) -> int:
    return sum(not writer.is_done(cell.key(k)) for cell in plan.cells for k in cell.wanted)


def _score(plan: Plan, writer: RunWriter, cluster: Cluster | None) -> list[str]:
    """Play the episodes that are missing, and return what went wrong."""
    request = plan.request
    servers = plan.servers
    if done := plan.episodes - _count_missing(plan, writer):
        note(f"Resuming {writer.folder}: {done} of {plan.episodes} episodes are done.")
    jobs = plan_jobs(plan.cells, request, writer.folder, writer.is_done)
    problems = []
    total = sum(len(job.episodes) for job in jobs)
    with progress_bar(total, "episodes", hidden=request.quiet) as bar:
        # Each live agent gets a pool of its own. For all other agents `live` is None, so they
        # share one pool.
        live_agents = {id(cell.entry.live): cell.entry.live for cell in plan.cells}
        for live in live_agents.values():
            own = {job: group for job, group in jobs.items() if group[0].entry.live is live}
            queue = ScoringQueue(own, writer, bar)
            if cluster:
                DaskPool(cluster, Stager(), request.workers).run(queue)
            else:
                in_process = live is not None
                count = 1 if in_process else len(own)
                with local.scoring_pool(request, count, servers, in_process=in_process) as pool:
                    pool.run(queue)
            problems += queue.problems
    if servers and _count_missing(plan, writer):
        problems += servers.problems
    return problems
