"""These are the compiled layers for acting. Feature maps are channels-last, with 32 filters.

Each observation of a batch goes through the same operations, so its position changes nothing.

Winograd's method computes a 4x4 tile of outputs from a 6x6 window of inputs. It transforms the
window into 36 points, multiplies each point by the transformed filters, and transforms back. Arrays
are mostly indexed flat, and `at` is such an index. Lanes are SIMD vectors of `PART` floats.
"""

from typing import Any

import numpy as np

from vigen.compiled import inlined, leaf
from vigen.lanes import Lanes, compiles_for, load, multiply_add, prefetch, store

OUTPUTS = 32  # a convolution's filters
PART = 32 if compiles_for("avx512f") else 16  # outputs computed at once, with the same result
ROWS = 5  # pixels, tiles or observations computed at once. Their sums stay in registers
TILE = 4  # pixels a side that Winograd's F(4x4, 3x3) gives, from a window of 6
WINDOW = TILE + 2
POINTS = WINDOW * WINDOW
TILES = 2 * ROWS  # tiles transformed together, so that the filters are fetched less often
# The distance from one point's numbers to the next's. The 16 more spread them over the cache.
_POINT_STRIDE = TILES * OUTPUTS + 16
WORK_SIZE = POINTS * _POINT_STRIDE
# Evaluates a filter's polynomial at 0, 1, -1, 2, -2 and infinity, with Lagrange's denominators.
FILTER_TRANSFORM = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_TWO, _FOUR, _FIVE, _EIGHT = np.array([2, 4, 5, 8], np.float32)
_WEIGHTS_AHEAD = 256  # how far ahead a linear layer asks for its weights, which outgrow the cache
_NO_BIAS = np.zeros(OUTPUTS, np.float32)
Array = np.ndarray
Sums = Any  # a tuple of `ROWS` vectors of lanes


@inlined
def _start_sums(bias: Array, at: int) -> Sums:
    first = load(bias, at, PART)
    return first, first, first, first, first


@inlined
def _add_products(
    sums: Sums,
    rows: Array,
    start: int,
    gap: int,
    weights: Array,
    part: int,
    size: int,
    ahead: int = 0,
) -> Sums:
    """Return `sums` plus the products of `ROWS` rows with `PART` columns of `weights`.

    In the flat array `rows`, the rows have `size` numbers and begin `gap` apart from `start`. The
    columns begin at `part`. With `ahead`, the weights that far on are fetched early.
    """
    a, b, c, d, e = sums
    for k in range(size):
        if ahead:
            prefetch(weights, k * weights.shape[1] + ahead)
        weight = load(weights, k * weights.shape[1] + part, PART)
        at = np.uint64(start + k)  # unsigned, so that numba does not wrap it around
        a = multiply_add(weight, rows[at], a)
        b = multiply_add(weight, rows[at + np.uint64(gap)], b)
        c = multiply_add(weight, rows[at + np.uint64(2 * gap)], c)
        d = multiply_add(weight, rows[at + np.uint64(3 * gap)], d)
        e = multiply_add(weight, rows[at + np.uint64(4 * gap)], e)
    return a, b, c, d, e


@inlined
def _store_each(array: Array, start: int, gap: int, values: Any) -> None:
    for number, value in enumerate(values):
        store(array, start + number * gap, value)


@leaf
def linear(rows: Array, size: int, blocks: Array, bias: Array, first: int, out: Array) -> None:
    """Write a linear layer's outputs into `out`, from column `first` on.

    `rows` is the flat batch, with `size` inputs to a row and a multiple of `ROWS` rows. `blocks` is
    the weights, as (blocks, inputs, up to PART). A narrower block reads on into its next row, which
    gives further outputs that mean nothing.
    """
    for row in range(0, len(out), ROWS):
        for block in range(len(blocks)):
            at = first + block * PART
            sums = _start_sums(bias, at)
            weights = blocks[block]
            sums = _add_products(sums, rows, row * size, size, weights, 0, size, _WEIGHTS_AHEAD)
            _store_each(out, row * out.shape[1] + at, out.shape[1], sums)


@leaf
def first_convolution(image: Array, size: int, filters: Array, bias: Array, out: Array) -> None:
    """Apply a 3x3 convolution of stride 2, and a ReLU.

    `image` is channels-first, and `filters` is (planes, 3, 3, OUTPUTS).
    """
    side = (size - 1) // 2
    for y in range(side):
        for group in range(0, side, ROWS):
            for part in range(0, OUTPUTS, PART):
                x = min(group, side - ROWS)  # the last group overlaps the one before it
                sums = _start_sums(bias, part)
                for plane in range(len(filters)):
                    for line in range(3):
                        start = (plane * size + 2 * y + line) * size + 2 * x
                        sums = _add_products(sums, image, start, 2, filters[plane, line], part, 3)
                for k, total in enumerate(sums):
                    store(out, (y * side + x + k) * OUTPUTS + part, max(total, np.float32(0)))


