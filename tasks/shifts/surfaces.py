"""Put an image on a surface: in its own texture, or in a spare one compiled into the model.

A *surface* is a named part of the scene, such as the floor or the sky: see `simulation.Surface`. A
*slot* is such a spare texture, and a texel is a pixel of a texture.
"""

import math
from collections.abc import Iterable

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import ShiftContext
from vigen.tasks.simulation import UNSEEN_GROUP, SceneParts

SLOT_SIDE = 1024  # texels; holds the paper's 1000x1000 images unchanged
_KINDS = {
    "2d": mujoco.mjtTexture.mjTEXTURE_2D,
    "cube": mujoco.mjtTexture.mjTEXTURE_CUBE,
    "sky": mujoco.mjtTexture.mjTEXTURE_SKYBOX,
}


def add_slots(spec: mujoco.MjSpec, parts: SceneParts, surfaces: Iterable[str]) -> None:
    """Reserve a black texture for each surface that needs one: a compiled model cannot grow."""
    for surface in surfaces:
        if parts.surfaces[surface].texture:
            continue
        slot = spec.add_texture(
            name=_texture_name(parts, surface),
            type=_KINDS[parts.surfaces[surface].kind],
            width=SLOT_SIDE,
            height=SLOT_SIDE,
            nchannel=3,
            colorspace=mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR,
        )
        slot.data = bytes(3 * SLOT_SIDE**2)


def largest_side(context: ShiftContext, surface: str) -> int:
    """Return the side of the largest square image that the surface's texture has room for."""
    model = context.model
    texture = model.texture(_texture_name(context.parts, surface)).id
    room = np.diff([*model.tex_adr, model.tex_data.size])[texture]
    return min(math.isqrt(room // 3), SLOT_SIDE)


def texels_of(context: ShiftContext, surface: str) -> np.ndarray:
    """Return a copy of the image in the surface's texture: (height, width, channel)."""
    texture = context.model.texture(_texture_name(context.parts, surface))
    shape = texture.height[0], texture.width[0], texture.nchannel[0]
    return context.model.tex_data[texture.adr[0] :][: math.prod(shape)].reshape(shape).copy()


def set_texels(context: ShiftContext, surface: str, image: np.ndarray) -> int:
    """Put an image in the surface's texture, and return that texture's number."""
    model = context.model
    texture = model.texture(_texture_name(context.parts, surface)).id
    model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture] = image.shape
    start = model.tex_adr[texture]
    texels = model.tex_data[start : start + image.size].reshape(image.shape)
    if image.strides[2] > 1:  # stored plane by plane, and NumPy is slow along an axis of three
        for channel in range(image.shape[2]):
            texels[..., channel] = image[..., channel]
    else:
        texels[:] = image
    context.renderer.reload_texture(texture)
    return texture


def cover(context: ShiftContext, surface: str, image: np.ndarray) -> None:
    """Show an RGB image on a surface: a square, or a cube's six squares one under another."""
    model = context.model
    part = context.parts.surfaces[surface]
    texture = set_texels(context, surface, image)
    if part.material:
        model.material(part.material).texid[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture
    for number in part.geoms:
        model.geom_matid[number] = model.material(part.material).id
        model.geom_rgba[number, :3] = 1  # or its own colour would dim the image
    for geom in part.hides:
        model.geom(geom).group = UNSEEN_GROUP
    if part.site:
        model.site(part.site).group = 0  # a group that is drawn


def _texture_name(parts: SceneParts, surface: str) -> str:
    return parts.surfaces[surface].texture or f"vigen_{surface}"
