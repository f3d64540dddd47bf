"""An agent whose code runs in another process, and whose episodes share no state."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from vigen.baselines.agent_host.messages import describe_space
from vigen.baselines.agent_process import AgentProcess, sharing_a_core
from vigen.baselines.agents import AgentSpec, Observation

FILE_FACTORY = "vigen.baselines.loading.load:agent_of_file"
_TRIAL_STEPS = 2


class HostedAgent:
    """Each `reset` starts from the agent as it was built, with generators seeded by `seed`.

    Where it is safe, a fork plays the episode. Otherwise the agent's actions on fixed observations
    are compared before each episode, and its process starts again if they have changed.
    An agent that `adapts` keeps all of its state.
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
        """`offered` are keywords for the factory. With `ignored_folders`, `files` can be asked."""
        self.seed, self.label = 0, description.label
        self._description, self._offered, self._adapts = description, offered, adapts
        self._observation_space, self._action_space = observation_space, action_space
        self._ignored = None if ignored_folders is None else list(map(str, ignored_folders))
        self._expected: list[np.ndarray] | None = None
        self._fork: int | None = None  # the process that plays this episode
        self._start()

    def _start(self) -> None:
        agent = self._description
        self._process = AgentProcess(agent.python, agent.timeout)
        try:
            source = agent.source if agent.kind == "code" else FILE_FACTORY
            declared = self._process.call("load", source, self._ignored)
            described = map(describe_space, (self._observation_space, self._action_space))
            built = self._process.call("build", *described, self._offered)
            self._forks = not self._adapts and self._process.call("isolate")
        except BaseException:
            self._process.kill()
            raise
        self._is_playing, self.options = False, built["options"] or declared
        if built["batched"] and not self._adapts:
            self.act_batch = lambda observations: self._act("act_batch", observations)

    def reset(self) -> None:
        if not (self._adapts or self._forks):
            self._expected = self._expected or self.trial_actions()
            if not are_alike(self._expected, self.trial_actions(), tolerance=0):
                self.close()
                self._start()
        self._begin(self.seed)

    def act(self, observation: Observation) -> Any:
        return self._act("act", observation)

    def trial_actions(self) -> list[np.ndarray]:
        """Those of a short episode of fixed noise."""
        self._begin(0)
        random = np.random.RandomState(0)
        seen = (_noise(self._observation_space, random) for _ in range(_TRIAL_STEPS))
        actions = [self.act(observation) for observation in seen]
        return [action if isinstance(action, np.ndarray) else np.zeros(0) for action in actions]

    def files(self) -> list[Path]:
        """The user's own files that the agent has imported or read."""
        return list(map(Path, self._process.call("files")))

    def close(self) -> None:
        try:
            if self._process.kill.alive:
                self._end()
        finally:
            self._process.close()

    def _begin(self, seed: int) -> None:
        self._end()
        self._fork = self._process.call("fork") if self._forks else None
        self._is_playing = not self._adapts
        self._process.call("begin", seed)

    def _end(self) -> None:
        if self._is_playing:
            self._is_playing = False
            self._process.call("end")

    def _act(self, method: str, observation: Observation) -> Any:
        with sharing_a_core(self._fork) if self._fork else nullcontext():
            answer = self._process.call("act", method, observation)
        return type(answer, (), {})() if isinstance(answer, str) else answer  # of the same name


def declared_options(description: AgentSpec) -> Any:
    """The `vigen_options` of a factory, which is imported and not called."""
    process = AgentProcess(description.python, description.timeout)
    try:
        return process.call("load", description.source, None)
    finally:
        process.kill()


def are_alike(some: Sequence[np.ndarray], others: Sequence[np.ndarray], tolerance: float) -> bool:
    return [a.shape for a in some] == [b.shape for b in others] and all(
        np.allclose(a, b, rtol=0, atol=tolerance, equal_nan=True)
        for a, b in zip(some, others, strict=True)
    )


def _noise(space: spaces.Space, random: np.random.RandomState) -> Observation:
    if isinstance(space, spaces.Dict):
        return {name: np.asarray(_noise(part, random)) for name, part in space.spaces.items()}
    assert isinstance(space, spaces.Box)
    scale = int(space.high.max()) + 1 if space.dtype == np.uint8 else 1
    return (scale * random.random_sample(space.shape)).astype(space.dtype)
