"""Keep a backdrop's shaded fragments while its lights and textures stay as they are.

No fragment's colour depends on another fragment, so this changes speed, never pixels.

A backdrop is the static part of the scene, which `backdrop` keeps between frames. The package's
docstring defines fragment, packet, face and layer. `light_mask` has a bit for each light that
shines, and `strength` is 1, or the reflectance for the mirror's image.
"""

from typing import NamedTuple

import numpy as np

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import WIDTH
from vigen.tasks.render.portable.lighting import LIGHT, MAX_LIGHTS
from vigen.tasks.render.portable.packets import PACKET, VERTICES, Fragments, new_fragments
from vigen.tasks.render.portable.visibility import NOTHING, SAMPLES, Layer

NOT_SHADED = -1
# Lights are compared as 64-bit words, and packets and vertices are copied as 32-bit words.
_LIGHT_WORDS = LIGHT.itemsize // 8
_PACKET_WORDS, _VERTICES_WORDS = PACKET.itemsize // 4, VERTICES.itemsize // 4
_STATE = np.dtype(
    [
        ("lights", "i8", (MAX_LIGHTS, _LIGHT_WORDS)),  # the words of each; 0 if it is switched off
        ("strength", "f8"),
        ("texture_changes", "i8"),
        ("packets", "i8"),  # how many packets of `KeptShading.room` are filled, or NOT_SHADED
        ("vertices", "i8"),  # and how many of its records of vertices
    ]
)


class KeptShading(NamedTuple):
    """A backdrop's shaded fragments, and the lights and textures under which they were shaded."""

    room: Fragments  # arrays of the greatest size needed; `state` says how much of them is filled
    state: np.ndarray  # one `_STATE` record


def new_kept_shading(fragments: int, instances: int) -> KeptShading:
    state = np.zeros(1, _STATE)
    state["packets"] = NOT_SHADED
    return KeptShading(new_fragments(fragments, instances), state)


@inlined
def forget(kept: KeptShading) -> None:
    """Mark the kept colours as stale, so that the backdrop is shaded again before they are used."""
    kept.state[0].packets = NOT_SHADED


@stage
def is_lit_as_before(
    kept: KeptShading, lights: np.ndarray, light_mask: int, strength: float, texture_changes: int
) -> bool:
    """Return whether the lights and textures are as in the last frame, and note them for the next.

    If they have changed, the kept colours are forgotten.
    """
    state = kept.state[0]
    words = lights.view(np.int64)
    same = state.strength == strength and state.texture_changes == texture_changes
    state.strength, state.texture_changes = strength, texture_changes
    for light in range(MAX_LIGHTS):
        for k in range(_LIGHT_WORDS):
            word = words[light * _LIGHT_WORDS + k] if light_mask >> light & 1 else 0
            same &= state.lights[light, k] == word
            state.lights[light, k] = word
    if not same:
        forget(kept)
    return same


@stage
def append_visible(
    kept: KeptShading, layer: Layer, last_kept: int, fresh: Fragments, room: Fragments
) -> Fragments:
    """Return the `fresh` fragments, which begin `room`, followed by the kept ones that still show.

    The layer's faces up to `last_kept` are those that the kept fragments were made from. A kept
    fragment loses the samples at which a later face, of a moving instance, now hides it.
    """
    state = kept.state[0]
    count = len(fresh.packets)
    first_record = len(fresh.vertices)
    vertices = room.vertices[first_record:].view(np.int32)
    lanes.copy(kept.room.vertices.view(np.int32), vertices, state.vertices * _VERTICES_WORDS)
    source, target = kept.room.packets.view(np.int32), room.packets.view(np.int32)
    for number in range(state.packets):
        packet = kept.room.packets[number]
        copy = room.packets[count]
        shows = 0
        for k in range(0, _PACKET_WORDS, WIDTH):
            words = lanes.load(source, number * _PACKET_WORDS + k, WIDTH)
            lanes.store(target, count * _PACKET_WORDS + k, words)
        for lane in range(WIDTH):
            at = (packet.y[lane] * layer.seen.shape[1] + packet.x[lane]) * SAMPLES
            faces = lanes.load(layer.seen, at, SAMPLES)
            samples = packet.samples[lane] & lanes.bits((faces != NOTHING) & (faces <= last_kept))
            copy.samples[lane] = samples
            shows |= samples
        # The kept vertices now follow the fresh ones.
        for corner in range(3):
            places = lanes.row(packet.corners, corner) + first_record * WIDTH
            lanes.store(copy.corners, corner * WIDTH, places)
        count += shows != 0  # without a branch: the next packet overwrites one that is all hidden
    return Fragments(room.packets[:count], room.vertices[: first_record + state.vertices])
