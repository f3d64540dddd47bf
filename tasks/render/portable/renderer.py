"""Read MuJoCo's scene, refuse what cannot be drawn, and hand the rest to the compiled passes."""

import os
from collections.abc import Callable
from typing import Any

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


class PortableRenderer:
    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        _check_features(model)
        self._settings = model.stat, model.vis.map, model.vis.quality
        self._channels = model.tex_nchannel
        self._size, self._coplanar_faces = (view.width, view.height), view.coplanar_faces
        self._scene = SceneView(model, view)
        self._cameras = native.records(self._scene.scene.camera, native.CAMERA)
        self._lights = native.records(self._scene.scene.lights, native.LIGHT)
        self._geometry = geometry_of(model)
        self._draw_list = DrawList(model, self._scene.scene, self._geometry)
        self._textures = TextureStore(model)
        self._room = 0, 0  # for instances and faces
        self._keeps_nearest = view.keeps_nearest
        self._backdrops: dict[int | None, list[Backdrop]] = {}  # by camera
        self._scratch: Scratch | None = None
        self._nearest: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
        self._draw: Callable[..., None] | None = None

    def render(self, data: mujoco.MjData, camera: int | None = None) -> np.ndarray:
        lights = self._lights[: min(self._scene.update(data, camera).nlight, MAX_LIGHTS)]
        instances, faces = self._draw_list.update(self._cameras)
        self._check(instances, lights)
        self._textures.prepare(instances["texture"])
        if not self._backdrops or len(instances) > self._room[0] or faces > self._room[1]:
            self._room, self._backdrops = (2 * len(instances), 2 * faces), {}
        if camera not in self._backdrops:
            self._backdrops[camera] = [new_backdrop(*self._size, *self._room) for _ in range(2)]
        self._scratch = scratch_for(*self._size, *self._room)
        statistics, ranges, quality = self._settings
        scene = passes.Scene(
            self._geometry,
            self._textures.mipmaps,
            self._textures.changes,
            instances,
            self._cameras,
            lights,
            statistics.extent * ranges.shadowclip,
            ranges.shadowscale,
            quality.shadowsize,
            self._coplanar_faces,
            self._keeps_nearest,
        )
        picture = np.empty((*self._size[::-1], 3), np.uint8)
        arguments: Any = scene, self._scratch.buffers, *self._backdrops[camera], picture
        self._draw = self._draw or entry_point(passes.draw, *arguments)
        self._draw(*arguments)
        self._nearest = None
        return picture

    def depth(self) -> np.ndarray:
        return self._scene.metres(self._read_nearest()[2])

    def shapes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._read_nearest()[:2]

    def _read_nearest(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if self._nearest is None:
            assert self._scratch and self._keeps_nearest
            geom_of, geoms = self._draw_list.geoms_of_instances()
            rows, depth = (np.empty(self._size[::-1], kind) for kind in (np.int64, np.float32))
            read_nearest(self._scratch.buffers.front, geom_of, rows, depth)
            self._nearest = rows, geoms, depth
        return self._nearest

    def reload_texture(self, texture: int) -> None:
        self._textures.invalidate(texture)

    def close(self) -> None:
        self._backdrops, self._scratch = {}, None

    def _check(self, instances: np.ndarray, lights: np.ndarray) -> None:
        for kind in lights["type"].tolist():
            if kind not in (native.SPOT, native.DIRECTIONAL):
                raise unsupported(f"lights of type {mujoco.mjtLightType(kind).name}")
        if max(self._channels.tolist(), default=0) > 3:
            shown = instances["transparent"] & (instances["rgba"][:, 3] > 0)
            textures = instances["texture"][shown]
            if (self._channels[textures[textures >= 0]] > 3).any():
                raise unsupported("a texture's alpha channel")


def compile_in_a_fork() -> None:
    """On a first run, so that the longest compilation goes on beside the rest of a start."""
    if is_on_disk(passes.draw) or os.fork():
        return
    try:
        os.closerange(0, 2)  # a worker's pipes, whose end tells of its death
        entry_point(passes.draw, *empty_arguments())
    finally:
        os._exit(0)


def empty_arguments() -> tuple[Any, ...]:
    """Of the types that `passes.draw` takes, made without any other kernel."""
    mipmaps = Mipmaps(np.zeros(0, np.int32), np.zeros(0, PYRAMID))
    records = (np.zeros(0, kind) for kind in (INSTANCE, native.CAMERA, native.LIGHT))
    scene = passes.Scene._make([NO_GEOMETRY, mipmaps, 0, *records, 0.0, 0.0, 0, False, False])
    backdrop, picture = new_backdrop(2, 2, 1, 1), np.zeros((2, 2, 3), np.uint8)
    return scene, scratch_for(2, 2, 1, 1).buffers, backdrop, backdrop, picture


def _check_features(model: mujoco.MjModel) -> None:
    if model.nflex or model.nskin:
        raise unsupported("flexes or skins")
    if model.vis.quality.offsamples < SAMPLES:  # more are drawn as four, as Mesa does
        raise unsupported(f"fewer than {SAMPLES} samples a pixel")
    if (model.tex_nchannel < 3).any():
        raise unsupported("textures with fewer than three channels")
