"""Blur the frame and add noise to it, as a poor lens and sensor would."""

import math

import numpy as np

from vigen.difficulty_presets.schema import Sensor
from vigen.tasks.shifts.base import Shift

_USUAL_SIDE = 84  # pixels; at another size, the blur covers the same share of the frame
_HEAVIEST_WEIGHT = 1024


class SensorShift(Shift):
    def __init__(self, sensor: Sensor, image_size: int, intensity: float) -> None:
        self._weights = _gaussian_weights(intensity * sensor.blur * image_size / _USUAL_SIDE)
        self._deviation = intensity * sensor.noise
        self._shape = image_size, image_size, 3

    def start(self, episode: int, random: np.random.Generator) -> None:
        self._random = random
        self.advance()

    def advance(self) -> None:
        # Drawn here and not in `paint`, so that to look at a frame twice changes nothing.
        self._noise = self._deviation * self._random.standard_normal(self._shape)

    def paint(self, frame: np.ndarray) -> np.ndarray:
        from scipy.ndimage import correlate1d  # which takes a while to import

        blurred = frame.astype(np.float64)
        for axis in (0, 1):
            blurred = correlate1d(blurred, self._weights, axis=axis, mode="nearest")
        blurred /= self._weights.sum() ** 2
        return (blurred + self._noise).round().clip(0, 255).astype(np.uint8)


def _gaussian_weights(deviation: float) -> np.ndarray:
    """Return a Gaussian's weights as whole numbers, whose sums are the same on every machine."""
    if not deviation:
        return np.ones(1)
    reach = math.ceil(3 * deviation)
    distances = np.arange(-reach, reach + 1) / deviation
    return np.round(_HEAVIEST_WEIGHT * np.exp(-0.5 * distances**2))
