"""A hosted agent's code runs in another process, and its episodes share no state.

`HostedAgent` stands for it in vigen's process, and sends each call to `agent_host/host.py`. A
factory is the function or class that builds the agent there.
"""

import copy
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from vigen.baselines.agent_host.messages import describe_space
from vigen.baselines.agent_process import AgentProcess, sharing_a_core
from vigen.baselines.agents import AgentSpec, Observation

# Factories of ours, for files that need code: a file that holds code itself, a checkpoint of a
# user's own algorithm, and another project's pickled agent that is played with `--code`.
FILE_FACTORY = "vigen.baselines.loading.load:agent_of_file"
LEARNER_FACTORY = "vigen.baselines.learner_policy:agent_of_checkpoint"
SNAPSHOT_FACTORY = "vigen.baselines.agent_host.snapshots:Snapshot"
_TRIAL_STEPS = 2
_OPENING_STEPS = 20
_ROW_TOLERANCE = 1e-5  # a row's neighbours may change how its sums are rounded


@dataclass
class _Opening:
    """An opening holds the first steps of the first episode that a new process played."""

    seed: int
    method: str = "act"
    observations: list[Observation] = field(default_factory=list)
    actions: list[np.ndarray] = field(default_factory=list)


class HostedAgent:
    """This is a proxy for an agent that runs in another process.

    Each `reset` starts from the agent as it was built, with the global generators seeded by the
    attribute `seed`. Where it is safe, a fork of that process plays the episode. Otherwise the
    agent is built again. State can also last in its modules, so it must first repeat the opening
    actions of its first episode, or its whole process starts again. An agent that `adapts` at test
    time keeps all of its state.
    """

    def __init__(
        self,
        description: AgentSpec,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        offered: dict[str, Any],
        *,
        adapts: bool = False,
        ignored_folders: Sequence[Path] | None = None,
    ) -> None:
        """Start the agent's process, and build the agent there.

        `offered` holds keywords for the factory. Giving `ignored_folders` turns on the watch that
        `files()` needs. They hold code that is not the user's.
        """
        self.seed = 0
        self.label = description.label
        self._description = description
        self._offered = offered
        self._adapts = adapts
        self._observation_space = observation_space
        self._action_space = action_space
        self._ignored_folders = None if ignored_folders is None else list(map(str, ignored_folders))
        self._opening: _Opening | None = None
        self._is_in_opening = False
        self._fork_pid: int | None = None  # the process that plays this episode
        self._start_process()

    def _start_process(self) -> None:
        agent = self._description
        self._process = AgentProcess(agent.python, agent.timeout)
        try:
            source = agent.source if agent.kind == "code" else FILE_FACTORY
            if source == SNAPSHOT_FACTORY:  # the user's own Python need not have vigen
                source = source.removeprefix("vigen.baselines.")
            declared = self._process.call("load", source, self._ignored_folders)
            observations = describe_space(self._observation_space)
            actions = describe_space(self._action_space)
            built = self._process.call("build", observations, actions, self._offered)
            self._uses_forks = not self._adapts and self._process.call("isolate")
        except BaseException:
            self._process.kill()
            raise
        self._is_playing = False
        self.options = built["options"] or declared
        self.offers_batches: bool = built["batched"]
        if self.offers_batches and agent.batched and not self._adapts:
            self.act_batch = lambda observations: self._act_and_record("act_batch", observations)

    def reset(self) -> None:
        self._is_in_opening = False
        if not (self._adapts or self._uses_forks):
            self._forget_episodes()
        self._begin_episode(self.seed)

    def act(self, observation: Observation) -> Any:
        return self._act_and_record("act", observation)

    def trial_actions(self) -> list[np.ndarray]:
        """Return the actions on a few fixed observations of noise, to compare between runs."""
        random = np.random.RandomState(0)
        seen = [_random_observation(self._observation_space, random) for _ in range(_TRIAL_STEPS)]
        return self._actions_from(0, "act", seen)

    def batch_rows_mix(self, rows: int) -> bool:
        """Tell whether the first row's action depends on what the other rows show."""

        def first_action(batch: Observation) -> np.ndarray:
            if not self._uses_forks:
                self._end_episode()
                self._process.call("renew")
            return self._actions_from(0, "act_batch", [batch])[0][:1]

        return rows_mix(first_action, self._observation_space, rows)

    def _forget_episodes(self) -> None:
        """Build the agent again, in a new process if it no longer repeats its opening."""
        opening = self._opening
        if opening is None:
            self._opening = _Opening(self.seed)
            self._is_in_opening = True
            return
        repeated = self._actions_from(opening.seed, opening.method, opening.observations)
        if are_alike(opening.actions, repeated, tolerance=0):
            self._end_episode()
            self._process.call("renew")
        else:
            self.close()
            self._start_process()

    def _actions_from(
        self, seed: int, method: str, observations: Sequence[Observation]
    ) -> list[np.ndarray]:
        """Begin an episode with `seed`, and return the agent's actions on these observations."""
        self._begin_episode(seed)
        return [_as_array(self._act(method, observation)) for observation in observations]

    def _act_and_record(self, method: str, observation: Observation) -> Any:
        action = self._act(method, observation)
        opening = self._opening
        if opening and self._is_in_opening and len(opening.actions) < _OPENING_STEPS:
            opening.method = method
            opening.observations.append(copy.deepcopy(observation))
            opening.actions.append(_as_array(action))
        return action

    def files(self) -> list[Path]:
        """Return the user's own files that the agent has imported or read."""
        return list(map(Path, self._process.call("files")))

    def close(self) -> None:
        try:
            if self._process.kill.alive:
                self._end_episode()
        finally:
            self._process.close()

    def _begin_episode(self, seed: int) -> None:
        self._end_episode()
        self._fork_pid = self._process.call("fork") if self._uses_forks else None
        self._is_playing = not self._adapts
        self._process.call("begin", seed)

    def _end_episode(self) -> None:
        if self._is_playing:
            self._is_playing = False
            self._process.call("end")

    def _act(self, method: str, observation: Observation) -> Any:
        with sharing_a_core(self._fork_pid) if self._fork_pid else nullcontext():
            answer = self._process.call("act", method, observation)
        if isinstance(answer, str):
            # The agent returned no numbers, and this is its type's name. An empty object of a
            # type with that name lets the caller say so in its error.
            return type(answer, (), {})()
        return answer


