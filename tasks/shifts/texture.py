"""Give surfaces other textures."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vigen.difficulty_presets.generated import TEXTURE_SIDE, generated_texture
from vigen.difficulty_presets.media import read_texture
from vigen.tasks.shifts.base import Shift, ShiftContext
from vigen.tasks.shifts.surfaces import cover, largest_side


class TextureShift(Shift):
    def __init__(self, stage: ShiftContext, scenes: list[Mapping[str, Path | None]]) -> None:
        """A surface without a file gets a generated texture."""
        self._stage = stage
        self._scenes = scenes

    def start(self, episode: int, random: np.random.Generator) -> None:
        for surface, path in self._scenes[episode % len(self._scenes)].items():
            room = largest_side(self._stage, surface)
            if path:
                cover(self._stage, surface, read_texture(path, room))
            else:
                cover(self._stage, surface, generated_texture(random, min(room, TEXTURE_SIDE)))
