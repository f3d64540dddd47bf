"""What a MuJoCo suite provides. Shifts, renderers and the environment are written against this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np

from vigen.tasks.engine import mujoco

TextureKind = Literal["2d", "cube"]


class Surface(NamedTuple):
    """A part of the scene that a level can give another texture."""

    material: str
    kind: TextureKind


@dataclass(frozen=True)
class SceneParts:
    """The names that a level may use with a task. Known without building the simulation."""

    surfaces: Mapping[str, Surface]
    arms: tuple[str, ...]
    stock_textures: Callable[[], Path]  # the simulator's own folder of PNG files
    is_robot: Callable[[str], bool]  # by a geom's name
    hidden_geom_groups: tuple[int, ...] = ()


class Outcome(NamedTuple):
    reward: float
    success: bool


class Simulation(Protocol):
    """One task's physics. Two instances share nothing that either of them changes."""

    model: mujoco.MjModel
    data: mujoco.MjData

    def __init__(self, scene: str, arm: str | None, slots: tuple[str, ...]) -> None:
        """`arm` is None for the training arm. `slots` are the surfaces to be given textures."""

    @staticmethod
    def parts(scene: str) -> SceneParts: ...

    def reset(self, seed: int) -> None:
        """Go to a start state that depends on `seed` alone."""

    def step(self, action: np.ndarray) -> Outcome:
        """Advance by one control step."""
