"""From a cluster in its shape's coordinates to triangles on the screen: cull, clip and snap."""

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
_ROOM = MAX_TRIANGLES * _MAX_CORNERS + BATCH
HIDDEN = -1
WORKSPACE = np.dtype(
    [
        # The triangles listed of one cluster: (corner, triangle), counter-clockwise.
        ("x", "i4", (3, _ROOM)),
        ("y", "i4", (3, _ROOM)),
        ("depth", "f4", (3, _ROOM)),
        ("number", "i4", _ROOM),  # in the geometry
        # Of one row of those, for the rasteriser.
        ("hits", "i8", WIDTH),
        ("slopes", "f8", (2, WIDTH)),
        ("left", "i4", WIDTH),
        ("first_row", "i4", WIDTH),
        # Of `BATCH` batches of a shadow's candidates: left, right, bottom, top, and farthest.
        ("boxes", "i4", (4, BATCH)),
        ("farthest", "f4", BATCH),
        # Of one batch of a shadow's triangles: their corners' x and y, and their nearest depths.
        ("casters", "f4", (7, BATCH)),
        # The view, in one instance's coordinates.
        ("matrix", "f4", (4, 4)),
        ("planes", "f8", (MAX_PLANES, 4)),
        ("plane_lanes", "f8", (4, WIDTH)),  # the same, a lane each; a spare lane cuts nothing
        ("eye", "f8", 3),
        ("polygons", "f8", (2, 2 * _MAX_CORNERS, 3)),  # one before and after a cut
    ],
    align=True,
)


@inlined
def enter_instance(work: Any, view: Any, instance: Any) -> None:
    """Carry the view into the instance's own coordinates."""
    compose(view.matrix, instance.to_world, work.matrix)
    compose(view.planes[: view.plane_count], instance.to_world, work.planes)
    work.plane_lanes[:3], work.plane_lanes[3] = 0.0, np.inf
    for plane in range(view.plane_count):
        length = math.sqrt(dot(work.planes[plane], work.planes[plane]))
        for i in range(4):
            work.planes[plane, i] /= length
            work.plane_lanes[i, plane] = work.planes[plane, i]
    offset = minus(view.eye, instance.to_world[:, 3])
    for i in range(3):
        work.eye[i] = dot(instance.normal_to_world[:, i], offset)


@inlined
def crossed_planes(work: Any, view: Any, cluster: Any) -> int:
    """A bit for each plane that may cut the cluster, or HIDDEN if none of it can show."""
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
    """A robot's triangles do not fit the cache, so ask for a cluster's all at once."""
    for k in range(0, 9 * MAX_TRIANGLES, BATCH):
        lanes.prefetch(geometry.corners, 9 * BATCH * cluster.first_batch + k)


