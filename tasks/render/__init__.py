"""Renderers, each of which draws the cameras of one MuJoCo model.

Start here: `open_renderer` returns a `Renderer` for a `View`. There are two. `portable` is a CPU
rasteriser whose pixels are the same on every machine, and `gl` is MuJoCo's own OpenGL renderer.
Both draw the shapes and lights that `scene.py` gets from MuJoCo.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from vigen import names

if TYPE_CHECKING:
    from vigen.tasks.engine import mujoco

RENDERERS = ("portable", "gl")
DEFAULT_RENDERER = "portable"
PORTABLE_VERSION = 1  # raised by any change to the portable renderer's pixels


@dataclass(frozen=True)
class View:
    """Which camera to draw, at what size, and which quirks of a suite's original to reproduce."""

    camera: int  # the model's id for it
    width: int
    height: int
    hidden_geom_groups: tuple[int, ...] = ()
    # OpenGL adds a shadowed light twice where two faces coincide. With this, so does `portable`,
    # for boxes and cylinders that move.
    coplanar_faces: bool = False
    # Whether a plane that is seen from below is drawn translucent (a "veil"), as in RL-ViGen's
    # MuJoCo. Today's does not show it at all.
    planes_from_below: bool = False
    # In DMC-GB2's MuJoCo a plane casts no shadow, so its screen is lit below the floor too.
    shadowless_planes: bool = False
    keeps_nearest: bool = False  # whether `Renderer.depth` and `Renderer.shapes` will be called


class Renderer(Protocol):
    def render(self, data: "mujoco.MjData", camera: int | None = None) -> np.ndarray:
        """Return a new upright (height, width, RGB) uint8 frame.

        It is from the view's camera, unless another is given.
        """

    def depth(self) -> np.ndarray:
        """Return the depth of the nearest opaque shape at each pixel of the frame just drawn.

        It is in metres along the line of sight, and the sky is at the far plane. The view must
        have `keeps_nearest`.
        """

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return which opaque shape is nearest at each pixel of the frame just drawn.

        The first array holds each pixel's row in the second, or -1. The second holds the geoms of
        MuJoCo's scene, as `native.GEOM` records.
        """

    def reload_texture(self, texture: int) -> None:
        """Take up a change to the texels or the size of one of the model's textures."""

    def close(self) -> None: ...


def find_renderer(name: str) -> str:
    """Return the name in `RENDERERS` that a user's spelling means."""
    return names.resolve(name, RENDERERS, "renderer", {"opengl": "gl"})


def open_renderer(name: str, model: "mujoco.MjModel", view: View) -> Renderer:
    if name == "portable":
        from vigen.tasks.render.portable.renderer import PortableRenderer

        return PortableRenderer(model, view)
    from vigen.tasks.render.gl import GLRenderer

    return GLRenderer(model, view)


def describe_renderer(name: str) -> str:
    """Return what decides a renderer's pixels: its version, or the OpenGL driver.

    This fails if the renderer cannot run on this machine.
    """
    if name == "portable":
        return str(PORTABLE_VERSION)
    from vigen.tasks.render.gl_context import driver

    return driver()
