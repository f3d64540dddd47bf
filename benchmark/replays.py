"""Play episodes that no run records: for their frames, or with the agent's input changed."""

import io
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from tqdm import tqdm

from vigen.benchmark import executors
from vigen.benchmark.entry import Entry
from vigen.benchmark.jobs import Job, Scored, Setting
from vigen.benchmark.ledger import ATTEMPTS
from vigen.benchmark.request import EvaluationRequest
from vigen.benchmark.rollout import BATCH_SIZE
from vigen.benchmark.server_pool import ServerPool
from vigen.benchmark.worker import Answer, Failure, Progress
from vigen.difficulty_presets.schema import Level

Alteration = Callable[[np.ndarray], np.ndarray]  # of a stack of frames


@dataclass(frozen=True)
class AlteredSetting(Setting):
    alteration: Alteration | None = None
    most_steps: int | None = None
    action_noise: tuple[float, int] | None = None  # its deviation and its seed

    __hash__ = Setting.__hash__

    def observation_space(self) -> gymnasium.Space:
        return self._plain().observation_space()

    def _plain(self) -> Setting:
        return Setting(**{f.name: getattr(self, f.name) for f in fields(Setting)})

    def make(self, server: str | None = None) -> gymnasium.Env:
        env = self._plain().make(server)
        if self.alteration:
            alter = partial(_altered, self.alteration)
            env = gymnasium.wrappers.TransformObservation(env, alter, None)
        env = _NoisyActions(env, *self.action_noise) if self.action_noise else env
        return gymnasium.wrappers.TimeLimit(env, self.most_steps) if self.most_steps else env


class _NoisyActions(gymnasium.ActionWrapper):
    def __init__(self, env: gymnasium.Env, deviation: float, seed: int) -> None:
        super().__init__(env)
        self._deviation, self._random = deviation, np.random.default_rng(seed)

    def action(self, action: np.ndarray) -> np.ndarray:
        return action + self._random.normal(0, self._deviation, action.shape)


def _altered(alteration: Alteration, observation: Any) -> Any:
    if isinstance(observation, dict):
        return observation | {"pixels": _altered(alteration, observation["pixels"])}
    return np.ascontiguousarray(alteration(observation))


@dataclass(frozen=True)
class Replayer:
    entry: Entry
    request: EvaluationRequest
    action_repeat: int

    def jobs(
        self,
        level: Level,
        episodes: Iterable[int],
        *,
        variant: str = "",
        filmed: bool = False,
        **changes: Any,
    ) -> list[Job]:
        """Batched and seeded as in an evaluation. `changes` are fields of the setting."""
        entry, request = self.entry, self.request
        usual: dict[str, Any] = {
            "task": entry.task,
            "level": level,
            "variant": variant,
            "renderer": request.renderer,
            "assets": request.assets,
            "image_size": entry.image_size,
            "action_repeat": self.action_repeat,
            "pixels": filmed or entry.agent.kind != "floor",
            "sensors": entry.sensors,
            "options": entry.task.changed_options(request.options),
        }
        setting = AlteredSetting(**usual | changes)
        if entry.adapts:
            played = tuple(range(max(episodes) + 1))
            return [Job(setting, entry.agent, request.device, request.seed, played, adapts=True)]
        size = BATCH_SIZE if entry.agent.batched and not entry.task.needs_server else 1
        batches: dict[int, list[int]] = {}
        for episode in episodes:
            batches.setdefault(episode // size, []).append(episode)
        return [
            Job(setting, entry.agent, request.device, request.seed, batch, batch if filmed else ())
            for batch in map(tuple, batches.values())
        ]

    def play(self, jobs: Sequence[Job]) -> dict[Job, Scored | Failure]:
        if not jobs:
            return {}
        request, levels = self.request, [job.setting.level for job in jobs]
        servers = ServerPool(request, levels[:1]) if self.entry.task.needs_server else None
        # Without a terminal, `disable=None` keeps it out of the log.
        bar = tqdm(total=len(jobs), unit="job", leave=False, disable=request.quiet or None)
        workers = executors.local_workers(
            request, servers.count if servers else request.workers, len(jobs)
        )
        with servers or nullcontext(), bar, workers as (count, gpus):
            if servers:
                servers.check()
                servers.prepare(count)
            queue = _Queue(jobs, bar)
            executors.run_in_workers(queue, count, list(sys.path), servers, gpus)
        return {job: queue.answers.get(job, Failure("No server was left.")) for job in jobs}


class _Queue:
    def __init__(self, jobs: Iterable[Job], bar: tqdm) -> None:
        self.answers: dict[Job, Scored | Failure] = {}
        self._waiting = deque(jobs)
        self._attempts: Counter[Job] = Counter()
        self._bar = bar

    def next_job(self, last: Setting | None) -> Job | None:
        return self._waiting.popleft() if self._waiting else None

    def receive(self, job: Job, answer: Answer) -> None:
        if isinstance(answer, Progress):
            return
        self._attempts[job] += 1
        if isinstance(answer, Scored) or answer.agents_fault or self._attempts[job] == ATTEMPTS:
            self.answers[job] = answer
            self._bar.update()
        else:
            self._waiting.appendleft(job)


def frames_of(video: bytes) -> list[np.ndarray]:
    import av

    with av.open(io.BytesIO(video), "r") as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
