"""Turn a cluster, in its shape's coordinates, into triangles on the screen: cull, clip and snap.

This is OpenGL's primitive assembly. The camera's passes and the shadows use it in the same way:

1. `enter_instance` carries the view into an instance's coordinates, once for all its clusters.
2. `crossed_planes` rejects a shape or a cluster that is out of view, and `faces_away` a cluster.
3. `project` projects its vertices, and gives its box, with which the caller may reject it too.
4. `assemble` lists its triangles in the workspace, from which `listed` and its kin read them.

`work` is always one `WORKSPACE` record, and `view` one `projection.PROJECTION`. The package's
docstring defines shape, instance, cluster, subpixel, lanes and batch.
"""

import math
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import BATCH, WIDTH, Lanes, where
from vigen.tasks.render.portable.clusters import MAX_TRIANGLES, MAX_VERTICES
from vigen.tasks.render.portable.coverage import (
    Bounds,
    ScreenTriangle,
    bounds_of,
    over_lanes,
    twice_area,
    widened,
)
from vigen.tasks.render.portable.geometry import Geometry
from vigen.tasks.render.portable.projection import MAX_PLANES
from vigen.tasks.render.portable.vector import Vector, compose, dot, minus, row_times, transformed

SUBPIXELS = 256  # vertices snap to this grid, so that coverage is exact integer arithmetic
_MAX_CORNERS = 3 + MAX_PLANES  # of a clipped triangle
_ROOM = MAX_TRIANGLES * _MAX_CORNERS + BATCH  # the most triangles that one cluster can list
HIDDEN = -1  # from `crossed_planes`: the sphere lies out of view
_BATCHES_AHEAD = 16  # vertices are fetched this early, since a robot's do not fit the cache
WORKSPACE = np.dtype(
    [
        # The vertices of the cluster that was projected last.
        ("vertex_x", "i4", MAX_VERTICES),
        ("vertex_y", "i4", MAX_VERTICES),
        ("vertex_depth", "f4", MAX_VERTICES),
        ("outside", "i4", MAX_VERTICES),  # a bit for each plane; only set if the cluster is crossed
        # The triangles that `assemble` has listed: (corner, triangle), counter-clockwise.
        ("x", "i4", (3, _ROOM)),
        ("y", "i4", (3, _ROOM)),
        ("depth", "f4", (3, _ROOM)),
        ("number", "i4", _ROOM),  # each one's index in `Geometry.triangles`
        # For `visibility`: what it has worked out about `WIDTH` of those triangles.
        ("hits", "i8", WIDTH),
        ("slopes", "f8", (2, WIDTH)),
        ("left", "i4", WIDTH),
        ("first_row", "i4", WIDTH),
        # For `shadows`: the left, right, bottom, top and least depth of each batch of candidates.
        ("boxes", "i4", (4, BATCH)),
        ("farthest", "f4", BATCH),
        # For `shadows`: three x, three y and the nearest depth of each triangle in a batch.
        ("casters", "f4", (7, BATCH)),
        # The view, in one instance's coordinates.
        ("matrix", "f4", (4, 4)),
        ("planes", "f8", (MAX_PLANES, 4)),
        ("plane_lanes", "f8", (4, WIDTH)),  # the same, a lane each; a spare lane cuts nothing
        ("eye", "f8", 3),
        ("polygons", "f8", (2, 2 * _MAX_CORNERS, 3)),  # a polygon before and after a cut
    ],
    align=True,
)


@inlined
def enter_instance(work: Any, view: Any, instance: Any) -> None:
    """Carry the view into the instance's own coordinates, in which its clusters are stored."""
    compose(view.matrix, instance.to_world, work.matrix)
    compose(view.planes[: view.plane_count], instance.to_world, work.planes)
    work.plane_lanes[:3] = 0.0
    work.plane_lanes[3] = np.inf
    # With unit normals, a plane's value at a point is a distance, to compare with a radius.
    for plane in range(view.plane_count):
        length = math.sqrt(dot(work.planes[plane], work.planes[plane]))
        for i in range(4):
            work.planes[plane, i] /= length
            work.plane_lanes[i, plane] = work.planes[plane, i]
    # The transpose of `normal_to_world` is the inverse of the instance's rotation and scale.
    offset = minus(view.eye, instance.to_world[:, 3])
    for i in range(3):
        work.eye[i] = dot(instance.normal_to_world[:, i], offset)


