"""Play episodes that no run records: for their frames, or with the agent's input changed.

The diagnosis, the checks of an agent and `vigen verify` play through a `Replayer`. Its entry is one
agent on one task. None of this concerns a replay buffer.
"""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from vigen.benchmark.agents.entry import Entry
from vigen.benchmark.evaluation.batches import batch_size_of, env_spec_of
from vigen.benchmark.evaluation.jobs import EnvSpec, Scored, ScoringJob
from vigen.benchmark.parallel import local
from vigen.benchmark.parallel.carla_servers import ServerPool
from vigen.benchmark.parallel.pool import JobQueue
from vigen.benchmark.parallel.process import Failure
from vigen.benchmark.request import EvaluationRequest
from vigen.difficulty_presets.schema import Level
from vigen.progress import Bar, progress_bar
from vigen.results.grouping import grouped

Alteration = Callable[[np.ndarray], np.ndarray]  # changes stacked frames: (channel, row, column)


@dataclass(frozen=True)
class TransformedEnvSpec(EnvSpec):
    """An environment with altered frames, an earlier end, or given actions."""

    alteration: Alteration | None = None
    most_steps: int | None = None  # agent steps, after which an episode is cut short
    forced_actions: Mapping[int, list[list[float]]] | None = None  # by episode

    __hash__ = EnvSpec.__hash__  # or else the dataclass would hash every field

    def observation_space(self) -> gymnasium.Space:
        return self._plain().observation_space()

    def _plain(self) -> EnvSpec:
        return EnvSpec(**{f.name: getattr(self, f.name) for f in fields(EnvSpec)})

    def make(self, server: str | None = None) -> gymnasium.Env:
        env = self._plain().make(server)
        if self.alteration:
            alter = partial(_altered, self.alteration)
            env = gymnasium.wrappers.TransformObservation(env, alter, None)
        if self.forced_actions:
            env = _ForcedActions(env, self.forced_actions)
        return gymnasium.wrappers.TimeLimit(env, self.most_steps) if self.most_steps else env


class _ForcedActions(gymnasium.Wrapper):
    """This wrapper plays an episode's given actions in place of the agent's, while they last."""

    def __init__(self, env: gymnasium.Env, actions: Mapping[int, list[list[float]]]) -> None:
        super().__init__(env)
        self._by_episode = actions

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._actions = iter(self._by_episode.get(options["episode"], ()))
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        return super().step(np.asarray(next(self._actions, action)))


def _altered(alteration: Alteration, observation: Any) -> Any:
    if isinstance(observation, dict):
        return observation | {"pixels": _altered(alteration, observation["pixels"])}
    return np.ascontiguousarray(alteration(observation))


@dataclass(frozen=True)
class Replayer:
    """A replayer makes and runs jobs of one agent on one task, and stores nothing."""

    entry: Entry
    request: EvaluationRequest
    action_repeat: int

    def jobs(
        self,
        level: Level,
        episodes: Iterable[int],
        *,
        variant: str = "",
        video: bool = False,
        **changes: Any,
    ) -> list[ScoringJob]:
        """Return jobs for the episodes, batched and seeded as in an evaluation.

        `changes` are fields of `TransformedEnvSpec`.
        """
        entry = self.entry
        request = self.request
        pixels = video or entry.agent.kind != "floor"
        usual = env_spec_of(entry, request, level, variant, self.action_repeat, pixels)
        env_spec = TransformedEnvSpec(**vars(usual) | changes)
        job = partial(ScoringJob, env_spec, entry.agent, request.device, request.seed)
        if entry.adapts:
            # An agent that learns as it plays must meet all the earlier episodes first.
            return [job(tuple(range(max(episodes) + 1)), adapts=True)]
        batches = grouped(episodes, lambda episode: episode // batch_size_of(entry)).values()
        return [job(batch, video_episodes=batch if video else ()) for batch in map(tuple, batches)]

    def play(self, jobs: Sequence[ScoringJob]) -> dict[ScoringJob, Scored | Failure]:
        """Run the jobs on this machine, and return each one's result or failure."""
        if not jobs:
            return {}
        request = self.request
        servers = None
        if self.entry.task.needs_server:
            servers = ServerPool(request, [jobs[0].env_spec.level])
        with servers or nullcontext(), progress_bar(len(jobs), "jobs", hidden=request.quiet) as bar:
            queue = _ReplayQueue(jobs, bar)
            if servers:
                servers.check()
            with local.scoring_pool(request, len(jobs), servers) as pool:
                pool.run(queue)
        return {job: queue.answers.get(job, Failure("No worker was left.")) for job in jobs}


class _ReplayQueue(JobQueue[ScoringJob]):
    def __init__(self, jobs: Iterable[ScoringJob], bar: Bar) -> None:
        super().__init__(jobs)
        self.answers: dict[ScoringJob, Scored | Failure] = {}
        self._bar = bar

    def on_result(self, job: ScoringJob, result: Scored | Failure) -> None:
        self.answers[job] = result
        self._bar.advance()

    def on_failure(self, job: ScoringJob, failure: Failure) -> None:
        self.on_result(job, failure)


def frames_of(video: bytes) -> list[np.ndarray]:
    """Return the frames of an MP4 file, each as (row, column, RGB)."""
    import av

    with av.open(io.BytesIO(video), "r") as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
