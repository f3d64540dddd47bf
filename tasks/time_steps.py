"""A training environment with dm_env's interface, as DrQ-v2's code and its descendants expect."""

from pathlib import Path
from typing import Any, NamedTuple

import dm_env
import gymnasium
import numpy as np
from dm_env import StepType, specs

from vigen.tasks.leaks import make_for_training


class TimeStep(NamedTuple):
    """dm_env's time step, with the action that led to it. Fields can be looked up by name."""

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
    """A Gymnasium environment behind dm_env's interface. `seed` is for its first reset."""

    def __init__(self, env: gymnasium.Env, seed: int | None) -> None:
        self.env = env
        self._seed = seed
        self.info: dict[str, Any] = {}  # of the last step, with `success` where a task has one
        self._has_ended = True

    def reset(self) -> TimeStep:
        observation, self.info = self.env.reset(seed=self._seed)
        self._seed = None  # later resets take the next episodes
        self._has_ended = False
        action = np.zeros(self.env.action_space.shape or (), np.float32)
        return TimeStep(
            StepType.FIRST, reward=0.0, discount=1.0, observation=observation, action=action
        )

    def step(self, action: Any) -> TimeStep:
        if self._has_ended:
            return self.reset()
        observation, reward, terminated, truncated, self.info = self.env.step(action)
        self._has_ended = terminated or truncated
        return TimeStep(
            step_type=StepType.LAST if self._has_ended else StepType.MID,
            reward=float(reward),
            discount=0.0 if terminated else 1.0,
            observation=observation,
            action=np.array(action, np.float32),
        )

    def observation_spec(self) -> Any:
        space = self.env.observation_space
        if isinstance(space, gymnasium.spaces.Dict):
            return {name: _spec(part, name) for name, part in space.items()}
        return _spec(space, "observation")

    def action_spec(self) -> specs.BoundedArray:
        return _spec(self.env.action_space, "action")

    def render(self) -> Any:
        """Return the newest frame, as (height, width, RGB)."""
        return self.env.unwrapped.render()

    def close(self) -> None:
        self.env.close()


def make_dm_env(
    task: str,
    frame_stack: int | None = None,
    action_repeat: int | None = None,
    seed: int | None = None,
    level: str | Path | None = None,
    **options: Any,
) -> TimeStepEnv:
    """Build a training environment in place of DrQ-v2's `dmc.make`, whose arguments come first.

    Whatever the `seed`, no episode starts from a test's start state. The other arguments are those
    of `vigen.make`.
    """
    env = make_for_training(
        task, level, frame_stack=frame_stack, action_repeat=action_repeat, **options
    )
    return TimeStepEnv(env, seed)


def _spec(box: Any, name: str) -> specs.BoundedArray:
    return specs.BoundedArray(box.shape, box.dtype, box.low.min(), box.high.max(), name)
