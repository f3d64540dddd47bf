"""Turn the scene's lights into moving spotlights that cast shadows."""

import numpy as np

from vigen.difficulty_presets.schema import Light
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, Stage


class LightShift(Shift):
    def __init__(self, stage: Stage, light: Light) -> None:
        self._model = stage.model
        self._light = light
        self._step = np.array(light.step)

    def start(self, episode: int, random: np.random.Generator) -> None:
        self._model.light_type[:] = mujoco.mjtLightType.mjLIGHT_SPOT
        self._model.light_castshadow[:] = True
        self._model.light_pos[:] = self._light.start
        self._step = np.array(self._light.step)

    def advance(self) -> None:
        self._model.light_pos += self._step
        low, high = self._light.x_range
        if not low <= self._model.light_pos[0, 0] <= high:
            self._step = -self._step
