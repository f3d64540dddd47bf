"""What an environment and its session tell each other."""

from dataclasses import dataclass

import numpy as np

from vigen.difficulty_presets.schema import Road, Weather


@dataclass(frozen=True)
class EpisodeSetup:
    """All that decides an episode."""

    road_name: str
    road: Road
    weather: Weather | None  # or the training weather, from `first_tick` on
    first_tick: int
    seed: int
    episode: int
    image_size: int
    reload: bool
    is_training: bool = False  # then it draws from streams that no test uses


@dataclass(frozen=True)
class StepResult:
    """What came of one action."""

    image: np.ndarray
    rewards: list[float]  # of each tick
    distance: float  # m, in the episode so far
    collisions: int  # in the episode so far
    ending: str | None
