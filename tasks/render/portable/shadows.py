"""Shadows, as OpenGL's shadow map gives them, without filling the map.

A map has millions of texels and the fragments read a few thousand. So the fragments are sorted into
a coarse grid in the light's view, and each triangle is tested against those that it may shade: an
irregular z-buffer (Johnson et al., 2005). For each light, `darken` runs these steps:

1. `_place` projects each lit fragment to a point: the centre of the texel that it would read.
2. `_sort` orders the points by the cells of the grid.
3. `_cast` takes each cluster, finds the points behind its bounds (the candidates), and marks
   those that one of its triangles covers.
4. The fragments of the marked points are blackened.

In this module, to shade a point is to put it in shadow. Depth is as the light sees it, and greater
is nearer to the light. A caster is a triangle that may throw a shadow. `view` is the light's
`projection.PROJECTION` record, and `work` an `assembly.WORKSPACE`. The package's docstring defines
fragment, packet, cluster, subpixel, lanes and batch.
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
    distance_to,
    may_cover,
    over_lanes,
    twice_area,
    wide,
    widened,
)
from vigen.tasks.render.portable.geometry import Geometry, clusters_of
from vigen.tasks.render.portable.packets import Fragments, at_corner
from vigen.tasks.render.portable.vector import mix, row_times, transformed

_TEXEL_BITS = 8  # a texel of the map is 2**8 subpixels wide
_GRID_BITS = 7  # the grid has 128 cells a row
_TALL_BITS = 2  # a cell is four times as tall as wide, so that a cluster's few cells fill the lanes
_MANY = 48  # with more candidates than this, the lanes hold candidates and not triangles
_SHADED = np.inf  # replaces a shaded point's depth; nothing is nearer, so no later test passes
Direction = tuple[int, int]  # steps in x and in y
_DIAGONAL = 1, 1  # the direction of the second box that `assembly.project` returns
_DIRECTION_STEPS = 64  # a direction's longer side; times a map's subpixels, it fits an int32
# Casters are pushed away from the light, so that a surface does not shade itself. Both
# amounts were fitted to OpenGL's frames.
_SLOPE_BIAS = 1.5  # the push is this many times the caster's change of depth across one texel
_DEPTH_BIAS = 2.0**-21  # and this much depth besides


class Points(NamedTuple):
    """Fragments as the light sees them. x and y are their texels' centres, in subpixels."""

    x: np.ndarray
    y: np.ndarray
    depth: np.ndarray
    source: np.ndarray  # the index of its fragment; for a candidate, of its sorted point


class Receivers(NamedTuple):
    """The working memory for the points on which a shadow may fall."""

    unsorted: Points  # in the fragments' order; after the sort, reused for a cluster's candidates
    points: Points  # sorted by cell
    first: np.ndarray  # by cell: the index of its first point


class _Grid(NamedTuple):
    """The box about all points, in subpixels, and the size of the cells that divide it."""

    left: np.int64
    right: np.int64
    bottom: np.int64
    top: np.int64
    cell_bits: int  # a cell is 2**cell_bits subpixels wide


def new_receivers(fragments: int) -> Receivers:
    def points() -> Points:
        size = fragments + BATCH  # whole batches are read and written past the last point
        return Points(
            x=np.zeros(size, np.int32),
            y=np.zeros(size, np.int32),
            depth=np.zeros(size, np.float32),
            source=np.zeros(size, np.uint32),
        )

    cells = 1 << (2 * _GRID_BITS - _TALL_BITS)
    return Receivers(unsorted=points(), points=points(), first=np.zeros(cells + 1, np.uint32))


