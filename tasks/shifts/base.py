"""What every shift works on, and the moments at which it can act."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from vigen import names
from vigen.difficulty_presets.added_shifts import REGISTERED
from vigen.difficulty_presets.factors import CAMERA_PARTS
from vigen.difficulty_presets.schema import FACTORS
from vigen.errors import InputError
from vigen.tasks.engine import mujoco
from vigen.tasks.render import Renderer
from vigen.tasks.simulation import SceneParts


@dataclass(frozen=True)
class ShiftContext:
    """The model that our own shifts change, and how it is drawn."""

    model: mujoco.MjModel
    parts: SceneParts
    cameras: tuple[int, ...]
    renderer: Renderer
    image_size: int
    action_repeat: int

    def distractions_by(self, agent_steps: int) -> int:
        """Count Distracting Control's changes so far. It makes one every second control step."""
        return agent_steps * self.action_repeat // 2


class Shift:
    """A change to what the agent sees. It must leave the physics alone.

    Args:
        model: The environment's `mujoco.MjModel`.
        settings: The level's values for `Settings`.
        intensity: 0 must give the training scene, and 1 is the level's own strength.
    """

    name = ""  # under a level's `shifts`, and for --factor

    class Settings(BaseModel):
        model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, model: mujoco.MjModel, settings: Any, intensity: float) -> None:
        self.model = model
        self.settings = settings
        self.intensity = intensity

    def carry_over(self, random: np.random.Generator, steps: int) -> None:
        """Before `start`, leave behind what an earlier episode of these draws and steps would."""

    def start(self, episode: int, random: np.random.Generator) -> None:
        """Change the model, which shows the training scene, for a new episode."""

    def advance(self) -> None:
        """Change the model before an agent step."""

    def pose(self, data: mujoco.MjData) -> None:
        """Before each frame, move what MuJoCo has placed and physics never reads."""

    def paint(self, frame: np.ndarray) -> np.ndarray:
        """Change a rendered (height, width, RGB) frame."""
        return frame


def register_shift(shift: type[Shift]) -> None:
    """Let levels use a shift by its `name`.

    Args:
        shift: A subclass of `Shift`, in a module that workers can import.
    """
    other_shifts = [name for name, kind in REGISTERED.items() if kind is not shift]
    others = [*FACTORS, *CAMERA_PARTS, *other_shifts]
    if not names.fold(shift.name) or names.fold(shift.name) in map(names.fold, others):
        raise InputError(f"Give {shift.__name__} a `name` other than {', '.join(others)}.")
    if shift.__module__ == "__main__":
        raise InputError(f"Workers cannot import {shift.__name__}. Move it to a module.")
    REGISTERED[shift.name] = shift
