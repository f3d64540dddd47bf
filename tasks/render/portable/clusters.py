"""Split a shape into small patches of triangles that can be skipped whole.

A robot has over a hundred thousand triangles and covers two thousand pixels, so most of the
rasteriser's speed comes from the patches that it never opens.

A cluster is such a patch. A shape is an array (triangle, corner, attribute), whose attributes are
position, normal and UV. A batch is `BATCH` triangles or vertices, one for each SIMD lane.
"""

import math
from typing import NamedTuple

import numpy as np

from vigen.compiled import inlined, kernel
from vigen.lanes import BATCH
from vigen.tasks.render.portable.shapes import ATTRIBUTES, NORMAL, POSITION
from vigen.tasks.render.portable.vector import cross, dot, minus, plus, unit

MAX_TRIANGLES = 64
MAX_VERTICES = 3 * MAX_TRIANGLES
_POSITION, _NORMAL = POSITION.start, NORMAL.start
CLUSTER = np.dtype(
    [
        ("first_triangle", "i4"),
        ("triangle_count", "i4"),
        ("first_batch", "i4"),  # in `Clustered.vertices`
        ("batch_count", "i4"),  # the last batch is filled up by repeating the last vertex
        ("centre", "f4", 3),  # of the bounding sphere
        ("radius", "f4"),
        ("axis", "f4", 3),  # every triangle's normal lies within a cone about this
        ("spread", "f4"),  # the sine of that cone's half-angle; above 1 if it is too wide to use
    ],
    align=True,
)
# When a patch is split, opposite normals count as this many times the patch's size apart.
_FACING_WEIGHT = 1.5


class Clustered(NamedTuple):
    """One shape's clusters, and its triangles in the layout that each stage reads fastest."""

    triangles: np.ndarray  # (triangle, corner, attribute), cluster by cluster; for shading
    clusters: np.ndarray  # `CLUSTER` records
    vertices: np.ndarray  # (batch, xyz, lane): each cluster's distinct positions
    # (cluster, corner, triangle): which of its cluster's vertices each corner is. A cluster that is
    # not full repeats its last triangle.
    corners: np.ndarray
    # (triangle, corner): how many corners back is the cluster's first with the same position and
    # normal, or 0 if this is the first. Such twins are lit only once.
    twins: np.ndarray


def cluster(shape: np.ndarray) -> Clustered:
    """Group a shape's triangles into clusters that lie close together and face a similar way."""
    corners = np.ascontiguousarray(shape[..., POSITION])
    keys = _centres_and_normals(corners)
    kept = np.flatnonzero(keys[:, 3:].any(axis=1))  # a triangle with no area has no normal
    keys = keys[kept]
    order, starts = _partition(keys)
    clusters = np.zeros(len(starts) - 1, CLUSTER)
    clusters["first_triangle"], clusters["triangle_count"] = starts[:-1], np.diff(starts)
    triangles = shape[kept[order]]
    vertices, corner_vertices, twins = _share_vertices(triangles, clusters)
    _bound(triangles, keys[order], clusters)
    batches = vertices.reshape(-1, BATCH, 3).transpose(0, 2, 1)
    return Clustered(triangles, clusters, batches, corner_vertices, twins)


@kernel
def _centres_and_normals(corners: np.ndarray) -> np.ndarray:
    """Return the six keys by which each triangle is sorted: its centre, and its unit normal."""
    keys = np.empty((len(corners), 6))
    for triangle in range(len(corners)):
        a, b, c = corners[triangle]
        normal = unit(cross(minus(b, a), minus(c, a)))
        for i in range(3):
            keys[triangle, i], keys[triangle, 3 + i] = (a[i] + b[i] + c[i]) / 3, normal[i]
    return keys


