"""From a cluster in its shape's coordinates to triangles on the screen: cull, clip and snap."""

import math
from typing import Any, NamedTuple

import numpy as np

from vigen.tasks.compiled import inlined, leaf
from vigen.tasks.render.portable.clusters import MAX_TRIANGLES
from vigen.tasks.render.portable.geometry import Geometry
from vigen.tasks.render.portable.projection import Projection
from vigen.tasks.render.portable.vector import compose, dot, minus, row_times, transformed

SUBPIXELS = 256  # vertices snap to this grid, so that coverage is exact integer arithmetic
_MAX_PLANES = 7
_MAX_CORNERS = 3 + _MAX_PLANES  # of a clipped triangle
MAX_LISTED = MAX_TRIANGLES * _MAX_CORNERS
HIDDEN = -1
Bounds = tuple[int, int, int, int, float]  # left, right, bottom, top, and the nearest depth


class Workspace(NamedTuple):
    """One instance's view, and one cluster's vertices and triangles."""

    matrix: np.ndarray
    planes: np.ndarray
    eye: np.ndarray
    x: np.ndarray  # in subpixels
    y: np.ndarray
    depth: np.ndarray
    outside: np.ndarray  # a bit for each plane that the vertex is beyond
    triangles: np.ndarray  # three vertices, counter-clockwise, and the number in the geometry
    polygons: np.ndarray  # a polygon before and after a cut


def new_workspace() -> Workspace:
    vertices = MAX_TRIANGLES * (3 + _MAX_CORNERS)
    return Workspace(
        np.zeros((4, 4), np.float32),
        np.zeros((_MAX_PLANES, 4)),
        np.zeros(3),
        np.zeros(vertices, np.int32),
        np.zeros(vertices, np.int32),
        np.zeros(vertices, np.float32),
        np.zeros(vertices, np.int32),
        np.zeros((MAX_LISTED, 4), np.uint32),
        np.zeros((2, 2 * _MAX_CORNERS, 3)),
    )


@inlined
def enter_instance(work: Workspace, view: Projection, instance: Any) -> None:
    """Carry the view into the instance's own coordinates."""
    compose(view.matrix, instance.to_world, work.matrix)
    compose(view.planes, instance.to_world, work.planes)
    for plane in range(len(view.planes)):
        length = math.sqrt(dot(work.planes[plane], work.planes[plane]))
        for i in range(4):
            work.planes[plane, i] /= length
    offset = minus(view.eye, instance.to_world[:, 3])
    for i in range(3):
        work.eye[i] = dot(instance.normal_to_world[:, i], offset)


@inlined
def crossed_planes(work: Workspace, view: Projection, cluster: Any) -> int:
    """A bit for each plane that may cut the cluster, or HIDDEN if none of it can show."""
    if view.winding and not view.parallel:
        sight = minus(cluster.centre, work.eye)
        margin = dot(sight, cluster.axis) - cluster.radius * (1 + cluster.spread)
        if margin > 0 and margin * margin > cluster.spread**2 * dot(sight, sight):
            return HIDDEN  # every triangle faces away
    crossed = 0
    for plane in range(len(view.planes)):
        distance = row_times(work.planes, plane, cluster.centre)
        if distance < -cluster.radius:
            return HIDDEN
        crossed |= (distance < cluster.radius) << plane
    return crossed


@inlined
def project(work: Workspace, geometry: Geometry, cluster: Any) -> None:
    vertices, first = geometry.vertices, np.uint64(cluster.first_vertex)
    for k in range(np.uint64(cluster.vertex_count)):
        point = vertices[0, first + k], vertices[1, first + k], vertices[2, first + k]
        _snap(work, k, point)


@inlined
def screen_bounds(work: Workspace, cluster: Any) -> Bounds:
    """The bounds of a projected cluster that no plane cuts."""
    left = right = work.x[0]
    bottom = top = work.y[0]
    bits = work.depth.view(np.int32)  # positive floats order as integers, which vectorise
    nearest = bits[0]
    for k in range(np.uint64(cluster.vertex_count)):
        left, right = min(left, work.x[k]), max(right, work.x[k])
        bottom, top = min(bottom, work.y[k]), max(top, work.y[k])
        nearest = max(nearest, bits[k])
    return left, right, bottom, top, float(np.int32(nearest).view(np.float32))


