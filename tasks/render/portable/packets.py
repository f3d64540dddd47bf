"""Sort a layer's fragments into packets, which are shaded a lane a fragment.

A fragment is one triangle's share of one pixel. A packet's fragments are of one instance, and
mostly of one triangle if that is large.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import WIDTH, Lanes
from vigen.tasks.render.portable.geometry import Geometry
from vigen.tasks.render.portable.shapes import ATTRIBUTES
from vigen.tasks.render.portable.visibility import SAMPLES, Layer

PACKET = np.dtype(
    [
        ("x", "u2", WIDTH),
        ("y", "u2", WIDTH),
        ("triangle", "i4", WIDTH),
        ("corners", "i4", (3, WIDTH)),  # of the triangle, among the `Vertices`
        ("weights", "f4", (3, WIDTH)),  # of those
        ("texel", "f4", (4, WIDTH)),
        ("color", "i4", WIDTH),  # as a texel's word, under the lights of the pass in hand
        ("samples", "u1", WIDTH),  # a bit for each that it covers; none in a spare lane
        ("instance", "i4"),
        ("black", "?"),  # its texture is, so it has no weights
        ("unused", "u1", 19),  # so that rows stay aligned
    ]
)
# The distinct corners of the fragments' triangles, so that each is lit once.
VERTICES = np.dtype(
    [("color", "f8", (3, WIDTH)), ("corner", "i4", WIDTH), ("instance", "i8"), ("unused", "u1", 24)]
)
_RUN = np.dtype([("face", "i4"), ("x", "u2"), ("y", "u2"), ("length", "u2"), ("samples", "u2")])
_SAMPLE_BITS = 1 << np.arange(SAMPLES, dtype=np.int32)
_RECENT = 256  # more than a cluster has corners


class Fragments(NamedTuple):
    packets: np.ndarray
    vertices: np.ndarray  # as many to a record as there are lanes, and of one instance


class Sorter(NamedTuple):
    runs: np.ndarray  # of fragments that are alike but for their column
    places: np.ndarray  # by face: its number of fragments, and then where the next one goes
    recent: np.ndarray  # by a corner's low bits: the corner that last had them, and its vertex
    room: Fragments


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
    """Return the fragments of the faces after `skipped`, up to `last`, in the sorter's room."""
    places, (packets, vertices) = sorter.places, sorter.room
    places[skipped : last + 1] = 0
    runs = _find_runs(layer.seen, skipped, width, sorter) if last > skipped else 0
    total = listed = 0
    current = -1
    for face in range(np.uint64(skipped + 1), np.uint64(last + 1)):
        instance, triangle, count = layer.faces[face, 0], layer.faces[face, 1], places[face]
        if not count:
            continue
        if instance != current:
            total, listed = _close(sorter.room, total, listed)
            sorter.recent[0] = -1
            current = instance
        twins = geometry.twins[np.uint64(triangle)]
        for k in range(3):  # for the passes that follow
            lanes.prefetch(geometry.triangles, (3 * triangle + k) * ATTRIBUTES)
            lanes.prefetch(geometry.triangles, (3 * triangle + k - twins[k]) * ATTRIBUTES)
        a, listed = _vertex(sorter, instance, 3 * triangle - twins[0], listed)
        b, listed = _vertex(sorter, instance, 3 * triangle + 1 - twins[1], listed)
        c, listed = _vertex(sorter, instance, 3 * triangle + 2 - twins[2], listed)
        for first in range(total & -WIDTH, total + count, WIDTH):
            packet, ours = packets[_record(first)], lanes.numbers(WIDTH) >= total - first
            packet.instance = instance
            _put(packet.triangle, 0, ours, triangle)
            _put(packet.corners, 0, ours, a)
            _put(packet.corners, 1, ours, b)
            _put(packet.corners, 2, ours, c)
        places[face] = total
        total += count
    total, listed = _close(sorter.room, total, listed)
    for run in sorter.runs[:runs]:
        start = np.int64(places[np.uint64(run.face)])
        places[np.uint64(run.face)] += run.length
        for first in range(start & -WIDTH, start + run.length, WIDTH):
            packet, steps = packets[_record(first)], lanes.numbers(WIDTH) + (first - start)
            ours = (steps >= 0) & (steps < run.length)
            _put(packet.x, 0, ours, lanes.cast(steps + run.x, np.uint16))
            _put(packet.y, 0, ours, run.y)
            _put(packet.samples, 0, ours, run.samples)
    return Fragments(packets[: total // WIDTH], vertices[: listed // WIDTH])


@inlined
def covered(samples: int) -> Lanes:
    """A fragment's bits as a lane for each sample."""
    return lanes.load(_SAMPLE_BITS, 0, SAMPLES) & samples != 0


@inlined
def _find_runs(seen: np.ndarray, skipped: int, width: int, sorter: Sorter) -> int:
    count = 0
    for y in range(len(seen)):
        x = 0
        while x < width:
            at = (y * seen.shape[1] + x) * SAMPLES
            faces = lanes.load(seen, at, SAMPLES)
            pending, length = lanes.bits(faces > skipped), 1
            if not pending:
                x += 1
                continue
            while x + length < width and not lanes.bits(
                lanes.load(seen, at + length * SAMPLES, SAMPLES) != faces
            ):
                length += 1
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
def _vertex(sorter: Sorter, instance: int, corner: int, listed: int) -> tuple[int, int]:
    """List a corner unless it is listed. Returns its place, and how many there are now."""
    recent, key = sorter.recent, np.uint64(corner & _RECENT - 1)
    fresh = recent[0, key] != corner
    vertices = sorter.room.vertices[_record(listed)]
    vertices.instance, vertices.corner[listed & WIDTH - 1] = instance, corner
    recent[0, key], recent[1, key] = corner, listed if fresh else recent[1, key]
    return recent[1, key], listed + fresh


@inlined
def _close(room: Fragments, total: int, listed: int) -> tuple[int, int]:
    """Make the rest of an instance's last packet and vertices spare."""
    if total % WIDTH:
        packet, spare = room.packets[_record(total)], lanes.numbers(WIDTH) >= total % WIDTH
        _put(packet.x, 0, spare, 0)
        _put(packet.y, 0, spare, 0)
        _put(packet.samples, 0, spare, 0)
    if listed % WIDTH:
        _put(room.vertices[_record(listed)].corner, 0, lanes.numbers(WIDTH) >= listed % WIDTH, 0)
    return total + -total % WIDTH, listed + -listed % WIDTH


@inlined
def _record(place: int) -> Any:
    return np.uint64(place) // np.uint64(WIDTH)


@inlined
def _put(array: np.ndarray, row: int, chosen: Lanes, value: Any) -> None:
    lanes.store(array, row * WIDTH, lanes.where(chosen, value, lanes.row(array, row)))
