"""Check what an environment is given."""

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
    suite: str, level: str | Path | Level | None, factor: str | None, intensity: float | None
) -> Level:
    chosen = map(_as_list, (level, factor, intensity))
    [found] = select_levels(suite, *chosen) or select_levels(suite, ["train"], [], [])
    check_task_names(found)
    return found


def check_task_names(level: Level) -> None:
    """Refuse a setting for a task that the suite lacks, which no task would get."""
    known = [EVERY_TASK, *(task.scene for task in tasks_of(level.suite))]
    scenes = level.texture.scenes if level.texture else {}
    for field, by_task in (("action_repeat", level.action_repeat), ("texture.scenes", scenes)):
        for name in (name for name in by_task if name not in known):
            try:
                spelling = find_task(name, level.suite).scene
            except InputError as error:
                raise InputError(f"Level '{level.name}', {field}: {error}") from None
            raise InputError(f"Level '{level.name}', {field}: write '{name}' as '{spelling}'.")


def episode_option(options: Mapping[str, Any] | None, default: int) -> int:
    """The episode that `reset`'s options ask for. Any other option would go unheeded."""
    for name in (str(name) for name in options or () if name != "episode"):
        nearest = names.nearest(name, ["episode", *_OPTIONS_OF_MAKE])
        advice = f"Pass {nearest}= to vigen.make." if nearest in _OPTIONS_OF_MAKE else ""
        raise InputError(f"reset() has no option '{name}', only 'episode'. {advice}".strip())
    return whole("episode", (options or {}).get("episode"), default, 0)


def find_variant(level: Level, variant: str | None) -> str:
    if not variant:
        return level.variants[0]
    kind = f"variant of '{level.name}':"
    return names.resolve(variant, filter(None, level.variants), kind, level.variant_aliases)


def whole(name: str, given: Any, default: int, low: int, high: int = 2**32 - 1) -> int:
    value = default if given is None else given
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}.")
    return int(value)


def checked_action(task: TaskSpec, action: Any) -> np.ndarray:
    action = np.asarray(action, np.float64)
    if action.shape != (task.action_size,) or not np.isfinite(action).all():
        raise InputError(f"{task.id} takes {task.action_size} finite actions, not {action}.")
    return np.clip(action, -1, 1)


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else [value]
