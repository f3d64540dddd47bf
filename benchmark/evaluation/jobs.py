"""A job is a few episodes of one agent in one environment, which a worker's scorer runs.

`batches.py` makes the jobs, and a pool of `parallel/` calls `ScoringJob.run` in a worker. An agent
that adapts may learn from its test episodes, so one instance of it plays them all in order.
"""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import gymnasium

from vigen.baselines.agent_host.user_code import explain_failure
from vigen.baselines.agent_process import AgentFailure
from vigen.baselines.agents import BATCH_SIZE, AgentSpec, Observation, RandomAgent
from vigen.baselines.hosted_agent import HostedAgent
from vigen.baselines.loading.load import load_described
from vigen.benchmark.agents.seeding import agent_randomness, agent_seed
from vigen.benchmark.evaluation import video
from vigen.benchmark.evaluation.rollout import AgentError, EpisodeResult, run_episodes
from vigen.benchmark.messages import note, without_home
from vigen.benchmark.parallel.gpus import check_memory
from vigen.benchmark.parallel.machine import describe_machine
from vigen.benchmark.parallel.pool import Report, WorkerCache, WorkerSlot
from vigen.benchmark.parallel.process import Failure
from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError, RunError, VigenError
from vigen.tasks import registry
from vigen.tasks.sensors import Sensors
from vigen.tasks.spec import TaskSpec

_REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class EnvSpec:
    """All that is needed to build an environment, in a form that can be sent to a worker."""

    task: TaskSpec
    level: Level
    variant: str  # one of the level's arms, roads or weathers, or "" if it has none
    renderer: str
    assets: str  # the name of the asset pack, which supplies textures and clips
    image_size: int
    action_repeat: int
    pixels: bool  # False skips the rendering, for an agent that does not look
    options: dict[str, str] = field(default_factory=dict)  # the task's own, such as its camera
    sensors: Sensors = field(default_factory=Sensors)

    def __hash__(self) -> int:
        return hash((self.task, self.level.name, self.variant))  # a level cannot be hashed

    @property
    def label(self) -> str:
        variant = f" ({self.variant})" if self.variant else ""
        return f"{self.task.id} at {self.level.name}{variant}"

    @property
    def agent_steps(self) -> int:
        """Return the most actions that the agent takes in an episode."""
        return math.ceil(self.task.horizon / self.action_repeat)

    def make(self, server: str | None = None) -> gymnasium.Env:
        """Build the environment. `server` is the address of CARLA's, for a task that needs one."""
        registry.ensure_registered(self.task)
        keywords: dict[str, Any] = {
            "level": self.level,
            "variant": self.variant,
            "renderer": self.renderer,
            "assets": self.assets,
            "image_size": self.image_size,
            "action_repeat": self.action_repeat,
            "pixels": self.pixels,
            **self.sensors.changed(),
        }
        if server:
            keywords["carla"] = server
        return registry.make(self.task.id, **keywords, **self.options)

    def observation_space(self) -> gymnasium.Space:
        """Return the observation space, without building an environment where that is possible."""
        if not self.sensors.needs_model:
            size = self.task.checked_image_size(self.image_size)
            return self.sensors.space(size, self.task.joint_size)
        with closing(replace(self, pixels=False).make()) as env:
            return env.observation_space


@dataclass(frozen=True, eq=False)
class ScoringJob:
    """Episodes that one agent plays side by side, or in order if it adapts."""

    env_spec: EnvSpec
    agent: AgentSpec
    device: str
    seed: int  # of the evaluation; with an episode's number, it decides that episode
    episodes: tuple[int, ...]  # their numbers
    video_episodes: tuple[int, ...] = ()
    server: str | None = None  # CARLA's address, which the worker's slot gives
    adapts: bool = False  # then one instance plays the episodes in order
    live: object = None  # the agent, if it is an object of this process

    @property
    def group(self) -> EnvSpec:
        """Return the key of the jobs that can reuse one worker's environments."""
        return self.env_spec

    @property
    def label(self) -> str:
        return f"episode {', '.join(map(str, self.episodes))} of {self.env_spec.label}"

    def run(self, slot: WorkerSlot, cache: WorkerCache, report: Report) -> "Scored | Failure":
        """Play the episodes, and now and then report the steps so far, summed over them."""
        steps = 0
        reported = -_REPORT_SECONDS

        def on_step() -> None:
            nonlocal steps, reported
            steps += 1
            if time.monotonic() - reported >= _REPORT_SECONDS:
                reported = time.monotonic()
                report(steps)

        try:
            placed = replace(self, device=slot.device, server=slot.carla)
            return cache.get(Scorer).score(placed, on_step)
        except VigenError as error:
            return Failure(str(error), users_fault=isinstance(error, AgentError))
        except Exception as error:
            return Failure(explain_failure(error))


@dataclass(frozen=True)
class Scored:
    """The result of a scoring job."""

    outcomes: list[EpisodeResult]
    videos: dict[int, bytes]  # MP4 files, by episode
    machine: str  # a description of the machine that played the episodes


