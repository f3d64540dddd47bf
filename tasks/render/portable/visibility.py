"""Find the nearest triangle at each of a pixel's four samples.

This is the z-buffer stage. It computes no colour: a `Layer` only records which face is nearest at
each sample, and how near. A triangle is drawn in one of two ways, which cover the same samples:

- Small ones, as most of a robot's are, are tested eight at a time, a triangle in each lane.
- A large one is scanned row by row. The lanes are the eight samples of a pair of adjacent pixels.

Positions are in subpixels, 256 to a pixel, so `>> 8` gives a pixel and `>> 9` a pair of pixels.
A greater depth is nearer.

An *instance* is a shape placed in the scene, a *cluster* is a small patch of a shape's triangles,
and a *face* is one triangle of one instance. `view` is a `projection.PROJECTION` record, and `work`
is scratch memory, an `assembly.WORKSPACE` record. *Lanes* are numbers that are computed together
in a SIMD register (`vigen.lanes`). `@stage` and `@inlined` mark code that numba compiles.

An *edge's value* at a point is linear in the point, and negative outside that edge (`coverage.py`).
A triangle covers a sample if none of its three values, `a, b, c`, is negative.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import WIDTH, Lanes
from vigen.tasks.render.portable import assembly
from vigen.tasks.render.portable.assembly import SUBPIXELS
from vigen.tasks.render.portable.coverage import (
    Bounds,
    ScreenTriangle,
    bounds_of,
    depth_at,
    depth_slopes,
    distance_to,
    edge_steps,
    edge_values,
    wide,
)
from vigen.tasks.render.portable.geometry import Geometry, clusters_of
from vigen.tasks.render.portable.vector import plus, scaled

# Anti-aliasing's standard rotated grid: each sample has its own row, a quarter of a pixel high.
SAMPLES = 4
_PITCH_BITS = 6  # rows of samples are 2**6 subpixels apart
_MARGIN = 32  # subpixels from a pixel's edge to its nearest sample
# The x and y of two pixels' eight samples.
_PAIR_X = np.array([96, 224, 32, 160, 352, 480, 288, 416], np.int32)
_PAIR_Y = np.array([32, 96, 160, 224] * 2, np.int32)
# The x of one pixel's four samples, packed a byte each from the lowest up.
_SAMPLE_X = 0xA020E060
# A small triangle spans at most 4x4 pixels, so a 64-bit mask has a bit for each of its samples.
_SMALL_ROWS = 16  # rows of samples
_SMALL_COLUMNS = 4  # samples in a row
_PHASE_BITS = _SMALL_ROWS // SAMPLES * _SMALL_COLUMNS  # the mask's bits for one sample a pixel
_NARROW = 4  # a row of up to this many pairs is tested whole, which is quicker than narrowing it
NOTHING = 0  # the face of a sample that no triangle covers
Span = tuple[int, int]  # start and stop, as for `range`


class Layer(NamedTuple):
    """A visibility buffer: the nearest face at each sample, and its depth."""

    depth: np.ndarray  # (y, x, sample); the width is padded to whole pairs of pixels
    seen: np.ndarray  # (y, x, sample): a row of `faces`, or NOTHING
    faces: np.ndarray  # from row 1: (instance, triangle) of each face that won a sample when drawn


# What to draw: the geometry, the instances, and a boolean for each instance.
Selection = tuple[Geometry, np.ndarray, np.ndarray]


def new_layer(width: int, height: int, faces: int) -> Layer:
    """Allocate a layer for an image of this size, with room to list `faces` faces."""
    shape = height, width + width % 2, SAMPLES
    return Layer(
        lanes.aligned(shape, np.float32),
        lanes.aligned(shape, np.int32),
        np.zeros((faces + 2, 2), np.int32),  # row 0 is NOTHING, and one is for a face on trial
    )


@stage
def clear(layer: Layer, depth: float) -> None:
    """Empty the layer. With a depth of 0 anything can be drawn in it, and with infinity nothing."""
    lanes.fill(layer.depth, depth)
    lanes.fill(layer.seen, NOTHING)


@stage
def rasterize(layer: Layer, last: int, selection: Selection, view: Any, work: Any) -> int:
    """Draw the selected instances into the layer, wherever they are at least as near as it is.

    New faces are listed after the face `last`, and the new last face is returned. A cluster is
    skipped if it faces away, lies outside the view, or is behind what has been drawn already.
    """
    geometry, instances, chosen = selection
    for number in range(len(instances)):
        if not chosen[number]:
            continue
        shape = instances[number].shape
        assembly.enter_instance(work, view, instances[number])
        shape_crossed = assembly.crossed_planes(work, geometry.shapes[shape])
        if shape_crossed == assembly.HIDDEN:
            continue
        for k in clusters_of(geometry, shape):
            if assembly.faces_away(work, view, geometry.clusters[k]):
                continue
            crossed = assembly.crossed_planes(work, geometry.clusters[k]) if shape_crossed else 0
            if crossed == assembly.HIDDEN:  # otherwise a bit for each clipping plane that cuts it
                continue
            bounds, _ = assembly.project(work, geometry, k, crossed)
            if not crossed and _occluded(layer, bounds):
                continue
            count = assembly.assemble(work, geometry, k, crossed, view.winding, _PITCH_BITS)
            for first in range(0, count, WIDTH):
                last = _draw_batch(layer, last, number, work, first, min(count - first, WIDTH))
    return last


@inlined
def _draw_batch(layer: Layer, last: int, instance: int, work: Any, first: int, count: int) -> int:
    """Draw `count` of the workspace's listed triangles, from `first` on, and return the last face.

    The coverage of the small ones is found for all at once. Depth is then tested one triangle at a
    time, in order, so that a tie always goes to the later one.
    """
    triangles = assembly.listed_row(work, first)
    valid = lanes.numbers(WIDTH) < count
    left, right, bottom, top, _ = bounds_of(triangles)
    height, width, _ = layer.depth.shape
    small = (right - left < _SMALL_COLUMNS * SUBPIXELS) & (
        top - bottom < _SMALL_ROWS << _PITCH_BITS
    )
    small &= valid & (min(left, bottom) >= 0) & (right >> 8 < width) & (top >> 8 < height)
    hits = _small_hits(triangles, small)
    # `large` and `pending` have a bit for each lane. A triangle that reaches beyond the image is
    # drawn as a large one. A small one that covers no sample is not drawn at all.
    large = lanes.bits(valid & ~small)
    pending = lanes.bits(hits != 0) | large
    if not pending:
        return last
    lanes.store(work.hits, 0, hits)
    lanes.store(work.left, 0, left)
    lanes.store(work.first_row, 0, _first_row(bottom))
    slope_x, slope_y = depth_slopes(triangles)
    lanes.store(work.slopes, 0, slope_x)
    lanes.store(work.slopes, WIDTH, slope_y)
    while pending:
        lane = np.uint64(trailing_zeros(pending))
        pending &= pending - 1  # clears the lowest bit
        at = np.uint64(first) + lane
        triangle = assembly.listed(work, at)
        slopes = work.slopes[0, lane], work.slopes[1, lane]
        number = work.number[at]
        previous = layer.faces[np.uint64(last)]
        # Begin a new face, unless this is another piece of the same clipped triangle. Adding the
        # condition avoids a branch. If the face wins no sample, the next one overwrites it.
        face = last + ((last == NOTHING) | (previous[0] != instance) | (previous[1] != number))
        layer.faces[np.uint64(face), 0], layer.faces[np.uint64(face), 1] = instance, number
        if large >> np.int64(lane) & 1:
            shown = _fill(layer, triangle, slopes, face)
        else:
            shown = _fill_hits(layer, triangle, slopes, face, work, lane)
        last = face if shown else last
    return last


@inlined
def _first_row(bottom: Any) -> Any:
    """Return the first row of samples that is not below `bottom`."""
    return (bottom + (_MARGIN - 1)) >> _PITCH_BITS


@inlined
def _sample(row: Any, left: Any) -> tuple[Any, Any]:
    """Return the x and y of the first sample in a row of samples that is not left of `left`."""
    # `row & 3` is the row's place within its pixel, and picks that sample's byte of `_SAMPLE_X`.
    offset = _SAMPLE_X >> ((row & 3) << 3) & 255
    # The row's samples lie at `offset` plus whole pixels. The distance from `left` to the next of
    # them is `(offset - left) % 256`.
    return left + (offset - left & 255), (row << _PITCH_BITS) + _MARGIN


@inlined
def _small_hits(triangles: ScreenTriangle, small: Lanes) -> Lanes:
    """Return, for each small triangle, a mask with a bit for each sample that it covers.

    Samples are counted from the bottom left corner of the triangle's bounds. The bit's number is
    `16 * phase + 4 * pixel + column`. The phase is one of the four rows of samples in a pixel's
    height, `pixel` counts upward and `column` to the right. Those last two step by whole pixels, so
    an edge's value changes by a constant from one to the next.
    """
    left, right, bottom, top, _ = bounds_of(triangles)
    first_row = _first_row(bottom)
    zero = left & 0  # in lanes of the same type
    # All lanes loop together, as far as the largest of the small triangles needs.
    rows = lanes.greatest(lanes.where(small, ((top - _MARGIN) >> _PITCH_BITS) - first_row + 1, 0))
    columns = lanes.greatest(lanes.where(small, ((right - left) >> 8) + 1, 0))
    across, up = edge_steps(triangles, SUBPIXELS)
    hits = lanes.cast(zero, np.int64)
    for phase in range(min(rows, SAMPLES)):
        row_start = edge_values(triangles, *_sample(first_row + phase, left))
        found = zero
        for pixel in range((rows - phase + SAMPLES - 1) // SAMPLES):
            a, b, c = row_start
            for column in range(columns):
                # Inside, no value has its sign bit set, and the shift fills the lane with ones.
                found |= (~(a | b | c) >> 31) & (1 << (pixel * _SMALL_COLUMNS + column))
                a, b, c = plus((a, b, c), across)
            row_start = plus(row_start, up)
        hits |= lanes.cast(found, np.int64) << phase * _PHASE_BITS
    return lanes.where(small, hits, 0)


@inlined
def _fill_hits(
    layer: Layer, triangle: ScreenTriangle, slopes: Any, face: int, work: Any, lane: Any
) -> bool:
    """Draw a small triangle at the samples that `_small_hits` found. Return whether it shows."""
    hits = work.hits[lane]
    shown = False
    while hits:
        bit = trailing_zeros(hits)
        hits &= hits - 1
        # Undo the numbering of the bits in `_small_hits`, to find the sample's row and column.
        row = (
            work.first_row[lane]
            + bit // _PHASE_BITS
            + bit % _PHASE_BITS // _SMALL_COLUMNS * SAMPLES
        )
        x, y = _sample(row, work.left[lane])
        x += bit % _SMALL_COLUMNS * SUBPIXELS
        # `at` is the flat index of (y, x, sample) in the layer's arrays.
        at = ((row >> 2) * layer.depth.shape[1] + (x >> 8)) * SAMPLES + (row & 3)
        old = lanes.load(layer.depth, at, 1)
        new = np.float32(depth_at(triangle, slopes, x, y))
        shown |= _keep_nearer(layer, at, new >= old, new, face)
    return shown


@inlined
def _fill(layer: Layer, triangle: ScreenTriangle, slopes: Any, face: int) -> bool:
    """Draw a large triangle, and return whether it shows."""
    rows, pairs = _pairs(layer, bounds_of(triangle))
    _, x, y = _samples(layer, rows[0], pairs[0])
    row_start = edge_values(triangle, wide(x), wide(y))
    across = edge_steps(triangle, 2.0 * SUBPIXELS)[0]  # to the next pair
    up = edge_steps(triangle, 1.0 * SUBPIXELS)[1]  # to the next row of pixels
    width = pairs[1] - pairs[0]
    greatest = (
        lanes.greatest(row_start[0]),
        lanes.greatest(row_start[1]),
        lanes.greatest(row_start[2]),
    )
    shown = False
    for row in range(*rows):
        start, stop = 0, width
        if width > _NARROW:
            start, stop = _inside_edge(greatest[0], across[0], start, stop)
            start, stop = _inside_edge(greatest[1], across[1], start, stop)
            start, stop = _inside_edge(greatest[2], across[2], start, stop)
            greatest = plus(greatest, up)
        a, b, c = plus(row_start, scaled(across, start))
        for pair in range(pairs[0] + start, pairs[0] + stop):
            inside = min(min(a, b), c) >= 0
            at, x, y = _samples(layer, row, pair)
            old = lanes.load(layer.depth, at, WIDTH)
            new = lanes.cast(depth_at(triangle, slopes, wide(x), wide(y)), np.float32)
            shown |= _keep_nearer(layer, at, inside & (new >= old), new, face)
            a, b, c = plus((a, b, c), across)
        row_start = plus(row_start, up)
    return shown


@inlined
def _inside_edge(greatest: float, step: float, start: int, stop: int) -> Span:
    """Narrow a row's pairs to those that may have a sample inside an edge.

    `greatest` is the edge's greatest value in pair 0, and gains `step` from each pair to the next.
    """
    if step == 0:
        return start, stop
    # This is the pair at which the edge's greatest value passes through 0.
    crossing = min(max(-greatest / step, -1.0), stop)
    if step > 0:
        return max(start, int(crossing)), stop
    return start, min(stop, int(crossing + 1.001))  # a little more, against rounding


@inlined
def _keep_nearer(layer: Layer, at: int, wins: Lanes, depth: Any, face: int) -> bool:
    """Write the depth and the face to the samples that it `wins`. Return whether any did."""
    lanes.store_where(layer.depth, at, wins, depth)
    lanes.store_where(layer.seen, at, wins, face)
    return lanes.bits(wins) != 0


@inlined
def _occluded(layer: Layer, bounds: Bounds) -> bool:
    """Return whether every sample within the bounds holds something nearer than their depth."""
    nearest = bounds[4]
    rows, pairs = _pairs(layer, bounds)
    for row in range(*rows):
        for pair in range(*pairs):
            at, x, y = _samples(layer, row, pair)
            within = distance_to(bounds, x, y) <= 0
            if lanes.bits(within & (lanes.load(layer.depth, at, WIDTH) <= nearest)):
                return False
    return True


@inlined
def _pairs(layer: Layer, bounds: Bounds) -> tuple[Span, Span]:
    """Return the rows of pixels, and the pairs of columns, that have samples within the bounds."""
    left, right, bottom, top, _ = bounds
    height, width, _ = layer.depth.shape
    rows = max((bottom + _MARGIN - 1) >> 8, 0), min(((top - _MARGIN) >> 8) + 1, height)
    return rows, (max((left + _MARGIN - 1) >> 9, 0), min(((right - _MARGIN) >> 9) + 1, width >> 1))


@inlined
def _samples(layer: Layer, row: int, pair: int) -> tuple[int, Lanes, Lanes]:
    """Return where a pair's eight samples start in the layer's arrays, and their x and y."""
    x, y = lanes.row(_PAIR_X, 0) + 2 * pair * SUBPIXELS, lanes.row(_PAIR_Y, 0) + row * SUBPIXELS
    return (row * layer.depth.shape[1] + 2 * pair) * SAMPLES, x, y
