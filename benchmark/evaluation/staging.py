"""Send a scoring job's agent and assets to a cluster, and check them there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from vigen.baselines.agents import AgentSpec
from vigen.baselines.hosted_agent import are_alike
from vigen.benchmark.agents.fingerprint import trial
from vigen.benchmark.evaluation.jobs import EnvSpec, Scored, ScoringJob
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.dask_pool import Files
from vigen.benchmark.parallel.pool import Report, WorkerCache, WorkerSlot
from vigen.benchmark.parallel.process import Failure
from vigen.benchmark.parallel.workspace import COPIES, copy_of
from vigen.difficulty_presets import paper_pack
from vigen.difficulty_presets.loader import load_level
from vigen.errors import InputError
from vigen.files import file_stamp

_ASSETS = "assets"
_TOLERANCE = 0.01  # of an action that another machine repeats
_ADVICE = "Put what it reads beside its file, or on a disk that the workers share"
_checked: set[tuple[str, str]] = set()  # in a worker process: agents and their tasks


class Stager:
    """A stager sends each job's files to the cluster. It is an evaluation's `Staging`."""

    def __init__(self) -> None:
        self._announced: set[str] = set()
        self._assets = cache(paper_pack.fetch)  # which hashes every file

    def __call__(self, job: ScoringJob, send: Callable[[Files], None]) -> "StagedJob":
        agent = job.agent
        paths = {path for path, _ in agent.files}
        if agent.path:
            paths.add(agent.path)
        files = sorted(paths)
        if agent.kind == "code" and agent.sha256 not in self._announced:
            self._announced.add(agent.sha256)
            sent = ", ".join(map(without_home, files)) or "no file"
            note(f"For {without_home(agent.source)}, the workers get {sent}.")
        try:
            send({copy_of(path): path for path in files})
        finally:
            agent.check_unchanged()
        if names := _paper_assets(job.env_spec):  # a cluster's nodes seldom reach the internet
            send({Path(_ASSETS, name): path for name, path in self._assets(names).items()})
        return StagedJob(job)


@dataclass(frozen=True, eq=False)
class StagedJob:
    """A scoring job that reads the copies of its files in a worker's workspace."""

    job: ScoringJob

    @property
    def label(self) -> str:
        return self.job.label

    @property
    def group(self) -> EnvSpec:
        return self.job.group

    def run(self, slot: WorkerSlot, cache: WorkerCache, report: Report) -> Scored | Failure:
        job = replace(self.job, agent=_copied(slot.workspace, self.job.agent))
        if missing := paper_pack.missing(_paper_assets(job.env_spec)):
            paper_pack.fetch(missing, str(slot.workspace / _ASSETS))
        key = job.agent.sha256, job.env_spec.task.id
        if job.agent.kind == "code" and not job.agent.failure and key not in _checked:
            if problem := _missing_input(job):
                problem = problem.replace(str(slot.workspace / COPIES), "").rstrip(".")
                return Failure(f"{problem}. {_ADVICE}", users_fault=True)
            _checked.add(key)
        return job.run(replace(slot, device=job.device), cache, lambda _: None)


def _paper_assets(spec: EnvSpec) -> tuple[str, ...]:
    return tuple(spec.level.pack_files(spec.task.scene)) if spec.assets == "paper" else ()


def _missing_input(job: ScoringJob) -> str | None:
    """Return why the agent seems to lack a file on this worker, or None if it does not.

    An agent that has found all that it needs repeats its actions on fixed observations.
    """
    task = job.env_spec.task
    expected = job.agent.trial
    plain = replace(job.env_spec, level=load_level(task.suite, "train"), variant="")
    try:
        found = trial(job.agent, task, plain.observation_space()).actions
    except InputError as error:
        return f"on a worker: {error}"
    if expected is not None and not are_alike(expected, found, _TOLERANCE):
        return "it acts differently on a worker, so its weights may differ"
    return None


def _copied(workspace: Path, agent: AgentSpec) -> AgentSpec:
    """Return the agent with each of its paths pointing into the workspace."""

    def copied(path: Path | None) -> Path | None:
        return workspace / copy_of(path) if path else None

    path = copied(agent.path)
    choices = replace(agent.choices, code=copied(agent.choices.code))
    agent = replace(agent, weights=copied(agent.weights), files=(), choices=choices)
    if path is None:
        return agent
    source = f"{path}:{agent.source.rpartition(':')[2]}" if agent.kind == "code" else str(path)
    return replace(agent, source=source, path=path, stamp=file_stamp(path))
