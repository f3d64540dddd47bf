"""A training environment with dm_env's interface, as DrQ-v2's code and its descendants expect."""

from pathlib import Path
from typing import Any, NamedTuple

import dm_env
import gymnasium
import numpy as np
from dm_env import StepType, specs

from vigen.tasks.leaks import make_for_training


class TimeStep(NamedTuple):
    """dm_env's, with the action that led to it. A replay buffer looks fields up by name."""

    step_type: StepType
    reward: float
    discount: float
    observation: Any
    action: np.ndarray

    def first(self) -> bool:
        return self.step_type.first()

    def mid(self) -> bool:
        return self.step_type.mid()

    def last(self) -> bool:
        return self.step_type.last()

    def __getitem__(self, key: Any) -> Any:
        return getattr(self, key) if isinstance(key, str) else tuple(self)[key]


class TimeStepEnv(dm_env.Environment):
    def __init__(self, env: gymnasium.Env, seed: int | None) -> None:
        self.env, self._seed = env, seed
        self.info: dict[str, Any] = {}  # of the last step, with `success` where a task has one
        self._has_ended = True

    def reset(self) -> TimeStep:
        observation, self.info = self.env.reset(seed=self._seed)
        self._seed, self._has_ended = None, False  # later resets take the next episodes
        return TimeStep(StepType.FIRST, 0.0, 1.0, observation, np.zeros(self._shape, np.float32))

    def step(self, action: Any) -> TimeStep:
        if self._has_ended:
            return self.reset()
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        self._has_ended = terminated or truncated
        kind = StepType.LAST if self._has_ended else StepType.MID
        taken = np.array(action, np.float32)
        return TimeStep(kind, float(reward), float(not terminated), observation, taken)

    def observation_spec(self) -> Any:
        space = self.env.observation_space
        if isinstance(space, gymnasium.spaces.Dict):
            return {name: _spec(part, name) for name, part in space.items()}
        return _spec(space, "observation")

    def action_spec(self) -> specs.BoundedArray:
        return _spec(self.env.action_space, "action")

    def render(self) -> Any:
        """The newest frame, as (height, width, RGB)."""
        return self.env.unwrapped.render()

    def close(self) -> None:
        self.env.close()

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.env.action_space.shape or ()


def make_dm_env(
    task: str,
    frame_stack: int | None = None,
    action_repeat: int | None = None,
    seed: int | None = None,
    level: str | Path | None = None,
    **options: Any,
) -> TimeStepEnv:
    """An environment for training, in place of DrQ-v2's `dmc.make`, whose arguments come first.

    No `seed` gives the test's start states. The other arguments are those of `vigen.make`.
    """
    settings = {"frame_stack": frame_stack, "action_repeat": action_repeat} | options
    return TimeStepEnv(make_for_training(task, level, **settings), seed)


def _spec(box: Any, name: str) -> specs.BoundedArray:
    return specs.BoundedArray(box.shape, box.dtype, box.low.min(), box.high.max(), name)
