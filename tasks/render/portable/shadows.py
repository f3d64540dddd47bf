"""Shadows, as OpenGL's shadow map gives them, without filling the map.

A map has millions of texels and the fragments read a few thousand. So the fragments are sorted
into a coarse grid in the light's view, and each triangle is tested against those that it may
shade: an irregular z-buffer (Johnson et al., 2005).
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import BATCH, WIDTH, Lanes
from vigen.tasks.render.portable import assembly
from vigen.tasks.render.portable.assembly import SUBPIXELS
from vigen.tasks.render.portable.coverage import (
    Bounds,
    ScreenTriangle,
    bounds_of,
    covers,
    depth_at,
    depth_slopes,
    may_cover,
    over_lanes,
    twice_area,
    wide,
    widened,
)
from vigen.tasks.render.portable.geometry import Geometry, clusters_of, triangles_of
from vigen.tasks.render.portable.shapes import POSITION
from vigen.tasks.render.portable.vector import mix, row_times, transformed

_TEXEL_BITS = 8
_GRID_BITS = 7  # the grid has 128 cells a row
_TALL_BITS = 2  # a cell is four times as tall as wide, so that a cluster's few cells fill the lanes
_MANY = 48  # candidates, from which they take the lanes in place of the triangles
_SHADED = np.inf  # in place of a point's depth
_POSITION = POSITION.start
# Casters are pushed away from the light, so that a surface does not shade itself. Both
# amounts were fitted to OpenGL's frames.
_SLOPE_BIAS = 1.5  # texels of the caster's slope
_DEPTH_BIAS = 2.0**-21


class Points(NamedTuple):
    """Fragments as the light sees them. x and y are their texels' centres, in subpixels."""

    x: np.ndarray
    y: np.ndarray
    depth: np.ndarray
    source: np.ndarray  # where each came from


class Receivers(NamedTuple):
    unsorted: Points  # by fragment; later the candidates, which one cluster may shade
    points: Points  # by cell
    first: np.ndarray  # by cell: its first point


class _Grid(NamedTuple):
    """It spans the points."""

    left: np.int64
    right: np.int64
    bottom: np.int64
    top: np.int64
    cell_bits: int  # from subpixels to cells


def new_receivers(fragments: int) -> Receivers:
    def points() -> Points:
        dtypes = np.int32, np.int32, np.float32, np.uint32
        return Points(*(np.zeros(fragments + BATCH, dtype) for dtype in dtypes))

    return Receivers(
        points(), points(), np.zeros((1 << 2 * _GRID_BITS - _TALL_BITS) + 1, np.uint32)
    )


