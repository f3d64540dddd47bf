"""The passes of one frame: opaque surfaces, shadowed lights, the mirror's image, transparency.

They are one kernel, since Python between them would take a fifth of a simple scene's time. `_draw`
is the outline. Some arguments recur:

    last        the number of the last face in a layer's list, or NOTHING if the list is empty
    light_mask  a bit for each light that shines in this pass
    strength    1 for what is seen directly, and the mirror's reflectance for its image

The package's docstring defines instance, layer, face, sample, fragment and mirror.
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

_CAMERA, _MIRROR, _LIGHT = range(3)  # indices into `Buffers.views`
_EVERY_LIGHT = 2**lighting.MAX_LIGHTS - 1  # as a light mask


class Scene(NamedTuple):
    """Everything that decides one frame's pixels. The passes only read it."""

    geometry: Geometry
    mipmaps: Mipmaps
    texture_changes: int  # how often a texture has been rebuilt
    instances: np.ndarray  # `draw_list.INSTANCE` records
    cameras: np.ndarray  # MuJoCo's stereo pair, as `native.CAMERA` records
    lights: np.ndarray  # `native.LIGHT` records
    shadow_reach: float  # half the width of a directional light's shadow map, in metres
    shadow_scale: float  # the angle of a spot's shadow map, as a share of its cutoff
    shadow_size: int  # texels along a side of a shadow map; 0 for no shadows
    coplanar_faces: bool  # see `View`
    keeps_nearest: bool  # whether `Buffers.front` must outlast the frame, for depth and masks


@partial(leaf, notice="Compiling the renderer. This takes up to a minute, once.")
def draw(
    scene: Scene, buffers: Buffers, front: Backdrop, behind: Backdrop, picture: np.ndarray
) -> None:
    """Draw the scene into `picture`, an upright (height, width, RGB) array of bytes.

    `front` and `behind` keep this camera's static geometry between frames: as it is seen directly,
    and in the mirror.
    """
    _draw(scene, buffers, front, behind, picture)


@stage
def _draw(
    scene: Scene, buffers: Buffers, front: Backdrop, behind: Backdrop, picture: np.ndarray
) -> None:
    height, width, _ = picture.shape
    camera = buffers.views[_CAMERA]
    instances = scene.instances
    samples = buffers.samples
    camera_view(camera, scene.cameras, width, height)
    lighting.read_lights(scene.lights, buffers.lights)
    shadowed = 0  # a bit for each light that casts shadows
    for k in range(len(scene.lights) if scene.shadow_size > 0 else 0):
        shadowed |= (scene.lights[k].castshadow != 0) << k

    # Find the nearest opaque face at each sample: of the static instances, then the moving ones.
    _choose(buffers.chosen, instances, True, -1)  # static, and not seen in a mirror
    last = backdrop.lay(buffers.front, front, _selection(scene, buffers), camera, buffers.work[0])
    _choose(buffers.chosen, instances, False, -1)
    last = rasterize(buffers.front, last, _selection(scene, buffers), camera, buffers.work[0])

    # Shade those under the lights that cast no shadows, then add each of the other lights.
    unshadowed = _EVERY_LIGHT - shadowed
    fragments = _shade_over(front, scene, buffers, buffers.front, last, camera, unshadowed, 1.0)
    lanes.fill(samples, 0)
    framebuffer.add(samples, fragments.packets)
    _add_lights(scene, buffers, fragments, shadowed)

    for number in range(len(instances)):
        if instances[number].reflectance:  # at most one instance is a mirror
            _add_reflection(scene, buffers, behind, fragments.packets, number)
    if scene.coplanar_faces and shadowed:
        _add_lights(scene, buffers, _coplanar(scene, buffers), shadowed)
    _draw_transparent(scene, buffers, buffers.front, camera, 1.0, samples)
    framebuffer.resolve(samples, picture)


