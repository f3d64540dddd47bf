"""The passes of one frame: opaque surfaces, shadowed lights, the mirror's image, transparency.

They are one kernel, since Python between them would take a fifth of a simple scene's time.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vigen import lanes
from vigen.compiled import inlined, leaf, stage
from vigen.lanes import WIDTH
from vigen.tasks.render.portable import backdrop, framebuffer, kept_shading, lighting, shadows
from vigen.tasks.render.portable.backdrop import Backdrop
from vigen.tasks.render.portable.fragments import interpolate
from vigen.tasks.render.portable.geometry import BOX, CYLINDER, Geometry
from vigen.tasks.render.portable.packets import Fragments, Sorter, gather
from vigen.tasks.render.portable.projection import camera_view, light_view, mirror_view
from vigen.tasks.render.portable.scratch import Buffers
from vigen.tasks.render.portable.textures import Mipmaps
from vigen.tasks.render.portable.visibility import NOTHING, Layer, Selection, rasterize

_CAMERA, _MIRROR, _LIGHT = range(3)  # the buffers' views
_EVERY_LIGHT = 2**lighting.MAX_LIGHTS - 1


class Scene(NamedTuple):
    geometry: Geometry
    mipmaps: Mipmaps
    texture_changes: int  # how often a texture has been rebuilt
    instances: np.ndarray
    cameras: np.ndarray  # MuJoCo's
    lights: np.ndarray
    shadow_reach: float  # see `light_view`
    shadow_scale: float
    shadow_size: int  # texels; 0 for no shadows
    coplanar_faces: bool  # see `View`
    keeps_nearest: bool


@partial(leaf, notice="Compiling the renderer. This takes up to a minute, once.")
def draw(
    scene: Scene, buffers: Buffers, front: Backdrop, behind: Backdrop, picture: np.ndarray
) -> None:
    _draw(scene, buffers, front, behind, picture)


@stage
def _draw(
    scene: Scene, buffers: Buffers, front: Backdrop, behind: Backdrop, picture: np.ndarray
) -> None:
    height, width, _ = picture.shape
    camera, instances, samples = buffers.views[_CAMERA], scene.instances, buffers.samples
    camera_view(camera, scene.cameras, width, height)
    lighting.read_lights(scene.lights, buffers.lights)
    shadowed = 0
    for k in range(len(scene.lights) if scene.shadow_size > 0 else 0):
        shadowed |= (scene.lights[k].castshadow != 0) << k

    _choose(buffers.chosen, instances, True, -1)
    last = backdrop.lay(buffers.front, front, _selection(scene, buffers), camera, buffers.work[0])
    _choose(buffers.chosen, instances, False, -1)
    last = rasterize(buffers.front, last, _selection(scene, buffers), camera, buffers.work[0])
    unshadowed = _EVERY_LIGHT - shadowed
    fragments = _shade_over(front, scene, buffers, buffers.front, last, camera, unshadowed, 1.0)
    samples.fill(0)
    framebuffer.add(samples, fragments.packets)
    _add_lights(scene, buffers, fragments, shadowed)
    for number in range(len(instances)):
        if instances[number].reflectance:
            _add_reflection(scene, buffers, behind, fragments.packets, number)
    if scene.coplanar_faces and shadowed:
        _add_lights(scene, buffers, _coplanar(scene, buffers), shadowed)
    _draw_transparent(scene, buffers, buffers.front, camera, 1.0, samples)
    framebuffer.resolve(samples, picture)


@stage
def _add_lights(scene: Scene, buffers: Buffers, fragments: Fragments, shadowed: int) -> None:
    """Each light that casts shadows has a pass of its own, which adds to the earlier ones."""
    geometry, instances, packets = scene.geometry, scene.instances, fragments.packets
    eye, view, side = buffers.views[_CAMERA].eye, buffers.views[_LIGHT], scene.shadow_size - 2
    for k in range(len(scene.lights)):
        if not shadowed >> k & 1:
            continue
        lighting.illuminate(fragments, geometry, instances, buffers.lights, 1 << k, eye, 1.0, False)
        reach, scale = scene.shadow_reach, scene.shadow_scale
        light_view(view, scene.cameras[0], scene.lights[k], reach, scale, side)
        shadows.darken(packets, geometry, instances, view, side, buffers.receivers, buffers.work[0])
        framebuffer.add(buffers.samples, packets)


@stage
def _coplanar(scene: Scene, buffers: Buffers) -> Fragments:
    """Those that are exactly as near as another instance, which was drawn later and shows."""
    front, layer, camera = buffers.front, buffers.glass, buffers.views[_CAMERA]
    _cover(layer, front)
    last = NOTHING
    for number in range(len(scene.instances) - 1, -1, -1):
        instance = scene.instances[number]
        if instance.shape in (BOX, CYLINDER) and not (instance.static or instance.transparent):
            last = _draw_alone(scene, buffers, layer, last, number, camera)
    for at in range(0, layer.seen.size, WIDTH):
        faces = lanes.load(layer.seen, at, WIDTH)
        if lanes.bits(faces != NOTHING):
            showing = lanes.gather(front.faces, 0, 2 * lanes.load(front.seen, at, WIDTH))
            hidden = lanes.gather(layer.faces, 0, 2 * faces) != showing
            lanes.store(layer.seen, at, lanes.where(hidden, faces, NOTHING))
    return _shade(scene, buffers, buffers.sorter, layer, NOTHING, last, camera, 0, 1.0)


@stage
def _add_reflection(
    scene: Scene, buffers: Buffers, kept: Backdrop, front: np.ndarray, mirror: int
) -> None:
    view, glass = buffers.views[_MIRROR], scene.instances[mirror]
    # If no later pass reads the front layer, to use it again keeps a frame within the cache.
    needed = _sort_transparent(scene.instances, buffers.order, True) > 0 or scene.coplanar_faces
    layer = buffers.behind if needed or scene.keeps_nearest else buffers.front
    mirror_view(view, buffers.views[_CAMERA], glass.to_world, 1.0 if glass.shape == BOX else 0.0)
    _choose(buffers.chosen, scene.instances, True, mirror)
    selection, work = _selection(scene, buffers), buffers.work[0]
    last = backdrop.lay_behind(layer, kept, selection, view, work, front, mirror)
    if last == backdrop.UNSEEN:
        return
    _choose(buffers.chosen, scene.instances, False, mirror)
    last = rasterize(layer, last, selection, view, work)
    strength = glass.reflectance
    packets = _shade_over(kept, scene, buffers, layer, last, view, _EVERY_LIGHT, strength).packets
    if not _sort_transparent(scene.instances, buffers.order, False):
        framebuffer.add(buffers.samples, packets)
        return
    buffers.image.fill(0)
    framebuffer.add(buffers.image, packets)
    _draw_transparent(scene, buffers, layer, view, strength, buffers.image)
    framebuffer.add_image(buffers.samples, buffers.image)


@stage
def _draw_transparent(
    scene: Scene, buffers: Buffers, opaque: Layer, view: Any, strength: float, samples: np.ndarray
) -> None:
    layer = buffers.glass
    for number in buffers.order[
        : _sort_transparent(scene.instances, buffers.order, view.winding > 0)
    ]:
        _cover(layer, opaque)
        last = _draw_alone(scene, buffers, layer, NOTHING, number, view)
        fragments = _shade(
            scene, buffers, buffers.sorter, layer, NOTHING, last, view, _EVERY_LIGHT, strength
        )
        framebuffer.overlay(samples, fragments.packets, scene.instances)


@inlined
def _cover(layer: Layer, opaque: Layer) -> None:
    """Empty a layer, but let nothing be drawn in it that lies behind another."""
    lanes.copy(opaque.depth, layer.depth, layer.depth.size)
    layer.seen.fill(NOTHING)


@stage
def _draw_alone(
    scene: Scene, buffers: Buffers, layer: Layer, last: int, instance: int, view: Any
) -> int:
    buffers.chosen[: len(scene.instances)] = False
    buffers.chosen[instance] = True
    return rasterize(layer, last, _selection(scene, buffers), view, buffers.work[0])


@stage
def _sort_transparent(instances: np.ndarray, order: np.ndarray, with_haze: bool) -> int:
    """List the instances to blend. MuJoCo blends each geom twice: front to back, and in reverse."""
    haze = 0
    for number in range(len(instances)):
        if with_haze and instances[number].transparent and not instances[number].lit:
            order[haze] = number
            haze += 1
    end = haze
    for number in range(len(instances)):
        instance = instances[number]
        if instance.transparent and instance.lit and instance.rgba[3] > 0:
            place = end
            while place > haze and instances[order[place - 1]].distance > instance.distance:
                order[place] = order[place - 1]
                place -= 1
            order[place] = number
            end += 1
    for k in range(end - haze):
        order[end + k] = order[end - 1 - k]
    return 2 * end - haze


@stage
def _shade_over(
    kept: Backdrop,
    scene: Scene,
    buffers: Buffers,
    layer: Layer,
    last: int,
    view: Any,
    switches: int,
    strength: float,
) -> Fragments:
    """Shade a layer that began with a backdrop, whose own fragments may be shaded already."""
    sorter, shading, last_kept = buffers.sorter, kept.shading, backdrop.last_face(kept)
    lights, changes = buffers.lights, scene.texture_changes
    is_steady = kept_shading.is_lit_as_before(shading, lights, switches, strength, changes)
    if last_kept == NOTHING or not is_steady:  # to keep it would not pay
        return _shade(scene, buffers, sorter, layer, NOTHING, last, view, switches, strength)
    state = shading.state[0]
    if state.packets == kept_shading.NOT_SHADED:
        keeper = Sorter(sorter.runs, sorter.places, sorter.recent, shading.room)
        all_of_it = _shade(
            scene, buffers, keeper, kept.layer, NOTHING, last_kept, view, switches, strength
        )
        state.packets, state.vertices = len(all_of_it.packets), len(all_of_it.vertices)
    fresh = _shade(scene, buffers, sorter, layer, last_kept, last, view, switches, strength)
    return kept_shading.append_visible(shading, layer, last_kept, fresh, sorter.room)


@stage
def _shade(
    scene: Scene,
    buffers: Buffers,
    sorter: Sorter,
    layer: Layer,
    skipped: int,
    last: int,
    view: Any,
    switches: int,
    strength: float,
) -> Fragments:
    """Shade a layer's faces after `skipped`, up to `last`."""
    geometry, instances = scene.geometry, scene.instances
    fragments = gather(layer, skipped, last, buffers.samples.shape[1], geometry, sorter)
    interpolate(fragments.packets, geometry, instances, scene.mipmaps, view)
    lights = buffers.lights
    lighting.illuminate(fragments, geometry, instances, lights, switches, view.eye, strength, True)
    return fragments


@inlined
def _choose(chosen: np.ndarray, instances: np.ndarray, static: bool, mirror: int) -> None:
    """The opaque instances that are static, or the others. No mirror shows itself or the sky."""
    for number in range(len(instances)):
        instance = instances[number]
        shown = number != mirror and (instance.lit or mirror < 0)
        chosen[number] = shown and not instance.transparent and instance.static == static


@inlined
def _selection(scene: Scene, buffers: Buffers) -> Selection:
    return scene.geometry, scene.instances, buffers.chosen
