"""What the protocol needs to know of a task without loading its simulator."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces

if TYPE_CHECKING:
    from vigen.tasks.simulation import Simulation

FRAME_STACK = 3


@dataclass(frozen=True)
class TaskSpec:
    suite: str
    name: str
    version: int  # raised by any change to pixels, physics or seeds
    simulation: str  # "module:class" of its Simulation
    scene: str  # the simulator's name for the task
    simulators: tuple[str, ...]  # distributions whose versions enter the protocol id
    action_size: int
    action_repeat: int
    horizon: int  # control steps an episode
    episodes: int  # a level and variant
    camera: str
    image_size: int = 84

    @property
    def id(self) -> str:
        return f"{self.suite}/{self.name}"

    def simulation_class(self) -> "type[Simulation]":
        return resolve_name(self.simulation)

    def observation_space(self, image_size: int | None = None) -> spaces.Box:
        size = image_size or self.image_size
        return spaces.Box(0, 255, (3 * FRAME_STACK, size, size), np.uint8)

    def action_space(self) -> spaces.Box:
        return spaces.Box(-1.0, 1.0, (self.action_size,), np.float32)