@stage
def _add_lights(scene: Scene, buffers: Buffers, fragments: Fragments, shadowed: int) -> None:
    """Add the lights in the mask `shadowed` to the framebuffer, where they reach the fragments.

    As in MuJoCo, each light that casts shadows has a pass of its own, which adds to the earlier
    ones.
    """
    geometry, instances = scene.geometry, scene.instances
    work = buffers.work[0]
    eye = buffers.views[_CAMERA].eye
    view = buffers.views[_LIGHT]
    side = scene.shadow_size - 2  # the map without its border
    for k in range(len(scene.lights)):
        if not shadowed >> k & 1:
            continue
        lighting.illuminate(fragments, instances, buffers.lights, 1 << k, eye, 1.0, False)
        reach, scale = scene.shadow_reach, scene.shadow_scale
        light_view(view, scene.cameras[0], scene.lights[k], reach, scale, side)
        shadows.darken(fragments, geometry, instances, view, side, buffers.receivers, work)
        framebuffer.add(buffers.samples, fragments.packets)


@stage
def _coplanar(scene: Scene, buffers: Buffers) -> Fragments:
    """Return the fragments that are hidden by another instance at exactly the same depth.

    Both faces pass OpenGL's depth test in a light's pass, so the light is added twice. Only boxes
    and cylinders that move are searched for such faces. The fragments come back under no light,
    ready for `_add_lights`.
    """
    front = buffers.front
    layer = buffers.glass
    camera = buffers.views[_CAMERA]
    _cover(layer, front)
    last = NOTHING
    # A tie in depth goes to the face drawn last, so the reverse order brings up the hidden one.
    for number in range(len(scene.instances) - 1, -1, -1):
        instance = scene.instances[number]
        if instance.shape in (BOX, CYLINDER) and not (instance.static or instance.transparent):
            last = _draw_alone(scene, buffers, layer, last, number, camera)
    # Drop the samples at which the same instance won again. Column 0 of `faces` is the instance.
    for at in range(0, layer.seen.size, WIDTH):
        faces = lanes.load(layer.seen, at, WIDTH)
        if lanes.bits(faces != NOTHING):
            showing = lanes.gather(front.faces, 0, 2 * lanes.load(front.seen, at, WIDTH))
            hidden = lanes.gather(layer.faces, 0, 2 * faces) != showing
            lanes.store(layer.seen, at, lanes.where(hidden, faces, NOTHING))
    return _shade(scene, buffers, buffers.sorter, layer, NOTHING, last, camera, 0, 1.0)


@stage
def _add_reflection(
    scene: Scene, buffers: Buffers, kept: Backdrop, front_packets: np.ndarray, mirror: int
) -> None:
    """Draw the scene again, reflected in the instance `mirror`, and add it where the mirror shows.

    `front_packets` are the fragments that the camera sees directly. The image is dimmed by the
    mirror's reflectance, and has no shadows.
    """
    view = buffers.views[_MIRROR]
    surface = scene.instances[mirror]
    # Reusing the front layer keeps a frame within the cache, but only if nothing reads it later.
    front_needed = (
        _sort_transparent(scene.instances, buffers.order, True) > 0 or scene.coplanar_faces
    )
    layer = buffers.behind if front_needed or scene.keeps_nearest else buffers.front
    # A box reflects in its top face, at z = 1 of its own coordinates, and a plane at z = 0.
    mirror_view(
        view, buffers.views[_CAMERA], surface.to_world, 1.0 if surface.shape == BOX else 0.0
    )
    _choose(buffers.chosen, scene.instances, True, mirror)
    selection, work = _selection(scene, buffers), buffers.work[0]
    last = backdrop.lay_behind(layer, kept, selection, view, work, front_packets, mirror)
    if last == backdrop.UNSEEN:
        return
    _choose(buffers.chosen, scene.instances, False, mirror)
    last = rasterize(layer, last, selection, view, work)
    strength = surface.reflectance
    packets = _shade_over(kept, scene, buffers, layer, last, view, _EVERY_LIGHT, strength).packets
    if not _sort_transparent(scene.instances, buffers.order, False):
        framebuffer.add(buffers.samples, packets)
        return
    # Transparent instances must blend with the image alone, so it needs a framebuffer of its own.
    lanes.fill(buffers.image, 0)
    framebuffer.add(buffers.image, packets)
    _draw_transparent(scene, buffers, layer, view, strength, buffers.image)
    framebuffer.add_image(buffers.samples, buffers.image)


@stage
def _draw_transparent(
    scene: Scene, buffers: Buffers, opaque: Layer, view: Any, strength: float, samples: np.ndarray
) -> None:
    """Blend the transparent instances that are in front of `opaque` over `samples`, one by one."""
    layer = buffers.glass
    # `view.winding > 0` means the direct view, since a mirror reverses it. A mirror shows no haze.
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
    """Empty `layer` but give it the depths of `opaque`, so that nothing behind those is drawn."""
    lanes.copy(opaque.depth, layer.depth, layer.depth.size)
    lanes.fill(layer.seen, NOTHING)


