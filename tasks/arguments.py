"""Check what an environment is given."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from vigen import names
from vigen.difficulty_presets.factors import select_levels
from vigen.difficulty_presets.schema import EVERY_TASK, Level
from vigen.errors import InputError
from vigen.tasks.registry import find_task, tasks_of
from vigen.tasks.spec import TaskSpec

_OPTIONS_OF_MAKE = ("level", "factor", "intensity", "variant", "assets", "action_repeat", "camera")


def find_level(
    suite: str,
    level: str | Path | Level | None,
    factor: str | None,
    intensity: float | None,
    videos: str | Path | None = None,
) -> Level:
    """Return the one level that the arguments of `vigen.make` describe.

    With no level, factor or intensity, it is `train`. `videos` is a folder of background clips.
    """
    if level is None and factor is None and intensity is None:
        level = "train"
    [found] = select_levels(suite, _as_list(level), _as_list(factor), _as_list(intensity), videos)
    check_task_names(found)
    # The Distracting Control Suite plays DAVIS videos. Without footage, the asset pack's stand in.
    if found.source == "dcs" and not (found.footage or isinstance(level, Level)):
        warnings.warn(
            "Distracting Control plays the pack's clips. For DAVIS, give videos=DIR.", stacklevel=2
        )
    return found


def check_task_names(level: Level) -> None:
    """Raise InputError if a level has a setting for a task name that its suite lacks.

    Such a setting would silently do nothing. Levels name a task by `TaskSpec.scene`, the
    simulator's name for it, so another spelling is refused too.
    """
    known = [EVERY_TASK, *(task.scene for task in tasks_of(level.suite))]
    mappings: dict[str, Mapping[str, object]] = {
        "action_repeat": level.action_repeat,
        "texture.scenes": level.texture.scenes if level.texture else {},
        "camera.shift": level.camera.shift if level.camera else {},
        "background.floor_alpha": level.background.floor_alpha if level.background else {},
    }
    for field, by_task in mappings.items():
        for name in by_task:
            if name in known:
                continue
            try:
                spelling = find_task(name, level.suite).scene
            except InputError as error:
                raise InputError(f"Level '{level.name}', {field}: {error}") from None
            raise InputError(f"Level '{level.name}', {field}: write '{name}' as '{spelling}'.")


def episode_option(options: Mapping[str, Any] | None, default: int) -> int:
    """Return the episode that `reset`'s options ask for, and refuse any other option."""
    options = options or {}
    unknown = [str(name) for name in options if name != "episode"]
    if unknown:
        message = f"reset() has no option '{unknown[0]}', only 'episode'."
        nearest = names.nearest(unknown[0], ["episode", *_OPTIONS_OF_MAKE])
        if nearest in _OPTIONS_OF_MAKE:
            message += f" Pass {nearest}= to vigen.make."
        raise InputError(message)
    return checked_int("episode", options.get("episode"), default, low=0)


def find_variant(level: Level, variant: str | None) -> str:
    """Return the level's spelling of `variant`, or by default its first variant.

    A variant is one of the level's robot arms, roads or weathers.
    """
    if not variant:
        return level.variants[0]
    kind = f"variant of '{level.name}':"
    return names.resolve(variant, filter(None, level.variants), kind, level.variant_aliases)


def checked_int(name: str, given: Any, default: int, low: int, high: int = 2**32 - 1) -> int:
    """Return the argument `name` as an integer from `low` to `high`. None gives `default`."""
    value = default if given is None else given
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def checked_action(task: TaskSpec, action: Any) -> np.ndarray:
    """Return the action clipped to [-1, 1]. Refuse a wrong shape, a NaN or an infinity."""
    action = np.asarray(action, np.float64)
    if action.shape != (task.action_size,) or not np.isfinite(action).all():
        raise InputError(f"{task.id} takes {task.action_size} finite actions, not {action}.")
    return np.clip(action, -1, 1)


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else [value]