class Scorer:
    """A worker's scorer keeps the last job's environments and agent, for the next to reuse."""

    def __init__(self) -> None:
        self._env_spec: EnvSpec | None = None
        self._envs: list[gymnasium.Env] = []
        self._agent: Any = None
        self._agent_key: object = None

    def score(self, job: ScoringJob, on_step: Callable[[], None]) -> Scored:
        """Play the job's episodes. `on_step` is called for each step of each episode."""
        live = job.live
        if live is None and not job.agent.runs_code:
            # Before the environments, since a network takes twice its memory while it loads.
            self._load(job, job.env_spec.observation_space())
        envs = self._environments(job.env_spec, 1 if job.adapts else len(job.episodes), job.server)
        if live is None:
            self._load(job, envs[0].observation_space)
        agent: Any = self._agent if live is None else live
        if job.adapts and live is not None:
            agent = _one_at_a_time(copy.deepcopy(live))  # a copy, so no learning carries over
        elif live is not None and not job.agent.batched:
            agent = _one_at_a_time(live)
        frames: dict[int, list] = {episode: [] for episode in job.video_episodes}

        def watch(episode: int, observation: Observation) -> None:
            on_step()
            if episode in frames:
                frames[episode].append(video.newest_frame(observation))

        outcomes = []
        is_hosted = isinstance(agent, HostedAgent)  # it runs in a process of its own
        batches = [(episode,) for episode in job.episodes] if job.adapts else [job.episodes]
        for episodes in batches:
            # Episode k has place k modulo `slots` in its batch. The agent is seeded by the episode
            # of place 0, even if that one is done, so that a resumed run draws the same numbers.
            slots = BATCH_SIZE if hasattr(agent, "act_batch") else 1
            first = episodes[0] - episodes[0] % slots
            if is_hosted:
                agent.seed = agent_seed(job.seed, first)
            uses_torch = job.agent.batched or live is not None
            with agent_randomness(job.seed, first, with_torch=uses_torch and not is_hosted):
                # Its constructor draws a seed. The stored scores of the random agent include that
                # draw, so it is built again here.
                if isinstance(agent, RandomAgent):
                    agent = RandomAgent(agent.observation_space, job.env_spec.task.action_size)
                measures = job.env_spec.task.measures
                outcomes += run_episodes(envs, agent, job.seed, episodes, watch, measures)
        if is_hosted:
            with _as_agent_error(job):  # its code may have read a file again
                job.agent.check_unchanged()
        if job.adapts:
            self._unload()
        for outcome in outcomes:
            if not math.isfinite(outcome.total_reward):
                raise RunError(f"The simulator gave a return of {outcome.total_reward}.")
        videos = {episode: video.encode(seen) for episode, seen in frames.items()}
        return Scored(outcomes, videos, describe_machine(job.device, job.agent.python))

    def close(self) -> None:
        self._unload()
        self._close_environments()

    def _close_environments(self) -> None:
        while self._envs:
            self._envs.pop().close()

    def _environments(
        self, env_spec: EnvSpec, count: int, server: str | None
    ) -> list[gymnasium.Env]:
        """Return at least `count` environments, and build only the ones that are missing."""
        if env_spec != self._env_spec:
            self._close_environments()
            self._env_spec = env_spec
        while len(self._envs) < count:
            self._envs.append(env_spec.make(server))
        return self._envs

    def _load(self, job: ScoringJob, observations: gymnasium.Space) -> None:
        """Load the job's agent, unless the last job has left the same one loaded."""
        task = job.env_spec.task
        key = job.agent, job.device, task, repr(observations), job.adapts
        if key != self._agent_key:
            self._unload()  # free it before loading the next
            if job.agent.failure:
                raise AgentError(job.agent.failure)
            with _as_agent_error(job):
                self._agent = load_described(
                    job.agent,
                    observations,
                    task.action_space(),
                    job.device,
                    task=task.id,
                    adapts=job.adapts,
                )
            self._agent_key = key

    def _unload(self) -> None:
        agent = self._agent
        self._agent = None
        self._agent_key = None
        try:
            getattr(agent, "close", lambda: None)()
        except AgentFailure as failure:  # its episodes are over, so their scores still count
            note(f"On closing, {without_home(agent.label)} {failure}.")


def _one_at_a_time(agent: Any) -> Any:
    """Return the agent without its `act_batch`, so that it is given one episode at a time."""
    return SimpleNamespace(act=agent.act, reset=getattr(agent, "reset", lambda: None))


@contextmanager
def _as_agent_error(job: ScoringJob) -> Iterator[None]:
    """Report a refusal or a failure of the agent, outside any episode, as an `AgentError`."""
    try:
        yield
    except (InputError, AgentFailure) as error:
        check_memory(error.__cause__ or error)
        what = f"it {error}" if isinstance(error, AgentFailure) else str(error).rstrip(".")
        raise AgentError(f"before episode {job.episodes[0]}: {what}") from error