@inlined
def _to_points(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes, f: Lanes) -> Any:
    """Apply Winograd's input transform to one line of a window."""
    even, odd = multiply_add(c, -_FOUR, e), multiply_add(b, -_FOUR, d)
    return (
        multiply_add(a, _FOUR, multiply_add(c, -_FIVE, e)),
        even + odd,
        even - odd,
        multiply_add(d - b, _TWO, e - c),
        multiply_add(d - b, -_TWO, e - c),
        multiply_add(b, _FOUR, multiply_add(d, -_FIVE, f)),
    )


@inlined
def _to_pixels(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes, f: Lanes) -> Any:
    """Apply Winograd's output transform, which turns six points into four pixels."""
    return (
        a + (b + c) + (d + e),
        multiply_add(d - e, _TWO, b - c),
        multiply_add(d + e, _FOUR, b + c),
        multiply_add(d - e, _EIGHT, b - c) + f,
    )


@inlined
def _load_six(array: Array, start: int, gap: int, last: int) -> Any:
    """Load six vectors that begin `gap` apart. Number `last` stands in for those beyond it."""
    return (
        load(array, start, PART),
        load(array, start + gap, PART),
        load(array, start + 2 * gap, PART),
        load(array, start + min(3, last) * gap, PART),
        load(array, start + min(4, last) * gap, PART),
        load(array, start + min(5, last) * gap, PART),
    )


@inlined
def _read_window(image: Array, size: int, y: int, x: int, points: Array, at: int) -> None:
    """Transform the 6x6 window at (y, x) into `points`, by lines and then by columns."""
    for k in range(WINDOW):
        start = (min(y + k, size - 1) * size + x) * OUTPUTS + at % OUTPUTS
        line = _load_six(image, start, OUTPUTS, size - 1 - x)
        _store_each(points, at + k * WINDOW * _POINT_STRIDE, _POINT_STRIDE, _to_points(*line))
    for k in range(WINDOW):
        column = _load_six(points, at + k * _POINT_STRIDE, WINDOW * _POINT_STRIDE, WINDOW)
        _store_each(points, at + k * _POINT_STRIDE, WINDOW * _POINT_STRIDE, _to_points(*column))


@inlined
def _write_tile(
    points: Array, at: int, bias: Lanes, floor: float, out: Array, side: int, y: int, x: int
) -> None:
    """Transform `points` back into the 4x4 tile at (y, x), and apply the bias and the floor."""
    for k in range(WINDOW):
        column = _load_six(points, at + k * _POINT_STRIDE, WINDOW * _POINT_STRIDE, WINDOW)
        _store_each(points, at + k * _POINT_STRIDE, WINDOW * _POINT_STRIDE, _to_pixels(*column))
    for k in range(min(TILE, side - y)):
        line = _load_six(points, at + k * WINDOW * _POINT_STRIDE, _POINT_STRIDE, WINDOW)
        for step, value in enumerate(_to_pixels(*line)):
            if x + step < side:
                pixel = (y + k) * side + x + step
                store(out, pixel * OUTPUTS + at % OUTPUTS, max(value + bias, floor))


@inlined
def _filter(points: Array, at: int, filters: Array) -> None:
    """Multiply `ROWS` tiles by the filters at one point.

    This works in place, so every part is computed before any is stored.
    """
    zeros = _start_sums(_NO_BIAS, 0)
    first = _add_products(zeros, points, at, OUTPUTS, filters, 0, OUTPUTS)
    if PART < OUTPUTS:
        second = _add_products(zeros, points, at, OUTPUTS, filters, PART, OUTPUTS)
        _store_each(points, at + PART, OUTPUTS, second)
    _store_each(points, at, OUTPUTS, first)


@inlined
def _prefetch_tile(image: Array, size: int, out: Array, across: int, tile: int, third: int) -> None:
    """Prefetch a third of a tile's lines, since the maps of a large image do not fit the cache."""
    y, x = divmod(tile, across)
    for line in range(y * TILE + 2 * third, y * TILE + 2 * third + 2):
        for at in range(x * TILE * OUTPUTS, (x + 1) * TILE * OUTPUTS, 16):
            prefetch(image, (line * size + 2) * OUTPUTS + at)
            prefetch(out, line * (size - 2) * OUTPUTS + at)


@leaf
def convolution(
    image: Array, size: int, filters: Array, bias: Array, floor: Any, points: Array, out: Array
) -> None:
    """Apply a 3x3 convolution by Winograd's method, which needs a quarter of the products.

    `filters` is (POINTS, OUTPUTS, OUTPUTS), already transformed. No value comes out below `floor`.
    `points` is scratch space of `WORK_SIZE` numbers.
    """
    side = size - 2
    across = (side + TILE - 1) // TILE
    for first in range(0, across * across, TILES):
        count = min(TILES, across * across - first)
        for at in range(0, count * OUTPUTS, PART):
            y, x = divmod(first + at // OUTPUTS, across)
            _read_window(image, size, y * TILE, x * TILE, points, at)
        for point in range(POINTS):
            _prefetch_tile(image, size, out, across, first + TILES + point // 3, point % 3)
            for k in range(0, count, ROWS):
                _filter(points, point * _POINT_STRIDE + k * OUTPUTS, filters[point])
        for at in range(0, count * OUTPUTS, PART):
            y, x = divmod(first + at // OUTPUTS, across)
            offset = load(bias, at % OUTPUTS, PART)
            _write_tile(points, at, offset, floor, out, side, y * TILE, x * TILE)