@stage
def darken(
    fragments: Fragments,
    geometry: Geometry,
    instances: np.ndarray,
    view: Any,
    side: int,
    receivers: Receivers,
    work: Any,
) -> None:
    """Blacken the fragments that a light does not reach. Its map has `side` texels a side."""
    count = _place(fragments, instances, view, side, receivers.unsorted)
    if not count:
        return
    grid = _sort(receivers, count)
    for instance in instances:
        if not instance.casts_shadow:
            continue
        assembly.enter_instance(work, view, instance)
        shape_crossed = assembly.crossed_planes(work, geometry.shapes[instance.shape])
        if shape_crossed == assembly.HIDDEN:
            continue
        for k in clusters_of(geometry, instance.shape):
            crossed = assembly.crossed_planes(work, geometry.clusters[k]) if shape_crossed else 0
            if crossed != assembly.HIDDEN:
                _cast(k, crossed, geometry, receivers, grid, work)
    packets, points = fragments.packets, receivers.points
    for k in range(count):
        if points.depth[k] == _SHADED:
            packets[points.source[k] // WIDTH].color[points.source[k] % WIDTH] = 0


@stage
def _place(fragments: Fragments, instances: np.ndarray, view: Any, side: int, out: Points) -> int:
    """Project the fragments on which a shadow would show into `out`, and return their number.

    Those are the ones that this light brightens and that lie within its map.
    """
    count = 0
    for number, packet in enumerate(fragments.packets):
        bright = (lanes.row(packet.color, 0) != 0) & (lanes.row(packet.samples, 0) != 0)
        if not lanes.bits(bright):
            continue
        positions = fragments.vertices[0].position
        a = at_corner(positions, packet, 0)
        b = at_corner(positions, packet, 1)
        c = at_corner(positions, packet, 2)
        u = lanes.cast(lanes.row(packet.weights, 1), np.float64)
        v = lanes.cast(lanes.row(packet.weights, 2), np.float64)
        local = mix(a, b, c, (1 - u - v, u, v))  # sums to exactly 1
        world = transformed(instances[packet.instance].to_world, local)
        x, y, w = transformed(view.matrix, world)
        # The map's border squeezes what is drawn, but not where it is read.
        stretch = (side + 2) / (side * w)
        x, y = x * stretch - 1, y * stretch - 1
        kept = bright & (x >= 0) & (x < side) & (y >= 0) & (y < side)
        depth = row_times(view.matrix, 3, world) / w
        source = lanes.numbers(WIDTH) + number * WIDTH
        count = _append(out, count, _centre(x, kept), _centre(y, kept), depth, source, kept)
    return count


@inlined
def _centre(coordinate: Lanes, valid: Lanes) -> Lanes:
    """Return the centre, in subpixels, of the texel in which a coordinate lies."""
    return lanes.cast(lanes.where(valid, coordinate, 0.0), np.int32) * SUBPIXELS + SUBPIXELS // 2


@inlined
def _cell(grid: _Grid, x: Any, y: Any) -> Any:
    """Return the number of the cell that holds a point. Cells are numbered row by row."""
    row = (y - grid.bottom) >> (grid.cell_bits + _TALL_BITS)
    column = (x - grid.left) >> grid.cell_bits
    return np.uint64(row << _GRID_BITS | column)


@stage
def _sort(receivers: Receivers, count: int) -> _Grid:
    """Fit a grid about the points, sort them by its cells, and return it.

    After this counting sort, neighbouring cells of a row are one run of points.
    """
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
    # Turn the counts into each cell's end. Placing the points then moves each back to its start.
    total = 0
    for cell in range(cells):
        total += first[cell]
        first[cell] = total
    for k in range(count):
        cell = _cell(grid, unsorted.x[k], unsorted.y[k])
        first[cell] -= 1
        at = first[cell]
        points.x[at] = unsorted.x[k]
        points.y[at] = unsorted.y[k]
        points.depth[at] = unsorted.depth[k]
        points.source[at] = unsorted.source[k]
    return grid


@inlined
def _cast(
    number: int, crossed: int, geometry: Geometry, receivers: Receivers, grid: _Grid, work: Any
) -> None:
    """Mark the points that cluster `number` shades.

    If no plane cuts the cluster, its candidates are found from its vertices alone. Otherwise
    its bounds are known only once its triangles have been clipped.
    """
    upright, diagonal = assembly.project(work, geometry, number, crossed)
    count = 0
    if not crossed:  # `crossed` has a bit for each clipping plane that may cut the cluster
        count = _candidates(receivers, grid, upright, diagonal, _DIAGONAL)
        if not count:  # true of most clusters
            return
        if count <= _MANY:
            size = geometry.clusters[number].triangle_count
            for first in range(0, size, BATCH):
                batch = assembly.projected(work, geometry, number, first)
                _shade_singly(batch, min(size - first, BATCH), receivers, count)
            return
    triangle_count = assembly.assemble(work, geometry, number, crossed, 0, _TEXEL_BITS)
    if crossed and triangle_count:
        direction = _longest_edge(work, triangle_count)
        upright, slanted = _joint_bounds(work, triangle_count, direction)
        count = _candidates(receivers, grid, upright, slanted, direction)
    # Pad the last batch with candidates that no triangle can shade.
    receivers.unsorted.depth[count : count + BATCH] = _SHADED
    for first in range(0, count, BATCH * BATCH):
        _shade_batches(work, triangle_count, receivers, first, min(count, first + BATCH * BATCH))


@inlined
def _longest_edge(work: Any, triangle_count: int) -> Direction:
    """Return about the direction in which the listed triangles are longest.

    A box turned that way fits a long, thin caster, such as the ray that marks a gripper's axis.
    """
    longest = along_x = along_y = 0
    for k in range(triangle_count):
        for corner in range(1, 3):
            x = np.int64(work.x[corner, k]) - work.x[0, k]
            y = np.int64(work.y[corner, k]) - work.y[0, k]
            if max(abs(x), abs(y)) > longest:
                longest, along_x, along_y = max(abs(x), abs(y)), x, y
    return along_x * _DIRECTION_STEPS // longest, along_y * _DIRECTION_STEPS // longest


@inlined
def _turned(x: Any, y: Any, direction: Direction) -> tuple[Any, Any]:
    """Return a point's coordinates along a direction and across it, scaled by its length."""
    return x * direction[0] + y * direction[1], x * direction[1] - y * direction[0]


@inlined
def _joint_bounds(work: Any, triangle_count: int, direction: Direction) -> tuple[Bounds, Bounds]:
    """Return two boxes about the listed triangles: an upright one, and one in a direction."""
    x, y, depth = np.int64(work.x[0, 0]), np.int64(work.y[0, 0]), work.depth[0, 0]
    along, across = _turned(x, y, direction)
    upright, slanted = (x, x, y, y, depth), (along, along, across, across, depth)
    for k in range(triangle_count):
        for corner in range(3):
            x = np.int64(work.x[corner, k])
            y = np.int64(work.y[corner, k])
            depth = work.depth[corner, k]
            along, across = _turned(x, y, direction)
            upright = widened(upright, x, y, depth)
            slanted = widened(slanted, along, across, depth)
    return upright, slanted


@inlined
def _batch(points: Points, first: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return the x, y and depth of `BATCH` points, from `first` on."""
    x, y = lanes.load(points.x, first, BATCH), lanes.load(points.y, first, BATCH)
    return x, y, lanes.load(points.depth, first, BATCH)


@inlined
def _candidates(
    receivers: Receivers, grid: _Grid, bounds: Bounds, slanted: Bounds, direction: Direction
) -> int:
    """List the unshaded points that lie within and behind both bounds, and return their number.

    The `slanted` bounds are in coordinates that are turned to `direction`. The points are written
    over `receivers.unsorted`.
    """
    left, right = max(bounds[0], grid.left), min(bounds[1], grid.right)
    bottom, top = max(bounds[2], grid.bottom), min(bounds[3], grid.top)
    if left > right or bottom > top:
        return 0
    nearest = bounds[4]
    out = receivers.unsorted
    points = receivers.points
    count = 0
    # In each row of the grid, the cells under the bounds hold one run of sorted points.
    first_cell = np.int64(_cell(grid, left, bottom))
    last_row = np.int64(_cell(grid, left, top))
    columns = np.int64(_cell(grid, right, bottom)) - first_cell + 1
    for cell in range(first_cell, last_row + 1, 1 << _GRID_BITS):
        start = np.int64(receivers.first[np.uint64(cell)])
        stop = np.int64(receivers.first[np.uint64(cell + columns)])
        for first in range(start, stop, BATCH):
            x, y, depth = _batch(points, first)
            source = lanes.numbers(BATCH) + first
            along, across = _turned(x, y, direction)
            distance = max(distance_to(bounds, x, y), distance_to(slanted, along, across))
            kept = (distance <= 0) & (depth < nearest) & (source < stop)
            count = _append(out, count, x, y, depth, source, kept)
    return count


@inlined
def _append(
    out: Points, count: int, x: Lanes, y: Lanes, depth: Lanes, source: Lanes, kept: Lanes
) -> int:
    """Append the `kept` lanes to a list of `count` points, and return its new length."""
    if not lanes.bits(kept):
        return count
    lanes.store_kept(out.x, count, x, kept)
    lanes.store_kept(out.y, count, y, kept)
    lanes.store_kept(out.depth, count, depth, kept)
    return lanes.store_kept(out.source, count, source, kept)


@inlined
def _shade_batches(
    work: Any, triangle_count: int, receivers: Receivers, start: int, stop: int
) -> None:
    """Test the listed triangles against the candidates from `start` to `stop`.

    The candidates fill the lanes, in up to `BATCH` batches. The tests go from cheap to exact: a
    triangle's box against a batch's box, then `may_cover`, then `_shades`.
    """
    candidates = receivers.unsorted
    boxes = work.boxes
    batches = (stop - start + BATCH - 1) // BATCH
    for k in range(batches):
        x, y, depth = _batch(candidates, start + k * BATCH)
        boxes[0, k], boxes[1, k] = lanes.least(x), lanes.greatest(x)
        boxes[2, k], boxes[3, k] = lanes.least(y), lanes.greatest(y)
        work.farthest[k] = lanes.least(depth)
    for first in range(0, triangle_count, BATCH):
        batch = assembly.listed_batch(work, first)
        left, right, bottom, top, nearest = bounds_of(batch)
        for corner in range(3):  # a map's subpixels fit a float32
            lanes.store(work.casters, corner * BATCH, batch.x[corner])
            lanes.store(work.casters, (3 + corner) * BATCH, batch.y[corner])
        lanes.store(work.casters, 6 * BATCH, nearest)
        valid = lanes.numbers(BATCH) < triangle_count - first
        for k in range(batches):
            met = valid & (left <= boxes[1, k]) & (right >= boxes[0, k])
            met &= (bottom <= boxes[3, k]) & (top >= boxes[2, k]) & (nearest > work.farthest[k])
            pending = lanes.bits(met)
            at = start + k * BATCH
            x, y, depth = _batch(candidates, at)
            float_x, float_y = lanes.cast(x, np.float32), lanes.cast(y, np.float32)
            while pending:
                lane = np.uint64(trailing_zeros(pending))
                pending = pending & (pending - 1)
                caster = _caster(work.casters, lane)
                under = (depth < caster.depth[0]) & may_cover(caster, float_x, float_y)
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
    """Test a projected batch of `size` triangles, which fill the lanes, against each candidate.

    There are at most `_MANY` candidates, so one integer has a bit for each.
    """
    candidates = receivers.unsorted
    bounds = bounds_of(batch)
    joint = over_lanes(bounds)
    near = 0  # a bit for each candidate to test
    for first in range(0, count, BATCH):
        xs, ys, depths = _batch(candidates, first)
        near |= lanes.bits((distance_to(joint, xs, ys) <= 0) & (depths < joint[4])) << first
    near &= (1 << count) - 1
    while near:
        k = np.uint64(trailing_zeros(near))
        near = near & (near - 1)
        x, y, depth = candidates.x[k], candidates.y[k], candidates.depth[k]
        above = lanes.bits((depth < bounds[4]) & may_cover(batch, x, y))
        above &= (1 << size) - 1
        while above:
            triangle = _lane(batch, trailing_zeros(above))
            above = above & (above - 1)
            if _shades(triangle, x, y, depth):
                _mark(receivers, k)


@inlined
def _lane(batch: ScreenTriangle, lane: int) -> ScreenTriangle:
    """Return one triangle of a projected batch as `assemble` would list it: counter-clockwise.

    One without area needs no special case, since it covers nothing.
    """
    x, y, (a, b, c) = batch
    ax, bx, cx = x[0][lane], x[1][lane], x[2][lane]
    ay, by, cy = y[0][lane], y[1][lane], y[2][lane]
    if twice_area((ax, bx, cx), (ay, by, cy)) < 0:
        return ScreenTriangle((ax, cx, bx), (ay, cy, by), (a[lane], c[lane], b[lane]))
    return ScreenTriangle((ax, bx, cx), (ay, by, cy), (a[lane], b[lane], c[lane]))


@inlined
def _mark(receivers: Receivers, candidate: Any) -> None:
    """Mark a candidate as shaded, and also the sorted point that it is a copy of."""
    at = np.uint64(candidate)
    candidates = receivers.unsorted
    candidates.depth[at] = receivers.points.depth[candidates.source[at]] = _SHADED


@inlined
def _shades(triangle: ScreenTriangle, column: Any, row: Any, depth: Any) -> Lanes:
    """Return whether a triangle covers a point, and is nearer the light by more than the bias."""
    x, y = wide(column), wide(row)
    slopes = depth_slopes(triangle)
    bias = _SLOPE_BIAS * (SUBPIXELS * max(abs(slopes[0]), abs(slopes[1]))) + _DEPTH_BIAS
    return covers(triangle, x, y) & (depth_at(triangle, slopes, x, y) - bias > depth)