@inlined
def assemble(
    work: Workspace, geometry: Geometry, cluster: Any, crossed: int, winding: int, pitch_bits: int
) -> int:
    """List a projected cluster's triangles that can cover a sample, and return their number.

    Samples lie in the middles of a grid's cells, 2**pitch_bits subpixels apart.
    """
    if crossed:
        return _assemble_clipped(work, geometry, cluster, crossed, winding, pitch_bits)
    count, indices, first = 0, geometry.indices, np.uint64(cluster.first_triangle)
    for t in range(first, first + np.uint64(cluster.triangle_count)):
        a, b, c = indices[t, 0], indices[t, 1], indices[t, 2]
        count = _emit(work, count, a, b, c, t, winding, pitch_bits)
    return count


@inlined
def _snap(work: Workspace, vertex: Any, point: Any) -> None:
    x, y, w = transformed(work.matrix, point)
    inverse = np.float32(1) / w
    work.x[vertex] = np.int32(x * inverse * np.float32(SUBPIXELS) + np.float32(0.5))
    work.y[vertex] = np.int32(y * inverse * np.float32(SUBPIXELS) + np.float32(0.5))
    work.depth[vertex] = row_times(work.matrix, 3, point) * inverse


@inlined
def _emit(
    work: Workspace, count: int, a: Any, b: Any, c: Any, number: Any, winding: int, pitch_bits: int
) -> int:
    """Written without branches: which triangles pass is too random to predict."""
    ax, bx, cx, ay, by, cy = work.x[a], work.x[b], work.x[c], work.y[a], work.y[b], work.y[c]
    area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
    half = 1 << (pitch_bits - 1)
    wide = (min(ax, bx, cx) + half - 1) >> pitch_bits != (max(ax, bx, cx) + half) >> pitch_bits
    tall = (min(ay, by, cy) + half - 1) >> pitch_bits != (max(ay, by, cy) + half) >> pitch_bits
    slot, flipped = np.uint64(count), np.uint64(area < 0)
    work.triangles[slot, 0], work.triangles[slot, 3] = a, number
    work.triangles[slot, np.uint64(1) + flipped] = b
    work.triangles[slot, np.uint64(2) - flipped] = c
    return count + (wide & tall & (area != 0) & (area * winding >= 0))


@leaf
def _assemble_clipped(
    work: Workspace, geometry: Geometry, cluster: Any, crossed: int, winding: int, pitch_bits: int
) -> int:
    vertices, outside, first = geometry.vertices, work.outside, cluster.first_vertex
    outside[: cluster.vertex_count] = 0
    for plane in range(_MAX_PLANES):
        if crossed >> plane & 1:
            for k in range(cluster.vertex_count):
                point = vertices[0, first + k], vertices[1, first + k], vertices[2, first + k]
                outside[k] |= (row_times(work.planes, plane, point) < 0) << plane
    count, free = 0, cluster.vertex_count
    for t in range(cluster.first_triangle, cluster.first_triangle + cluster.triangle_count):
        a, b, c = geometry.indices[t, 0], geometry.indices[t, 1], geometry.indices[t, 2]
        cutting = outside[a] | outside[b] | outside[c]
        if not cutting:
            count = _emit(work, count, a, b, c, t, winding, pitch_bits)
        elif not outside[a] & outside[b] & outside[c]:
            for corner, vertex in enumerate((a, b, c)):
                for i in range(3):
                    work.polygons[0, corner, i] = vertices[i, first + vertex]
            side, corners = _clip(work, cutting)
            for k in range(corners):
                _snap(work, free + k, work.polygons[side, k])
            for k in range(free + 2, free + corners):
                count = _emit(work, count, free, k - 1, k, t, winding, pitch_bits)
            free += corners
    return count


@inlined
def _clip(work: Workspace, cutting: int) -> tuple[int, int]:
    """Sutherland-Hodgman. Returns which of the two polygons holds the result, and its size."""
    side, corners = 0, 3
    for plane in range(_MAX_PLANES):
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
