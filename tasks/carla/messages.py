"""What `CarlaEnv` sends to the `Session` in its child process, and what it gets back.

A tick is one step of the simulator, 0.05 s.
"""

from dataclasses import dataclass

import numpy as np

from vigen.difficulty_presets.schema import Road, Weather


@dataclass(frozen=True)
class EpisodeSetup:
    """All that decides an episode."""

    road_name: str
    road: Road
    weather: Weather | None  # None for the training weather, which drifts
    first_tick: int  # how many ticks the training weather has drifted when the episode starts
    seed: int
    episode: int
    image_size: int
    reload: bool  # whether to load the town again even if it is loaded
    is_training: bool = False  # if so, its random numbers are ones that no test draws


@dataclass(frozen=True)
class StepResult:
    """What came of one action."""

    image: np.ndarray  # (height, width, RGB), of the last tick
    rewards: list[float]  # one for each tick
    distance: float  # m, in the episode so far
    collisions: int  # in the episode so far
    ending: str | None  # why the episode ended, such as "crash" (see `rules`); None if it goes on
