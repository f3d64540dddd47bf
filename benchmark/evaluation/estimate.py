"""`--dry-run`: count an evaluation's episodes, and estimate their time from short samples.

A plan is one suite's checked run, and a cell of it is one agent on one task, level and variant. A
floor is the `zero` or `random` agent. The means of scores are in `estimates.py`.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import asdict, dataclass
from typing import Any

from gymnasium.vector.utils import batch_space

from vigen.baselines.agent_process import AgentFailure
from vigen.baselines.agents import BATCH_SIZE
from vigen.baselines.loading.load import load_described
from vigen.benchmark.agents.seeding import agent_randomness
from vigen.benchmark.evaluation.batches import PlannedCell, plan_jobs
from vigen.benchmark.evaluation.jobs import EnvSpec, ScoringJob
from vigen.benchmark.evaluation.plan import Plan, admit_workers, prepare
from vigen.benchmark.messages import duration, note, without_home
from vigen.benchmark.parallel.cluster import connect
from vigen.benchmark.parallel.resources import worker_count
from vigen.benchmark.request import EvaluationRequest
from vigen.errors import InputError
from vigen.results.grouping import grouped
from vigen.results.records.runs import stored_in
from vigen.results.render.text import terminal_notes, terminal_table

FORMAT_VERSION = 1
_SAMPLE_STEPS = 20
_SAMPLE_SECONDS = 0.5  # a sample ends early once it has taken this long


@dataclass(frozen=True)
class TaskEstimate:
    """One task's row in the table that a dry run prints."""

    task: str
    agents: int
    levels: int
    episodes: int  # over all agents, levels and variants
    done: int  # episodes that the run's folder already holds
    to_play: int  # may be below `episodes - done`, since levels can share a floor's episode
    core_seconds: float | None  # to play them on one core; None where a server does the work


@dataclass(frozen=True)
class RunEstimate:
    run: str  # the folder that the run would be written to
    episodes: int
    workers: int
    seconds: float  # of wall-clock time, on that many workers
    tasks: list[TaskEstimate]

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION} | asdict(self)

    def to_text(self) -> str:
        headings = ["task", "agents", "levels", "episodes", "done", "to play", "on one core"]
        rows = []
        for row in self.tasks:
            counts = (row.agents, row.levels, row.episodes, row.done, row.to_play)
            rows.append([row.task, *map(str, counts), duration(row.core_seconds)])
        workers = f"{self.workers} workers" if self.workers > 1 else f"{self.workers} worker"
        notes = [
            "The time is from a few steps of each task and agent on this machine's CPU, without "
            "the workers' start. Nothing was scored."
        ]
        if any(row.core_seconds is None for row in self.tasks):
            notes.append("CARLA's episodes are counted, but their time is not.")
        return (
            f"{terminal_table(headings, rows)}\n\n{self.episodes} episodes into {self.run}. "
            f"Estimated time: {duration(self.seconds)} on {workers}.\n{terminal_notes(notes)}"
        )


def estimate(request: EvaluationRequest) -> RunEstimate:
    """Check the request as a run would, and estimate its time. No run is written."""
    with nullcontext() if request.scheduler is None else connect(request.scheduler) as cluster:
        folder, plans = prepare(request, None)
        # The jobs that the cluster can run at a time now, or None without a cluster.
        slots = admit_workers(cluster, plans) if cluster else None
    episodes = sum(plan.episodes for plan in plans)
    note(f"{episodes} episodes. Timing a few steps of each task.")
    clock = _Clock()
    rows = [row for plan in plans for row in _task_estimates(plan, clock)]
    jobs = max(len(clock.jobs), 1)
    if slots is None:
        workers = worker_count(request.workers, jobs, plans[-1].request.renderer)
    else:  # workers that are still queued count as `--workers` says
        workers = min(slots or request.workers or 1, request.workers or jobs, jobs)
    core_seconds = sum(row.core_seconds or 0 for row in rows)
    seconds = max([core_seconds / workers, *clock.jobs])  # no run is shorter than its longest job
    return RunEstimate(str(folder), episodes, workers, seconds, rows)


