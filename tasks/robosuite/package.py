"""Import robosuite without its side effects."""

import sys
import types
from functools import cache
from importlib import import_module
from typing import Any

from vigen.tasks.compiled import caching_compiled_code
from vigen.tasks.engine import without_opengl
from vigen.tasks.render.gl_context import new_context


@cache
def import_robosuite() -> Any:
    """A plain import needs libGL and libEGL, and a log file in /tmp that one user owns."""
    if "robosuite" in sys.modules:
        return sys.modules["robosuite"]
    settings = types.ModuleType("robosuite.macros_private")  # robosuite's hook for settings
    vars(settings).update(FILE_LOGGING_LEVEL=None, MUJOCO_GPU_RENDERING=False)
    sys.modules[settings.__name__] = settings
    try:
        import_module("cv2")
        lacks_opencv = False
    except ImportError:  # OpenCV links libGL; robosuite uses it only for its viewer window
        sys.modules["cv2"] = types.ModuleType("cv2")
        lacks_opencv = True
    try:
        with without_opengl(), caching_compiled_code():  # its helpers need a writable cache too
            robosuite = import_module("robosuite")
    finally:
        if lacks_opencv:
            del sys.modules["cv2"]
    # The user's own robosuite environments in this process can still render.
    robosuite.utils.binding_utils.GLContext = lambda max_width, max_height, device_id: new_context(
        max_width, max_height
    )
    return robosuite
