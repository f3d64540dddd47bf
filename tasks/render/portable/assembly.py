"""Turn a cluster, in its shape's coordinates, into triangles on the screen: cull, clip and snap.

This is OpenGL's primitive assembly. The camera's passes and the shadows use it in the same way:

1. `enter_instance` carries the view into an instance's coordinates, once for all its clusters.
2. `crossed_planes` rejects a cluster that is out of view or faces away.
3. `screen_bounds` gives its box on the screen, with which the caller may reject it too.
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
from vigen.tasks.render.portable.clusters import MAX_TRIANGLES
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
HIDDEN = -1  # from `crossed_planes`: no part of the cluster can show
WORKSPACE = np.dtype(
    [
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
def crossed_planes(work: Any, view: Any, cluster: Any) -> int:
    """Return a bit for each clipping plane that may cut the cluster, or HIDDEN if it cannot show.

    The cluster's cone of normals tells whether it faces away, and its bounding sphere tells whether
    it is out of view. A result of 0 means that it is wholly inside.
    """
    if view.winding and not view.parallel:
        sight = minus(cluster.centre, work.eye)
        margin = dot(sight, cluster.axis) - cluster.radius * (1 + cluster.spread)
        if margin > 0 and margin * margin > cluster.spread**2 * dot(sight, sight):
            return HIDDEN  # every triangle faces away
    planes = work.plane_lanes
    normals = lanes.row(planes, 0), lanes.row(planes, 1), lanes.row(planes, 2)
    distances = dot(normals, cluster.centre) + lanes.row(planes, 3)
    if lanes.bits(distances < -cluster.radius):
        return HIDDEN
    return lanes.bits(distances < cluster.radius)


@inlined
def prefetch_corners(geometry: Geometry, cluster: Any) -> None:
    """Ask for all of a cluster's corners at once: a robot's triangles do not fit the cache."""
    for k in range(0, 9 * MAX_TRIANGLES, BATCH):
        lanes.prefetch(geometry.corners, 9 * BATCH * cluster.first_batch + k)


@inlined
def screen_bounds(work: Any, geometry: Geometry, cluster: Any) -> tuple[Bounds, Bounds]:
    """Return two boxes about a cluster that no plane cuts: in x and y, and in x + y and x - y.

    Together they make an octagon, which fits a slanting cluster better than one box does.
    """
    vertices, first = geometry.vertices, cluster.first_vertex
    for k in range(cluster.vertex_count, cluster.vertex_count + 2 * MAX_TRIANGLES, BATCH):
        for axis in range(3):  # fetch ahead for the clusters that follow
            lanes.prefetch(vertices, axis * vertices.shape[1] + first + k)
    x, y, depth = _floored(work, _points(vertices, first, vertices.shape[1]))
    upright, diagonal = (x, x, y, y, depth), (x + y, x + y, x - y, x - y, depth)
    for k in range(BATCH, cluster.vertex_count, BATCH):
        x, y, depth = _floored(work, _points(vertices, first + k, vertices.shape[1]))
        upright, diagonal = widened(upright, x, y, depth), widened(diagonal, x + y, x - y, depth)
    return over_lanes(upright), over_lanes(diagonal)


@stage
def assemble(
    work: Any, corners: np.ndarray, cluster: Any, crossed: int, winding: int, pitch_bits: int
) -> int:
    """List a cluster's triangles that can cover a sample, in order, and return their number.

    `corners` is `Geometry.corners`, `crossed` comes from `crossed_planes`, and `winding` is the
    view's. Samples lie in the middles of a grid's cells, 2**pitch_bits subpixels apart.
    """
    count = 0
    lane_numbers = lanes.numbers(BATCH)
    for first in range(0, cluster.triangle_count, BATCH):
        batch = cluster.first_batch + first // BATCH
        first_triangle = cluster.first_triangle + first
        a, b, c = _corners_of(corners, batch)
        # A triangle is `whole` if no corner is outside a plane. It is `inside`, at least in part,
        # unless all three are outside the same plane.
        whole = inside = lane_numbers < cluster.triangle_count - first
        for plane in range(MAX_PLANES if crossed else 0):
            if crossed >> plane & 1:
                a_out = row_times(work.planes, plane, a) < 0
                b_out = row_times(work.planes, plane, b) < 0
                c_out = row_times(work.planes, plane, c) < 0
                whole = whole & ~(a_out | b_out | c_out)
                inside = inside & ~(a_out & b_out & c_out)
        triangles, kept = _facing(work, (a, b, c), whole, winding, pitch_bits)
        cut = lanes.bits(inside & ~whole)
        # Clip the others one by one. The whole triangles before each are listed first, because the
        # order decides ties in depth.
        while cut:
            k = trailing_zeros(cut)
            count = _list(
                work, count, triangles, lane_numbers + first_triangle, kept & (lane_numbers < k)
            )
            count = _cut(
                work,
                count,
                corners[batch, :, :, k],
                first_triangle + k,
                crossed,
                winding,
                pitch_bits,
            )
            kept = kept & (lane_numbers > k)
            cut = cut & (cut - 1)  # clears the lowest bit, which was k
        count = _list(work, count, triangles, lane_numbers + first_triangle, kept)
    return count


@inlined
def projected(work: Any, corners: np.ndarray, batch: int) -> ScreenTriangle:
    """Project a batch of triangles that no plane cuts, without listing them.

    The corners are snapped to subpixels but are still floats, and may run either way round.
    """
    a, b, c = _corners_of(corners, batch)
    a, b, c = _floored(work, a), _floored(work, b), _floored(work, c)
    return ScreenTriangle((a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2]))


@inlined
def _corners_of(corners: np.ndarray, batch: int) -> tuple[Vector, Vector, Vector]:
    """Return the three corners of a batch of triangles, a triangle in each lane."""
    at = 9 * BATCH * batch  # `corners` is (batch, 3 corners, xyz, lane), and is read flat
    a, b = _points(corners, at, BATCH), _points(corners, at + 3 * BATCH, BATCH)
    return a, b, _points(corners, at + 6 * BATCH, BATCH)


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
def _snapped(work: Any, point: Vector) -> tuple[Lanes, Lanes, Lanes]:
    """Project points to x, y and depth. Flooring x or y then gives the nearest subpixel."""
    x, y, w = transformed(work.matrix, point)
    inverse = np.float32(1) / w
    return (
        x * inverse * np.float32(SUBPIXELS) + np.float32(0.5),
        y * inverse * np.float32(SUBPIXELS) + np.float32(0.5),
        row_times(work.matrix, 3, point) * inverse,
    )


@inlined
def _floored(work: Any, point: Vector) -> Vector:
    """Project points to whole subpixels, as floats."""
    x, y, depth = _snapped(work, point)
    return np.floor(x), np.floor(y), depth


@inlined
def _vertex(work: Any, point: Vector, valid: Lanes) -> Vector:
    """Project points to whole subpixels, as integers. Lanes that are not `valid` go to (0, 0)."""
    x, y, depth = _snapped(work, point)
    return (
        lanes.cast(where(valid, x, np.float32(0)), np.int32),
        lanes.cast(where(valid, y, np.float32(0)), np.int32),
        lanes.cast(depth, np.float32),
    )


@inlined
def _facing(
    work: Any, corners: tuple[Vector, ...], valid: Lanes, winding: int, pitch_bits: int
) -> tuple[ScreenTriangle, Lanes]:
    """Project triangles, wind them counter-clockwise, and tell which of them can cover a sample.

    One cannot if it faces away, has no area, or falls between two rows or columns of samples. Lanes
    that are not `valid` collapse to a point, and so have no area.
    """
    ax, ay, a = _vertex(work, corners[0], valid)
    bx, by, b = _vertex(work, corners[1], valid)
    cx, cy, c = _vertex(work, corners[2], valid)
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
    return triangles, wide & tall & ((area > 0) & (winding >= 0) | flip & (winding <= 0))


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


@stage
def _cut(
    work: Any,
    count: int,
    corners: np.ndarray,
    number: int,
    crossed: int,
    winding: int,
    pitch_bits: int,
) -> int:
    """Clip one triangle, list what is left as a fan of triangles, and return the list's length."""
    cutting = 0
    for corner in range(3):
        for i in range(3):
            work.polygons[0, corner, i] = corners[corner, i]
        for plane in range(MAX_PLANES):
            cutting |= (row_times(work.planes, plane, corners[corner]) < 0) << plane
    side, size = _clip(work, cutting & crossed)
    polygon = work.polygons[side]
    fan = lanes.numbers(WIDTH)  # piece k has the polygon's corners 0, k + 1 and k + 2
    pieces = _corners(polygon, fan * 0), _corners(polygon, fan + 1), _corners(polygon, fan + 2)
    triangles, kept = _facing(work, pieces, fan < size - 2, winding, pitch_bits)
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
