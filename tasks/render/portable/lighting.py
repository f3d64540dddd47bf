"""OpenGL's fixed-function lighting: Blinn-Phong at each vertex, times the texture.

The vertices' colours are interpolated across each triangle (Gouraud shading).

The package's docstring defines instance, fragment, packet and lanes.
"""

import math
from typing import Any

import numpy as np

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import WIDTH, Lanes
from vigen.tasks.render.native import SPOT
from vigen.tasks.render.portable.packets import Fragments, at_corner
from vigen.tasks.render.portable.vector import Vector, dot, minus, mix, plus, scaled, transformed

MAX_LIGHTS = 8  # as in OpenGL; further ones are ignored
# A light as the kernels read it. `cutoff` is the cosine of a spot's half-angle.
LIGHT = np.dtype(
    [(name, "f8", 3) for name in ("position", "direction", "ambient", "diffuse", "specular")]
    + [("attenuation", "f8", 3), ("cutoff", "f8"), ("exponent", "f8"), ("spot", "i4"), ("on", "i4")]
)
_GLOOM = 0.3  # the ambient light of a scene that has no lights


@stage
def read_lights(sources: np.ndarray, lights: np.ndarray) -> None:
    """Fill `lights` from MuJoCo's `sources`. A scene with none gets one dim ambient light."""
    for k in range(MAX_LIGHTS):
        lights[k].on = k < max(len(sources), 1)
    gloom = lights[0]  # the first source overwrites it, if there is one
    gloom.ambient[:] = _GLOOM
    gloom.diffuse[:] = 0
    gloom.specular[:] = 0
    gloom.spot = False
    gloom.direction[:] = 0
    for k in range(len(sources)):
        light, source = lights[k], sources[k]
        for i in range(3):
            light.position[i] = source.pos[i]
            light.direction[i] = source.dir[i]
            light.ambient[i] = source.ambient[i]
            light.diffuse[i] = source.diffuse[i]
            light.specular[i] = source.specular[i]
            light.attenuation[i] = source.attenuation[i]
        # The last bit of a cosine depends on the maths library. Rounding to float32 hides it.
        light.cutoff = np.float32(math.cos(math.radians(np.float64(source.cutoff))))
        light.exponent = source.exponent
        light.spot = source.type == SPOT


@stage
def illuminate(
    fragments: Fragments,
    instances: np.ndarray,
    lights: np.ndarray,
    light_mask: int,
    eye: np.ndarray,
    strength: float,
    glow: bool,
) -> None:
    """Set each fragment's colour, under the lights whose bits are set in `light_mask`.

    `strength` scales all but the highlights: it is 1, or the reflectance for a mirror's image.
    Without `glow`, emission and the unlit sky are left out, for a pass that adds to an earlier one.
    """
    zero = lanes.cast(0, np.float64)
    # Light each vertex once.
    for vertices in fragments.vertices:
        instance = instances[vertices.instance]
        red, green, blue = scaled(instance.rgba, strength)
        color = zero + red, zero + green, zero + blue  # adding `zero` spreads them over the lanes
        if instance.lit:
            point, normal = _in_float64(vertices.position), _in_float64(vertices.normal)
            color = _vertex_color(instance, color, point, normal, lights, light_mask, eye, glow)
        lanes.set_rows(vertices.color, color)

    # Interpolate the vertices' colours at each fragment, and multiply by its texel.
    a = b = c = (zero, zero, zero)
    last_instance, last_triangles = -1, lanes.numbers(WIDTH)
    for packet in fragments.packets:
        triangles = lanes.row(packet.triangle, 0)
        if packet.black or not (glow or instances[packet.instance].lit):
            packet.color[:] = 0
            continue
        if packet.instance != last_instance or lanes.bits(triangles != last_triangles):
            last_instance, last_triangles = packet.instance, triangles
            colors = fragments.vertices[0].color
            a = at_corner(colors, packet, 0)
            b = at_corner(colors, packet, 1)
            c = at_corner(colors, packet, 2)
        weights, texel = packet.weights, packet.texel
        rgb = mix(a, b, c, (lanes.row(weights, 0), lanes.row(weights, 1), lanes.row(weights, 2)))
        color_bytes = (
            _byte(rgb[0] * lanes.row(texel, 0))
            | _byte(rgb[1] * lanes.row(texel, 1)) << 8
            | _byte(rgb[2] * lanes.row(texel, 2)) << 16
        )
        lanes.store(packet.color, 0, color_bytes)


@inlined
def _in_float64(rows: np.ndarray) -> Vector:
    """Return three rows of float32 as a vector in lanes of float64."""
    return scaled((lanes.row(rows, 0), lanes.row(rows, 1), lanes.row(rows, 2)), 1.0)


