"""Shadows, as OpenGL's shadow map gives them, without filling the map.

A map has millions of texels and the fragments read a few thousand. So the fragments are sorted
into a coarse grid in the light's view, and each triangle is tested against those that it may
shade: an irregular z-buffer (Johnson et al., 2005).
"""

import math
from typing import NamedTuple

import numpy as np

from vigen.tasks.compiled import inlined, leaf
from vigen.tasks.render.portable import assembly
from vigen.tasks.render.portable.assembly import SUBPIXELS, Workspace
from vigen.tasks.render.portable.coverage import (
    ScreenTriangle,
    covers,
    depth_at,
    depth_slopes,
    screen_triangle,
)
from vigen.tasks.render.portable.geometry import Geometry
from vigen.tasks.render.portable.projection import Projection
from vigen.tasks.render.portable.vector import mix, row_times, transformed

_TEXEL_BITS = 8
_GRID_BITS = 8  # the grid has at most 256 cells a side
# Casters are pushed away from the light, so that a surface does not shade itself.
_SLOPE_BIAS = 16.0  # texels of the caster's slope
_DEPTH_BIAS = 512 * 2.0**-23  # of the power of two below its depth
_RECEIVER = np.dtype(
    [
        ("x", "i4"),  # the lower left of the four texels that it reads, in subpixels
        ("y", "i4"),
        ("depth", "f4"),
        ("next", "i4"),  # in its cell; -1 for none
        ("weight_x", "f4"),
        ("weight_y", "f4"),
        ("shaded", "i4"),  # a bit for each of the four
    ]
)


class Receivers(NamedTuple):
    points: np.ndarray  # one a fragment
    first: np.ndarray  # by cell
    farthest: np.ndarray  # by cell: the least depth of its points
    side: int  # of the map, in texels
    cell_bits: int  # from subpixels to cells


def new_receivers(capacity: int, map_size: int) -> Receivers:
    cells = (1 << _GRID_BITS,) * 2
    cell_bits = _TEXEL_BITS + max((map_size - 1).bit_length() - _GRID_BITS, 0)
    grids = np.zeros(cells, np.int32), np.zeros(cells, np.float32)
    return Receivers(np.zeros(capacity, _RECEIVER), *grids, map_size - 2, cell_bits)


@leaf
def darken(
    fragments: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    view: Projection,
    receivers: Receivers,
    work: Workspace,
) -> None:
    """Scale each fragment's colour by how much of the light in `view` reaches it."""
    _sort_receivers(fragments, geometry, instances, view, receivers)
    for instance in instances:
        if not instance.casts_shadow:
            continue
        assembly.enter_instance(work, view, instance)
        first_cluster = geometry.first_cluster
        for k in range(first_cluster[instance.shape], first_cluster[instance.shape + 1]):
            cluster = geometry.clusters[k]
            crossed = assembly.crossed_planes(work, view, cluster)
            if crossed == assembly.HIDDEN:
                continue
            assembly.project(work, geometry, cluster)
            if crossed or _may_shade(receivers, assembly.screen_bounds(work, cluster)):
                count = assembly.assemble(work, geometry, cluster, crossed, 0, _TEXEL_BITS)
                for listed in range(count):
                    _cast(receivers, screen_triangle(work, listed))
    for k in range(len(fragments)):
        point = receivers.points[k]
        if point.shaded:
            light = 0.0
            for tap in range(4):
                if not point.shaded >> tap & 1:
                    share = point.weight_x if tap & 1 else 1 - point.weight_x
                    light += share * (point.weight_y if tap & 2 else 1 - point.weight_y)
            for channel in range(3):
                fragments[k].color[channel] *= light


@inlined
def _sort_receivers(
    fragments: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    view: Projection,
    receivers: Receivers,
) -> None:
    receivers.first[:], receivers.farthest[:] = -1, np.inf
    for k in range(len(fragments)):
        fragment, point = fragments[k], receivers.points[k]
        instance, corners = instances[fragment.instance], geometry.triangles[fragment.triangle]
        point.shaded = 0
        if not instance.lit:  # the sky takes no light at all
            point.shaded = 0b1111
        if point.shaded or max(fragment.color[0], fragment.color[1], fragment.color[2]) < 1 / 512:
            continue
        # Relative to a corner, since weights in single precision do not sum to exactly 1.
        u, v = np.float64(fragment.weights[1]), np.float64(fragment.weights[2])
        local = mix(corners[0], corners[1], corners[2], (1 - u - v, u, v))
        world = transformed(instance.to_world, local)
        x, y, w = transformed(view.matrix, world)
        # The map's border shifts what is drawn, but not where it is read.
        stretch = (receivers.side + 2) / receivers.side
        x, y = x / w * stretch - 1.5, y / w * stretch - 1.5
        if -1 < x < receivers.side and -1 < y < receivers.side:
            column, row = math.floor(x), math.floor(y)
            point.weight_x, point.weight_y = x - column, y - row
            point.x, point.y = (column * 2 + 1) * SUBPIXELS // 2, (row * 2 + 1) * SUBPIXELS // 2
            point.depth = row_times(view.matrix, 3, world) / w
            cell = max(point.y, 0) >> receivers.cell_bits, max(point.x, 0) >> receivers.cell_bits
            point.next, receivers.first[cell] = receivers.first[cell], k
            receivers.farthest[cell] = min(receivers.farthest[cell], point.depth)


@inlined
def _cells(receivers: Receivers, low: int, high: int) -> range:
    first = max(low - SUBPIXELS, 0) >> receivers.cell_bits
    last = min(max(high, 0) >> receivers.cell_bits, len(receivers.first) - 1)
    return range(np.uint64(first), np.uint64(last + 1))


@inlined
def _may_shade(receivers: Receivers, bounds: tuple[int, int, int, int, float]) -> bool:
    left, right, bottom, top, nearest = bounds
    for row in _cells(receivers, bottom, top):
        for column in _cells(receivers, left, right):
            if receivers.farthest[row, column] < nearest:
                return True
    return False


@inlined
def _cast(receivers: Receivers, triangle: ScreenTriangle) -> None:
    left, right, bottom, top = min(triangle.x), max(triangle.x), min(triangle.y), max(triangle.y)
    nearest = max(triangle.depth)
    for row in _cells(receivers, bottom, top):
        for column in _cells(receivers, left, right):
            k = receivers.first[row, column] if receivers.farthest[row, column] < nearest else -1
            while k >= 0:
                point = receivers.points[k]
                k = point.next
                across = (left - SUBPIXELS <= point.x) & (point.x <= right)
                along = (bottom - SUBPIXELS <= point.y) & (point.y <= top)
                if across & along & (point.depth < nearest) & (point.shaded != 0b1111):
                    point.shaded |= _shaded_taps(triangle, point.x, point.y, point.depth)


@inlined
def _shaded_taps(triangle: ScreenTriangle, x: int, y: int, depth: float) -> int:
    slopes = depth_slopes(triangle)
    octave = np.int32(np.float32(max(triangle.depth)).view(np.int32) & 0x7F800000).view(np.float32)
    bias = _SLOPE_BIAS * SUBPIXELS * max(abs(slopes[0]), abs(slopes[1])) + _DEPTH_BIAS * octave
    shaded = 0
    for tap in range(4):
        tap_x, tap_y = x + (tap & 1) * SUBPIXELS, y + (tap >> 1) * SUBPIXELS
        nearer = depth_at(triangle, slopes, tap_x, tap_y) - bias > depth
        shaded |= (covers(triangle, tap_x, tap_y) & nearer) << tap
    return shaded
