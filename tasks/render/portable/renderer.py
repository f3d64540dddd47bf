"""Read MuJoCo's scene, refuse what cannot be drawn, and hand the rest to the compiled passes.

The package's docstring defines instance, face and mirror. A backdrop is the static part of the
scene, kept from one frame to the next.
"""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vigen.compiled import entry_point, is_on_disk
from vigen.tasks.engine import mujoco
from vigen.tasks.render import View, native
from vigen.tasks.render.portable import passes
from vigen.tasks.render.portable.backdrop import Backdrop, new_backdrop
from vigen.tasks.render.portable.draw_list import INSTANCE, DrawList, unsupported
from vigen.tasks.render.portable.geometry import NO_GEOMETRY, geometry_of
from vigen.tasks.render.portable.lighting import MAX_LIGHTS
from vigen.tasks.render.portable.nearest import read_nearest
from vigen.tasks.render.portable.scratch import Scratch, scratch_for
from vigen.tasks.render.portable.textures import PYRAMID, Mipmaps, TextureStore
from vigen.tasks.render.portable.visibility import SAMPLES
from vigen.tasks.render.scene import SceneView


class _Nearest(NamedTuple):
    """The nearest opaque shape at each pixel of a frame."""

    rows: np.ndarray  # (height, width): a row of `geoms`, or -1
    geoms: np.ndarray  # `native.GEOM` records
    depth: np.ndarray  # (height, width): 1 at the near plane, 0 at the far one


class PortableRenderer:
    """A `Renderer` that needs no OpenGL.

    A thread's renderers share their scratch memory, so read a frame's depth or shapes before
    another renderer draws.
    """

    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        _check_features(model)
        # These are views of the model, so each frame reads their current values.
        self._statistics = model.stat
        self._ranges = model.vis.map
        self._quality = model.vis.quality
        self._channels = model.tex_nchannel
        self._view = view
        self._scene = SceneView(model, view)
        self._cameras = native.records(self._scene.scene.camera, native.CAMERA)
        self._lights = native.records(self._scene.scene.lights, native.LIGHT)
        self._geometry = geometry_of(model)
        self._draw_list = DrawList(model, self._scene.scene, self._geometry)
        self._textures = TextureStore(model)
        self._max_instances = 0
        self._max_faces = 0
        # By camera: what it sees directly, and what it sees in the mirror.
        self._backdrops: dict[int | None, tuple[Backdrop, Backdrop]] = {}
        self._scratch: Scratch | None = None
        self._nearest: _Nearest | None = None
        self._draw: Callable[..., None] | None = None

    def render(self, data: mujoco.MjData, camera: int | None = None) -> np.ndarray:
        light_count = self._scene.update(data, camera).nlight
        lights = self._lights[: min(light_count, MAX_LIGHTS)]
        instances, faces = self._draw_list.update(self._cameras)
        self._check(instances, lights)
        self._textures.prepare(instances["texture"])

        if not self._backdrops or len(instances) > self._max_instances or faces > self._max_faces:
            # Twice the need, so that a scene that grows seldom has to allocate again.
            self._max_instances = 2 * len(instances)
            self._max_faces = 2 * faces
            self._backdrops = {}
        view = self._view
        sizes = view.width, view.height, self._max_instances, self._max_faces
        if camera not in self._backdrops:
            self._backdrops[camera] = new_backdrop(*sizes), new_backdrop(*sizes)
        front, behind = self._backdrops[camera]
        self._scratch = scratch_for(*sizes)

        scene = passes.Scene(
            geometry=self._geometry,
            mipmaps=self._textures.mipmaps,
            texture_changes=self._textures.changes,
            instances=instances,
            cameras=self._cameras,
            lights=lights,
            shadow_reach=self._statistics.extent * self._ranges.shadowclip,
            shadow_scale=self._ranges.shadowscale,
            shadow_size=self._quality.shadowsize,
            coplanar_faces=view.coplanar_faces,
            keeps_nearest=view.keeps_nearest,
        )
        picture = np.empty((view.height, view.width, 3), np.uint8)
        arguments: Any = scene, self._scratch.buffers, front, behind, picture
        if self._draw is None:
            self._draw = entry_point(passes.draw, *arguments)
        self._draw(*arguments)
        self._nearest = None
        return picture

    def depth(self) -> np.ndarray:
        return self._scene.metres(self._read_nearest().depth)

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        nearest = self._read_nearest()
        return nearest.rows, nearest.geoms

    def _read_nearest(self) -> _Nearest:
        if self._nearest is None:
            assert self._scratch and self._view.keeps_nearest
            geom_of, geoms = self._draw_list.geoms_of_instances()
            size = self._view.height, self._view.width
            rows = np.empty(size, np.int64)
            depth = np.empty(size, np.float32)
            read_nearest(self._scratch.buffers.front, geom_of, rows, depth)
            self._nearest = _Nearest(rows, geoms, depth)
        return self._nearest

    def reload_texture(self, texture: int) -> None:
        self._textures.invalidate(texture)

    def close(self) -> None:
        self._backdrops = {}
        self._scratch = None

    def _check(self, instances: np.ndarray, lights: np.ndarray) -> None:
        """Refuse a frame whose lights or transparent textures cannot be drawn."""
        for kind in lights["type"].tolist():
            if kind not in (native.SPOT, native.DIRECTIONAL):
                raise unsupported(f"lights of type {mujoco.mjtLightType(kind).name}")
        if max(self._channels.tolist(), default=0) > 3:
            shown = instances["transparent"] & (instances["rgba"][:, 3] > 0)
            textures = instances["texture"][shown]
            if (self._channels[textures[textures >= 0]] > 3).any():
                raise unsupported("a texture's alpha channel")


def compile_in_a_fork() -> None:
    """Compile the renderer in a child process, unless its code is on disk already.

    On a first run, the longest compilation then goes on beside the rest of the start.
    """
    if is_on_disk(passes.draw):
        return
    if os.fork() != 0:  # in the parent
        return
    try:
        os.closerange(0, 2)  # holding a worker's pipes open would hide its death
        entry_point(passes.draw, *empty_arguments())
    finally:
        os._exit(0)


def empty_arguments() -> tuple[Any, ...]:
    """Return arguments of the types that `passes.draw` takes, without running any other kernel."""
    scene = passes.Scene(
        geometry=NO_GEOMETRY,
        mipmaps=Mipmaps(texels=np.zeros(0, np.int32), pyramids=np.zeros(0, PYRAMID)),
        texture_changes=0,
        instances=np.zeros(0, INSTANCE),
        cameras=np.zeros(0, native.CAMERA),
        lights=np.zeros(0, native.LIGHT),
        shadow_reach=0.0,
        shadow_scale=0.0,
        shadow_size=0,
        coplanar_faces=False,
        keeps_nearest=False,
    )
    backdrop = new_backdrop(width=2, height=2, instances=1, faces=1)
    scratch = scratch_for(width=2, height=2, instances=1, faces=1)
    picture = np.zeros((2, 2, 3), np.uint8)
    return scene, scratch.buffers, backdrop, backdrop, picture


def _check_features(model: mujoco.MjModel) -> None:
    """Refuse a model that uses a feature which this renderer lacks."""
    if model.nflex or model.nskin:
        raise unsupported("flexes or skins")
    if model.vis.quality.offsamples < SAMPLES:  # more are drawn as four, as Mesa does
        raise unsupported(f"fewer than {SAMPLES} samples a pixel")
    if (model.tex_nchannel < 3).any():
        raise unsupported("textures with fewer than three channels")
