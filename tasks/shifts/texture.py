"""Give surfaces other textures."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vigen.difficulty_presets.generated import TEXTURE_SIDE, generated_texture
from vigen.difficulty_presets.media import read_texture
from vigen.tasks.shifts.base import Shift, ShiftContext
from vigen.tasks.shifts.surfaces import cover, largest_side


class TextureShift(Shift):
    """Gives each episode the next of `scenes`, in a cycle.

    A scene maps the names of surfaces to image files. None stands for a generated texture.
    """

    def __init__(self, context: ShiftContext, scenes: list[Mapping[str, Path | None]]) -> None:
        self._context = context
        self._scenes = scenes

    def start(self, episode: int, random: np.random.Generator) -> None:
        for surface, path in self._scenes[episode % len(self._scenes)].items():
            room = largest_side(self._context, surface)
            if path:
                cover(self._context, surface, read_texture(path, room))
            else:
                cover(self._context, surface, generated_texture(random, min(room, TEXTURE_SIDE)))
