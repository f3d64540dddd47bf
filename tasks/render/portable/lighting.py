"""OpenGL's fixed-function lighting: Blinn-Phong at each vertex, times the texture."""

import math
from typing import Any

import numpy as np

from vigen.tasks.compiled import inlined, leaf
from vigen.tasks.engine import mujoco
from vigen.tasks.render.portable.draw_list import unsupported
from vigen.tasks.render.portable.geometry import Geometry
from vigen.tasks.render.portable.vector import (
    Vector,
    dot,
    minus,
    mix,
    plus,
    scaled,
    transformed,
    unit,
)

MAX_LIGHTS = 8  # as in OpenGL; further ones are ignored
LIGHT = np.dtype(
    [(name, "f8", 3) for name in ("position", "direction", "ambient", "diffuse", "specular")]
    + [("attenuation", "f8", 3), ("cutoff", "f8"), ("exponent", "f8")]
    + [("spot", "i4"), ("casts_shadow", "i4")]
)
_TYPES = mujoco.mjtLightType.mjLIGHT_SPOT, mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
_GLOOM = 0.3  # the ambient light of a scene that has no lights


def read_lights(sources: list[Any]) -> np.ndarray:
    lights = np.zeros(max(len(sources), 1), LIGHT)
    lights["ambient"] = _GLOOM
    for k, source in enumerate(sources):
        if source.type not in _TYPES:
            raise unsupported(f"lights of type {mujoco.mjtLightType(source.type).name}")
        lights[k] = (
            source.pos,
            source.dir,
            source.ambient,
            source.diffuse,
            source.specular,
            source.attenuation,
            np.float32(math.cos(math.radians(source.cutoff))),  # rounding hides libm's last bit
            source.exponent,
            source.type == _TYPES[0],
            source.castshadow,
        )
    return lights


@leaf
def illuminate(
    fragments: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    lights: np.ndarray,
    eye: np.ndarray,
    strength: float,
    glow: bool,
) -> None:
    """Set each fresh fragment's colour. A mirror's `strength` dims all but the highlights.

    Without `glow`, what shines by itself is left out, for a pass that adds to an earlier one.
    """
    a = b = c = (0.0, 0.0, 0.0)
    previous = (np.uint32(2**32 - 1), np.uint32(0))
    for fragment in fragments:
        if not fragment.fresh:
            continue
        instance, texel = instances[fragment.instance], fragment.texel
        fragment.color[3] = _clamped(_clamped(instance.rgba[3]) * texel[3])
        if texel[0] + texel[1] + texel[2] == 0 or not (glow or instance.lit):
            fragment.color[0] = fragment.color[1] = fragment.color[2] = 0
            continue
        if (fragment.instance, fragment.triangle) != previous:
            previous = fragment.instance, fragment.triangle
            a = b = c = scaled(instance.rgba, strength)
            if instance.lit:
                corners = geometry.triangles[fragment.triangle]
                a = _vertex_color(instance, a, corners[0], lights, eye, glow)
                b = _vertex_color(instance, b, corners[1], lights, eye, glow)
                c = _vertex_color(instance, c, corners[2], lights, eye, glow)
        red, green, blue = mix(a, b, c, fragment.weights)
        fragment.color[0] = _clamped(red * texel[0])
        fragment.color[1] = _clamped(green * texel[1])
        fragment.color[2] = _clamped(blue * texel[2])


@inlined
def _vertex_color(
    instance: Any, rgb: Vector, corner: np.ndarray, lights: np.ndarray, eye: np.ndarray, glow: bool
) -> Vector:
    point, turn = transformed(instance.to_world, corner), instance.normal_to_world
    local = corner[3], corner[4], corner[5]
    normal = unit((dot(turn[0], local), dot(turn[1], local), dot(turn[2], local)))
    to_eye = unit(minus(eye, point))
    matte, gloss = scaled((1.0, 1.0, 1.0), instance.emission * glow), (0.0, 0.0, 0.0)
    for light in lights:
        to_light, reach = scaled(light.direction, -1.0), 1.0
        if light.spot:
            offset = minus(light.position, point)
            distance = math.sqrt(dot(offset, offset))
            to_light = scaled(offset, 1 / distance)
            on_axis = -dot(to_light, light.direction)
            if not on_axis > light.cutoff:
                continue
            fading = dot(light.attenuation, (1.0, distance, distance * distance))
            reach = _power(on_axis, light.exponent) / fading
        matte = plus(matte, scaled(light.ambient, reach))
        facing = dot(normal, to_light)
        if facing > 0:
            matte = plus(matte, scaled(light.diffuse, reach * facing))
            if instance.specular > 0:
                if instance.shininess:
                    halfway = unit(plus(to_light, to_eye))
                    highlight = _power(dot(normal, halfway), instance.shininess)
                else:  # the standard says 1; Mesa, the driver that we match, differs for spots
                    highlight = _power(facing, facing) if light.spot else 1.0
                gloss = plus(gloss, scaled(light.specular, reach * instance.specular * highlight))
    return (
        _clamped(rgb[0] * matte[0] + gloss[0]),
        _clamped(rgb[1] * matte[1] + gloss[1]),
        _clamped(rgb[2] * matte[2] + gloss[2]),
    )


@inlined
def _power(base: float, exponent: float) -> float:
    """base ** exponent for a base up to 1, within a twentieth of one level in 255."""
    if exponent == 0:
        return 1.0
    if base <= 0 or (1 - base) * exponent > 12:  # under e**-12
        return 0.0
    bits = np.float64(base).view(np.int64)
    mantissa = np.int64(bits & (2**52 - 1) | 1022 << 52).view(np.float64)  # from 0.5 to 1
    z = (mantissa - 1) / (mantissa + 1)
    z2 = z * z
    log = 2 * z * (1 + z2 * (1 / 3 + z2 * (1 / 5 + z2 * (1 / 7 + z2 / 9))))
    x = max((log + ((bits >> 52) - 1022) * 0.6931471805599453) * exponent, -32.0) / 32
    return (1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))) ** 32


@inlined
def _clamped(value: float) -> float:
    return min(value, 1.0) if value > 0 else 0.0  # NaN gives 0