@inlined
def faces_away(work: Any, view: Any, cluster: Any) -> bool:
    """Return whether a cluster's cone of normals shows that all its triangles face away."""
    if not view.winding or view.parallel:
        return False
    sight = minus(cluster.centre, work.eye)
    margin = dot(sight, cluster.axis) - cluster.radius * (1 + cluster.spread)
    return margin > 0 and margin * margin > cluster.spread**2 * dot(sight, sight)


@inlined
def crossed_planes(work: Any, sphere: Any) -> int:
    """Return a bit for each clipping plane that cuts a sphere, or HIDDEN if it is out of view.

    `sphere` is the record of a shape or of a cluster. A result of 0 means that it is wholly inside.
    """
    planes = work.plane_lanes
    normals = lanes.row(planes, 0), lanes.row(planes, 1), lanes.row(planes, 2)
    distances = dot(normals, sphere.centre) + lanes.row(planes, 3)
    if lanes.bits(distances < -sphere.radius):
        return HIDDEN
    return lanes.bits(distances < sphere.radius)


@inlined
def project(work: Any, geometry: Geometry, number: int, crossed: int) -> tuple[Bounds, Bounds]:
    """Project the vertices of cluster `number` into the workspace, and return two boxes about them.

    One box is in x and y, and the other in x + y and x - y. Together they make an octagon, which
    fits a slanting cluster better than one box does. They hold only if no plane is `crossed`.
    """
    cluster = geometry.clusters[number]
    for corner in range(3):  # `assemble` is likely to follow
        lanes.prefetch(geometry.corners, (3 * number + corner) * MAX_TRIANGLES)
    x, y, depth = _project_batch(work, geometry.vertices, cluster, 0, crossed)
    upright, diagonal = (x, x, y, y, depth), (x + y, x + y, x - y, x - y, depth)
    for batch in range(1, cluster.batch_count):
        x, y, depth = _project_batch(work, geometry.vertices, cluster, batch, crossed)
        upright, diagonal = widened(upright, x, y, depth), widened(diagonal, x + y, x - y, depth)
    return over_lanes(upright), over_lanes(diagonal)


@inlined
def _project_batch(
    work: Any, vertices: np.ndarray, cluster: Any, batch: int, crossed: int
) -> Vector:
    """Project one batch of a cluster's vertices into the workspace, and return x, y and depth."""
    at = 3 * BATCH * (cluster.first_batch + batch)  # `vertices` is (batch, xyz, lane), read flat
    for axis in range(3):
        lanes.prefetch(vertices, at + (3 * _BATCHES_AHEAD + axis) * BATCH)
    point = _points(vertices, at, BATCH)
    outside = lanes.numbers(BATCH) & 0
    # Both branches end in the same call. Kept apart, the first compiles without `_vertex`'s masks.
    if not crossed:
        x, y, depth = _vertex(work, point, outside == 0)
    else:
        for plane in range(MAX_PLANES):
            if crossed >> plane & 1:
                is_outside = row_times(work.planes, plane, point) < 0
                outside = where(is_outside, outside | 1 << plane, outside)
        lanes.store(work.outside, batch * BATCH, outside)
        x, y, depth = _vertex(work, point, outside == 0)
    lanes.store(work.vertex_x, batch * BATCH, x)
    lanes.store(work.vertex_y, batch * BATCH, y)
    lanes.store(work.vertex_depth, batch * BATCH, depth)
    return x, y, depth


@inlined
def assemble(
    work: Any, geometry: Geometry, number: int, crossed: int, winding: int, pitch_bits: int
) -> int:
    """List the triangles of cluster `number` that can cover a sample, and return how many they are.

    The cluster must be the one that was projected last. `crossed` comes from `crossed_planes`, and
    `winding` is the view's. Samples lie in the middles of a grid's cells, 2**pitch_bits subpixels
    apart.
    """
    cluster = geometry.clusters[number]
    count = 0
    lane_numbers = lanes.numbers(BATCH)
    for first in range(0, cluster.triangle_count, BATCH):
        numbers = lane_numbers + (cluster.first_triangle + first)
        # A triangle is `whole` if no corner is outside a plane. It is `inside`, at least in part,
        # unless all three are outside the same plane.
        whole = inside = lane_numbers < cluster.triangle_count - first
        if crossed:
            a, b, c = _at_corners(work.outside, geometry, number, first)
            whole = whole & (a | b | c == 0)
            inside = inside & (a & b & c == 0)
        triangles = projected(work, geometry, number, first)
        triangles, kept = _facing(triangles, whole, winding, pitch_bits)
        cut = lanes.bits(inside & ~whole)
        # Clip the others one by one. The whole triangles before each are listed first, because the
        # order decides ties in depth.
        while cut:
            k = trailing_zeros(cut)
            count = _list(work, count, triangles, numbers, kept & (lane_numbers < k))
            cutting = _begin_polygon(work, geometry, number, first + k)
            count = _cut(work, count, numbers[k], cutting, winding, pitch_bits)
            kept = kept & (lane_numbers > k)
            cut = cut & (cut - 1)  # clears the lowest bit, which was k
        count = _list(work, count, triangles, numbers, kept)
    return count


