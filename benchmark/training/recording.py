"""Record demonstrations: of an expert that reads the state, or of any agent."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vigen.baselines.demonstrations import Episode, Wanted, save_episode
from vigen.baselines.loading import factories
from vigen.baselines.loading.load import load_agent
from vigen.benchmark.agents.seeding import agent_randomness
from vigen.benchmark.distill import find_expert
from vigen.benchmark.evaluation.rollout import AgentError, EpisodeResult, run_episodes
from vigen.benchmark.training.inputs import parts
from vigen.errors import InputError
from vigen.results.render.output import write_files
from vigen.tasks.spec import TaskSpec
from vigen.tasks.streams import random_stream

SCRIPTED = "scripted"
_START_SEED = 1_500_000  # far from the protocol's and from training's


class StateExpert:
    """`source` is `scripted`, a DAPG expert's file, or `file.py:function` of (model, data)."""

    def __init__(self, source: str, task: TaskSpec, env: Any) -> None:
        if task.needs_server:
            raise InputError(f"{task.id} has no MuJoCo state for an --expert. Give --agent.")
        self._env = env.unwrapped
        self._expert: Callable[..., Any]
        if factories.names_a_factory(source):
            self._expert = factories.import_factory(source)
        else:
            self._expert = find_expert(task, None if source == SCRIPTED else Path(source))

    def act(self, observation: object) -> Any:
        return self._expert(self._env.model, self._env.data)


@dataclass(frozen=True)
class Noise:
    """Gaussian noise on an expert's actions, which makes it show how to recover from mistakes."""

    deviation: float = 0.0
    steps: int = 1  # for which each draw lasts


class _Tape:
    """A tape stands between the evaluation loop and an environment, and keeps what passes.

    It adds `noise` to each action, and ends an episode after `most_steps`.
    """

    def __init__(self, env: Any, noise: Noise, most_steps: int | None) -> None:
        self._env, self.action_space = env, env.action_space
        self._noise, self._most_steps = noise, most_steps

    def reset(self, *, seed: int, options: dict[str, int]) -> Any:
        observation, info = self._env.reset(seed=seed, options=options)
        self._random = random_stream(seed, options["episode"], "action noise")
        self._seen = [parts(observation)]
        self._expert_actions: list[np.ndarray] = []
        self._actions: list[np.ndarray] = []
        self._rewards: list[float] = []
        return observation, info

    def step(self, expert_action: np.ndarray) -> Any:
        if len(self._actions) % self._noise.steps == 0:
            self._offset = self._random.normal(0, self._noise.deviation, expert_action.shape)
        action = (expert_action + self._offset).clip(-1, 1)
        observation, reward, self._terminated, truncated, info = self._env.step(action)
        self._seen.append(parts(observation))
        self._expert_actions.append(expert_action)
        self._actions.append(action)
        self._rewards.append(reward)
        truncated = truncated or len(self._actions) == self._most_steps
        return observation, reward, self._terminated, truncated, info

    def episode(self) -> Episode:
        stacks, joints = map(np.stack, zip(*self._seen, strict=True))
        return Episode(
            pixels=stacks[:, -3:].copy(),
            joints=joints,
            actions=np.array(self._actions, np.float32),
            rewards=np.array(self._rewards, np.float32),
            terminated=self._terminated,
            expert_actions=np.array(self._expert_actions, np.float32),
        )


def pixel_agent(source: str, wanted: Wanted, env: Any) -> Any:
    agent = load_agent(source, env.observation_space, env.action_space)
    repeat = getattr(getattr(agent, "description", None), "action_repeat", None)
    if repeat not in (None, wanted.action_repeat):
        raise InputError(
            f"{source} was trained at action repeat {repeat}, not {wanted.action_repeat}. "
            f"Give --action-repeat {repeat}, and train at that too."
        )
    return agent


def record(
    agent: Any,
    env: Any,
    wanted: Wanted,
    count: int,
    folder: Path,
    *,
    noise: Noise,
    most_steps: int | None,
) -> list[EpisodeResult]:
    """Write `count` episodes into `folder`, failures too, and return their outcomes."""
    if any(folder.glob("*.npz")):
        raise InputError(f"{folder} holds demonstrations already. Choose another --out.")
    write_files(folder, {})
    tape: Any = _Tape(env, noise, most_steps)
    outcomes, episodes = [], []
    for number in range(count):
        try:
            with agent_randomness(_START_SEED, number):
                outcomes += run_episodes([tape], agent, _START_SEED, [number])
        except AgentError as error:
            raise InputError(f"The expert failed: {error}.") from None
        episodes.append(tape.episode())
    for number, episode in enumerate(episodes):  # last, so that a failure leaves no partial set
        save_episode(folder / f"episode-{number:04}.npz", episode, wanted)
    return outcomes
