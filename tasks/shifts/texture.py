"""Give surfaces other textures, through spare texture slots compiled into the model."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from vigen.difficulty_presets.media import read_texture
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, Stage
from vigen.tasks.simulation import SceneParts

SLOT_SIDE = 1024  # texels; holds the paper's 1000x1000 images unchanged
_KINDS = {"2d": mujoco.mjtTexture.mjTEXTURE_2D, "cube": mujoco.mjtTexture.mjTEXTURE_CUBE}


def add_slots(spec: mujoco.MjSpec, parts: SceneParts, surfaces: Iterable[str]) -> None:
    """Reserve a texture for each surface, since a compiled model cannot grow."""
    for surface in surfaces:
        slot = spec.add_texture(
            name=_slot_name(surface),
            type=_KINDS[parts.surfaces[surface].kind],
            width=SLOT_SIDE,
            height=SLOT_SIDE,
            nchannel=3,
            colorspace=mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR,
        )
        slot.data = bytes(3 * SLOT_SIDE**2)


def cover(stage: Stage, surface: str, image: np.ndarray) -> None:
    """Show a square RGB image on a surface."""
    model = stage.model
    slot = model.texture(_slot_name(surface)).id
    model.tex_height[slot] = model.tex_width[slot] = len(image)
    start = model.tex_adr[slot]
    model.tex_data[start : start + image.size] = image.ravel()
    material = model.material(stage.parts.surfaces[surface].material)
    material.texid[mujoco.mjtTextureRole.mjTEXROLE_RGB] = slot
    stage.renderer.reload_texture(slot)


def _slot_name(surface: str) -> str:
    return f"vigen_{surface}"


class TextureShift(Shift):
    def __init__(self, stage: Stage, scenes: list[Mapping[str, Path]]) -> None:
        self._stage = stage
        self._scenes = scenes

    def start(self, episode: int, random: np.random.Generator) -> None:
        for surface, path in self._scenes[episode % len(self._scenes)].items():
            cover(self._stage, surface, read_texture(path, SLOT_SIDE))
