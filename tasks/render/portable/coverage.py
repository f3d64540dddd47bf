"""Test whether a triangle on the screen covers a point, and find its depth there.

The test uses edge functions: each edge gives a value that is linear in the point, and negative
outside that edge. Either the triangles or the points may be lanes. Coverage is exact: its products
of whole subpixels fit a float64, and for a small triangle an int32.

The package's docstring defines lanes, subpixels and the direction of depth.
"""

from typing import Any, NamedTuple

import numpy as np

from vigen import lanes
from vigen.compiled import inlined
from vigen.tasks.render.portable.vector import scaled

Bounds = tuple[Any, Any, Any, Any, Any]  # left, right, bottom, top, and the nearest depth


class ScreenTriangle(NamedTuple):
    """The three corners of a projected triangle, or of one triangle in each lane."""

    x: tuple[Any, Any, Any]  # subpixels, counter-clockwise
    y: tuple[Any, Any, Any]
    depth: tuple[Any, Any, Any]


@inlined
def bounds_of(triangle: ScreenTriangle) -> Bounds:
    (ax, bx, cx), (ay, by, cy), (a, b, c) = triangle
    left, right = min(min(ax, bx), cx), max(max(ax, bx), cx)
    return left, right, min(min(ay, by), cy), max(max(ay, by), cy), max(max(a, b), c)


@inlined
def widened(bounds: Bounds, x: Any, y: Any, depth: Any) -> Bounds:
    """Return the bounds, grown to hold one more point."""
    left, right, bottom, top, nearest = bounds
    return min(left, x), max(right, x), min(bottom, y), max(top, y), max(nearest, depth)


@inlined
def distance_to(bounds: Bounds, x: Any, y: Any) -> Any:
    """Return how far a point lies outside the bounds' box, which is 0 for a point within it.

    With AVX2, to compare this once is faster than to compare the point with each of four sides.
    """
    left, right, bottom, top, _ = bounds
    return max(max(x, left) - min(x, right), max(y, bottom) - min(y, top))


@inlined
def over_lanes(bounds: Bounds) -> Bounds:
    """Return the one box that holds the boxes of all lanes."""
    left, right = np.int32(lanes.least(bounds[0])), np.int32(lanes.greatest(bounds[1]))
    bottom, top = np.int32(lanes.least(bounds[2])), np.int32(lanes.greatest(bounds[3]))
    return left, right, bottom, top, lanes.greatest(bounds[4])


@inlined
def twice_area(x: tuple[Any, Any, Any], y: tuple[Any, Any, Any]) -> Any:
    """Return twice a triangle's signed area, which is positive if it runs counter-clockwise."""
    return wide(x[1] - x[0]) * (y[2] - y[0]) - wide(x[2] - x[0]) * (y[1] - y[0])


@inlined
def covers(triangle: ScreenTriangle, x: Any, y: Any) -> Any:
    a, b, c = edge_values(triangle, x, y)
    return (a >= 0) & (b >= 0) & (c >= 0)


@inlined
def edge_values(triangle: ScreenTriangle, x: Any, y: Any) -> tuple[Any, Any, Any]:
    """Return a number for each edge, which is negative if the point lies outside that edge."""
    first, second = _edge_value(triangle, 0, 1, x, y), _edge_value(triangle, 1, 2, x, y)
    return first, second, _edge_value(triangle, 2, 0, x, y)


@inlined
def edge_steps(triangle: ScreenTriangle, step: float) -> tuple[Any, Any]:
    """Return what the edges' values gain over `step` subpixels in x, and over as many in y."""
    (ax, bx, cx), (ay, by, cy), _ = triangle
    return scaled((ay - by, by - cy, cy - ay), step), scaled((bx - ax, cx - bx, ax - cx), step)


@inlined
def may_cover(triangle: ScreenTriangle, x: Any, y: Any) -> Any:
    """Return a quick estimate of `covers` that is true wherever that is, for either winding.

    It works in float32. That is safe because rounding never reverses the order of two products.
    """
    ax, bx, cx = _offsets(triangle.x, x)
    ay, by, cy = _offsets(triangle.y, y)
    p, q, r = ax * by - bx * ay, bx * cy - cx * by, cx * ay - ax * cy
    least, greatest = min(min(p, q), r), max(max(p, q), r)
    return max(least, -greatest) >= np.float32(0)  # none is negative, or none is positive


@inlined
def _offsets(corners: tuple[Any, Any, Any], point: Any) -> tuple[Any, Any, Any]:
    """Return one coordinate of the three corners, relative to the point and as float32."""
    a, b = lanes.cast(corners[0] - point, np.float32), lanes.cast(corners[1] - point, np.float32)
    return a, b, lanes.cast(corners[2] - point, np.float32)


@inlined
def depth_slopes(triangle: ScreenTriangle) -> tuple[Any, Any]:
    """Return how much the depth changes over one subpixel in x, and over one in y."""
    (ax, bx, cx), (ay, by, cy), (a, b, c) = triangle
    inverse = 1 / twice_area(triangle.x, triangle.y)
    return (
        ((b - a) * wide(cy - ay) - (c - a) * wide(by - ay)) * inverse,
        ((c - a) * wide(bx - ax) - (b - a) * wide(cx - ax)) * inverse,
    )


@inlined
def depth_at(triangle: ScreenTriangle, slopes: tuple[Any, Any], x: Any, y: Any) -> Any:
    return triangle.depth[0] + slopes[0] * (x - triangle.x[0]) + slopes[1] * (y - triangle.y[0])


@inlined
def _edge_value(triangle: ScreenTriangle, start: int, end: int, x: Any, y: Any) -> Any:
    """Return the edge function of the edge from corner `start` to corner `end`, at a point.

    A point exactly on an edge that two triangles share must be drawn once. It belongs to the
    triangle right of or above it, and for the other the value is lowered from 0 to -1.
    """
    dx, dy = triangle.x[end] - triangle.x[start], triangle.y[end] - triangle.y[start]
    owned = (dy < 0) | ((dy == 0) & (dx > 0))
    return dx * (y - triangle.y[start]) - dy * (x - triangle.x[start]) + owned - 1


@inlined
def wide(subpixels: Any) -> Any:
    """Convert to float64, in a way that works on lanes and on a single number."""
    return subpixels * np.float64(1)
