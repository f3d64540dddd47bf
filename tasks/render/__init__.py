"""Renderers: each draws the cameras of one model."""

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
    camera: int
    width: int
    height: int
    hidden_geom_groups: tuple[int, ...] = ()
    # OpenGL adds a shadowed light twice where two faces coincide. With this, so does `portable`,
    # for boxes and cylinders that move.
    coplanar_faces: bool = False
    # The paper's MuJoCo shows a plane from below as a veil. Today's does not show it at all.
    planes_from_below: bool = False
    # In DMC-GB2's MuJoCo a plane casts no shadow, so its screen is lit below the floor too.
    shadowless_planes: bool = False
    keeps_nearest: bool = False  # for depth and masks


class Renderer(Protocol):
    def render(self, data: "mujoco.MjData", camera: int | None = None) -> np.ndarray:
        """A new upright (height, width, RGB) uint8 frame, by default from the view's camera."""

    def depth(self) -> np.ndarray:
        """Of the frame just drawn: metres along the line of sight to the nearest opaque shape.

        The sky is at the far plane. The view must have `keeps_nearest`.
        """

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """Those shapes: each pixel's row of `geoms`, or -1, and MuJoCo's `geoms` of the scene."""

    def reload_texture(self, texture: int) -> None:
        """Take up a change to the texels or the size of one of the model's textures."""

    def close(self) -> None: ...


def find_renderer(name: str) -> str:
    return names.resolve(name, RENDERERS, "renderer", {"opengl": "gl"})


def open_renderer(name: str, model: "mujoco.MjModel", view: View) -> Renderer:
    if name == "portable":
        from vigen.tasks.render.portable.renderer import PortableRenderer

        return PortableRenderer(model, view)
    from vigen.tasks.render.gl import GLRenderer

    return GLRenderer(model, view)


def describe_renderer(name: str) -> str:
    """What decides the renderer's pixels. Fails if it cannot run on this machine."""
    if name == "portable":
        return str(PORTABLE_VERSION)
    from vigen.tasks.render.gl_context import driver

    return driver()
