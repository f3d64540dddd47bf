"""A job is a few episodes of one agent in one setting. A scorer runs jobs in its own process."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from vigen.baselines.agents import Description, Observation
from vigen.baselines.loading import load_described
from vigen.benchmark import video
from vigen.benchmark.gpus import check_memory
from vigen.benchmark.rollout import BATCH_SIZE, AgentError, Outcome, run_episodes
from vigen.benchmark.seeding import agent_randomness
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError, RunError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec


@dataclass(frozen=True)
class Setting:
    """All that builds an environment."""

    task: TaskSpec
    level: Level
    variant: str
    renderer: str
    assets: str
    image_size: int
    action_repeat: int
    pixels: bool
    options: dict[str, str] = field(default_factory=dict)  # the task's own

    def __hash__(self) -> int:
        return hash((self.task, self.level.name, self.variant))  # a level holds lists

    @property
    def agent_steps(self) -> int:
        return math.ceil(self.task.horizon / self.action_repeat)

    def make(self, server: str | None = None) -> gymnasium.Env:
        if self.task not in registry.all_tasks():
            registry.register(self.task)  # the process that sent the job registered it at run time
        shared = {k: value for k, value in vars(self).items() if k not in ("task", "options")}
        if server:
            shared["carla"] = server
        return registry.make(self.task.id, **shared, **self.options)


@dataclass(frozen=True, eq=False)
class Job:
    setting: Setting
    agent: Description
    device: str
    seed: int
    episodes: tuple[int, ...]
    filmed: tuple[int, ...] = ()
    server: str | None = None  # CARLA's address, which the executor fills in


@dataclass(frozen=True)
class Scored:
    outcomes: list[Outcome]
    videos: dict[int, bytes]  # by episode


class Scorer:
    """Keeps the last job's environments and network, since the next usually wants the same."""

    def __init__(self) -> None:
        self._setting: Setting | None = None
        self._envs: list[gymnasium.Env] = []
        self._network: tuple[object, Any] = (None, None)

    def score(self, job: Job, on_step: Callable[[], None], live: object = None) -> Scored:
        # Before the environments, since a network takes twice its memory while it loads.
        ready = self._kept_network(job) if live is None else live
        envs = self._environments(job.setting, len(job.episodes), job.server)
        frames: dict[int, list] = {episode: [] for episode in job.filmed}

        def watch(episode: int, observation: Observation) -> None:
            on_step()
            if episode in frames:
                frames[episode].append(video.newest_frame(observation))

        # A batch is seeded by its first slot, whether or not that episode is still to run.
        first = job.episodes[0] - job.episodes[0] % (BATCH_SIZE if job.agent.batched else 1)
        with agent_randomness(job.seed, first, with_torch=job.agent.kind != "floor"):
            agent = _new_agent(job) if ready is None else ready
            measures = job.setting.task.measures
            outcomes = run_episodes(envs, agent, job.seed, job.episodes, watch, measures)
        for outcome in outcomes:
            if not math.isfinite(outcome.total_reward):
                raise RunError(f"The simulator gave a return of {outcome.total_reward}.")
        return Scored(outcomes, {episode: video.encode(seen) for episode, seen in frames.items()})

    def close(self) -> None:
        while self._envs:
            self._envs.pop().close()

    def _environments(
        self, setting: Setting, count: int, server: str | None
    ) -> list[gymnasium.Env]:
        if setting != self._setting:
            self.close()
            self._setting = setting
        while len(self._envs) < count:
            self._envs.append(setting.make(server))
        return self._envs

    def _kept_network(self, job: Job) -> Any:
        """Our networks keep no state. Any other agent is built anew for each job."""
        if not job.agent.batched or job.agent.runs_code:
            return None
        key = (job.agent, job.device, job.setting.image_size)
        if self._network[0] != key:
            self._network = (None, None)  # free it before loading the next
            self._network = (key, _new_agent(job))
        return self._network[1]


def _new_agent(job: Job) -> Any:
    task = job.setting.task
    observations = task.observation_space(job.setting.image_size)
    try:
        return load_described(job.agent, observations, task.action_space(), job.device)
    except InputError as error:
        check_memory(error.__cause__)
        raise AgentError(f"before episode {job.episodes[0]}: {error}".rstrip(".")) from error