def _task_estimates(plan: Plan, clock: "_Clock") -> list[TaskEstimate]:
    is_done = stored_in(plan.folder, plan.info)
    jobs = plan_jobs(plan.cells, plan.request, plan.folder, is_done)
    rows = []
    for task in dict.fromkeys(cell.entry.task for cell in plan.cells):
        cells = [cell for cell in plan.cells if cell.entry.task == task]
        own = {job: group[0] for job, group in jobs.items() if job.env_spec.task == task}
        rows.append(
            TaskEstimate(
                task.id,
                agents=len({cell.entry for cell in cells}),
                levels=len({cell.level.name for cell in cells}),
                episodes=sum(len(cell.wanted) for cell in cells),
                done=sum(is_done(cell.key(k)) for cell in cells for k in cell.wanted),
                to_play=sum(len(job.episodes) for job in own),
                core_seconds=None if task.needs_server else clock.seconds(own),
            )
        )
    return rows


class _Clock:
    """A clock times one environment of each kind, and one agent of each method."""

    def __init__(self) -> None:
        self.jobs: list[float] = []  # the estimated seconds of each job so far
        self._policies: dict[object, float] = {}  # seconds a call, by method, suite and size

    def seconds(self, jobs: dict[ScoringJob, PlannedCell]) -> float:
        """Return the seconds that these jobs, all of one task, would take on one core."""
        kinds = grouped(dict.fromkeys(job.env_spec for job in jobs), _kind)
        costs = {kind: _time_environment(_typical(specs)) for kind, specs in kinds.items()}
        seconds = []
        for job, cell in jobs.items():
            reset, step = costs[_kind(job.env_spec)]
            steps = job.env_spec.agent_steps
            playing = len(job.episodes) * (reset + steps * step)
            # One call serves the whole batch, but an agent that adapts plays its episodes in turn.
            calls = steps * (len(job.episodes) if job.adapts else 1)
            seconds.append(playing + calls * self._policy_seconds(job, cell.entry.name))
        self.jobs += seconds
        return sum(seconds)

    def _policy_seconds(self, job: ScoringJob, method: str) -> float:
        key = (method, job.env_spec.task.suite, job.env_spec.image_size)
        if key not in self._policies:
            self._policies[key] = 0 if job.agent.kind == "floor" else _time_policy(job)
        return self._policies[key]


def _kind(env_spec: EnvSpec) -> tuple[object, ...]:
    """Return a key that is equal for a task's environments that take about the same time."""
    shifted = env_spec.pixels and bool(env_spec.level.factor_names)
    return env_spec.pixels, shifted, env_spec.image_size, env_spec.action_repeat, env_spec.sensors


def _typical(specs: Sequence[EnvSpec]) -> EnvSpec:
    """Return the environment with the median number of factors."""
    return sorted(specs, key=lambda spec: len(spec.level.factor_names))[len(specs) // 2]


def _time_environment(env_spec: EnvSpec) -> tuple[float, float]:
    """Return the seconds of a reset and of a step."""
    with closing(env_spec.make()) as env:
        env.action_space.seed(0)
        env.reset(seed=0)
        env.step(env.action_space.sample())  # untimed, since the first step may compile code
        reset = _median_seconds(lambda: env.reset(seed=0, options={"episode": 1}), 1)
        steps = min(_SAMPLE_STEPS, env_spec.agent_steps)
        return reset, _median_seconds(lambda: env.step(env.action_space.sample()), steps)


def _time_policy(job: ScoringJob) -> float:
    """Return the seconds of one call of the policy, which serves all of a job's episodes."""
    task = job.env_spec.task
    space = job.env_spec.observation_space()
    observation = (batch_space(space, BATCH_SIZE) if job.agent.batched else space).sample()
    # An agent's code runs in another process, whose CPU time is not counted in ours.
    clock = time.perf_counter if job.agent.runs_code else time.process_time
    with agent_randomness(0, 0), ExitStack() as held:
        try:
            agent: Any = load_described(job.agent, space, task.action_space(), "cpu", task=task.id)
            held.callback(getattr(agent, "close", lambda: None))
            act = agent.act_batch if job.agent.batched else agent.act
            agent.reset()
            act(observation)
            return _median_seconds(lambda: act(observation), _SAMPLE_STEPS, clock)
        except AgentFailure as failure:
            raise InputError(
                f"{without_home(job.agent.label)} fails on {task.id}: it {failure}"
            ) from None


def _median_seconds(
    action: Callable[[], object], most: int, clock: Callable[[], float] = time.process_time
) -> float:
    """Return the median time of up to `most` calls.

    The default clock counts CPU time, which other work on a login node does not stretch.
    """
    seconds: list[float] = []
    while len(seconds) < most and sum(seconds) < _SAMPLE_SECONDS:
        start = clock()
        action()
        seconds.append(clock() - start)
    return statistics.median(seconds)
