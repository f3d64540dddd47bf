"""Send a scoring job's agent and assets to a cluster, and check them there.

`Stager` runs in the user's process, and sends the files to each worker's own folder, its
*workspace*. `StagedJob` runs on the worker, and scores the agent from those copies.
"""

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

_ASSETS = "assets"  # the folder of a workspace that has the paper's textures and clips
_TOLERANCE = 0.01  # by which a worker's action may differ from ours on the same observation
_ADVICE = "Put what it reads beside its file, or on a disk that the workers share"
# The (agent hash, task id) pairs that have passed `_missing_input` in this worker process.
_checked: set[tuple[str, str]] = set()


class Stager:
    """A stager sends each job's files to a cluster. It is `dask_pool`'s `Staging` callback."""

    def __init__(self) -> None:
        self._announced: set[str] = set()  # hashes of agents whose files the user was told of
        self._fetch_assets = cache(paper_pack.fetch)  # cached, since it hashes every file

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
            agent.check_unchanged()  # what was sent must be what was hashed
        if names := _paper_assets(job.env_spec):  # a cluster's nodes seldom reach the internet
            send({Path(_ASSETS, name): path for name, path in self._fetch_assets(names).items()})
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
        # Fill the worker's own cache of assets from the copies that were sent.
        if missing := paper_pack.missing(_paper_assets(job.env_spec)):
            paper_pack.fetch(missing, str(slot.workspace / _ASSETS))
        key = job.agent.sha256, job.env_spec.task.id
        if job.agent.kind == "code" and not job.agent.failure and key not in _checked:
            if problem := _missing_input(job):
                problem = problem.replace(str(slot.workspace / COPIES), "").rstrip(".")
                return Failure(f"{problem}. {_ADVICE}", users_fault=True)
            _checked.add(key)
        # `ScoringJob.run` takes its device from the slot, so put the one that was asked for there.
        # Its reports of progress are dropped.
        return job.run(replace(slot, device=job.device), cache, lambda _: None)


def _paper_assets(spec: EnvSpec) -> tuple[str, ...]:
    return tuple(spec.level.pack_files(spec.task.scene)) if spec.assets == "paper" else ()


def _missing_input(job: ScoringJob) -> str | None:
    """Return why the agent seems to lack a file on this worker, or None if it does not.

    An agent that has found all that it needs repeats its actions on fixed observations.
    """
    task = job.env_spec.task
    expected = job.agent.trial  # its actions on those observations, on the user's machine
    train_spec = replace(job.env_spec, level=load_level(task.suite, "train"), variant="")
    try:
        found = trial(job.agent, task, train_spec.observation_space()).actions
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
    source = str(path)
    if agent.kind == "code":  # its source is `file.py:factory`
        factory_name = agent.source.rpartition(":")[2]
        source = f"{path}:{factory_name}"
    return replace(agent, source=source, path=path, stamp=file_stamp(path))
