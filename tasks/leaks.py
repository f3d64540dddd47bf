"""Keep test conditions out of training, or else warn that the scores will not be zero-shot.

A level is a set of changes to the training scene. Training on one leaks the test if it is a test's
level, or if it uses the same clips, textures or palettes.
"""

import warnings
from pathlib import Path
from typing import Any

import gymnasium

from vigen.difficulty_presets.schema import Level
from vigen.errors import InputError
from vigen.tasks.registry import find_task, make
from vigen.tasks.spec import TaskSpec

_warned: set[str] = set()


def make_for_training(task: str, level: str | Path | None, **options: Any) -> gymnasium.Env:
    """Build an environment that never starts from a test's start state."""
    if find_task(task).needs_server:
        raise InputError(f"{task} needs a server for each environment. Use vigen.make.")
    env = make(task, level, training=True, **options)
    warn_of_test_level(find_task(task), env.get_wrapper_attr("level"))
    return env


def level_leak(task: TaskSpec, level: Level) -> str | None:
    """Return a warning of what training on this level shows of the test, or None if nothing."""
    # Tests draw on the asset pack's files, and on the simulator's own (stock) textures.
    if level.pack_files(task.scene) or level.stock_textures(task.scene):
        shown = "the test's own clips, textures or palettes"
    elif level.factor_names and not (level.custom or level.training):
        # It changes something, and is neither the user's own nor made for training.
        shown = "a test level"
    else:
        return None
    return (
        f"Training on '{level.name}' shows the agent {shown}, so its scores are not zero-shot. "
        "For domain randomization, use the level 'randomized'."
    )


def warn_of_test_level(task: TaskSpec, level: Level) -> None:
    """Say once, if it is so, that training on this level shows something of the test."""
    message = level_leak(task, level)
    if message and message not in _warned:
        _warned.add(message)
        warnings.warn(message, stacklevel=3)
