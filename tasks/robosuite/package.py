"""Import robosuite without its side effects."""

import runpy
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from vigen.compiled import caching_compiled_code
from vigen.errors import RunError
from vigen.tasks.engine import without_opengl
from vigen.tasks.render.gl_context import new_context


def robosuite_folder() -> Path:
    """Return the folder in which robosuite is installed, without importing it."""
    found = find_spec("robosuite")
    if found is None or found.origin is None:
        raise RunError("robosuite is not installed. Run: pip install robosuite==1.4.0")
    return Path(found.origin).parent


@cache
def import_robosuite() -> Any:
    """Import robosuite. A plain import needs libGL, libEGL and a log file that one user owns."""
    if "robosuite" in sys.modules:
        return sys.modules["robosuite"]
    # Its settings are read while it is imported, so they must be in place before.
    defaults = runpy.run_path(str(robosuite_folder() / "macros.py"))
    settings = _placeholder("robosuite.macros")
    vars(settings).update({name: value for name, value in defaults.items() if name.isupper()})
    vars(settings).update(FILE_LOGGING_LEVEL=None, MUJOCO_GPU_RENDERING=False)
    _placeholder("robosuite.macros_private")  # without this, it warns three times
    try:
        import_module("cv2")
        lacks_opencv = False
    except ImportError:  # OpenCV links libGL; robosuite uses it only for its viewer window
        _placeholder("cv2")
        lacks_opencv = True
    try:
        with without_opengl(), caching_compiled_code():  # its helpers need a writable cache too
            robosuite: Any = import_module("robosuite")
    finally:
        if lacks_opencv:
            del sys.modules["cv2"]
    robosuite.macros = settings
    # The user's own robosuite environments in this process can still render.
    robosuite.utils.binding_utils.GLContext = _context_for_robosuite
    return robosuite


def _placeholder(name: str) -> ModuleType:
    """Register and return an empty module, which any later import of `name` gets."""
    sys.modules[name] = ModuleType(name)
    return sys.modules[name]


def _context_for_robosuite(max_width: int, max_height: int, device_id: int) -> Any:
    return new_context(max_width, max_height)
