"""Import MuJoCo whatever `MUJOCO_GL` holds. Every module here takes `mujoco` from this one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

__all__ = ["mujoco", "without_opengl"]


@contextmanager
def without_opengl() -> Iterator[None]:
    """Keep the packages imported in this block from loading an OpenGL library."""
    chosen = os.environ.get("MUJOCO_GL")
    os.environ["MUJOCO_GL"] = "disable"
    try:
        yield
    finally:
        if chosen is None:
            del os.environ["MUJOCO_GL"]
        else:
            os.environ["MUJOCO_GL"] = chosen


try:
    import mujoco  # as the user set it up, so that their own rendering keeps working
except Exception:  # a back end that cannot load fails in several ways, and physics needs none
    with without_opengl():
        import mujoco