def _partition(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve the triangles along their widest key, as a k-d tree does, until each part is a cluster.

    Return the triangles' new order, and where each cluster starts in it, followed by the end.
    """
    order = np.arange(len(keys))
    starts = [0]
    pending = [(0, len(keys))] if len(keys) else []
    while pending:
        start, stop = pending.pop()
        if stop - start <= MAX_TRIANGLES:
            starts.append(stop)
            continue
        members = order[start:stop]
        members[:] = members[np.argsort(keys[members, _widest(keys, members)], kind="stable")]
        # Split at a multiple of the clusters' size, so that all but the last are full.
        parts = math.ceil((stop - start) / MAX_TRIANGLES)
        middle = start + parts // 2 * MAX_TRIANGLES
        pending += [(middle, stop), (start, middle)]
    return order, np.array(starts)


@kernel
def _widest(keys: np.ndarray, members: np.ndarray) -> int:
    """Return the column of `keys` in which the members are most spread out.

    The spread of the normals is scaled by the patch's size, so that it compares with a length.
    """
    size = 0.0
    greatest_width = 0.0
    widest = 0
    for column in range(6):
        low = high = keys[members[0], column]
        for member in members:
            low, high = min(low, keys[member, column]), max(high, keys[member, column])
        if column < 3:
            width = high - low
            size = max(size, width)
        else:
            width = (high - low) / 2 * _FACING_WEIGHT * size
        if width > greatest_width:
            greatest_width, widest = width, column
    return widest


@kernel
def _share_vertices(
    triangles: np.ndarray, clusters: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each cluster its vertices. Return those as (vertex, xyz), then `corners` and `twins`."""
    corners = triangles.reshape(-1, ATTRIBUTES)
    vertices = np.empty((len(corners) + BATCH * len(clusters), 3), np.float32)
    corner_vertices = np.empty((len(clusters), 3, MAX_TRIANGLES), np.uint8)
    twins = np.zeros(len(corners), np.uint8)
    vertex_of = np.empty(MAX_VERTICES, np.uint8)  # for each corner of the present cluster
    used = 0
    for number, patch in enumerate(clusters):
        first = 3 * patch.first_triangle
        first_vertex = used
        for k in range(first, first + 3 * patch.triangle_count):
            vertex = used - first_vertex  # a new one, unless an earlier corner lies here
            for earlier in range(first, k):
                if _alike(corners, k, earlier, _POSITION):
                    vertex = vertex_of[earlier - first]
                    if _alike(corners, k, earlier, _NORMAL):
                        twins[k] = k - earlier
                        break
            vertex_of[k - first] = vertex
            if first_vertex + vertex == used:
                for i in range(3):
                    vertices[used, i] = corners[k, _POSITION + i]
                used += 1
        while used % BATCH:
            for i in range(3):
                vertices[used, i] = vertices[used - 1, i]
            used += 1
        patch.first_batch = first_vertex // BATCH
        patch.batch_count = (used - first_vertex) // BATCH
        for place in range(MAX_TRIANGLES):
            triangle = min(place, patch.triangle_count - 1)
            for corner in range(3):
                corner_vertices[number, corner, place] = vertex_of[3 * triangle + corner]
    return vertices[:used], corner_vertices, twins.reshape(-1, 3)


@inlined
def _alike(corners: np.ndarray, a: int, b: int, at: int) -> bool:
    """Return whether corners `a` and `b` agree in the three attributes from `at` on."""
    same_x, same_y = corners[a, at] == corners[b, at], corners[a, at + 1] == corners[b, at + 1]
    return same_x and same_y and corners[a, at + 2] == corners[b, at + 2]


@kernel
def _bound(triangles: np.ndarray, keys: np.ndarray, clusters: np.ndarray) -> None:
    """Set each cluster's bounding sphere and cone of normals, with a margin for rounding."""
    for patch in clusters:
        first, stop = patch.first_triangle, patch.first_triangle + patch.triangle_count
        points = triangles[first:stop].reshape(-1, ATTRIBUTES)[:, _POSITION : _POSITION + 3]
        normals = keys[first:stop, 3:]
        total = (0.0, 0.0, 0.0)
        for normal in normals:
            total = plus(total, normal)
        for i in range(3):
            patch.centre[i] = (points[:, i].min() + points[:, i].max()) / 2
            patch.axis[i] = unit(total)[i]
        for point in points:
            offset = minus(point, patch.centre)
            patch.radius = max(patch.radius, 1.001 * math.sqrt(dot(offset, offset)))
        cosine = 1.0
        for normal in normals:
            cosine = min(cosine, dot(normal, patch.axis))
        patch.spread = math.sqrt(1.001 - cosine * cosine) if cosine > 0 else 2.0
