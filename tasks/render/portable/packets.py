"""Sort a layer's fragments into packets, which are shaded with one fragment in each lane.

A fragment is one triangle's share of one pixel. A packet's fragments are of one instance, so they
share a material, and mostly of one triangle if that is large. This module fills in where each
fragment is. Then `fragments` adds its weights and texel, and `lighting` its colour.

The package's docstring defines layer, face, sample and instance.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import BATCH, WIDTH, Lanes
from vigen.tasks.render.portable.geometry import Geometry, corners_of
from vigen.tasks.render.portable.shapes import ATTRIBUTES, NORMAL, POSITION
from vigen.tasks.render.portable.vector import Vector
from vigen.tasks.render.portable.visibility import SAMPLES, Layer

PACKET = np.dtype(
    [
        ("x", "u2", WIDTH),
        ("y", "u2", WIDTH),
        ("triangle", "i4", WIDTH),  # an index into `Geometry.triangles`
        ("corners", "i4", (3, WIDTH)),  # the triangle's, as places in `Fragments.vertices`
        ("weights", "f4", (3, WIDTH)),  # barycentric, of those corners
        ("texel", "f4", (4, WIDTH)),  # the texture's RGBA, from 0 to 1
        ("color", "i4", WIDTH),  # RGB from the lowest byte up, under the current pass's lights
        ("samples", "u1", WIDTH),  # a bit for each sample that it covers; none in a spare lane
        ("instance", "i4"),
        ("black", "?"),  # the texture is all black, so weights and lighting are skipped
        ("unused", "u1", 19),  # so that rows stay aligned
    ]
)
# The distinct corners of the fragments' triangles, so that each is lit once. Corner k of triangle t
# has the number 3 t + k.
VERTICES = np.dtype(
    [
        ("color", "f8", (3, WIDTH)),
        # These two are copied from `Geometry.triangles`, which is too large to stay in the cache.
        ("position", "f4", (3, WIDTH)),
        ("normal", "f4", (3, WIDTH)),
        ("corner", "i4", WIDTH),
        ("instance", "i8"),
        ("unused", "u1", 24),
    ]
)
_VERTICES_BYTES = VERTICES.itemsize
# Neighbouring pixels of a row in which one face covers the same samples.
_RUN = np.dtype([("face", "i4"), ("x", "u2"), ("y", "u2"), ("length", "u2"), ("samples", "u2")])
_SAMPLE_BITS = 1 << np.arange(SAMPLES, dtype=np.int32)
_FACES_AHEAD = 12  # a face's triangle is fetched into the cache this many faces before it is read
_POSITION, _NORMAL = POSITION.start, NORMAL.start
_STRIDE = BATCH // SAMPLES  # the pixels whose samples make one batch
_RECENT = 256  # slots in `Sorter.recent`: more than a cluster has corners


class Fragments(NamedTuple):
    """The visible fragments of a pass, and the vertices between which they are interpolated."""

    packets: np.ndarray  # `PACKET` records
    vertices: np.ndarray  # `VERTICES` records, each with `WIDTH` vertices of one instance


class Sorter(NamedTuple):
    """The working memory of `gather`."""

    runs: np.ndarray  # `_RUN` records
    places: np.ndarray  # by face: its number of fragments, and then where the next one goes
    recent: np.ndarray  # by a corner's low bits: the corner that last had them, and its vertex
    room: Fragments  # where the result is written


def new_fragments(fragments: int, instances: int) -> Fragments:
    """Return room for so many fragments, of so many instances."""
    packets = fragments // WIDTH + instances + 1
    return Fragments(lanes.aligned(packets, PACKET), lanes.aligned(3 * packets, VERTICES))


def new_sorter(fragments: int, instances: int, faces: int) -> Sorter:
    return Sorter(
        np.zeros(fragments, _RUN),
        np.zeros(faces + 1, np.uint32),
        np.zeros((2, _RECENT), np.int32),
        new_fragments(2 * fragments, instances),  # a backdrop's kept ones may follow a layer's own
    )


@stage
def gather(
    layer: Layer, skipped: int, last: int, width: int, geometry: Geometry, sorter: Sorter
) -> Fragments:
    """Return the fragments of the faces after `skipped`, up to `last`, in the sorter's room.

    This is a counting sort by face. An instance's faces are consecutive, so it also sorts by
    instance.
    """
    places = sorter.places
    packets, vertices = sorter.room

    # Count each face's fragments.
    places[skipped : last + 1] = 0
    run_count = _find_runs(layer.seen, skipped, width, sorter) if last > skipped else 0

    # Give each face its stretch of lanes, and fill in what all of its fragments share.
    fragment_count = vertex_count = 0
    current_instance = -1
    for face in range(np.uint64(skipped + 1), np.uint64(last + 1)):
        instance, triangle = layer.faces[face, 0], layer.faces[face, 1]
        ahead = min(int(np.int64(face)) + _FACES_AHEAD, last)
        _prefetch(geometry, layer.faces[ahead, 1])
        count = places[face]
        if not count:
            continue
        if instance != current_instance:
            fragment_count, vertex_count = _close(sorter.room, fragment_count, vertex_count)
            sorter.recent[0] = -1
            current_instance = instance
        # For each corner: how many corners back an identical one is, to be lit in its place.
        twins = geometry.twins[np.uint64(triangle)]
        a, vertex_count = _vertex(sorter, instance, 3 * triangle, twins[0], vertex_count)
        b, vertex_count = _vertex(sorter, instance, 3 * triangle + 1, twins[1], vertex_count)
        c, vertex_count = _vertex(sorter, instance, 3 * triangle + 2, twins[2], vertex_count)
        # `& -WIDTH` rounds down to the start of a packet.
        for first in range(fragment_count & -WIDTH, fragment_count + count, WIDTH):
            packet = packets[_record(first)]
            ours = (
                lanes.numbers(WIDTH) >= fragment_count - first
            )  # the next face overwrites any excess
            packet.instance = instance
            _put(packet.triangle, 0, ours, triangle)
            _put(packet.corners, 0, ours, a)
            _put(packet.corners, 1, ours, b)
            _put(packet.corners, 2, ours, c)
        places[face] = fragment_count
        fragment_count += count
    fragment_count, vertex_count = _close(sorter.room, fragment_count, vertex_count)
    for record in vertices[: vertex_count // WIDTH]:
        corners = lanes.row(record.corner, 0)
        lanes.set_rows(record.position, corners_of(geometry, corners, _POSITION))
        lanes.set_rows(record.normal, corners_of(geometry, corners, _NORMAL))

    # Deal each run's pixels into the lanes of its face.
    for run in sorter.runs[:run_count]:
        start = np.int64(places[np.uint64(run.face)])
        places[np.uint64(run.face)] += run.length
        for first in range(start & -WIDTH, start + run.length, WIDTH):
            packet = packets[_record(first)]
            steps = lanes.numbers(WIDTH) + (first - start)
            ours = (steps >= 0) & (steps < run.length)
            _put(packet.x, 0, ours, lanes.cast(steps + run.x, np.uint16))
            _put(packet.y, 0, ours, run.y)
            _put(packet.samples, 0, ours, run.samples)
    return Fragments(packets[: fragment_count // WIDTH], vertices[: vertex_count // WIDTH])


@inlined
def covered(samples: int) -> Lanes:
    """Unpack a fragment's mask of samples into four boolean lanes."""
    return lanes.load(_SAMPLE_BITS, 0, SAMPLES) & samples != 0


