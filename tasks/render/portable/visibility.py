"""Find the nearest triangle at each of a pixel's four samples."""

from typing import NamedTuple

import numpy as np

from vigen.tasks.compiled import inlined, leaf
from vigen.tasks.render.portable import assembly
from vigen.tasks.render.portable.assembly import SUBPIXELS, Bounds, Workspace
from vigen.tasks.render.portable.coverage import (
    ScreenTriangle,
    covers,
    depth_at,
    depth_slopes,
    screen_triangle,
)
from vigen.tasks.render.portable.geometry import Geometry, clusters_of
from vigen.tasks.render.portable.projection import Projection

# The standard rotated grid: each sample has a row of its own, a quarter of a pixel high.
SAMPLES = 4
_PITCH_BITS = 6
_PITCH = 1 << _PITCH_BITS
_SAMPLE_X = np.array([96, 224, 32, 160])  # subpixels into the pixel, by row
NOTHING = -1
INSTANCE_SHIFT = 32
TRIANGLE_MASK = 2**INSTANCE_SHIFT - 1


class Layer(NamedTuple):
    """Both are (sample row, pixel column)."""

    depth: np.ndarray
    seen: np.ndarray  # instance << INSTANCE_SHIFT | triangle, or NOTHING


def new_layer(width: int, height: int) -> Layer:
    shape = SAMPLES * height, width
    return Layer(np.zeros(shape, np.float32), np.full(shape, NOTHING, np.int64))


@leaf
def rasterize(
    layer: Layer,
    geometry: Geometry,
    instances: np.ndarray,
    chosen: np.ndarray,
    view: Projection,
    work: Workspace,
) -> None:
    """Draw the instances whose numbers are `chosen`, where they are nearer than what is there."""
    for number in chosen:
        instance = instances[number]
        assembly.enter_instance(work, view, instance)
        for k in clusters_of(geometry, instance.shape):
            cluster = geometry.clusters[k]
            crossed = assembly.crossed_planes(work, view, cluster)
            if crossed == assembly.HIDDEN:
                continue
            assembly.project(work, geometry, cluster)
            if not crossed and _occluded(layer, assembly.screen_bounds(work, cluster)):
                continue
            count = assembly.assemble(work, geometry, cluster, crossed, view.winding, _PITCH_BITS)
            for listed in range(count):
                name = number << INSTANCE_SHIFT | np.int64(work.triangles[listed, 3])
                _fill(layer, screen_triangle(work, listed), name)


@leaf
def open_mirror(
    front: Layer, geometry: Geometry, mirror: int, backdrop: Layer, behind: Layer
) -> bool:
    """Copy `backdrop` to `behind` where `front` shows the mirror, and block the rest.

    Returns whether the mirror shows at all.
    """
    shows, triangles = False, geometry.triangles
    for row in range(front.seen.shape[0]):
        for column in range(front.seen.shape[1]):
            name = front.seen[row, column]
            # Of a box, only the top face reflects.
            through = name >> INSTANCE_SHIFT == mirror and triangles[name & TRIANGLE_MASK, 0, 5] > 0
            behind.depth[row, column] = backdrop.depth[row, column] if through else np.inf
            behind.seen[row, column] = backdrop.seen[row, column] if through else NOTHING
            shows |= through
    return shows


@inlined
def _rows(layer: Layer, bottom: int, top: int) -> range:
    first, last = (bottom + _PITCH // 2 - 1) >> _PITCH_BITS, (top - _PITCH // 2) >> _PITCH_BITS
    return range(max(first, 0), min(last + 1, layer.depth.shape[0]))


@inlined
def _columns(layer: Layer, row: int, left: int, right: int) -> range:
    offset = _SAMPLE_X[row & 3]
    first, last = (left - offset + SUBPIXELS - 1) >> 8, (right - offset) >> 8
    return range(max(first, 0), min(last + 1, layer.depth.shape[1]))


@inlined
def _occluded(layer: Layer, bounds: Bounds) -> bool:
    left, right, bottom, top, nearest = bounds
    for row in _rows(layer, bottom, top):
        for column in _columns(layer, row, left, right):
            if layer.depth[np.uint64(row), np.uint64(column)] <= nearest:
                return False
    return True


@inlined
def _fill(layer: Layer, triangle: ScreenTriangle, name: int) -> None:
    left, right = min(triangle.x), max(triangle.x)
    for row in _rows(layer, min(triangle.y), max(triangle.y)):
        y = row * _PITCH + _PITCH // 2
        for column in _columns(layer, row, left, right):
            x = column * SUBPIXELS + _SAMPLE_X[row & 3]
            if covers(triangle, x, y):
                depth = np.float32(depth_at(triangle, depth_slopes(triangle), x, y))
                at = np.uint64(row), np.uint64(column)
                if depth >= layer.depth[at]:
                    layer.depth[at], layer.seen[at] = depth, name
