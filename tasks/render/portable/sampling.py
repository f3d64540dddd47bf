"""Trilinear look-ups in 2D textures and cube maps, in lanes. Each returns RGB from 0 to 1.

A look-up blends bilinear samples from the two mipmap levels whose texels are nearest in size to the
pixel. `at` is the texture coordinates to read. `block` holds the coordinates at the first pixel of
its 2x2 block, to the right of that and above it, whose differences give the pixel's size.

`texels` holds the images of all textures, and `pyramid` is the `textures.PYRAMID` record that finds
one texture's levels in it. A face here is one of a cube map's six. For lanes, see `vigen.lanes`.
"""

from typing import Any

import numpy as np

from vigen import lanes
from vigen.compiled import inlined
from vigen.lanes import Lanes, where
from vigen.tasks.render.portable.textures import (
    LEVELS,
    Channels,
    bilinear,
    fetch,
    lerp,
    prefetch_rows,
)
from vigen.tasks.render.portable.vector import Vector, dot, minus, plus, scaled

Block = tuple[Vector, Vector, Vector]


@inlined
def sample_flat(texels: np.ndarray, pyramid: Any, at: Vector, block: Block) -> Vector:
    """Return the colour of a repeating 2D texture.

    Mesa filters these in eight bits, and cube maps in floating point.
    """
    detail = lanes.cast(256 * _detail(pyramid, block), np.int32)
    # In 256ths: the finer level, and the weight of the next coarser one.
    level, share = detail >> 8, detail & 255
    rgb = _flat_bilinear(texels, pyramid, level, at)
    if lanes.bits(share != 0):
        rgb = lerp(rgb, _flat_bilinear(texels, pyramid, level + 1, at), share)
    return scaled(rgb, 1 / 255)


@inlined
def sample_cube(texels: np.ndarray, pyramid: Any, at: Vector, block: Block) -> Vector:
    """Return the colour of a cube map in the direction `at`, filtered across the cube's edges."""
    valid = (dot(at, at) > 0) & (dot(at, at) < np.inf)  # false for a triangle seen edge-on
    at = where(valid, at[0], 1.0), where(valid, at[1], 0.0), where(valid, at[2], 0.0)
    detail = _detail(pyramid, (_on_cube(block[0]), _on_cube(block[1]), _on_cube(block[2])))
    face = _cube_face(at)
    finer = np.floor(detail)
    zero = lanes.cast(0, np.float64)
    right, down, _ = _to_face(_on_cube(at), face)
    rgb = zero, zero, zero
    # Read the finer level, and the next one too if any lane lies between the two.
    for step in range(2 if lanes.bits(detail > finer) else 1):
        level = lanes.cast(finer, np.int32) + step
        share = 1 - abs(finer + step - detail)
        start = lanes.gather(pyramid.start, 0, level)
        side = max(pyramid.width >> level, 1)
        x, y = (right + 0.5) * side - 0.5, (down + 0.5) * side - 0.5
        left, top = np.floor(x), np.floor(y)
        a, b, c, d = _cube_taps(pyramid, side, face, left, top)
        prefetch_rows(texels, start + a, side)
        west, east = 1 - abs(left - x), 1 - abs(left + 1 - x)
        north, south = 1 - abs(top - y), 1 - abs(top + 1 - y)
        rgb = plus(rgb, scaled(fetch(texels, start + a), west * north * share))
        rgb = plus(rgb, scaled(fetch(texels, start + b), east * north * share))
        rgb = plus(rgb, scaled(fetch(texels, start + c), west * south * share))
        rgb = plus(rgb, scaled(fetch(texels, start + d), east * south * share))
    return scaled(rgb, where(valid, 1 / 255, 0.0))


@inlined
def _detail(pyramid: Any, block: Block) -> Lanes:
    """Return the level of detail: the fractional level at which a texel is as large as a pixel."""
    across, up = _footprint(pyramid, block[0], block[1]), _footprint(pyramid, block[0], block[2])
    footprint = max(max(0.0, across), up)
    # A logarithm that is exact at powers of two and linear between them, as drivers take it.
    log2 = lanes.reinterpret(footprint, np.int64) * 2.0**-52 - 1023
    return where(footprint > 1, min(0.5 * log2, LEVELS - 2), 0.0)


