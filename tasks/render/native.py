"""MuJoCo's geoms, lights and cameras as arrays of records over its own memory.

Reading them in place is a hundred times faster than through Python objects.
"""

import ctypes
from typing import Any

import numpy as np

from vigen.tasks.engine import mujoco

SPOT = int(mujoco.mjtLightType.mjLIGHT_SPOT)
DIRECTIONAL = int(mujoco.mjtLightType.mjLIGHT_DIRECTIONAL)
GEOM = np.dtype(  # mjvGeom
    [(name, "i4") for name in ("type", "dataid", "objtype", "objid", "category", "matid")]
    + [("texcoord", "i4"), ("segid", "i4"), ("size", "f4", 3), ("pos", "f4", 3)]
    + [("mat", "f4", (3, 3)), ("rgba", "f4", 4)]
    + [(name, "f4") for name in ("emission", "specular", "shininess", "reflectance")]
    + [("label", "u1", 100), ("camdist", "f4"), ("modelrbound", "f4"), ("transparent", "u1")],
    align=True,
)
LIGHT = np.dtype(  # mjvLight
    [("id", "i4"), ("pos", "f4", 3), ("dir", "f4", 3), ("type", "i4"), ("texid", "i4")]
    + [("attenuation", "f4", 3), ("cutoff", "f4"), ("exponent", "f4")]
    + [(name, "f4", 3) for name in ("ambient", "diffuse", "specular")]
    + [("headlight", "u1"), ("castshadow", "u1")]
    + [(name, "f4") for name in ("bulbradius", "intensity", "range")],
    align=True,
)
CAMERA = np.dtype(  # mjvGLCamera
    [(name, "f4", 3) for name in ("pos", "forward", "up")]
    + [(name, "f4") for name in ("centre", "width", "bottom", "top", "near", "far")]
    + [("orthographic", "i4")],
    align=True,
)


def records(structs: Any, dtype: np.dtype) -> np.ndarray:
    """Return a scene's geoms, lights or cameras as an array that shares their memory.

    The array is valid for as long as the scene that holds `structs`.
    """
    # The bindings do not give a structure's address, but they do give that of its `pos`.
    first = structs[0].pos.ctypes.data
    second = structs[1].pos.ctypes.data
    assert second - first == dtype.itemsize, "MuJoCo's structures have changed"
    memory: Any = ctypes.c_char * (len(structs) * dtype.itemsize)
    pos_offset = dict(dtype.fields or {})["pos"][1]
    return np.frombuffer(memory.from_address(first - pos_offset), dtype)
