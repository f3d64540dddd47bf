"""The memory that a frame needs only while it is drawn.

A thread's renderers share it, so that it is still in the processor's cache when the next draws.
An instance is a shape placed in the scene, a face is one of its triangles, and a fragment is a
face's share of one pixel. The package's docstring defines these, and layer, mirror and packet.
"""

import threading
import weakref
from typing import NamedTuple

import numpy as np

from vigen.lanes import aligned
from vigen.tasks.render.portable.assembly import WORKSPACE
from vigen.tasks.render.portable.framebuffer import new_framebuffer
from vigen.tasks.render.portable.lighting import LIGHT, MAX_LIGHTS
from vigen.tasks.render.portable.packets import Sorter, new_sorter
from vigen.tasks.render.portable.projection import PROJECTION
from vigen.tasks.render.portable.shadows import Receivers, new_receivers
from vigen.tasks.render.portable.visibility import SAMPLES, Layer, new_layer

_thread = threading.local()


class Buffers(NamedTuple):
    """Every array that the passes work in. They allocate nothing themselves."""

    views: np.ndarray  # the projections of the camera, the mirror and the current light
    lights: np.ndarray  # `lighting.LIGHT` records
    chosen: np.ndarray  # by instance: whether to draw it now
    order: np.ndarray  # the transparent instances, in the order of blending
    work: np.ndarray  # one `assembly.WORKSPACE` record
    front: Layer  # the opaque faces that the camera sees directly
    behind: Layer  # those that it sees in the mirror
    # One transparent instance at a time. It also serves to find the faces that are hidden behind
    # another at the very same depth (see `coplanar_faces` in `render.View`).
    glass: Layer
    sorter: Sorter  # for sorting fragments into packets
    receivers: Receivers  # the points on which a shadow may fall
    samples: np.ndarray  # the framebuffer
    image: np.ndarray  # a second one, for the mirror's image


class Scratch:
    """The buffers for one size of picture, and how many instances and faces they have room for.

    They are sized for the worst case. Pages that are never written cost no memory.
    """

    def __init__(self, width: int, height: int, instances: int, faces: int) -> None:
        self.size = width, height
        self.instances = instances
        self.faces = faces
        fragments = SAMPLES * width * height
        self.buffers = Buffers(
            views=np.zeros(3, PROJECTION),
            lights=np.zeros(MAX_LIGHTS, LIGHT),
            chosen=np.zeros(instances, bool),
            order=np.zeros(2 * instances, np.int64),  # MuJoCo blends each one twice
            work=aligned(1, WORKSPACE),
            front=new_layer(width, height, faces),
            behind=new_layer(width, height, faces),
            glass=new_layer(width, height, faces),
            sorter=new_sorter(fragments, instances, faces),
            receivers=new_receivers(fragments),
            samples=new_framebuffer(width, height),
            image=new_framebuffer(width, height),
        )

    def fits(self, width: int, height: int, instances: int, faces: int) -> bool:
        return self.size == (width, height) and self.instances >= instances and self.faces >= faces


def scratch_for(width: int, height: int, instances: int, faces: int) -> Scratch:
    """Return this thread's scratch memory, or new memory if that does not fit.

    The thread holds it only weakly, so it is freed with the last renderer that uses it.
    """
    kept: Scratch | None = _thread.scratch() if hasattr(_thread, "scratch") else None
    if kept is None or not kept.fits(width, height, instances, faces):
        kept = Scratch(width, height, instances, faces)
        _thread.scratch = weakref.ref(kept)
    return kept
