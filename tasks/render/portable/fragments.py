"""A fragment is one triangle's share of one pixel. It is shaded once, at the pixel's centre.

That centre often lies outside a small triangle. OpenGL then extrapolates, and so do we.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vigen.tasks.compiled import inlined, leaf
from vigen.tasks.render.portable.draw_list import CUBE, MESH_UV, OPACITY, UNTEXTURED
from vigen.tasks.render.portable.geometry import Geometry
from vigen.tasks.render.portable.projection import Projection
from vigen.tasks.render.portable.sampling import sample_cube, sample_flat
from vigen.tasks.render.portable.textures import Mipmaps
from vigen.tasks.render.portable.vector import Vector, cross, dot, mix, scaled, transformed
from vigen.tasks.render.portable.visibility import INSTANCE_SHIFT, NOTHING, SAMPLES, TRIANGLE_MASK

FRAGMENT = np.dtype(
    [
        ("x", "u2"),
        ("y", "u2"),
        ("samples", "u2"),  # a bit for each that it covers
        ("fresh", "?"),  # still to be shaded
        ("instance", "u4"),
        ("triangle", "u4"),
        ("weights", "f4", 3),  # of the triangle's corners
        ("texel", "f4", 4),
        ("color", "f4", 4),  # under the lights of the pass in hand
    ],
    align=True,
)


class Surfaces(NamedTuple):
    """A layer's fragments, in the order of their pixels."""

    fragments: np.ndarray
    first: np.ndarray  # (y, x): each pixel's first fragment
    seen: np.ndarray  # the layer's


@leaf
def gather(seen: np.ndarray, known: Surfaces, out: np.ndarray, first: np.ndarray) -> int:
    """List the fragments of a layer in `out`, and return their number.

    Those that `known` holds too are copied, with their shading. The others are marked fresh.
    """
    count = 0
    for y in range(len(first)):
        rows, known_rows = seen[SAMPLES * y :], known.seen[SAMPLES * y :]
        for x in range(np.uint64(rows.shape[1])):
            first[y, x] = count
            names = rows[0, x], rows[1, x], rows[2, x], rows[3, x]
            pending = _matching(names, NOTHING) ^ 0b1111
            while pending:
                k = trailing_zeros(pending)
                name = rows[k, x]
                fresh = name != known_rows[k, x]
                if not fresh:
                    match = known.first[y, x]
                    while not known.fragments[match].samples >> k & 1:
                        match += 1
                    out[count] = known.fragments[match]
                fragment = out[count]
                fragment.x, fragment.y, fragment.samples = x, y, _matching(names, name)
                fragment.instance, fragment.triangle = name >> INSTANCE_SHIFT, name & TRIANGLE_MASK
                fragment.fresh = fresh
                pending &= ~_matching(names, name)
                count += 1
    return count


@leaf
def interpolate(
    fragments: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    mipmaps: Mipmaps,
    view: Projection,
) -> None:
    """Set each fresh fragment's weights and texel."""
    zero = (0.0, 0.0, 0.0)
    lines = coordinates = (zero, zero, zero)
    previous = (np.uint32(2**32 - 1), np.uint32(0))
    for fragment in fragments:
        if not fragment.fresh:
            continue
        instance, corners = instances[fragment.instance], geometry.triangles[fragment.triangle]
        if (fragment.instance, fragment.triangle) != previous:
            previous = fragment.instance, fragment.triangle
            a = transformed(view.matrix, transformed(instance.to_world, corners[0]))
            b = transformed(view.matrix, transformed(instance.to_world, corners[1]))
            c = transformed(view.matrix, transformed(instance.to_world, corners[2]))
            lines = cross(b, c), cross(c, a), cross(a, b)
            if instance.mapping != UNTEXTURED:
                coordinates = (
                    _coordinates(instance, corners[0]),
                    _coordinates(instance, corners[1]),
                    _coordinates(instance, corners[2]),
                )
        weights = _weights(lines, fragment.x, fragment.y)
        rgb, alpha = (1.0, 1.0, 1.0), 1.0
        if instance.mapping == OPACITY:
            alpha = dot((corners[0, 5], corners[1, 5], corners[2, 5]), weights)
        elif instance.mapping != UNTEXTURED:
            # The level of detail comes from differences within the pixel's 2x2 block.
            x, y = fragment.x & ~1, fragment.y & ~1
            p, q, r = coordinates
            block = (
                mix(p, q, r, _weights(lines, x, y)),
                mix(p, q, r, _weights(lines, x + 1, y)),
                mix(p, q, r, _weights(lines, x, y + 1)),
            )
            if instance.mapping == CUBE:
                rgb = sample_cube(mipmaps, instance.texture, mix(p, q, r, weights), block)
            else:
                rgb = sample_flat(mipmaps, instance.texture, mix(p, q, r, weights), block)
        fragment.weights[0], fragment.weights[1], fragment.weights[2] = weights
        fragment.texel[0], fragment.texel[1], fragment.texel[2] = rgb
        fragment.texel[3] = alpha


@inlined
def _matching(names: tuple[int, int, int, int], name: int) -> int:
    a, b, c, d = names
    return (a == name) + 2 * (b == name) + 4 * (c == name) + 8 * (d == name)


@inlined
def _weights(lines: tuple[Vector, Vector, Vector], x: int, y: int) -> Vector:
    """Perspective-correct, and right even for corners behind the camera (Olano and Greer, 1997)."""
    centre = (x + 0.5, y + 0.5, 1.0)
    a, b, c = dot(lines[0], centre), dot(lines[1], centre), dot(lines[2], centre)
    return scaled((a, b, c), 1 / (a + b + c))


@inlined
def _coordinates(instance: Any, corner: np.ndarray) -> Vector:
    if instance.mapping == MESH_UV:
        return (np.float64(corner[6]), np.float64(corner[7]), 0.0)
    return transformed(instance.to_texture, corner)
