"""Shadows, as OpenGL's shadow map gives them, without filling the map.

A map has millions of texels and the fragments read a few thousand. So the fragments are sorted
into a coarse grid in the light's view, and each triangle is tested against those that it may
shade: an irregular z-buffer (Johnson et al., 2005).
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vigen.tasks.compiled import inlined, leaf
from vigen.tasks.render.portable import assembly
from vigen.tasks.render.portable.assembly import MAX_LISTED, SUBPIXELS, Bounds, Workspace
from vigen.tasks.render.portable.coverage import (
    ScreenTriangle,
    covers,
    depth_at,
    depth_slopes,
    screen_triangle,
)
from vigen.tasks.render.portable.geometry import Geometry, clusters_of
from vigen.tasks.render.portable.projection import Projection
from vigen.tasks.render.portable.vector import mix, row_times, transformed

_TEXEL_BITS = 8
_GRID_BITS = 8  # the grid has 256 cells a side
_BATCH = 64  # comparisons whose results fit one integer
_SHADED = np.inf  # in place of a point's depth
# Casters are pushed away from the light, so that a surface does not shade itself. Both
# amounts were fitted to OpenGL's frames.
_SLOPE_BIAS = 1.5  # texels of the caster's slope
_DEPTH_BIAS = 2.0**-21


class Receivers(NamedTuple):
    """The fragments as the light sees them."""

    unsorted: np.ndarray  # (x, y or depth, fragment); x and y are the texel's centre, in subpixels
    points: np.ndarray  # the same, by cell
    fragment: np.ndarray  # by point
    first: np.ndarray  # by cell: its first point
    candidates: np.ndarray  # the points that one cluster may shade
    boxes: np.ndarray  # (left, right, bottom, top or nearest, triangle of that cluster)
    side: int  # of the map within its border, in texels
    cell_bits: int  # from subpixels to cells


def new_receivers(capacity: int, map_size: int) -> Receivers:
    return Receivers(
        np.zeros((3, capacity), np.float32),
        np.zeros((3, capacity), np.float32),
        np.zeros(capacity, np.uint32),
        np.zeros((1 << 2 * _GRID_BITS) + 1, np.uint32),
        np.zeros(capacity, np.uint32),
        np.zeros((5, MAX_LISTED), np.float32),
        map_size - 2,
        _TEXEL_BITS + max((map_size - 1).bit_length() - _GRID_BITS, 0),
    )


@leaf
def darken(
    fragments: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    view: Projection,
    receivers: Receivers,
    work: Workspace,
) -> None:
    """Blacken the fragments that the light in `view` does not reach."""
    for k in range(len(fragments)):
        fragment = fragments[k]
        x, y, depth = _place(fragment, geometry, instances[fragment.instance], view, receivers.side)
        receivers.unsorted[0, k], receivers.unsorted[1, k], receivers.unsorted[2, k] = x, y, depth
    count = _sort(receivers, len(fragments))
    for instance in instances:
        if instance.casts_shadow:
            assembly.enter_instance(work, view, instance)
            for k in clusters_of(geometry, instance.shape):
                _cast(geometry.clusters[k], geometry, view, receivers, work)
    for k in range(count):
        if receivers.points[2, k] == _SHADED:
            color = fragments[receivers.fragment[k]].color
            color[0] = color[1] = color[2] = 0


@inlined
def _place(
    fragment: Any, geometry: Geometry, instance: Any, view: Projection, side: int
) -> tuple[int, int, float]:
    """The texel that a fragment reads, and its depth; x is -1 where no shadow can matter."""
    if max(fragment.color[0], fragment.color[1], fragment.color[2]) < 1 / 512:
        return -1, -1, 0.0
    corners = geometry.triangles[fragment.triangle]
    u, v = np.float64(fragment.weights[1]), np.float64(fragment.weights[2])
    local = mix(corners[0], corners[1], corners[2], (1 - u - v, u, v))  # sums to exactly 1
    world = transformed(instance.to_world, local)
    x, y, w = transformed(view.matrix, world)
    # The map's border squeezes what is drawn, but not where it is read.
    stretch = (side + 2) / (side * w)
    x, y = x * stretch - 1, y * stretch - 1
    if not (0 <= x < side and 0 <= y < side):
        return -1, -1, 0.0
    centre = SUBPIXELS // 2
    depth = row_times(view.matrix, 3, world) / w
    return int(x) * SUBPIXELS + centre, int(y) * SUBPIXELS + centre, depth


@inlined
def _cell(receivers: Receivers, x: Any, y: Any) -> Any:
    return np.uint64(int(y) >> receivers.cell_bits << _GRID_BITS | int(x) >> receivers.cell_bits)


@inlined
def _sort(receivers: Receivers, fragments: int) -> int:
    """A counting sort by cell, so that neighbouring cells of a row are one run of points."""
    unsorted, first = receivers.unsorted, receivers.first
    first[:] = 0
    for k in range(fragments):
        if unsorted[0, k] >= 0:
            first[_cell(receivers, unsorted[0, k], unsorted[1, k])] += 1
    total = 0
    for cell in range(len(first)):
        total += first[cell]
        first[cell] = total
    for k in range(fragments):
        if unsorted[0, k] >= 0:
            cell = _cell(receivers, unsorted[0, k], unsorted[1, k])
            first[cell] -= 1
            receivers.fragment[first[cell]] = k
            for i in range(3):
                receivers.points[i, first[cell]] = unsorted[i, k]
    return total


@inlined
def _cast(
    cluster: Any, geometry: Geometry, view: Projection, receivers: Receivers, work: Workspace
) -> None:
    crossed = assembly.crossed_planes(work, view, cluster)
    if crossed == assembly.HIDDEN:
        return
    assembly.project(work, geometry, cluster)
    if crossed:
        triangles = _box_triangles(cluster, crossed, geometry, receivers, work)
        candidates = _candidates(receivers, _joint_bounds(receivers, triangles))
    else:
        candidates = _candidates(receivers, assembly.screen_bounds(work, cluster))
        triangles = _box_triangles(cluster, 0, geometry, receivers, work) if candidates else 0
    if candidates > _BATCH and triangles:
        candidates = _within_strip(receivers, candidates, work, triangles)
    points = receivers.points
    for k in receivers.candidates[:candidates]:
        x, y, depth = points[0, k], points[1, k], points[2, k]
        for first in range(0, triangles, _BATCH):
            hits = _boxes_over(receivers.boxes, first, min(triangles - first, _BATCH), x, y, depth)
            while hits:
                if _shades(screen_triangle(work, first + trailing_zeros(hits)), x, y, depth):
                    points[2, k] = _SHADED
                    break
                hits &= hits - 1


@inlined
def _box_triangles(
    cluster: Any, crossed: int, geometry: Geometry, receivers: Receivers, work: Workspace
) -> int:
    """Assemble a cluster's triangles and note each one's bounds. Returns their number."""
    count = assembly.assemble(work, geometry, cluster, crossed, 0, _TEXEL_BITS)
    boxes = receivers.boxes
    for k in range(np.uint64(count)):
        x, y, depth = screen_triangle(work, k)
        boxes[0, k], boxes[1, k], boxes[2, k], boxes[3, k] = min(x), max(x), min(y), max(y)
        boxes[4, k] = max(depth)
    return count


@inlined
def _joint_bounds(receivers: Receivers, count: int) -> Bounds:
    boxes = receivers.boxes
    left, right, bottom, top, nearest = 2**30, -1, 2**30, -1, 0.0
    for k in range(count):
        left, right = min(left, int(boxes[0, k])), max(right, int(boxes[1, k]))
        bottom, top = min(bottom, int(boxes[2, k])), max(top, int(boxes[3, k]))
        nearest = max(nearest, boxes[4, k])
    return left, right, bottom, top, nearest


@inlined
def _candidates(receivers: Receivers, bounds: Bounds) -> int:
    """List the points within and behind `bounds` that are not yet shaded."""
    left, right, bottom, top, _ = bounds
    limit = receivers.side * SUBPIXELS - 1
    left, right, bottom, top = max(left, 0), min(right, limit), max(bottom, 0), min(top, limit)
    if left > right:
        return 0
    count, step = 0, 1 << receivers.cell_bits
    for y in range(bottom & -step, top + 1, step):
        start = int(np.int64(receivers.first[_cell(receivers, left, y)]))
        stop = int(np.int64(receivers.first[_cell(receivers, right, y) + np.uint64(1)]))
        for first in range(start, stop, _BATCH):
            hits = _points_under(receivers.points, first, min(stop - first, _BATCH), bounds)
            while hits:
                receivers.candidates[count] = first + trailing_zeros(hits)
                count += 1
                hits &= hits - 1
    return count


@inlined
def _within_strip(receivers: Receivers, candidates: int, work: Workspace, triangles: int) -> int:
    """Keep the candidates in the strip that the triangles span, along the first's longest edge.

    A long thin caster that lies askew has a box that holds nearly every point.
    """
    xs, ys, _ = screen_triangle(work, 0)
    dx = dy = 0
    for a, b in ((0, 1), (1, 2), (2, 0)):
        if abs(xs[b] - xs[a]) + abs(ys[b] - ys[a]) > abs(dx) + abs(dy):
            dx, dy = xs[b] - xs[a], ys[b] - ys[a]
    low = high = dx * ys[0] - dy * xs[0]
    for listed in range(triangles):
        xs, ys, _ = screen_triangle(work, listed)
        for corner in range(3):
            offset = dx * ys[corner] - dy * xs[corner]
            low, high = min(low, offset), max(high, offset)
    kept = 0
    for k in receivers.candidates[:candidates]:
        offset = dx * int(receivers.points[1, k]) - dy * int(receivers.points[0, k])
        receivers.candidates[np.uint64(kept)] = k
        kept += (low <= offset) & (offset <= high)
    return kept


@inlined
def _points_under(points: np.ndarray, first: int, count: int, bounds: Bounds) -> int:
    """A bit for each point under a box. Having no branch, this loop and the next vectorise."""
    left, right = np.float32(bounds[0]), np.float32(bounds[1])
    bottom, top, nearest = np.float32(bounds[2]), np.float32(bounds[3]), np.float32(bounds[4])
    hits = np.uint64(0)
    for bit in range(np.uint64(count)):
        k = np.uint64(first) + bit
        x, y = points[0, k], points[1, k]
        under = (left <= x) & (x <= right) & (bottom <= y) & (y <= top) & (points[2, k] < nearest)
        hits |= np.uint64(under) << bit
    return int(np.int64(hits))


@inlined
def _boxes_over(boxes: np.ndarray, first: int, count: int, x: float, y: float, depth: float) -> int:
    hits = np.uint64(0)
    for bit in range(np.uint64(count)):
        k = np.uint64(first) + bit
        over = (boxes[0, k] <= x) & (x <= boxes[1, k]) & (boxes[2, k] <= y) & (y <= boxes[3, k])
        hits |= np.uint64(over & (depth < boxes[4, k])) << bit
    return int(np.int64(hits))


@inlined
def _shades(triangle: ScreenTriangle, x: float, y: float, depth: float) -> bool:
    if not covers(triangle, int(x), int(y)):
        return False
    slopes = depth_slopes(triangle)
    steepest = SUBPIXELS * max(abs(slopes[0]), abs(slopes[1]))
    bias = _SLOPE_BIAS * steepest + _DEPTH_BIAS
    return depth_at(triangle, slopes, int(x), int(y)) - bias > depth