def declared_options(description: AgentSpec) -> Any:
    """Return the `vigen_options` of a factory, which is imported and not called."""
    process = AgentProcess(description.python, description.timeout)
    try:
        return process.call("load", description.source, None)
    finally:
        process.kill()


def are_alike(some: Sequence[np.ndarray], others: Sequence[np.ndarray], tolerance: float) -> bool:
    """Tell whether two lists of actions have the same shapes, and values within `tolerance`."""
    if [a.shape for a in some] != [b.shape for b in others]:
        return False
    return all(
        np.allclose(a, b, rtol=0, atol=tolerance, equal_nan=True)
        for a, b in zip(some, others, strict=True)
    )


def rows_mix(
    first_action: Callable[[Observation], np.ndarray], space: spaces.Space, rows: int
) -> bool:
    """Tell whether an observation's action depends on the other rows of its batch.

    `first_action` maps a batch to its first row's action. That row is tried once beside noise, and
    once beside black frames.
    """
    random = np.random.RandomState(0)
    crowded = [_random_observation(space, random) for _ in range(rows)]
    among_others = first_action(_stack_batch(crowded, shown=rows))
    alone = first_action(_stack_batch(crowded, shown=1))
    return not are_alike([among_others], [alone], _ROW_TOLERANCE)


def _stack_batch(observations: Sequence[Any], shown: int) -> Any:
    """Return a batch in which all rows but the first `shown` are black."""
    if isinstance(observations[0], dict):
        return {key: _stack_batch([o[key] for o in observations], shown) for key in observations[0]}
    batch = np.stack(observations)
    batch[shown:] = 0
    return batch


def _as_array(action: Any) -> np.ndarray:
    """Return a copy of the action, or an empty array if it is no array of numbers."""
    return np.array(action) if isinstance(action, np.ndarray) and action.ndim else np.zeros(0)


def _random_observation(space: spaces.Space, random: np.random.RandomState) -> Observation:
    if isinstance(space, spaces.Dict):
        return {
            name: np.asarray(_random_observation(part, random))
            for name, part in space.spaces.items()
        }
    assert isinstance(space, spaces.Box)
    scale = int(space.high.max()) + 1 if space.dtype == np.uint8 else 1
    return (scale * random.random_sample(space.shape)).astype(space.dtype)
