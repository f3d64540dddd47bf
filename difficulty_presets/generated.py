"""Textures, clips and palettes that an episode draws for itself. No test level uses them.

A level asks for them by writing `generated` in place of a folder or a palette.
"""

import numpy as np
from PIL import Image

from vigen.difficulty_presets.palettes import Palette

TEXTURE_SIDE = 128
_MOST_SPEED = 0.02  # the most drift in a frame, as a share of the clip's side


def generated_palette(random: np.random.Generator) -> Palette:
    return Palette(*random.uniform(size=(len(Palette._fields), 3)))


def generated_texture(random: np.random.Generator, side: int = TEXTURE_SIDE) -> np.ndarray:
    """Draw a plain colour under up to three layers of blotches or tiles: (side, side, RGB)."""
    picture = np.full((side, side, 3), random.uniform(0, 255, 3))
    for _ in range(random.integers(4)):
        # The layer is a grid of random colours, with this many rows and columns.
        cells = random.integers(1, 2 ** random.integers(1, 6, 2), endpoint=True)
        colours = random.uniform(0, 255, (random.integers(2, 7), 3)).astype(np.uint8)
        layer = Image.fromarray(colours[random.integers(len(colours), size=cells)])
        blur = Image.Resampling.BICUBIC if random.integers(2) else Image.Resampling.NEAREST
        opacity = random.uniform(0.2, 0.8)
        picture += opacity * (np.asarray(layer.resize((side, side), blur)) - picture)
    return picture.astype(np.uint8)


class GeneratedClip:
    """A generated texture that drifts, or in half of the episodes stands still."""

    def __init__(self, random: np.random.Generator, size: int) -> None:
        self._size = size
        self._tiled = np.tile(generated_texture(random, size), (2, 2, 1))
        self._velocity = size * _MOST_SPEED * random.uniform(-1, 1, 2)
        if random.integers(2) == 0:
            self._velocity[:] = 0

    def __len__(self) -> int:
        return 1000

    def frame(self, step: int) -> np.ndarray:
        row, column = np.floor(step * self._velocity).astype(int) % self._size
        return self._tiled[row : row + self._size, column : column + self._size]