@inlined
def _footprint(pyramid: Any, here: Vector, there: Vector) -> Lanes:
    """Return the squared distance between two texture coordinates, in texels of level 0."""
    u, v, w = minus(there, here)
    texels = u * pyramid.width, v * pyramid.height, w * pyramid.width
    return dot(texels, texels)


@inlined
def _flat_bilinear(texels: np.ndarray, pyramid: Any, level: Lanes, at: Vector) -> Channels:
    width, height = max(pyramid.width >> level, 1), max(pyramid.height >> level, 1)
    return bilinear(
        texels, lanes.gather(pyramid.start, 0, level), width, height, at[0], at[1], True
    )


@inlined
def _cube_taps(pyramid: Any, side: Lanes, face: Lanes, x: Lanes, y: Lanes) -> tuple[Lanes, ...]:
    """Return the places in their level of the 2x2 texels whose first is at column x and row y."""
    a = b = c = d = side
    if not lanes.bits((min(x, y) < 0) | (max(x, y) >= side - 1)):
        a = _place(pyramid, side, face, lanes.cast(x, np.int32), lanes.cast(y, np.int32))
        return a, a + 1, a + side, a + side + 1
    # Some lane is at a face's edge. Shifting the results along lets one inlined call serve all
    # four.
    for tap in range(4):
        a, b, c, d = b, c, d, _cube_texel(pyramid, side, face, x + (tap & 1), y + (tap >> 1))
    return a, b, c, d


@inlined
def _cube_texel(pyramid: Any, side: Lanes, face: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """Return a texel's place in its level. One beyond a face's edge lies on the next face."""
    column, row = lanes.cast(x, np.int32), lanes.cast(y, np.int32)
    beyond = (min(column, row) < 0) | (max(column, row) >= side)
    if lanes.bits(beyond):
        point = _from_face(((x + 0.5) / side - 0.5, (y + 0.5) / side - 0.5, 0.5), face)
        face = where(beyond, _cube_face(point), face)
        right, down, _ = _to_face(_on_cube(point), face)
        column = where(beyond, min(lanes.cast((right + 0.5) * side, np.int32), side - 1), column)
        row = where(beyond, min(lanes.cast((down + 0.5) * side, np.int32), side - 1), row)
    return _place(pyramid, side, face, column, row)


@inlined
def _place(pyramid: Any, side: Lanes, face: Lanes, column: Lanes, row: Lanes) -> Lanes:
    """Return a texel's place in its level, in which the faces follow one another."""
    if pyramid.faces > 1:
        row += face * side
    return row * side + column


@inlined
def _on_cube(direction: Vector) -> Vector:
    """Return the point at which a direction meets a cube of side 1 about the origin."""
    longest = max(max(abs(direction[0]), abs(direction[1])), abs(direction[2]))
    return scaled(direction, 0.5 / longest)


@inlined
def _cube_face(direction: Vector) -> Lanes:
    """Return the face that a direction points at: 0 to 5 for +x, -x, +y, -y, +z and -z."""
    x, y, z = abs(direction[0]), abs(direction[1]), abs(direction[2])
    along_z, along_y = (z >= x) & (z >= y), y >= x
    outward = where(along_z, direction[2], where(along_y, direction[1], direction[0]))
    return lanes.cast(outward < 0, np.int32) + where(
        along_z, 4, where(along_y, np.int32(2), np.int32(0))
    )


@inlined
def _to_face(v: Vector, face: Lanes) -> Vector:
    """Return a vector in a face's own axes: right, down and outward, as OpenGL defines them."""
    sign = where(face & 1 == 1, -1.0, 1.0)
    along_x, along_z = face < 2, face >= 4
    return (
        where(along_x, -sign * v[2], where(along_z, sign * v[0], v[0])),
        where(along_x | along_z, -v[1], sign * v[2]),
        sign * where(along_x, v[0], where(along_z, v[2], v[1])),
    )


@inlined
def _from_face(v: Any, face: Lanes) -> Vector:
    """Return a vector in the cube's axes, from a face's own. This undoes `_to_face`."""
    x, y, z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    return dot(v, _to_face(x, face)), dot(v, _to_face(y, face)), dot(v, _to_face(z, face))
