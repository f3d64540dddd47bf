"""Start a layer with its static instances, which are kept while they and the view stand still.

With a fixed camera, the floor, the walls and the sky are rasterised once. Each later frame copies
that layer and draws only the moving instances over it. That changes speed, never pixels.

The package's docstring defines layer, face, instance and mirror. A layer's faces are numbered from
1 as they are drawn, so its "last face" is also their count. `view` is a `projection.PROJECTION`
record, and `work` an `assembly.WORKSPACE`.
"""

from typing import Any, NamedTuple

import numpy as np

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import WIDTH
from vigen.tasks.render.portable import kept_shading, visibility
from vigen.tasks.render.portable.draw_list import INSTANCE
from vigen.tasks.render.portable.kept_shading import KeptShading, new_kept_shading
from vigen.tasks.render.portable.packets import covered
from vigen.tasks.render.portable.shapes import ATTRIBUTES, NORMAL
from vigen.tasks.render.portable.visibility import NOTHING, SAMPLES, Layer, Selection

# Functions return these two in place of the number of a last face.
UNSEEN = -1  # no sample shows the mirror
_MOVING = -1  # the view has moved since the last frame, so no layer is kept
_WORDS = INSTANCE.itemsize // 8  # instances are compared as 64-bit words
_UPWARD = NORMAL.start + 2  # the attribute that holds a normal's z
# The last frame's view, and the kept layer's number of instances and last face.
_STATE = np.dtype([("matrix", "f8", (4, 4)), ("instances", "i8"), ("last", "i8")])


class Backdrop(NamedTuple):
    """The static instances as one view last saw them, and what is needed to notice a change."""

    layer: Layer
    drawn: np.ndarray  # (instance, word): a copy of each instance in the layer; 0 for the others
    state: np.ndarray  # one `_STATE` record
    shading: KeptShading


def new_backdrop(width: int, height: int, instances: int, faces: int) -> Backdrop:
    words = np.zeros((instances, _WORDS), np.int64)
    return Backdrop(
        layer=visibility.new_layer(width, height, faces),
        drawn=words,
        state=np.zeros(1, _STATE),
        shading=new_kept_shading(SAMPLES * width * height, instances),
    )


@inlined
def last_face(kept: Backdrop) -> int:
    """Return the last face of the kept layer, or NOTHING if none is kept."""
    return max(kept.state[0].last, NOTHING)


@stage
def lay(layer: Layer, kept: Backdrop, selection: Selection, view: Any, work: Any) -> int:
    """Start `layer` with the selected static instances, and return its last face."""
    last = _update(kept, selection, view, work)
    if last == _MOVING:
        visibility.clear(layer, 0.0)
        return visibility.rasterize(layer, NOTHING, selection, view, work)
    lanes.copy(kept.layer.depth, layer.depth, layer.depth.size)
    lanes.copy(kept.layer.seen, layer.seen, layer.seen.size)
    lanes.copy(kept.layer.faces, layer.faces, 2 * (last + 1))
    return last


@stage
def lay_behind(
    layer: Layer,
    kept: Backdrop,
    selection: Selection,
    view: Any,
    work: Any,
    packets: np.ndarray,
    mirror: int,
) -> int:
    """Start the mirror's layer as `lay` does, but only at the samples where the mirror shows.

    The mirror is instance number `mirror`, and is looked for in `packets`, the fragments that the
    camera sees directly. All other samples get an infinite depth, which blocks them as a stencil
    would. Return the last face, or UNSEEN if the mirror does not show.
    """
    last = _update(kept, selection, view, work)
    shows = False
    width = layer.depth.shape[1]
    visibility.clear(layer, np.inf)
    for packet in packets:
        if packet.instance != mirror:
            continue
        # Read the z of each triangle's first normal. `selection[0]` is the geometry.
        offsets = lanes.cast(lanes.row(packet.triangle, 0), np.int64) * (3 * ATTRIBUTES)
        tops = lanes.bits(lanes.gather(selection[0].triangles, _UPWARD, offsets) > 0)
        shows |= tops != 0  # of a box, only the top face reflects
        for lane in range(WIDTH):
            at = (packet.y[lane] * width + packet.x[lane]) * SAMPLES
            # The product is 0 for a fragment that is not of the top, which avoids a branch.
            through = covered(packet.samples[lane] * (tops >> lane & 1))
            if last == _MOVING:
                lanes.store_where(layer.depth, at, through, np.float32(0))
            else:
                lanes.store_where(
                    layer.depth, at, through, lanes.load(kept.layer.depth, at, SAMPLES)
                )
                lanes.store_where(layer.seen, at, through, lanes.load(kept.layer.seen, at, SAMPLES))
    if not shows:
        return UNSEEN
    if last == _MOVING:
        return visibility.rasterize(layer, NOTHING, selection, view, work)
    lanes.copy(kept.layer.faces, layer.faces, 2 * (last + 1))
    return last


@stage
def _update(kept: Backdrop, selection: Selection, view: Any, work: Any) -> int:
    """Redraw the kept layer if the static instances have changed, and return its last face.

    Return _MOVING if the view differs from the last frame's, since a layer that is used only once
    is not worth keeping.
    """
    _, instances, chosen = selection
    state = kept.state[0]
    moved = False
    for row in range(4):
        for column in range(4):
            moved |= state.matrix[row, column] != view.matrix[row, column]
            state.matrix[row, column] = view.matrix[row, column]
    if moved:
        state.last = _MOVING
        return _MOVING
    changed = state.last == _MOVING or state.instances != len(instances)
    for number in range(len(instances)):
        words = instances[number : number + 1].view(np.int64)
        drawn = kept.drawn[number]
        for k in range(_WORDS):
            word = words[k] if chosen[number] else 0
            changed |= drawn[k] != word
            drawn[k] = word
    if changed:
        kept_shading.forget(kept.shading)
        visibility.clear(kept.layer, 0.0)
        last = visibility.rasterize(kept.layer, NOTHING, selection, view, work)
        state.instances, state.last = len(instances), last
    return state.last