@inlined
def opacity(instance: Any, packet: Any) -> Lanes:
    """Return each fragment's alpha, from 0 to 255."""
    return _byte(_clamped(instance.rgba[3]) * lanes.row(packet.texel, 3))


@inlined
def _vertex_color(
    instance: Any,
    rgb: Vector,
    corner: Vector,
    local_normal: Vector,
    lights: np.ndarray,
    light_mask: int,
    eye: np.ndarray,
    glow: bool,
) -> Vector:
    """Return the colour of vertices by OpenGL's lighting equation, clamped to between 0 and 1.

    The material's `rgb` multiplies the emitted, ambient and diffuse light, and the highlights are
    added to that. `corner` and `local_normal` are in the instance's own coordinates.
    """
    point = transformed(instance.to_world, corner)
    turn = instance.normal_to_world
    normal = _unit(
        (dot(turn[0], local_normal), dot(turn[1], local_normal), dot(turn[2], local_normal))
    )
    to_eye = _unit(minus(eye, point))
    zero = lanes.cast(0, np.float64)
    emitted = zero + instance.emission * glow  # 0 without `glow`, and no branch
    matte = emitted, emitted, emitted
    gloss = zero, zero, zero
    for k in range(len(lights)):
        if not (light_mask >> k & 1 and lights[k].on):
            continue
        light = lights[k]
        # A directional light arrives everywhere in full. A spot fades with angle and distance.
        to_light = scaled(light.direction, zero - 1)
        reach = zero + 1
        if light.spot:
            offset = minus(light.position, point)
            distance = np.sqrt(dot(offset, offset))
            to_light = scaled(offset, 1 / distance)
            on_axis = -dot(to_light, light.direction)
            fading = dot(light.attenuation, (1.0, distance, distance * distance))
            reach = lanes.where(on_axis > light.cutoff, _power(on_axis, light.exponent) / fading, 0)
        matte = plus(matte, scaled(light.ambient, reach))
        facing = dot(normal, to_light)
        reached = (facing > 0) & (reach != 0)
        if not lanes.bits(reached):
            continue
        matte = plus(matte, scaled(light.diffuse, lanes.where(reached, reach * facing, 0)))
        if instance.specular > 0:
            if instance.shininess:
                halfway = _unit(plus(to_light, to_eye))
                highlight = _power(dot(normal, halfway), instance.shininess)
            else:  # the standard says 1; Mesa, the driver that we match, differs for spots
                highlight = _power(facing, facing) if light.spot else zero + 1
            shine = lanes.where(reached, reach * instance.specular * highlight, 0)
            gloss = plus(gloss, scaled(light.specular, shine))
    return (
        _clamped(rgb[0] * matte[0] + gloss[0]),
        _clamped(rgb[1] * matte[1] + gloss[1]),
        _clamped(rgb[2] * matte[2] + gloss[2]),
    )


@inlined
def _unit(a: Vector) -> Vector:
    """Return vectors in lanes, scaled to length 1. A zero vector stays zero."""
    length = np.sqrt(dot(a, a))
    return scaled(a, lanes.where(length > 0, 1.0 / length, 0))


@inlined
def _power(base: Lanes, exponent: Any) -> Lanes:
    """Return base ** exponent for a base up to 1, within a twentieth of one level in 255.

    It is exp(exponent * log(base)) from two short series, since a library's `pow` differs from one
    CPU to another.
    """
    exponents = lanes.cast(exponent, np.float64)
    vanishes = (base <= 0) | ((1 - base) * exponents > 12)  # under e**-12
    power = lanes.cast(0, np.float64)
    if lanes.bits(~vanishes):
        # Split the float into mantissa and power of two. The mantissa's log is 2 atanh(z).
        bits = lanes.reinterpret(base, np.int64)
        mantissa = lanes.reinterpret(bits & (2**52 - 1) | 1022 << 52, np.float64)  # from 0.5 to 1
        z = (mantissa - 1) / (mantissa + 1)
        z2 = z * z
        log = 2 * z * (1 + z2 * (1 / 3 + z2 * (1 / 5 + z2 * (1 / 7 + z2 / 9))))
        # The series for exp needs a small argument: take a 32nd, and square five times.
        x = max((log + ((bits >> 52) - 1022) * 0.6931471805599453) * exponents, -32.0) / 32
        power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
        for _ in range(5):
            power *= power
    return lanes.where(exponents == 0, 1.0, lanes.where(vanishes, 0.0, power))


@inlined
def _clamped(value: Any) -> Any:
    return min(max(0.0, value), 1.0)  # NaN gives 0


@inlined
def _byte(value: Lanes) -> Lanes:
    """Convert values from 0 to 1 into the nearest levels from 0 to 255."""
    return lanes.cast(lanes.cast(_clamped(value), np.float32) * 255 + 0.5, np.int32)
