"""Find a headless OpenGL back end that works, and keep one context for the process."""

import atexit
import os
import subprocess
import sys
from functools import cache
from importlib import import_module
from typing import Any

from vigen.errors import RunError

_BACKENDS = {"linux": ("egl", "osmesa"), "darwin": ("cgl",)}.get(sys.platform, ("glfw",))
# A program that tries one back end, and prints its driver's name and version if it works.
_PROBE = """
import mujoco
from OpenGL import GL
context = mujoco.GLContext(16, 16)
context.make_current()
mujoco.MjrContext(mujoco.MjModel.from_xml_string("<mujoco/>"), 50).free()
print(GL.glGetString(GL.GL_RENDERER).decode(), GL.glGetString(GL.GL_VERSION).decode(), sep=", ")
"""
_PROBE_SECONDS = 120


def backend() -> str:
    """Return the name of the back end that works here, as `MUJOCO_GL` spells it."""
    return _working_backend()[0]


def driver() -> str:
    """Return the name and version that the OpenGL driver reports."""
    return _working_backend()[1]


def make_current() -> None:
    """Select the process's context. Freeing MuJoCo's objects in another would corrupt that one."""
    _context().make_current()


def new_context(width: int, height: int) -> Any:
    """Return a new OpenGL context of the back end that works here."""
    variables = _variables(backend())
    # This holds unless the environment already has each of these variables, with that value.
    if not variables.items() <= os.environ.items():
        # PyOpenGL keeps the first platform that it was asked for, even one that does not work.
        for name in [name for name in sys.modules if name.partition(".")[0] == "OpenGL"]:
            del sys.modules[name]
        os.environ.update(variables)
    return import_module(f"mujoco.{backend()}").GLContext(width, height)


@cache
def _context() -> Any:
    context = new_context(16, 16)  # any size will do: MuJoCo draws into buffers of its own
    # At exit its destructor would call `free`, find its module gone, and print a traceback. So
    # `free` is replaced just before then by a function that does nothing.
    atexit.register(setattr, context, "free", lambda: None)
    return context


def _variables(backend: str) -> dict[str, str]:
    """Return the environment variables that point PyOpenGL at a back end."""
    return {"PYOPENGL_PLATFORM": backend if backend in ("egl", "osmesa") else ""}


@cache
def _working_backend() -> tuple[str, str]:
    """Return the first back end that works, and its driver. The one in `MUJOCO_GL` is tried first.

    Each is tried in a process of its own: a failed one can crash, and PyOpenGL loads only one.
    """
    asked = os.environ.get("MUJOCO_GL", "").strip().lower()
    first = [asked] if asked in ("egl", "osmesa", "cgl", "glfw") else []
    candidates = list(dict.fromkeys([*first, *_BACKENDS]))
    for backend in candidates:
        environment = {**os.environ, **_variables(backend), "MUJOCO_GL": backend}
        try:
            probe = subprocess.run(
                [sys.executable, "-P", "-c", _PROBE],
                env=environment,
                capture_output=True,
                text=True,
                timeout=_PROBE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            continue
        if probe.returncode == 0 and probe.stdout.strip():
            return backend, probe.stdout.strip().splitlines()[-1]
    raise RunError(
        f"No OpenGL back end works here (tried {', '.join(candidates)}). Use --renderer portable, "
        "or on Debian and Ubuntu run: sudo apt-get install libegl1 libegl-mesa0 libgl1 "
        "libgl1-mesa-dri"
    )