@stage
def _draw_alone(
    scene: Scene, buffers: Buffers, layer: Layer, last: int, instance: int, view: Any
) -> int:
    """Rasterise a single instance into the layer, and return the layer's last face."""
    buffers.chosen[: len(scene.instances)] = False
    buffers.chosen[instance] = True
    return rasterize(layer, last, _selection(scene, buffers), view, buffers.work[0])


@stage
def _sort_transparent(instances: np.ndarray, order: np.ndarray, with_haze: bool) -> int:
    """Write the instances to blend into `order`, and return how many entries there are.

    The haze, which is the one unlit transparent instance, comes first. MuJoCo then blends each geom
    twice: front to back, and in reverse.
    """
    haze_count = 0
    for number in range(len(instances)):
        if with_haze and instances[number].transparent and not instances[number].lit:
            order[haze_count] = number
            haze_count += 1
    # An insertion sort by distance, nearest first.
    end = haze_count
    for number in range(len(instances)):
        instance = instances[number]
        if instance.transparent and instance.lit and instance.rgba[3] > 0:
            place = end
            while place > haze_count and instances[order[place - 1]].distance > instance.distance:
                order[place] = order[place - 1]
                place -= 1
            order[place] = number
            end += 1
    for k in range(end - haze_count):
        order[end + k] = order[end - 1 - k]
    return 2 * end - haze_count


@stage
def _shade_over(
    kept: Backdrop,
    scene: Scene,
    buffers: Buffers,
    layer: Layer,
    last: int,
    view: Any,
    light_mask: int,
    strength: float,
) -> Fragments:
    """Shade a layer that began with the backdrop `kept`, reusing the backdrop's colours if it can.

    They can be reused while the view, the lights and the textures are as in the last frame. Then
    only the faces of the moving instances, which follow the backdrop's in the layer, are shaded.
    """
    sorter = buffers.sorter
    shading = kept.shading
    last_kept = backdrop.last_face(kept)
    lights = buffers.lights
    changes = scene.texture_changes
    is_steady = kept_shading.is_lit_as_before(shading, lights, light_mask, strength, changes)
    if last_kept == NOTHING or not is_steady:  # kept colours would be stale by the next frame
        return _shade(scene, buffers, sorter, layer, NOTHING, last, view, light_mask, strength)
    state = shading.state[0]
    if state.packets == kept_shading.NOT_SHADED:
        # Shade the whole backdrop into its own room, even the parts that are hidden just now.
        keeper = Sorter(sorter.runs, sorter.places, sorter.recent, shading.room)
        whole = _shade(
            scene, buffers, keeper, kept.layer, NOTHING, last_kept, view, light_mask, strength
        )
        state.packets, state.vertices = len(whole.packets), len(whole.vertices)
    fresh = _shade(scene, buffers, sorter, layer, last_kept, last, view, light_mask, strength)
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
    light_mask: int,
    strength: float,
) -> Fragments:
    """Return the textured and lit fragments of a layer's faces after `skipped`, up to `last`."""
    geometry, instances = scene.geometry, scene.instances
    fragments = gather(layer, skipped, last, buffers.samples.shape[1], geometry, sorter)
    interpolate(fragments.packets, geometry, instances, scene.mipmaps, view)
    lights = buffers.lights
    lighting.illuminate(fragments, instances, lights, light_mask, view.eye, strength, True)
    return fragments


@inlined
def _choose(chosen: np.ndarray, instances: np.ndarray, static: bool, mirror: int) -> None:
    """Mark in `chosen` the opaque instances that are static, or else those that move.

    `mirror` is the instance in which they are seen, or -1. A mirror shows neither itself nor the
    sky.
    """
    for number in range(len(instances)):
        instance = instances[number]
        shown = number != mirror and (instance.lit or mirror < 0)  # the sky is not `lit`
        chosen[number] = shown and not instance.transparent and instance.static == static


@inlined
def _selection(scene: Scene, buffers: Buffers) -> Selection:
    """Return what to rasterise. It holds `buffers.chosen` itself, so it follows later choices."""
    return scene.geometry, scene.instances, buffers.chosen