@inlined
def projected(work: Any, geometry: Geometry, number: int, first: int) -> ScreenTriangle:
    """Return `BATCH` triangles of cluster `number`, from `first` on, without listing them.

    The cluster must be the one that was projected last. The triangles may run either way round.
    """
    x = _at_corners(work.vertex_x, geometry, number, first)
    y = _at_corners(work.vertex_y, geometry, number, first)
    return ScreenTriangle(x, y, _at_corners(work.vertex_depth, geometry, number, first))


@inlined
def _at_corners(
    by_vertex: np.ndarray, geometry: Geometry, number: int, first: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the values at the three corners of `BATCH` triangles of cluster `number`."""
    a, b, c = _points(geometry.corners, 3 * MAX_TRIANGLES * number + first, MAX_TRIANGLES)
    used = geometry.clusters[number].batch_count * BATCH
    return (
        lanes.look_up(by_vertex, lanes.cast(a, np.int32), used),
        lanes.look_up(by_vertex, lanes.cast(b, np.int32), used),
        lanes.look_up(by_vertex, lanes.cast(c, np.int32), used),
    )


@inlined
def listed(work: Any, k: Any) -> ScreenTriangle:
    """Return the listed triangle number `k`."""
    at = np.uint64(k)
    return ScreenTriangle(_three(work.x, at), _three(work.y, at), _three(work.depth, at))


@inlined
def listed_batch(work: Any, first: int) -> ScreenTriangle:
    """Return `BATCH` listed triangles, from `first` on, as lanes."""
    x, y = _points(work.x, first, _ROOM), _points(work.y, first, _ROOM)
    return ScreenTriangle(x, y, _points(work.depth, first, _ROOM))


@inlined
def listed_row(work: Any, first: int) -> ScreenTriangle:
    """Return `WIDTH` listed triangles: so few that the rasteriser keeps them in registers."""
    return ScreenTriangle(_rows(work.x, first), _rows(work.y, first), _rows(work.depth, first))


@inlined
def _rows(values: np.ndarray, start: int) -> Vector:
    first, second = lanes.load(values, start, WIDTH), lanes.load(values, start + _ROOM, WIDTH)
    return first, second, lanes.load(values, start + 2 * _ROOM, WIDTH)


@inlined
def _three(values: np.ndarray, at: Any) -> Any:
    return values[0, at], values[1, at], values[2, at]


@inlined
def _points(array: np.ndarray, start: int, stride: int) -> Vector:
    """Load `BATCH` values from each of three rows that lie `stride` apart, such as x, y and z."""
    first, second = lanes.load(array, start, BATCH), lanes.load(array, start + stride, BATCH)
    return first, second, lanes.load(array, start + 2 * stride, BATCH)


@inlined
def _vertex(work: Any, point: Vector, valid: Lanes) -> Vector:
    """Project points to the nearest subpixels and a depth. Those not `valid` go to (0, 0)."""
    x, y, w = transformed(work.matrix, point)
    inverse = np.float32(1) / w
    column = x * inverse * np.float32(SUBPIXELS) + np.float32(0.5)
    row = y * inverse * np.float32(SUBPIXELS) + np.float32(0.5)
    return (
        lanes.cast(where(valid, column, np.float32(0)), np.int32),
        lanes.cast(where(valid, row, np.float32(0)), np.int32),
        lanes.cast(row_times(work.matrix, 3, point) * inverse, np.float32),
    )


@inlined
def _facing(
    triangles: ScreenTriangle, valid: Lanes, winding: int, pitch_bits: int
) -> tuple[ScreenTriangle, Lanes]:
    """Wind triangles counter-clockwise, and tell which of the `valid` ones can cover a sample.

    One cannot if it faces away, has no area, or falls between two rows or columns of samples.
    """
    (ax, bx, cx), (ay, by, cy), (a, b, c) = triangles
    area = twice_area((ax, bx, cx), (ay, by, cy))
    flip = area < 0
    triangles = ScreenTriangle(
        (ax, where(flip, cx, bx), where(flip, bx, cx)),
        (ay, where(flip, cy, by), where(flip, by, cy)),
        (a, where(flip, c, b), where(flip, b, c)),
    )
    left, right, bottom, top, _ = bounds_of(triangles)
    half = 1 << (pitch_bits - 1)
    # Whether the triangle's box spans a column of samples, and a row of them.
    wide = (left + (half - 1)) >> pitch_bits != (right + half) >> pitch_bits
    tall = (bottom + (half - 1)) >> pitch_bits != (top + half) >> pitch_bits
    faces_eye = (area > 0) & (winding >= 0) | flip & (winding <= 0)
    return triangles, valid & wide & tall & faces_eye


@inlined
def _list(work: Any, count: int, triangles: ScreenTriangle, numbers: Lanes, kept: Lanes) -> int:
    """Append the `kept` triangles to the workspace's list of `count`, and return its new length."""
    if not lanes.bits(kept):
        return count
    for corner in range(3):
        lanes.store_kept(work.x, corner * _ROOM + count, triangles.x[corner], kept)
        lanes.store_kept(work.y, corner * _ROOM + count, triangles.y[corner], kept)
        lanes.store_kept(work.depth, corner * _ROOM + count, triangles.depth[corner], kept)
    return lanes.store_kept(work.number, count, numbers, kept)


@inlined
def _begin_polygon(work: Any, geometry: Geometry, number: int, triangle: int) -> int:
    """Copy a triangle of cluster `number` to `work.polygons[0]`. Return which planes cut it."""
    first_batch = geometry.clusters[number].first_batch
    cutting = 0
    for corner in range(3):
        vertex = geometry.corners[number, corner, triangle]
        cutting |= work.outside[vertex]
        for i in range(3):
            batch = first_batch + vertex // BATCH
            work.polygons[0, corner, i] = geometry.vertices[batch, i, vertex % BATCH]
    return cutting


@stage
def _cut(work: Any, count: int, number: int, cutting: int, winding: int, pitch_bits: int) -> int:
    """Clip the triangle in `work.polygons[0]`, list what is left, and return the list's length.

    `number` is the triangle's in `Geometry.triangles`. `cutting` has a bit for each plane.
    """
    side, size = _clip(work, cutting)
    polygon = work.polygons[side]
    fan = lanes.numbers(WIDTH)  # piece k has the polygon's corners 0, k + 1 and k + 2
    valid = fan < size - 2
    ax, ay, a = _vertex(work, _corners(polygon, fan * 0), valid)
    bx, by, b = _vertex(work, _corners(polygon, fan + 1), valid)
    cx, cy, c = _vertex(work, _corners(polygon, fan + 2), valid)
    pieces = ScreenTriangle((ax, bx, cx), (ay, by, cy), (a, b, c))
    triangles, kept = _facing(pieces, valid, winding, pitch_bits)
    return _list(work, count, triangles, lanes.cast(number, np.int32), kept)


@inlined
def _corners(polygon: np.ndarray, chosen: Lanes) -> Vector:
    """Return the polygon's corners with the `chosen` numbers, one in each lane."""
    x, y = lanes.gather(polygon, 0, 3 * chosen), lanes.gather(polygon, 1, 3 * chosen)
    return x, y, lanes.gather(polygon, 2, 3 * chosen)


@inlined
def _clip(work: Any, cutting: int) -> tuple[int, int]:
    """Clip the triangle in `work.polygons[0]` by the planes in `cutting` (Sutherland-Hodgman).

    Each cut writes to the other of the two polygons. Return which one holds the result, and its
    number of corners.
    """
    side = 0
    corners = 3
    for plane in range(MAX_PLANES):
        if not cutting >> plane & 1:
            continue
        source, target = work.polygons[side], work.polygons[1 - side]
        kept = 0
        for k in range(corners):
            here, there = source[k], source[(k + 1) % corners]
            # The signed distances of the edge's two ends from the plane.
            d_here = row_times(work.planes, plane, here)
            d_there = row_times(work.planes, plane, there)
            if d_here >= 0:
                target[kept, 0], target[kept, 1], target[kept, 2] = here[0], here[1], here[2]
                kept += 1
            if (d_here >= 0) != (d_there >= 0):
                # Symmetric in its two ends, so that neighbours cut a shared edge at one point.
                for i in range(3):
                    target[kept, i] = (d_here * there[i] - d_there * here[i]) / (d_here - d_there)
                kept += 1
        side = 1 - side
        corners = min(kept, _MAX_CORNERS)
    return side, corners
