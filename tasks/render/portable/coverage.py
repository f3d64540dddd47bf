"""Whether a triangle on the screen covers a point, and its depth there."""

from typing import Any, NamedTuple

import numpy as np

from vigen.tasks.compiled import inlined
from vigen.tasks.render.portable.assembly import Workspace


class ScreenTriangle(NamedTuple):
    x: tuple[int, int, int]  # subpixels, counter-clockwise
    y: tuple[int, int, int]
    depth: tuple[float, float, float]


@inlined
def screen_triangle(work: Workspace, listed: int) -> ScreenTriangle:
    row = np.uint64(listed)
    a, b, c = work.triangles[row, 0], work.triangles[row, 1], work.triangles[row, 2]
    return ScreenTriangle(
        _three(work.x, a, b, c), _three(work.y, a, b, c), _three(work.depth, a, b, c)
    )


@inlined
def covers(triangle: ScreenTriangle, x: int, y: int) -> bool:
    return (
        _edge(triangle, 0, 1, x, y) | _edge(triangle, 1, 2, x, y) | _edge(triangle, 2, 0, x, y)
    ) >= 0


@inlined
def depth_slopes(triangle: ScreenTriangle) -> tuple[float, float]:
    """The change of depth for each subpixel in x and in y."""
    (ax, bx, cx), (ay, by, cy), (a, b, c) = triangle
    inverse = 1 / ((bx - ax) * (cy - ay) - (cx - ax) * (by - ay))
    return (
        ((b - a) * (cy - ay) - (c - a) * (by - ay)) * inverse,
        ((c - a) * (bx - ax) - (b - a) * (cx - ax)) * inverse,
    )


@inlined
def depth_at(triangle: ScreenTriangle, slopes: tuple[float, float], x: int, y: int) -> float:
    return triangle.depth[0] + slopes[0] * (x - triangle.x[0]) + slopes[1] * (y - triangle.y[0])


@inlined
def _edge(triangle: ScreenTriangle, start: int, end: int, x: int, y: int) -> int:
    """Negative outside. A point on a shared edge belongs to the triangle right of or above it."""
    dx, dy = triangle.x[end] - triangle.x[start], triangle.y[end] - triangle.y[start]
    owned = (dy < 0) | ((dy == 0) & (dx > 0))
    return dx * (y - triangle.y[start]) - dy * (x - triangle.x[start]) - 1 + owned


@inlined
def _three(values: np.ndarray, a: Any, b: Any, c: Any) -> Any:
    return values[a], values[b], values[c]
