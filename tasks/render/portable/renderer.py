"""The passes of one frame: the mirror's image, opaque surfaces, shadowed lights, transparency."""

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.render import View
from vigen.tasks.render.portable import framebuffer, lighting, shadows, visibility
from vigen.tasks.render.portable.assembly import new_workspace
from vigen.tasks.render.portable.draw_list import DrawList, unsupported
from vigen.tasks.render.portable.fragments import FRAGMENT, gather, interpolate
from vigen.tasks.render.portable.geometry import BOX, geometry_of
from vigen.tasks.render.portable.projection import (
    Projection,
    camera_view,
    light_view,
    mirror_view,
)
from vigen.tasks.render.portable.textures import TextureStore
from vigen.tasks.render.portable.visibility import NOTHING, SAMPLES, Layer, new_layer
from vigen.tasks.render.scene import SceneView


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
        self._backdrops: dict[int, tuple[bytes, Layer]] = {}
        self._samples = framebuffer.new_framebuffer(*self._size)
        capacity = SAMPLES * view.width * view.height
        self._fragments = np.zeros(capacity, FRAGMENT)
        self._receivers = shadows.new_receivers(capacity, model.vis.quality.shadowsize)

    def render(self, data: mujoco.MjData) -> np.ndarray:
        scene = self._scene.update(data)
        camera = camera_view(scene, *self._size)
        self._instances = instances = self._draw_list.update(
            camera.eye, scene.camera[0].frustum_far
        )
        self._textures.prepare(instances["texture"])
        sources = list(scene.lights[: min(scene.nlight, lighting.MAX_LIGHTS)])
        lights = lighting.read_lights(sources)
        shadowed = lights["casts_shadow"] & (self._model.vis.quality.shadowsize > 0)
        self._samples.fill(0)

        opaque = ~instances["transparent"]
        backdrop = self._backdrop(camera, opaque & instances["static"])
        self._front.depth[:], self._front.seen[:] = backdrop
        self._rasterize(self._front, np.flatnonzero(opaque & ~instances["static"]), camera)
        for mirror in np.flatnonzero(instances["reflectance"]):
            self._draw_reflection(int(mirror), camera, lights)
        fragments = self._surfaces(self._front, camera)
        self._light(fragments, lights[~shadowed], camera)
        framebuffer.blend(self._samples, fragments, framebuffer.ADD)
        for k in np.flatnonzero(shadowed):
            self._light(fragments, lights[k : k + 1], camera)
            view = light_view(self._model, scene, sources[k])
            shadows.darken(fragments, self._geometry, instances, view, self._receivers, self._work)
            framebuffer.blend(self._samples, fragments, framebuffer.ADD)
        self._draw_transparent(self._front, camera, lights)

        picture = np.empty((*self._size[::-1], 3), np.uint8)
        framebuffer.resolve(self._samples, picture)
        return picture

    def reload_texture(self, texture: int) -> None:
        self._textures.invalidate(texture)

    def close(self) -> None:
        """There is nothing but memory to free."""

    def _backdrop(self, view: Projection, wanted: np.ndarray) -> Layer:
        """What stands still. It is drawn again only when it or the view has changed."""
        instances, still = self._instances, np.flatnonzero(wanted)
        poses = still, instances["shape"][still], instances["to_world"][still], view.matrix
        key = b"".join(array.tobytes() for array in poses)
        if view.winding not in self._backdrops or self._backdrops[view.winding][0] != key:
            self._backdrops[view.winding] = key, new_layer(*self._size)
            self._rasterize(self._backdrops[view.winding][1], still, view)
        return self._backdrops[view.winding][1]

    def _draw_reflection(self, mirror: int, camera: Projection, lights: np.ndarray) -> None:
        instances, glass = self._instances, self._instances[mirror]
        view = mirror_view(camera, glass["to_world"], float(glass["shape"] == BOX))
        wanted = ~instances["transparent"] & instances["lit"]
        wanted[mirror] = False
        backdrop = self._backdrop(view, wanted & instances["static"])
        if not visibility.open_mirror(self._front, mirror, backdrop, self._behind):
            return
        self._rasterize(self._behind, np.flatnonzero(wanted & ~instances["static"]), view)
        fragments = self._surfaces(self._behind, view)
        self._light(fragments, lights, view, glass["reflectance"])
        framebuffer.blend(self._samples, fragments, framebuffer.ADD)
        self._draw_transparent(self._behind, view, lights, glass["reflectance"])

    def _draw_transparent(
        self, opaque: Layer, view: Projection, lights: np.ndarray, strength: float = 1.0
    ) -> None:
        instances = self._instances
        shown = np.flatnonzero(instances["transparent"] & (instances["rgba"][:, 3] > 0))
        shown = shown[np.argsort(instances["distance"][shown], kind="stable")]
        haze = ~instances["lit"][shown]
        if view.winding > 0:
            # MuJoCo blends each one twice: front to back, then back to front.
            order = [*shown[haze], *shown[~haze], *shown[~haze][::-1]]
        else:
            order = list(shown[~haze])
        for number in order:
            self._glass.depth[:], self._glass.seen[:] = opaque.depth, NOTHING
            self._rasterize(self._glass, np.array([number]), view)
            fragments = self._surfaces(self._glass, view)
            self._light(fragments, lights, view, strength)
            framebuffer.blend(self._samples, fragments, framebuffer.OVER)

    def _rasterize(self, layer: Layer, chosen: np.ndarray, view: Projection) -> None:
        visibility.rasterize(layer, self._geometry, self._instances, chosen, view, self._work)

    def _surfaces(self, layer: Layer, view: Projection) -> np.ndarray:
        fragments = self._fragments[: gather(layer, self._fragments)]
        interpolate(fragments, self._geometry, self._instances, self._textures.mipmaps, view)
        return fragments

    def _light(
        self, fragments: np.ndarray, lights: np.ndarray, view: Projection, strength: float = 1.0
    ) -> None:
        lighting.illuminate(fragments, self._geometry, self._instances, lights, view.eye, strength)


def _check_features(model: mujoco.MjModel) -> None:
    if model.nflex or model.nskin:
        raise unsupported("flexes or skins")
    if model.vis.quality.offsamples != SAMPLES:
        raise unsupported(f"with {model.vis.quality.offsamples} samples a pixel, only {SAMPLES}")
    if (model.tex_nchannel < 3).any():
        raise unsupported("textures with fewer than three channels")