@inlined
def at_corner(field: np.ndarray, packet: Any, corner: int) -> Vector:
    """Return a three-vector of the vertices at one corner of each fragment's triangle.

    `field` is the first `VERTICES` record's, such as `vertices[0].color`. The others are found by
    their distance from it.
    """
    vertex = lanes.cast(lanes.row(packet.corners, corner), np.uint32)
    record_size = _VERTICES_BYTES // field.itemsize
    at = lanes.cast(vertex // WIDTH * record_size + (vertex & WIDTH - 1), np.int32)
    first, second = lanes.gather(field, 0, at), lanes.gather(field, WIDTH, at)
    return first, second, lanes.gather(field, 2 * WIDTH, at)


@inlined
def _find_runs(seen: np.ndarray, skipped: int, width: int, sorter: Sorter) -> int:
    """List the runs of the faces after `skipped`, and return their number.

    Each face's number of fragments is added to `sorter.places`.
    """
    count = 0
    for y in range(len(seen)):
        x = 0
        while x < width:
            at = (y * seen.shape[1] + x) * SAMPLES
            # Most of a layer is often empty, so pass over it four pixels at a time.
            if x + _STRIDE <= width and not lanes.bits(lanes.load(seen, at, BATCH) > skipped):
                x += _STRIDE
                continue
            faces = lanes.load(seen, at, SAMPLES)
            pending = lanes.bits(faces > skipped)  # the samples that are not yet in a run
            length = 1
            if not pending:
                x += 1
                continue
            # Take in the following pixels that have the same four faces.
            while x + length < width and not lanes.bits(
                lanes.load(seen, at + length * SAMPLES, SAMPLES) != faces
            ):
                length += 1
            # Each distinct face among the four makes a run.
            while pending:
                run = sorter.runs[np.uint64(count)]
                run.face = face = lanes.load(seen, at + trailing_zeros(pending), 1)[0]
                run.x, run.y, run.length = x, y, length
                run.samples = samples = lanes.bits(faces == face)
                sorter.places[np.uint64(face)] += length
                pending &= ~samples
                count += 1
            x += length
    return count


@inlined
def _prefetch(geometry: Geometry, triangle: int) -> None:
    """Ask for a triangle's twins and attributes to be brought into the cache."""
    lanes.prefetch(geometry.twins, 3 * triangle)
    lanes.prefetch(geometry.triangles, 3 * triangle * ATTRIBUTES)
    lanes.prefetch(geometry.triangles, 3 * (triangle + 1) * ATTRIBUTES - 1)


@inlined
def _vertex(
    sorter: Sorter, instance: int, corner: int, twin: int, vertex_count: int
) -> tuple[int, int]:
    """List a corner as a vertex, unless it or a twin was just listed.

    Return its place and the new count. `twin` is the corner's entry in `Geometry.twins`.
    """
    recent = sorter.recent
    original = corner - twin
    key = np.uint64(original & (_RECENT - 1))
    fresh = recent[0, key] != original
    # To avoid a branch, the corner is always written, and the count only moves on if it is fresh.
    vertices = sorter.room.vertices[_record(vertex_count)]
    vertices.instance = instance
    vertices.corner[vertex_count & (WIDTH - 1)] = corner
    recent[0, key], recent[1, key] = original, (vertex_count if fresh else recent[1, key])
    return recent[1, key], vertex_count + fresh


@inlined
def _close(room: Fragments, total: int, listed: int) -> tuple[int, int]:
    """Blank the unused lanes of an instance's last packet and last record of vertices.

    Return the counts of fragments and vertices, rounded up so that the next instance starts a
    record.
    """
    if total % WIDTH:
        packet = room.packets[_record(total)]
        spare = lanes.numbers(WIDTH) >= total % WIDTH
        _put(packet.x, 0, spare, 0)
        _put(packet.y, 0, spare, 0)
        _put(packet.samples, 0, spare, 0)
    if listed % WIDTH:
        _put(room.vertices[_record(listed)].corner, 0, lanes.numbers(WIDTH) >= listed % WIDTH, 0)
    return total + -total % WIDTH, listed + -listed % WIDTH


@inlined
def _record(place: int) -> Any:
    """Return the index of the record that holds the fragment or vertex at `place`."""
    return np.uint64(place) // np.uint64(WIDTH)


@inlined
def _put(array: np.ndarray, row: int, chosen: Lanes, value: Any) -> None:
    """Write `value` to the `chosen` lanes of a row, and leave the others as they are."""
    lanes.store_where(array, row * WIDTH, chosen, value)
