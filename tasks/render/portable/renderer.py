"""The passes of one frame: opaque surfaces, shadowed lights, the mirror's image, transparency."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.render import View
from vigen.tasks.render.portable import framebuffer, lighting, shadows, visibility
from vigen.tasks.render.portable.assembly import new_workspace
from vigen.tasks.render.portable.draw_list import DrawList, unsupported
from vigen.tasks.render.portable.fragments import FRAGMENT, Surfaces, gather, interpolate
from vigen.tasks.render.portable.geometry import BOX, geometry_of
from vigen.tasks.render.portable.projection import Projection, camera_view, light_view, mirror_view
from vigen.tasks.render.portable.textures import TextureStore
from vigen.tasks.render.portable.visibility import NOTHING, SAMPLES, Layer, new_layer
from vigen.tasks.render.scene import SceneView


@dataclass(frozen=True)
class _Pass:
    view: Projection
    lights: np.ndarray
    strength: float = 1.0  # a mirror's reflectance
    glow: bool = True


@dataclass
class _Backdrop:
    """The static instances from one view, drawn and shaded. It changes speed, never pixels."""

    scene_key: bytes
    layer: Layer
    surfaces: Surfaces
    light_key: bytes


class PortableRenderer:
    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        _check_features(model)
        self._model = model
        self._size = view.width, view.height
        self._scene = SceneView(model, view)
        self._geometry = geometry_of(model)
        self._draw_list = DrawList(model, self._scene.scene, self._geometry)
        self._textures = TextureStore(model)
        self._work = new_workspace()
        self._front, self._behind, self._glass = (new_layer(*self._size) for _ in range(3))
        self._backdrops: dict[str, _Backdrop] = {}
        self._samples = framebuffer.new_framebuffer(*self._size)
        capacity = SAMPLES * view.width * view.height
        self._fragments = np.zeros(capacity, FRAGMENT)
        self._first = np.zeros((view.height, view.width), np.int32)
        self._nothing_known = Surfaces(self._fragments, self._first, new_layer(*self._size).seen)
        self._receivers = shadows.new_receivers(capacity, model.vis.quality.shadowsize)

    def render(self, data: mujoco.MjData) -> np.ndarray:
        scene = self._scene.update(data)
        camera = camera_view(scene, *self._size)
        self._instances = self._draw_list.update(camera.eye, scene.camera[0].frustum_far)
        self._textures.prepare(self._instances["texture"])
        sources = [scene.lights[k] for k in range(min(scene.nlight, lighting.MAX_LIGHTS))]
        lights = lighting.read_lights(sources)
        shadowed = (lights["casts_shadow"] != 0) & (self._model.vis.quality.shadowsize > 0)

        self._samples.fill(0)
        fragments = self._draw_opaque(_Pass(camera, lights[~shadowed]))
        for k in np.flatnonzero(shadowed):
            self._add_light(fragments, _Pass(camera, lights[k : k + 1], glow=False), sources[k])
        for mirror in np.flatnonzero(self._instances["reflectance"]):
            self._add_reflection(int(mirror), camera, lights)
        self._draw_transparent(self._front, _Pass(camera, lights), self._samples)
        picture = np.empty((*self._size[::-1], 3), np.uint8)
        framebuffer.resolve(self._samples, picture)
        return picture

    def reload_texture(self, texture: int) -> None:
        self._textures.invalidate(texture)
        self._backdrops.clear()

    def close(self) -> None:
        self._backdrops.clear()

    def _draw_opaque(self, main: _Pass) -> np.ndarray:
        opaque, static = ~self._instances["transparent"], self._instances["static"]
        backdrop = self._backdrop("front", opaque & static, main)
        self._front.depth[:], self._front.seen[:] = backdrop.layer
        fragments = self._draw(self._front, opaque & ~static, main, backdrop.surfaces)
        framebuffer.blend(self._samples, fragments, framebuffer.ADD)
        return fragments

    def _add_light(self, fragments: np.ndarray, single: _Pass, source: Any) -> None:
        fragments["fresh"] = True
        self._illuminate(fragments, single)
        view = light_view(self._model, self._scene.scene, source)
        shadows.darken(
            fragments, self._geometry, self._instances, view, self._receivers, self._work
        )
        framebuffer.blend(self._samples, fragments, framebuffer.ADD)

    def _add_reflection(self, mirror: int, camera: Projection, lights: np.ndarray) -> None:
        instances, glass = self._instances, self._instances[mirror]
        view = mirror_view(camera, glass["to_world"], float(glass["shape"] == BOX))
        mirrored = _Pass(view, lights, glass["reflectance"])
        opaque, static = ~instances["transparent"] & instances["lit"], instances["static"]
        opaque[mirror] = False
        backdrop = self._backdrop("behind", opaque & static, mirrored)
        if visibility.open_mirror(
            self._front, self._geometry, mirror, backdrop.layer, self._behind
        ):
            fragments = self._draw(self._behind, opaque & ~static, mirrored, backdrop.surfaces)
            image = np.zeros_like(self._samples)
            framebuffer.blend(image, fragments, framebuffer.ADD)
            self._draw_transparent(self._behind, mirrored, image)
            self._samples += np.minimum(image, 255 - self._samples)

    def _draw_transparent(self, opaque: Layer, how: _Pass, samples: np.ndarray) -> None:
        instances = self._instances
        shown = np.flatnonzero(instances["transparent"] & (instances["rgba"][:, 3] > 0))
        if not len(shown):
            return
        textures = instances["texture"][shown]
        if (self._model.tex_nchannel[textures[textures >= 0]] > 3).any():
            raise unsupported("a texture's alpha channel")
        shown = shown[np.argsort(instances["distance"][shown], kind="stable")]
        lit, mirrored = instances["lit"][shown], how.view.winding < 0
        haze, geoms = shown[~lit & (not mirrored)], shown[lit]
        # MuJoCo blends each geom twice: front to back, then back to front.
        for number in [*haze, *geoms, *geoms[::-1]]:
            self._glass.depth[:], self._glass.seen[:] = opaque.depth, NOTHING
            alone = np.arange(len(instances)) == number
            fragments = self._draw(self._glass, alone, how, self._nothing_known)
            framebuffer.blend(samples, fragments, framebuffer.OVER)

    def _backdrop(self, name: str, wanted: np.ndarray, how: _Pass) -> _Backdrop:
        scene_key = b"".join(
            a.tobytes() for a in (wanted, self._instances[wanted], how.view.matrix)
        )
        light_key = how.lights.tobytes() + np.float64(how.strength).tobytes()
        backdrop = self._backdrops.get(name)
        if backdrop is None or backdrop.scene_key != scene_key:
            layer = new_layer(*self._size)
            fragments = self._draw(layer, wanted, how, self._nothing_known)
            surfaces = Surfaces(fragments.copy(), self._first.copy(), layer.seen)
            backdrop = self._backdrops[name] = _Backdrop(scene_key, layer, surfaces, light_key)
        elif backdrop.light_key != light_key:
            self._illuminate(backdrop.surfaces.fragments, how)
            backdrop.light_key = light_key
        return backdrop

    def _draw(self, layer: Layer, wanted: np.ndarray, how: _Pass, known: Surfaces) -> np.ndarray:
        """Add instances to a layer and shade it. The fragments last until the next call."""
        geometry, instances = self._geometry, self._instances
        visibility.rasterize(
            layer, geometry, instances, np.flatnonzero(wanted), how.view, self._work
        )
        fragments = self._fragments[: gather(layer.seen, known, self._fragments, self._first)]
        interpolate(fragments, geometry, instances, self._textures.mipmaps, how.view)
        self._illuminate(fragments, how)
        return fragments

    def _illuminate(self, fragments: np.ndarray, how: _Pass) -> None:
        scene = self._geometry, self._instances
        lighting.illuminate(fragments, *scene, how.lights, how.view.eye, how.strength, how.glow)


def _check_features(model: mujoco.MjModel) -> None:
    if model.nflex or model.nskin:
        raise unsupported("flexes or skins")
    if model.vis.quality.offsamples < SAMPLES:  # more are drawn as four, as Mesa does
        raise unsupported(f"fewer than {SAMPLES} samples a pixel")
    if (model.tex_nchannel < 3).any():
        raise unsupported("textures with fewer than three channels")
