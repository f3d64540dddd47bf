"""Every task by name, and the one way to build its environment."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from vigen import names
from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.difficulty_presets.schema import Level

_TASKS: dict[str, TaskSpec] = {}


def register(spec: TaskSpec) -> None:
    _TASKS[spec.id] = spec
    gymnasium.register(_gymnasium_id(spec), "vigen.tasks.env:PixelEnv", kwargs={"task": spec.id})


def suites() -> list[str]:
    return list(dict.fromkeys(spec.suite for spec in _TASKS.values()))


def find_suite(name: str) -> str:
    return names.resolve(name, suites(), "suite")


def tasks_of(suite: str) -> list[TaskSpec]:
    suite = find_suite(suite)
    return [spec for spec in _TASKS.values() if spec.suite == suite]


def find_task(name: str, suite: str | None = None) -> TaskSpec:
    """Look up `suite/task`, or a short name that is unique in `suite` or among all suites."""
    prefix, _, short = name.rpartition("/")
    if prefix and suite and find_suite(prefix) != find_suite(suite):
        raise InputError(f"Task '{name}' is not in suite '{suite}'. Change the task or the suite.")
    suite = prefix or suite
    pool = tasks_of(suite) if suite else list(_TASKS.values())
    short = names.resolve(short, dict.fromkeys(spec.name for spec in pool), "task")
    found = [spec for spec in pool if spec.name == short]
    if len(found) > 1:
        raise InputError(f"Task '{name}' is ambiguous: write {' or '.join(s.id for s in found)}.")
    return found[0]


def make(task: str, level: "str | Path | Level" = "train", **options: Any) -> gymnasium.Env:
    """Build the environment of `task` at `level`, a name or the path of a YAML file.

    Options: `variant`, `renderer`, `assets`, `image_size`, `action_repeat`, `pixels` and
    `render_mode`; see `vigen.tasks.env.PixelEnv`.
    """
    gymnasium_id = _gymnasium_id(find_task(task))
    return gymnasium.make(gymnasium_id, disable_env_checker=True, level=level, **options)


def _gymnasium_id(spec: TaskSpec) -> str:
    # Always v0, so that scripts keep working; the protocol id carries the task's version.
    return f"vigen/{spec.suite}-{spec.name}-v0"


for _name, _action_size in {"door": 7, "lift": 7, "two-arm-peg-in-hole": 12}.items():
    register(
        TaskSpec(
            suite="robosuite",
            name=_name,
            version=1,
            simulation="vigen.tasks.robosuite.simulation:RobosuiteSimulation",
            scene=_name,
            simulators=("mujoco", "robosuite"),
            action_size=_action_size,
            action_repeat=1,
            horizon=500,
            episodes=100,
            camera="agentview",
        )
    )
