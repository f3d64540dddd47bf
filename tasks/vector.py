"""Run many training environments in parallel. Where they can, they share meshes and textures."""

import gc
import sys
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium.vector import AsyncVectorEnv, AutoresetMode, VectorEnv

from vigen.tasks.arguments import checked_int
from vigen.tasks.leaks import make_for_training
from vigen.tasks.render import DEFAULT_RENDERER, find_renderer

_MOST_ENVIRONMENTS = 4096


def make_vec(
    task: str,
    num_envs: int = 1,
    level: str | Path | None = None,
    *,
    autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> VectorEnv:
    """Build a Gymnasium vector environment for training, with a process for each of `num_envs`.

    Whatever the seed, no episode starts from a test's start state. `autoreset_mode` is Gymnasium's.
    `task`, `level` and `options` are those of `vigen.make`.
    """
    count = checked_int("num_envs", num_envs, default=1, low=1, high=_MOST_ENVIRONMENTS)
    first = make_for_training(task, level, **options)
    renderer = find_renderer(options.get("renderer", DEFAULT_RENDERER))
    # A forked process cannot draw with OpenGL, and vigen forks only on Linux.
    if renderer == "gl" or sys.platform != "linux":
        with first:
            build = partial(_identity, first)  # each process unpickles its own
            return AsyncVectorEnv([build] * count, context="spawn", autoreset_mode=autoreset_mode)
    # A fork shares every page that it does not write. So load all that a step needs before it.
    first.get_wrapper_attr("warm_up")()
    gc.freeze()  # or else each process's collector writes to every object
    try:
        build = partial(_identity, first)
        return AsyncVectorEnv([build] * count, context="fork", autoreset_mode=autoreset_mode)
    finally:
        gc.unfreeze()


def _identity(env: Any) -> Any:
    return env
