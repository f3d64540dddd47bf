"""Record demonstrations: of an expert that reads the state, or of any agent.

`record` plays new episodes. `replay` plays recorded actions again, to draw the same episodes at
another level. Both run the evaluation loop on an environment inside a `_Recorder`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from vigen.baselines.demonstrations import Episode, Origin, Wanted
from vigen.baselines.loading import factories
from vigen.baselines.loading.load import load_agent
from vigen.benchmark.agents.seeding import agent_randomness
from vigen.benchmark.distill import find_expert
from vigen.benchmark.evaluation.rollout import AgentError, EpisodeResult, run_episodes
from vigen.benchmark.training.inputs import parts
from vigen.errors import InputError
from vigen.tasks.sensors import Sensors
from vigen.tasks.spec import FRAME_STACK, TaskSpec
from vigen.tasks.streams import random_stream

SCRIPTED = "scripted"
_START_SEED = 1_500_000  # seeds the start states; far from the seeds of scoring and training


class StateExpert:
    """An agent that acts from the simulator's state.

    `source` is `scripted`, a DAPG expert's file, or `file.py:function`. Such a function takes
    MuJoCo's model and data, and returns an action.
    """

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
    steps: int = 1  # agent steps for which each draw is held


class _Recorder:
    """A recorder stands between the evaluation loop and an environment, and keeps what passes.

    It adds `noise` to each action, and ends an episode after `most_steps`.
    """

    def __init__(
        self, env: Any, task: TaskSpec, level: str, noise: Noise, most_steps: int | None
    ) -> None:
        self.action_space = env.action_space
        self._env = env
        self._task = task
        self._level = level
        self._noise = noise
        self._most_steps = most_steps

    def reset(self, *, seed: int, options: dict[str, int]) -> Any:
        observation, info = self._env.reset(seed=seed, options=options)
        self._random = random_stream(seed, options["episode"], "action noise")
        self._start = seed, options["episode"]
        self._seen: list[dict[str, np.ndarray]] = []
        self._states: list[np.ndarray] = []
        self._expert_actions: list[np.ndarray] = []
        self._actions: list[np.ndarray] = []
        self._rewards: list[float] = []
        return self._keep(observation), info

    def step(self, expert_action: np.ndarray) -> Any:
        if len(self._actions) % self._noise.steps == 0:
            self._offset = self._random.normal(0, self._noise.deviation, expert_action.shape)
        action = (expert_action + self._offset).clip(-1, 1)
        observation, reward, self._terminated, truncated, info = self._env.step(action)
        self._expert_actions.append(expert_action)
        self._actions.append(action)
        self._rewards.append(reward)
        truncated = truncated or len(self._actions) == self._most_steps
        return self._keep(observation), reward, self._terminated, truncated, info

    def episode(self) -> Episode:
        """Return all that was recorded since the last reset."""
        seen = {key: np.stack([each[key] for each in self._seen]) for key in self._seen[0]}
        env = self._env.unwrapped
        cameras = () if self._task.needs_server else env.sensors.cameras
        seed, number = self._start
        return Episode(
            pixels=seen.pop("pixels"),
            joints=seen.pop("joints", np.zeros((len(self._seen), 0), np.float32)),
            actions=np.array(self._actions, np.float64),  # as they were played, to play them again
            rewards=np.array(self._rewards, np.float32),
            terminated=self._terminated,
            expert_actions=np.array(self._expert_actions, np.float32),
            sensed=seen,
            origin=Origin(seed, number, self._level, cameras, np.array(self._states)),
        )

    def _keep(self, observation: Any) -> Any:
        """Record each image's newest frame and the simulator's state.

        Return the observation as a standard agent sees it: the pixels, and any joint angles.
        """
        named = observation if isinstance(observation, dict) else {"pixels": observation}
        self._seen.append({key: _newest_frame(array) for key, array in named.items()})
        if self._task.needs_server:
            self._states.append(np.zeros(0))
        else:
            data = self._env.unwrapped.data
            self._states.append(np.concatenate([data.qpos, data.qvel]))
        pixels, joints = parts(observation)
        return {"pixels": pixels, "joints": joints} if self._task.joint_size else pixels


def _newest_frame(array: np.ndarray) -> np.ndarray:
    """Return the newest frame of a stack, which is (frames * channels, height, width).

    A vector is not stacked, and is returned as it is.
    """
    if array.ndim != 3:
        return array
    channels = len(array) // FRAME_STACK
    return array[-channels:].copy()


def pixel_agent(source: str, wanted: Wanted, env: Any) -> Any:
    """Load an agent that acts from pixels, and refuse one of another action repeat."""
    standard = Sensors().space(wanted.image_size, wanted.joint_size)
    agent = load_agent(source, standard, env.action_space)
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
    task: TaskSpec,
    level: str,
    count: int,
    *,
    noise: Noise,
    most_steps: int | None,
) -> list[tuple[Episode, EpisodeResult]]:
    """Return `count` episodes, failures too, each with its outcome."""
    recorder: Any = _Recorder(env, task, level, noise, most_steps)
    recorded = []
    for number in range(count):
        try:
            with agent_randomness(_START_SEED, number):
                [outcome] = run_episodes([recorder], agent, _START_SEED, [number])
        except AgentError as error:
            raise InputError(f"The expert failed: {error}.") from None
        recorded.append((recorder.episode(), outcome))
    return recorded


def replay(
    originals: Mapping[Path, Episode], env: Any, task: TaskSpec, level: str
) -> list[tuple[Episode, EpisodeResult]]:
    """Play each episode's actions in `env`, and refuse one that does not move as it did."""
    recorded = []
    for path, original in originals.items():
        assert original.origin
        recorder: Any = _Recorder(env, task, level, Noise(), len(original.actions))
        player = _Repeater(iter(original.actions))
        [outcome] = run_episodes(
            [recorder], player, original.origin.seed, [original.origin.episode]
        )
        episode = recorder.episode()
        assert episode.origin
        if not np.array_equal(episode.origin.states, original.origin.states):
            raise InputError(
                f"{path} moves differently at {level}, so it cannot be drawn there. "
                "Choose a level that changes only pixels, or record it again on this machine."
            )
        recorded.append((replace(episode, expert_actions=original.expert_actions), outcome))
    return recorded


@dataclass(frozen=True)
class _Repeater:
    """An agent that plays recorded actions."""

    actions: Iterator[np.ndarray]

    def act(self, observation: object) -> np.ndarray:
        return next(self.actions)
