"""A run's settings: its algorithm's defaults, then its profile's, then what the user gave.

A profile, `paper` or `small`, is a table of hyperparameters by task and algorithm. A run that
trains at a level of DMC-GB or DMC-GB2 also takes that benchmark's action repeat and, in `paper`,
its length. `kind` is always an algorithm's class.
"""

from collections.abc import Mapping
from typing import Any

import pydantic
from pydantic_core import to_jsonable_python

from vigen.baselines.algorithms.hyperparameters import hyperparameters
from vigen.baselines.algorithms.registry import paper_ancestor
from vigen.benchmark.messages import note
from vigen.difficulty_presets.loader import levels_of
from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec

_DMC_GB_STEPS = 500_000  # DMC-GB counts a run's length in agent steps, and DMC-GB2 in frames
_DMC_GB2_FRAMES = 1_000_000


def settings_of(
    kind: Any, task: TaskSpec, profile: str, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return every setting of the algorithm class `kind`, validated."""
    values = {"action_repeat": task.action_repeat, "image_size": task.image_size}
    values |= _recipe_of(kind, task, profile)
    values |= _protocol_of(task, str(given.get("level", "train")), profile)
    values |= given
    fields = kind.Settings.model_fields
    try:
        settings = kind.Settings(**{key: value for key, value in values.items() if key in fields})
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").replace("Input", "it")
        subject = f"{problem['loc'][0]} = {problem['input']}" if problem["loc"] else "the settings"
        raise InputError(f"{kind.name} cannot use {subject}: {reason}.") from None
    if settings.action_repeat > task.horizon:
        raise InputError(f"action_repeat is at most {task.horizon}, an episode of {task.id}.")
    return settings.model_dump(mode="json")  # lists for tuples, as settings.yaml has them


def note_replaced_defaults(
    kind: Any, task: TaskSpec, values: Mapping[str, Any], given: Mapping[str, Any]
) -> None:
    """Tell the user where a profile overrules a default that their own class states."""
    for name, default in _own_defaults(kind).items():
        if name not in given and values[name] != to_jsonable_python(default):
            note(
                f"On {task.id} the profile sets {name} to {values[name]}, not to {kind.name}'s "
                f"default. To keep that, add --set {name}={default}."
            )


def _protocol_of(task: TaskSpec, level_name: str, profile: str) -> dict[str, Any]:
    """Return the action repeat and run length of DMC-GB or DMC-GB2, if the level is theirs."""
    level = levels_of(task.suite).get(level_name)
    if level is None or level.source not in ("dmc-gb", "dmc-gb2"):
        return {}
    repeat = task.action_repeat_at(level)
    if profile != "paper":
        return {"action_repeat": repeat}
    frames = _DMC_GB_STEPS * repeat if level.source == "dmc-gb" else _DMC_GB2_FRAMES
    return {"action_repeat": repeat, "frames": frames}


def _recipe_of(kind: Any, task: TaskSpec, profile: str) -> dict[str, Any]:
    """Return the profile's settings for an algorithm class.

    A subclass takes its parent's, except where it states a default of its own.
    """
    for_all = hyperparameters(profile, task.id, "")  # the rows that hold for every algorithm
    inherited = hyperparameters(profile, task.id, paper_ancestor(kind).name)
    own = _own_defaults(kind)
    return for_all | {name: value for name, value in inherited.items() if name not in own}


def _own_defaults(kind: Any) -> dict[str, Any]:
    """Return the defaults in which a class differs from the shipped algorithm that it extends."""
    fields = kind.Settings.model_fields
    parent_fields = paper_ancestor(kind).Settings.model_fields
    return {
        name: field.default
        for name, field in fields.items()
        if name in parent_fields and field.default != parent_fields[name].default
    }
