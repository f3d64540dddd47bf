"""Three-vectors as tuples, which stay in registers. Any indexable triple is taken as input."""

import math
from typing import Any

import numpy as np

from vigen.compiled import inlined

Vector = tuple[float, float, float]


@inlined
def dot(a: Any, b: Any) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Any, b: Any) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@inlined
def plus(a: Any, b: Any) -> Vector:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


@inlined
def minus(a: Any, b: Any) -> Vector:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@inlined
def scaled(a: Any, factor: float) -> Vector:
    """Return `a` times a number. With a factor of 1.0, this reads an array as a float64 tuple."""
    return (a[0] * factor, a[1] * factor, a[2] * factor)


@inlined
def unit(a: Any) -> Vector:
    """Return `a` scaled to length 1. A zero vector stays zero."""
    length = math.sqrt(dot(a, a))
    return scaled(a, 1.0 / length if length > 0 else 0.0)


@inlined
def mix(a: Any, b: Any, c: Any, weights: Any) -> Vector:
    """Return the weighted sum of three vectors, such as an attribute at a triangle's corners."""
    return plus(plus(scaled(a, weights[0]), scaled(b, weights[1])), scaled(c, weights[2]))


@inlined
def row_times(matrix: np.ndarray, row: int, point: Any) -> float:
    """Apply one row of a four-column matrix to a point. For a plane, the sign tells the side."""
    linear = matrix[row, 0] * point[0] + matrix[row, 1] * point[1] + matrix[row, 2] * point[2]
    return linear + matrix[row, 3]


@inlined
def transformed(matrix: np.ndarray, point: Any) -> Vector:
    """Apply the first three rows of a four-column matrix to a point."""
    return (row_times(matrix, 0, point), row_times(matrix, 1, point), row_times(matrix, 2, point))


@inlined
def compose(outer: np.ndarray, affine: np.ndarray, out: np.ndarray) -> None:
    """Set `out` to outer @ affine. `affine` is 3x4, with an implied last row of (0, 0, 0, 1)."""
    for row in range(len(outer)):
        for column in range(4):
            total = outer[row, 3] if column == 3 else 0.0
            for k in range(3):
                total += outer[row, k] * affine[k, column]
            out[row, column] = total