@inlined
def screen_bounds(work: Any, geometry: Geometry, cluster: Any) -> tuple[Bounds, Bounds]:
    """Of a cluster that no plane cuts: in x and y, and in x + y and x - y."""
    vertices, first = geometry.vertices, cluster.first_vertex
    for k in range(cluster.vertex_count, cluster.vertex_count + 2 * MAX_TRIANGLES, BATCH):
        for axis in range(3):  # those of the clusters that follow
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

    Samples lie in the middles of a grid's cells, 2**pitch_bits subpixels apart.
    """
    count, numbers = 0, lanes.numbers(BATCH)
    for first in range(0, cluster.triangle_count, BATCH):
        batch, number = cluster.first_batch + first // BATCH, cluster.first_triangle + first
        a, b, c = _corners_of(corners, batch)
        whole = inside = numbers < cluster.triangle_count - first
        for plane in range(MAX_PLANES if crossed else 0):
            if crossed >> plane & 1:
                p, q = row_times(work.planes, plane, a) < 0, row_times(work.planes, plane, b) < 0
                r = row_times(work.planes, plane, c) < 0
                whole, inside = whole & ~(p | q | r), inside & ~(p & q & r)
        triangles, passes = _facing(work, (a, b, c), whole, winding, pitch_bits)
        cut = lanes.bits(inside & ~whole)
        while cut:
            k = trailing_zeros(cut)
            count = _list(work, count, triangles, numbers + number, passes & (numbers < k))
            count = _cut(
                work, count, corners[batch, :, :, k], number + k, crossed, winding, pitch_bits
            )
            passes, cut = passes & (numbers > k), cut & cut - 1
        count = _list(work, count, triangles, numbers + number, passes)
    return count


@inlined
def projected(work: Any, corners: np.ndarray, batch: int) -> ScreenTriangle:
    """A batch of a cluster that no plane cuts, snapped but still in floats, and in either order."""
    a, b, c = _corners_of(corners, batch)
    a, b, c = _floored(work, a), _floored(work, b), _floored(work, c)
    return ScreenTriangle((a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2]))


@inlined
def _corners_of(corners: np.ndarray, batch: int) -> tuple[Vector, Vector, Vector]:
    at = 9 * BATCH * batch
    a, b = _points(corners, at, BATCH), _points(corners, at + 3 * BATCH, BATCH)
    return a, b, _points(corners, at + 6 * BATCH, BATCH)


@inlined
def listed(work: Any, k: Any) -> ScreenTriangle:
    at = np.uint64(k)
    return ScreenTriangle(_three(work.x, at), _three(work.y, at), _three(work.depth, at))


@inlined
def listed_batch(work: Any, first: int) -> ScreenTriangle:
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
    first, second = lanes.load(array, start, BATCH), lanes.load(array, start + stride, BATCH)
    return first, second, lanes.load(array, start + 2 * stride, BATCH)


@inlined
def _snapped(work: Any, point: Vector) -> tuple[Lanes, Lanes, Lanes]:
    """x and y, still to be cut to whole subpixels, and depth."""
    x, y, w = transformed(work.matrix, point)
    inverse = np.float32(1) / w
    return (
        x * inverse * np.float32(SUBPIXELS) + np.float32(0.5),
        y * inverse * np.float32(SUBPIXELS) + np.float32(0.5),
        row_times(work.matrix, 3, point) * inverse,
    )


@inlined
def _floored(work: Any, point: Vector) -> Vector:
    x, y, depth = _snapped(work, point)
    return np.floor(x), np.floor(y), depth


@inlined
def _vertex(work: Any, point: Vector, valid: Lanes) -> Vector:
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
    """The triangles on the screen, and which of them can cover a sample."""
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
    wide = (left + (half - 1)) >> pitch_bits != (right + half) >> pitch_bits
    tall = (bottom + (half - 1)) >> pitch_bits != (top + half) >> pitch_bits
    return triangles, wide & tall & ((area > 0) & (winding >= 0) | flip & (winding <= 0))


@inlined
def _list(work: Any, count: int, triangles: ScreenTriangle, numbers: Lanes, kept: Lanes) -> int:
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
    """Clip one triangle, and list what is left as a fan."""
    cutting = 0
    for corner in range(3):
        for i in range(3):
            work.polygons[0, corner, i] = corners[corner, i]
        for plane in range(MAX_PLANES):
            cutting |= (row_times(work.planes, plane, corners[corner]) < 0) << plane
    side, size = _clip(work, cutting & crossed)
    polygon, fan = work.polygons[side], lanes.numbers(WIDTH)
    pieces = _corners(polygon, fan * 0), _corners(polygon, fan + 1), _corners(polygon, fan + 2)
    triangles, passes = _facing(work, pieces, fan < size - 2, winding, pitch_bits)
    return _list(work, count, triangles, lanes.cast(number, np.int32), passes)


@inlined
def _corners(polygon: np.ndarray, chosen: Lanes) -> Vector:
    x, y = lanes.gather(polygon, 0, 3 * chosen), lanes.gather(polygon, 1, 3 * chosen)
    return x, y, lanes.gather(polygon, 2, 3 * chosen)


@inlined
def _clip(work: Any, cutting: int) -> tuple[int, int]:
    """Sutherland-Hodgman. Returns which of the two polygons holds the result, and its size."""
    side, corners = 0, 3
    for plane in range(MAX_PLANES):
        if not cutting >> plane & 1:
            continue
        source, target, kept = work.polygons[side], work.polygons[1 - side], 0
        for k in range(corners):
            here, there = source[k], source[(k + 1) % corners]
            near, far = row_times(work.planes, plane, here), row_times(work.planes, plane, there)
            if near >= 0:
                target[kept, 0], target[kept, 1], target[kept, 2] = here[0], here[1], here[2]
                kept += 1
            if (near >= 0) != (far >= 0):
                # Symmetric in its two ends, so that neighbours cut a shared edge at one point.
                for i in range(3):
                    target[kept, i] = (near * there[i] - far * here[i]) / (near - far)
                kept += 1
        side, corners = 1 - side, min(kept, _MAX_CORNERS)
    return side, corners
