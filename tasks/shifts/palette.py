"""Give the body, the sky and the floor the colours of a palette."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from vigen.difficulty_presets.generated import generated_palette
from vigen.difficulty_presets.palettes import Palette
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, ShiftContext
from vigen.tasks.shifts.surfaces import cover


class PaletteShift(Shift):
    def __init__(
        self, stage: ShiftContext, palettes: Sequence[Palette], parts: Sequence[str]
    ) -> None:
        self._stage = stage
        self._palettes = palettes
        self._parts = parts

    def start(self, episode: int, random: np.random.Generator) -> None:
        """Without any palettes, each episode generates its own."""
        stage, listed = self._stage, self._palettes
        palette = listed[episode % len(listed)] if listed else generated_palette(random)
        if "body" in self._parts and stage.parts.paint_body:
            stage.parts.paint_body(stage.model, palette.body)
        if "sky" in self._parts:
            self._color("sky", palette.sky)
        if "floor" in self._parts:
            self._color("floor", palette.floor_a, palette.floor_b)

    def _color(self, name: str, *colors: np.ndarray) -> None:
        """Have MuJoCo draw the surface's pattern again, in these colours."""
        surface = self._stage.parts.surfaces[name]
        given = " ".join(f'rgb{k + 1}="{r} {g} {b}"' for k, (r, g, b) in enumerate(colors))
        # A flat sky takes its second colour underneath, so that is the first again.
        if "rgb2" not in given + surface.pattern:
            given += " " + given.replace("rgb1", "rgb2")
        kind = "skybox" if surface.kind == "sky" else surface.kind
        texture = f'<texture name="{name}" type="{kind}" {surface.pattern} {given}/>'
        cover(self._stage, name, _texels(texture))


@lru_cache(maxsize=8)
def _texels(texture: str) -> np.ndarray:
    model = mujoco.MjModel.from_xml_string(f"<mujoco><asset>{texture}</asset></mujoco>")
    return model.tex_data.reshape(model.tex_height[0], -1, 3)
