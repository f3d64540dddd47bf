"""Trilinear look-ups in 2D textures and cube maps. Each returns RGB from 0 to 1.

`block` holds the texture coordinates at a pixel, to its right and above it.
"""

import math
from typing import Any

import numpy as np

from vigen.tasks.compiled import inlined, leaf
from vigen.tasks.render.portable.textures import LEVELS, Mipmaps, lerp, neighbours
from vigen.tasks.render.portable.vector import Vector, dot, minus, plus, scaled

Block = tuple[Vector, Vector, Vector]


@inlined
def sample_flat(mipmaps: Mipmaps, texture: int, at: Vector, block: Block) -> Vector:
    """The image repeats. Mesa filters these in eight bits, and cube maps in floating point."""
    level, share = divmod(int(256 * _detail(mipmaps.levels[texture, 0], block)), 256)
    red, green, blue = _flat_bilinear(mipmaps.texels, mipmaps.levels[texture, level], at)
    if share:
        coarse = _flat_bilinear(mipmaps.texels, mipmaps.levels[texture, level + 1], at)
        red, green = lerp(red, coarse[0], share), lerp(green, coarse[1], share)
        blue = lerp(blue, coarse[2], share)
    return scaled((red, green, blue), 1 / 255)


@leaf
def sample_cube(mipmaps: Mipmaps, texture: int, at: Vector, block: Block) -> Vector:
    if not 0 < dot(at, at) < np.inf:  # a triangle seen edge-on
        return (0.0, 0.0, 0.0)
    on_cube = _on_cube(block[0]), _on_cube(block[1]), _on_cube(block[2])
    detail = _detail(mipmaps.levels[texture, 0], on_cube)
    face, rgb = _cube_face(at), (0.0, 0.0, 0.0)
    right, down, _ = _to_face(_on_cube(at), face)
    for level in range(int(detail), math.ceil(detail) + 1):
        image = mipmaps.levels[texture, level]
        x, y = (right + 0.5) * image.width - 0.5, (down + 0.5) * image.width - 0.5
        for tap in range(4):
            column, row = math.floor(x) + (tap & 1), math.floor(y) + (tap >> 1)
            weight = (1 - abs(column - x)) * (1 - abs(row - y)) * (1 - abs(level - detail))
            rgb = plus(rgb, scaled(mipmaps.texels[_cube_texel(image, face, column, row)], weight))
    return scaled(rgb, 1 / 255)


@inlined
def _detail(base: Any, block: Block) -> float:
    """The level at which a texel is as large as a pixel."""
    footprint = 0.0
    for neighbour in (block[1], block[2]):
        u, v, w = minus(neighbour, block[0])
        texels = u * base.width, v * base.height, w * base.width
        footprint = max(footprint, dot(texels, texels))
    if not footprint > 1:
        return 0.0
    # A logarithm that is exact at powers of two and linear between them, as drivers take it.
    log2 = np.float64(footprint).view(np.int64) * 2.0**-52 - 1023
    return min(0.5 * float(log2), LEVELS - 2)


@inlined
def _flat_bilinear(texels: np.ndarray, image: Any, at: Vector) -> tuple[int, int, int]:
    x0, x1, fx = neighbours(at[0], image.width, True)
    y0, y1, fy = neighbours(at[1], image.height, True)
    low, high = image.start + y0 * image.width, image.start + y1 * image.width
    taps = np.uint64(low + x0), np.uint64(low + x1), np.uint64(high + x0), np.uint64(high + x1)
    return (
        _filtered(texels, taps, 0, fx, fy),
        _filtered(texels, taps, 1, fx, fy),
        _filtered(texels, taps, 2, fx, fy),
    )


@inlined
def _filtered(texels: np.ndarray, taps: tuple, channel: int, fx: int, fy: int) -> int:
    low = lerp(texels[taps[0], channel], texels[taps[1], channel], fx)
    return lerp(low, lerp(texels[taps[2], channel], texels[taps[3], channel], fx), fy)


@inlined
def _cube_texel(image: Any, face: int, column: int, row: int) -> int:
    """A texel's place in the store. One beyond a face's edge lies on the next face."""
    side = image.width
    if not (0 <= column < side and 0 <= row < side):
        point = _from_face(((column + 0.5) / side - 0.5, (row + 0.5) / side - 0.5, 0.5), face)
        face = _cube_face(point)
        right, down, _ = _to_face(_on_cube(point), face)
        column = min(int((right + 0.5) * side), side - 1)
        row = min(int((down + 0.5) * side), side - 1)
    return image.start + face * image.face_stride + row * side + column


@inlined
def _on_cube(direction: Vector) -> Vector:
    """Where a direction meets a cube of side 1."""
    return scaled(direction, 0.5 / max(abs(direction[0]), abs(direction[1]), abs(direction[2])))


@inlined
def _cube_face(direction: Vector) -> int:
    """+x, -x, +y, -y, +z or -z."""
    x, y, z = abs(direction[0]), abs(direction[1]), abs(direction[2])
    if z >= x and z >= y:
        return 4 + (direction[2] < 0)
    if y >= x:
        return 2 + (direction[1] < 0)
    return 0 + (direction[0] < 0)


@inlined
def _to_face(v: Vector, face: int) -> Vector:
    """A vector in a face's own axes: right, down and outward, as OpenGL defines them."""
    sign = -1.0 if face & 1 else 1.0
    if face < 2:
        return (-sign * v[2], -v[1], sign * v[0])
    if face < 4:
        return (v[0], sign * v[2], sign * v[1])
    return (sign * v[0], -v[1], sign * v[2])


@inlined
def _from_face(v: Vector, face: int) -> Vector:
    x, y, z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    return dot(v, _to_face(x, face)), dot(v, _to_face(y, face)), dot(v, _to_face(z, face))
