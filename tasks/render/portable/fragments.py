"""Find each fragment's barycentric weights in its triangle, and its texel, at the pixel's centre.

That centre often lies outside a small triangle. OpenGL then extrapolates, and so do we.

A fragment is one triangle's share of one pixel, and its texel is the texture's colour there.
`packets` are `packets.PACKET` records of eight fragments, one in each SIMD lane.
"""

from typing import Any

import numpy as np

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import WIDTH, Lanes
from vigen.tasks.render.portable.draw_list import CUBE, MESH_UV, OPACITY, UNTEXTURED
from vigen.tasks.render.portable.geometry import Geometry, triangles_of
from vigen.tasks.render.portable.sampling import sample_cube, sample_flat
from vigen.tasks.render.portable.shapes import NORMAL, POSITION, UV
from vigen.tasks.render.portable.textures import Mipmaps
from vigen.tasks.render.portable.vector import Vector, cross, dot, mix, scaled, transformed

_POSITION, _NORMAL, _UV = POSITION.start, NORMAL.start, UV.start


@stage
def interpolate(
    packets: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    mipmaps: Mipmaps,
    view: Any,
) -> None:
    """Set each fragment's weights and texel. Without a texture, the texel is opaque white."""
    zero, one = lanes.cast(0, np.float64), lanes.cast(1, np.float64)
    white = one, one, one
    lines = coordinates = white, white, white
    last_instance, last_triangles = -1, lanes.numbers(WIDTH)
    for packet in packets:
        instance = instances[packet.instance]
        triangles = lanes.row(packet.triangle, 0)
        lanes.store(packet.texel, 3 * WIDTH, one)  # alpha
        packet.black = instance.texture >= 0 and mipmaps.pyramids[instance.texture].black
        if packet.black:
            continue
        # A large triangle fills many packets in a row, which share this set-up.
        if packet.instance != last_instance or lanes.bits(triangles != last_triangles):
            last_instance, last_triangles = packet.instance, triangles
            p, q, r = triangles_of(geometry, triangles, _POSITION)
            a = transformed(view.matrix, transformed(instance.to_world, p))
            b = transformed(view.matrix, transformed(instance.to_world, q))
            c = transformed(view.matrix, transformed(instance.to_world, r))
            # The edge opposite each corner, as a line in homogeneous screen coordinates.
            lines = cross(b, c), cross(c, a), cross(a, b)
            if instance.mapping == MESH_UV:
                # Attributes are read in threes and the UVs are the last two, so start one early.
                p, q, r = triangles_of(geometry, triangles, _UV - 1)
                coordinates = (p[1], p[2], zero), (q[1], q[2], zero), (r[1], r[2], zero)
            elif instance.mapping == OPACITY:
                coordinates = triangles_of(geometry, triangles, _NORMAL)
            elif instance.mapping != UNTEXTURED:
                matrix = instance.to_texture
                coordinates = transformed(matrix, p), transformed(matrix, q), transformed(matrix, r)
        x, y = lanes.row(packet.x, 0), lanes.row(packet.y, 0)
        weights = _weights(lines, x, y)
        rgb = white
        lanes.set_rows(packet.weights, weights)
        if instance.mapping == OPACITY:
            lanes.store(packet.texel, 3 * WIDTH, mix(*coordinates, weights)[2])
        elif instance.mapping != UNTEXTURED:
            # The level of detail comes from differences within the pixel's 2x2 block.
            x, y = x & ~1, y & ~1
            block = (
                mix(*coordinates, _weights(lines, x, y)),
                mix(*coordinates, _weights(lines, x + 1, y)),
                mix(*coordinates, _weights(lines, x, y + 1)),
            )
            at = mix(*coordinates, weights)
            pyramid = mipmaps.pyramids[instance.texture]
            if instance.mapping == CUBE:
                rgb = sample_cube(mipmaps.texels, pyramid, at, block)
            else:
                rgb = sample_flat(mipmaps.texels, pyramid, at, block)
        lanes.set_rows(packet.texel, rgb)


@inlined
def _weights(lines: tuple[Vector, Vector, Vector], x: Lanes, y: Lanes) -> Vector:
    """Return the barycentric weights at the centres of the pixels (x, y).

    They are perspective-correct, and right even for corners behind the camera (Olano and Greer,
    1997).
    """
    centre = (x + 0.5, y + 0.5, 1.0)
    a, b, c = dot(lines[0], centre), dot(lines[1], centre), dot(lines[2], centre)
    return scaled((a, b, c), 1 / (a + b + c))