@stage
def darken(
    packets: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    view: Any,
    side: int,
    receivers: Receivers,
    work: Any,
) -> None:
    """Blacken the fragments that a light does not reach. Its map has `side` texels a side."""
    count = _place(packets, geometry, instances, view, side, receivers.unsorted)
    if not count:
        return
    grid = _sort(receivers, count)
    for instance in instances:
        if instance.casts_shadow:
            assembly.enter_instance(work, view, instance)
            for k in clusters_of(geometry, instance.shape):
                crossed = assembly.crossed_planes(work, view, geometry.clusters[k])
                if crossed != assembly.HIDDEN:
                    _cast(geometry.clusters[k], crossed, geometry, receivers, grid, work)
    points = receivers.points
    for k in range(count):
        if points.depth[k] == _SHADED:
            packets[points.source[k] // WIDTH].color[points.source[k] % WIDTH] = 0


@stage
def _place(
    packets: np.ndarray,
    geometry: Geometry,
    instances: np.ndarray,
    view: Any,
    side: int,
    out: Points,
) -> int:
    """List the fragments on which a shadow would show, and return their number."""
    count, last_triangles = 0, lanes.cast(0, np.int32)
    corners = triangles_of(geometry, last_triangles, _POSITION)
    for number in range(len(packets)):
        packet = packets[number]
        bright = (lanes.row(packet.color, 0) != 0) & (lanes.row(packet.samples, 0) != 0)
        if not lanes.bits(bright):
            continue
        triangles = lanes.row(packet.triangle, 0)
        if lanes.bits(triangles != last_triangles):
            last_triangles, corners = triangles, triangles_of(geometry, triangles, _POSITION)
        u = lanes.cast(lanes.row(packet.weights, 1), np.float64)
        v = lanes.cast(lanes.row(packet.weights, 2), np.float64)
        local = mix(*corners, (1 - u - v, u, v))  # sums to exactly 1
        world = transformed(instances[packet.instance].to_world, local)
        x, y, w = transformed(view.matrix, world)
        # The map's border squeezes what is drawn, but not where it is read.
        stretch = (side + 2) / (side * w)
        x, y = x * stretch - 1, y * stretch - 1
        kept = bright & (x >= 0) & (x < side) & (y >= 0) & (y < side)
        depth, source = row_times(view.matrix, 3, world) / w, lanes.numbers(WIDTH) + number * WIDTH
        count = _append(out, count, _centre(x, kept), _centre(y, kept), depth, source, kept)
    return count


@inlined
def _centre(coordinate: Lanes, valid: Lanes) -> Lanes:
    """Of a texel, in subpixels."""
    return lanes.cast(lanes.where(valid, coordinate, 0.0), np.int32) * SUBPIXELS + SUBPIXELS // 2


@inlined
def _cell(grid: _Grid, x: Any, y: Any) -> Any:
    row = (y - grid.bottom) >> (grid.cell_bits + _TALL_BITS)
    column = (x - grid.left) >> grid.cell_bits
    return np.uint64(row << _GRID_BITS | column)


@stage
def _sort(receivers: Receivers, count: int) -> _Grid:
    """A counting sort by cell, so that neighbouring cells of a row are one run of points."""
    unsorted, points, first = receivers
    left = right = unsorted.x[0]
    bottom = top = unsorted.y[0]
    for k in range(count):
        left, right = min(left, unsorted.x[k]), max(right, unsorted.x[k])
        bottom, top = min(bottom, unsorted.y[k]), max(top, unsorted.y[k])
    cell_bits = _TEXEL_BITS
    while max(right - left, top - bottom) >> cell_bits >> _GRID_BITS:
        cell_bits += 1
    grid = _Grid(np.int64(left), np.int64(right), np.int64(bottom), np.int64(top), cell_bits)
    cells = np.int64(_cell(grid, right, top)) + 2
    first[:cells] = 0
    for k in range(count):
        first[_cell(grid, unsorted.x[k], unsorted.y[k])] += 1
    total = 0
    for cell in range(cells):
        total += first[cell]
        first[cell] = total
    for k in range(count):
        cell = _cell(grid, unsorted.x[k], unsorted.y[k])
        first[cell] -= 1
        at = first[cell]
        points.x[at], points.y[at], points.depth[at] = (
            unsorted.x[k],
            unsorted.y[k],
            unsorted.depth[k],
        )
        points.source[at] = unsorted.source[k]
    return grid


@stage
def _cast(
    cluster: Any, crossed: int, geometry: Geometry, receivers: Receivers, grid: _Grid, work: Any
) -> None:
    """Mark the points that one cluster shades."""
    count = 0
    if not crossed:
        count = _candidates(receivers, grid, *assembly.screen_bounds(work, geometry, cluster))
        if not count:  # so it is for most, whose triangles then stay out of the cache
            return
        assembly.prefetch_corners(geometry, cluster)
        if count <= _MANY:
            for first in range(0, cluster.triangle_count, BATCH):
                batch = assembly.projected(
                    work, geometry.corners, cluster.first_batch + first // BATCH
                )
                _shade_singly(batch, min(cluster.triangle_count - first, BATCH), receivers, count)
            return
    triangles = assembly.assemble(work, geometry.corners, cluster, crossed, 0, _TEXEL_BITS)
    if crossed and triangles:
        count = _candidates(receivers, grid, *_joint_bounds(work, triangles))
    receivers.unsorted.depth[count : count + BATCH] = _SHADED
    for first in range(0, count, BATCH * BATCH):
        _shade_batches(work, triangles, receivers, first, min(count, first + BATCH * BATCH))


@inlined
def _joint_bounds(work: Any, triangles: int) -> tuple[Bounds, Bounds]:
    """As `screen_bounds`, of the listed triangles."""
    x, y, depth = np.int64(work.x[0, 0]), np.int64(work.y[0, 0]), work.depth[0, 0]
    upright, diagonal = (x, x, y, y, depth), (x + y, x + y, x - y, x - y, depth)
    for k in range(triangles):
        for corner in range(3):
            x, y, depth = (
                np.int64(work.x[corner, k]),
                np.int64(work.y[corner, k]),
                work.depth[corner, k],
            )
            upright = widened(upright, x, y, depth)
            diagonal = widened(diagonal, x + y, x - y, depth)
    return upright, diagonal


@inlined
def _batch(points: Points, first: int) -> tuple[Lanes, Lanes, Lanes]:
    x, y = lanes.load(points.x, first, BATCH), lanes.load(points.y, first, BATCH)
    return x, y, lanes.load(points.depth, first, BATCH)


@inlined
def _under(bounds: Bounds, x: Any, y: Any, depth: Any) -> Lanes:
    left, right, bottom, top, nearest = bounds
    return (left <= x) & (x <= right) & (bottom <= y) & (y <= top) & (depth < nearest)


@inlined
def _candidates(receivers: Receivers, grid: _Grid, bounds: Bounds, diagonal: Bounds) -> int:
    """List the points within and behind both bounds that are not yet shaded."""
    left, right = max(bounds[0], grid.left), min(bounds[1], grid.right)
    bottom, top = max(bounds[2], grid.bottom), min(bounds[3], grid.top)
    if left > right or bottom > top:
        return 0
    out, points, count = receivers.unsorted, receivers.points, 0
    first_cell, last_row = np.int64(_cell(grid, left, bottom)), np.int64(_cell(grid, left, top))
    cells = np.int64(_cell(grid, right, bottom)) - first_cell + 1
    for cell in range(first_cell, last_row + 1, 1 << _GRID_BITS):
        start = np.int64(receivers.first[np.uint64(cell)])
        stop = np.int64(receivers.first[np.uint64(cell + cells)])
        for first in range(start, stop, BATCH):
            x, y, depth = _batch(points, first)
            source = lanes.numbers(BATCH) + first
            kept = (
                _under(bounds, x, y, depth)
                & _under(diagonal, x + y, x - y, depth)
                & (source < stop)
            )
            count = _append(out, count, x, y, depth, source, kept)
    return count


@inlined
def _append(
    out: Points, count: int, x: Lanes, y: Lanes, depth: Lanes, source: Lanes, kept: Lanes
) -> int:
    if not lanes.bits(kept):
        return count
    lanes.store_kept(out.x, count, x, kept)
    lanes.store_kept(out.y, count, y, kept)
    lanes.store_kept(out.depth, count, depth, kept)
    return lanes.store_kept(out.source, count, source, kept)


@inlined
def _shade_batches(work: Any, triangles: int, receivers: Receivers, start: int, stop: int) -> None:
    """Up to `BATCH` batches of candidates. A triangle opens only those whose boxes it meets."""
    candidates = receivers.unsorted
    boxes, batches = work.boxes, (stop - start + BATCH - 1) // BATCH
    for k in range(batches):
        x, y, depth = _batch(candidates, start + k * BATCH)
        boxes[0, k], boxes[1, k] = lanes.least(x), lanes.greatest(x)
        boxes[2, k], boxes[3, k] = lanes.least(y), lanes.greatest(y)
        work.farthest[k] = lanes.least(depth)
    for first in range(0, triangles, BATCH):
        batch = assembly.listed_batch(work, first)
        left, right, bottom, top, nearest = bounds_of(batch)
        for corner in range(3):  # a map's subpixels fit a float32
            lanes.store(work.casters, corner * BATCH, batch.x[corner])
            lanes.store(work.casters, (3 + corner) * BATCH, batch.y[corner])
        lanes.store(work.casters, 6 * BATCH, nearest)
        valid = lanes.numbers(BATCH) < triangles - first
        for k in range(batches):
            met = valid & (left <= boxes[1, k]) & (right >= boxes[0, k])
            met &= (bottom <= boxes[3, k]) & (top >= boxes[2, k]) & (nearest > work.farthest[k])
            pending, at = lanes.bits(met), start + k * BATCH
            x, y, depth = _batch(candidates, at)
            real_x, real_y = lanes.cast(x, np.float32), lanes.cast(y, np.float32)
            while pending:
                lane, pending = np.uint64(trailing_zeros(pending)), pending & pending - 1
                caster = _caster(work.casters, lane)
                under = (depth < caster.depth[0]) & may_cover(caster, real_x, real_y)
                if not lanes.bits(under):
                    continue
                triangle = assembly.listed(work, np.uint64(first) + lane)
                shaded = lanes.bits(under & _shades(triangle, x, y, depth))
                while shaded:
                    _mark(receivers, at + trailing_zeros(shaded))
                    shaded &= shaded - 1


@inlined
def _caster(casters: np.ndarray, lane: Any) -> ScreenTriangle:
    """Return one of the workspace's casters, with all its corners at its nearest depth."""
    x = casters[0, lane], casters[1, lane], casters[2, lane]
    y = casters[3, lane], casters[4, lane], casters[5, lane]
    return ScreenTriangle(x, y, (casters[6, lane], casters[6, lane], casters[6, lane]))


@inlined
def _shade_singly(batch: ScreenTriangle, size: int, receivers: Receivers, count: int) -> None:
    """The first `size` lanes of a projected batch, against each candidate in turn."""
    candidates, bounds = receivers.unsorted, bounds_of(batch)
    near = -1
    if size == BATCH:  # spare lanes may lie anywhere
        joint, near = over_lanes(bounds), 0
        for first in range(0, count, BATCH):
            near |= lanes.bits(_under(joint, *_batch(candidates, first))) << first
    near &= (1 << count) - 1
    while near:
        k, near = np.uint64(trailing_zeros(near)), near & near - 1
        x, y, depth = candidates.x[k], candidates.y[k], candidates.depth[k]
        above = lanes.bits((depth < bounds[4]) & may_cover(batch, np.float32(x), np.float32(y)))
        above &= (1 << size) - 1
        while above:
            triangle, above = _lane(batch, trailing_zeros(above)), above & above - 1
            if _shades(triangle, x, y, depth):
                _mark(receivers, k)


@inlined
def _lane(batch: ScreenTriangle, lane: int) -> ScreenTriangle:
    """As `assemble` would list it. One without area covers nothing."""
    x, y, (a, b, c) = batch
    ax, bx, cx = np.int32(x[0][lane]), np.int32(x[1][lane]), np.int32(x[2][lane])
    ay, by, cy = np.int32(y[0][lane]), np.int32(y[1][lane]), np.int32(y[2][lane])
    if twice_area((ax, bx, cx), (ay, by, cy)) < 0:
        return ScreenTriangle((ax, cx, bx), (ay, cy, by), (a[lane], c[lane], b[lane]))
    return ScreenTriangle((ax, bx, cx), (ay, by, cy), (a[lane], b[lane], c[lane]))


@inlined
def _mark(receivers: Receivers, candidate: Any) -> None:
    at, candidates = np.uint64(candidate), receivers.unsorted
    candidates.depth[at] = receivers.points.depth[candidates.source[at]] = _SHADED


@inlined
def _shades(triangle: ScreenTriangle, column: Any, row: Any, depth: Any) -> Lanes:
    x, y, slopes = wide(column), wide(row), depth_slopes(triangle)
    bias = _SLOPE_BIAS * (SUBPIXELS * max(abs(slopes[0]), abs(slopes[1]))) + _DEPTH_BIAS
    return covers(triangle, x, y) & (depth_at(triangle, slopes, x, y) - bias > depth)
