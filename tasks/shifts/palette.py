"""Give the body, the sky and the floor the colours of a palette.

A palette is four colours: one for the robot's body, one for the sky, and two for the floor's
pattern.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from vigen.difficulty_presets.generated import generated_palette
from vigen.difficulty_presets.palettes import Palette
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, ShiftContext
from vigen.tasks.shifts.surfaces import cover


class PaletteShift(Shift):
    """Gives episode k palette k. Without any palettes, each episode generates its own.

    `parts` lists which of "body", "sky" and "floor" to colour.
    """

    def __init__(
        self, context: ShiftContext, palettes: Sequence[Palette], parts: Sequence[str]
    ) -> None:
        self._context = context
        self._palettes = palettes
        self._parts = parts

    def start(self, episode: int, random: np.random.Generator) -> None:
        context = self._context
        if self._palettes:
            palette = self._palettes[episode % len(self._palettes)]
        else:
            palette = generated_palette(random)
        if "body" in self._parts and context.parts.paint_body:
            context.parts.paint_body(context.model, palette.body)
        if "sky" in self._parts:
            self._color("sky", palette.sky)
        if "floor" in self._parts:
            self._color("floor", palette.floor_a, palette.floor_b)

    def _color(self, name: str, *colors: np.ndarray) -> None:
        """Have MuJoCo draw the surface's pattern again, in these colours."""
        surface = self._context.parts.surfaces[name]
        attributes = " ".join(f'rgb{k + 1}="{r} {g} {b}"' for k, (r, g, b) in enumerate(colors))
        # A flat sky takes its second colour underneath, so that is the first again.
        if "rgb2" not in attributes + surface.pattern:
            attributes += " " + attributes.replace("rgb1", "rgb2")
        kind = "skybox" if surface.kind == "sky" else surface.kind
        texture = f'<texture name="{name}" type="{kind}" {surface.pattern} {attributes}/>'
        cover(self._context, name, _compile_texture(texture))


@lru_cache(maxsize=8)
def _compile_texture(texture: str) -> np.ndarray:
    """Return the image that MuJoCo makes of a `<texture>` element: (height, width, RGB)."""
    model = mujoco.MjModel.from_xml_string(f"<mujoco><asset>{texture}</asset></mujoco>")
    return model.tex_data.reshape(model.tex_height[0], -1, 3)
