"""Move and colour the scene's lights, or turn them into moving spotlights."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from vigen.difficulty_presets.schema import Light, Swing, Vector
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, ShiftContext

# A light's mode decides which of these arrays MuJoCo reads, so all three move.
_POSITIONS = ("light_pos", "light_pos0", "light_poscom0")


class LightShift(Shift):
    """Moves and colours each of the scene's own lights."""

    def __init__(self, context: ShiftContext, light: Light, intensity: float) -> None:
        self._model = context.model
        self._light = light
        self._intensity = intensity
        self._positions = [getattr(context.model, name) for name in _POSITIONS]
        self._starts: list[np.ndarray] = []
        self._step = 0

    def start(self, episode: int, random: np.random.Generator) -> None:
        model = self._model
        light = self._light
        shape = (self._model.nlight, 3)
        offset = random.uniform(-1, 1, shape) * light.offset
        color = model.light_diffuse + light.diffuse * random.uniform(-1, 1, shape)
        color *= random.uniform(*light.gain, (model.nlight, 1))
        offset += random.choice(light.offset_choices or [0], shape)
        change = self._intensity * (color - model.light_diffuse)
        darkest = -np.inf if light.negative else 0
        model.light_diffuse[:] = np.maximum(model.light_diffuse + change, darkest)
        for position in self._positions:
            position += self._intensity * offset
        self._starts = [position.copy() for position in self._positions]
        self._step = 0

    def advance(self) -> None:
        if self._light.swing:
            self._step += 1
            offset = self._intensity * _swing_offset(self._light.swing, self._step)
            for position, start in zip(self._positions, self._starts, strict=True):
                np.add(start, offset, out=position)


def _swing_offset(swing: Swing, steps: int) -> np.ndarray:
    """Return how far from its start a light is, as it bounces between the ends of its reach."""
    speed = max(map(abs, swing.step))
    behind, ahead = swing.reach
    length = ahead - behind
    along = ahead - abs((speed * steps - behind) % (2 * length) - length)
    return np.multiply(swing.step, along / speed)


class SpotlightShift(Shift):
    """Turns every light into a spotlight that casts shadows, and moves to and fro on a line.

    It begins at `start`, moves by `step` at each agent step, and turns back once its x has left
    `x_range`. All are in metres.
    """

    def __init__(
        self, context: ShiftContext, start: Vector, step: Vector, x_range: tuple[float, float]
    ) -> None:
        self._model = context.model
        self._start = start
        self._first_step = step
        self._x_range = x_range
        self._next_start = start
        self._path = self._path_from(start)

    def carry_over(self, random: np.random.Generator, steps: int) -> None:
        """Start at the x and y where the earlier episode ended, and at the usual height."""
        x, y, _ = next(islice(self._path_from(self._next_start), steps - 1, None))
        self._next_start = x, y, self._start[2]

    def start(self, episode: int, random: np.random.Generator) -> None:
        self._model.light_type[:] = mujoco.mjtLightType.mjLIGHT_SPOT
        self._model.light_mode[:] = mujoco.mjtCamLight.mjCAMLIGHT_FIXED
        self._model.light_castshadow[:] = True
        self._model.light_pos[:] = self._next_start
        self._path = self._path_from(self._next_start)
        self._next_start = self._start

    def advance(self) -> None:
        self._model.light_pos[:] = next(self._path)

    def _path_from(self, start: Vector) -> Iterator[Vector]:
        """Yield the light's position after each step. The range of x moves with the start."""
        x, y, z = start
        dx, dy, dz = self._first_step
        low, high = self._x_range
        if x != self._start[0]:  # to add and take away the same x could change the last bit
            low = x + (low - self._start[0])
            high = x + (high - self._start[0])
        while True:
            x, y, z = x + dx, y + dy, z + dz
            yield x, y, z
            if not low <= x <= high:
                dx, dy, dz = -dx, -dy, -dz
