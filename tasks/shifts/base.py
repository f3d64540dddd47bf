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
    parts: SceneParts  # the task's surfaces and other parts, by name
    cameras: tuple[int, ...]  # MuJoCo's ids of the cameras that the agent sees through
    renderer: Renderer
    image_size: int
    action_repeat: int

    def distractions_by(self, agent_steps: int) -> int:
        """Return how often Distracting Control has changed its scene after `agent_steps`.

        That benchmark moves its video, colours and camera once every second control step. An agent
        step is `action_repeat` control steps.
        """
        return agent_steps * self.action_repeat // 2


class Shift:
    """A change to what the agent sees. It must leave the physics alone.

    Args:
        model: The environment's `mujoco.MjModel`.
        settings: The level's values for `Settings`.
        intensity: 0 must give the training scene, and 1 is the level's own strength.
    """

    name = ""  # its key under a level's `shifts`, and its name for --factor

    class Settings(BaseModel):
        model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def __init__(self, model: mujoco.MjModel, settings: Any, intensity: float) -> None:
        self.model = model
        self.settings = settings
        self.intensity = intensity

    def carry_over(self, random: np.random.Generator, steps: int) -> None:
        """Apply what an earlier episode would have left behind in the scene.

        Only a level with `carry_over` calls this, before `start`, once for each earlier episode
        that it names. `random` is that episode's generator, and `steps` is how long it is taken to
        have lasted.
        """

    def start(self, episode: int, random: np.random.Generator) -> None:
        """Change the model, which shows the training scene, for a new episode."""

    def advance(self) -> None:
        """Change the model before an agent step."""

    def pose(self, data: mujoco.MjData) -> None:
        """Before each frame, move what physics never reads in `data`, such as a camera's pose."""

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
