"""Every task by name, and the one way to build its environment.

A task's id is `suite/name`, such as `dmc/walker-walk`, and a suite is a family of tasks. A wrapped
task is one that adapts an existing Gymnasium environment. A plug-in is an installed package with an
entry point in `PLUGIN_GROUP`; it is loaded at the first look-up, and may register tasks.
"""

import re
from dataclasses import replace
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium

from vigen import names
from vigen.errors import InputError, UnknownName
from vigen.log import log
from vigen.tasks.catalog import shipped_tasks
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.difficulty_presets.schema import Level

PLUGIN_GROUP = "vigen.plugins"
_SUITE_ALIASES = {"dm-control": "dmc", "dmc-gb": "dmc", "unitree": "locomotion", "gymnasium": "gym"}
# These suites count only where they are named. So `all` leaves them out, and a short name such as
# `hammer` never means one of their tasks.
SUITES_BY_NAME = {"gym": "vigen.tasks.wrapped.gym", "metaworld": "vigen.tasks.wrapped.metaworld"}
_TASKS: dict[str, TaskSpec] = {}
_plugins_loaded = False
_plugins_loading = False


def register(spec: TaskSpec) -> None:
    """Add or replace a task, here and in Gymnasium's registry."""
    _check_gymnasium_id_is_free(spec)
    _TASKS[spec.id] = spec
    if spec.wrapped:
        from vigen.difficulty_presets.loader import give_levels_of_wrapped_tasks

        give_levels_of_wrapped_tasks(spec.suite)
    # A task that needs a server, as CARLA's does, names a whole environment of its own.
    environment = spec.simulation if spec.needs_server else "vigen.tasks.env:PixelEnv"
    gymnasium.registry.pop(_gymnasium_id(spec), None)  # Gymnasium warns when an id is replaced
    gymnasium.register(_gymnasium_id(spec), environment, kwargs={"task": spec.id})


def _check_gymnasium_id_is_free(spec: TaskSpec) -> None:
    """Refuse `a-b/c` beside `a/b-c`. They share a Gymnasium id, so `make` would mix them up."""
    for other in _TASKS.values():
        if other.id != spec.id and _gymnasium_id(other) == _gymnasium_id(spec):
            raise InputError(f"{spec.id} is too like {other.id}. Give yours another name.")


def register_task(spec: TaskSpec) -> None:
    """Add a user's task, unless another has its id. In our suites it stays out of the score."""
    check_spelling(spec.suite, spec.name)
    if spec.suite in _our_suites():
        spec = replace(spec, in_default_set=False)
    # Ids that differ only in case and separators count as the same.
    by_folded_id = {names.fold(known.id): known for known in _TASKS.values()}
    taken = by_folded_id.get(names.fold(spec.id))
    if taken is None:
        register(spec)
    elif taken != spec:
        raise InputError(f"There is a task {taken.id} already. Give yours another name.")


def check_spelling(suite: str, task: str) -> None:
    for name in (suite, task):
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
            raise InputError(f"Write '{name}' in lower-case letters, digits and hyphens.")


def check_suite_is_not_ours(suite: str) -> None:
    if names.fold(suite) in map(names.fold, [*_our_suites(), *_SUITE_ALIASES, "all"]):
        raise InputError(f"vigen has a suite '{suite}' of its own. Name a new one, such as 'mine'.")


def _our_suites() -> set[str]:
    return {spec.suite for spec in shipped_tasks()} | set(SUITES_BY_NAME)


def suites() -> list[str]:
    """Return every suite but those of `SUITES_BY_NAME`."""
    return list(dict.fromkeys(spec.suite for spec in all_tasks()))


def local_suites() -> list[str]:
    """Return the suites that run with no server."""
    return list(dict.fromkeys(spec.suite for spec in all_tasks() if not spec.needs_server))


def find_suite(name: str) -> str:
    return names.resolve(name, [*suites(), *SUITES_BY_NAME], "suite", _SUITE_ALIASES)


def all_tasks() -> list[TaskSpec]:
    """Return the tasks of `suites()`."""
    _load_plugins()
    return [spec for spec in _TASKS.values() if spec.suite not in SUITES_BY_NAME]


def tasks_of(suite: str) -> list[TaskSpec]:
    suite = find_suite(suite)
    if suite in SUITES_BY_NAME:
        _register_listed_tasks(suite)
    return [spec for spec in _TASKS.values() if spec.suite == suite]


def _register_listed_tasks(suite: str) -> None:
    """Register the tasks of a suite in `SUITES_BY_NAME`, unless that is done already."""
    if any(spec.suite == suite and spec.wrapped for spec in _TASKS.values()):
        return
    for spec in import_module(SUITES_BY_NAME[suite]).listed_tasks():
        register(spec)


def ensure_registered(spec: TaskSpec) -> None:
    """Register a task that another process has sent, and may have added at run time."""
    _load_plugins()
    if spec.suite in SUITES_BY_NAME:
        _register_listed_tasks(spec.suite)
    if _TASKS.get(spec.id) != spec:
        register(spec)


def default_tasks(suite: str) -> list[TaskSpec]:
    """Return the tasks whose mean is the suite's score. If none is marked so, all count."""
    return [spec for spec in tasks_of(suite) if spec.in_default_set] or tasks_of(suite)


def find_task(name: str, suite: str | None = None) -> TaskSpec:
    """Look up `suite/task`, or a short name in `suite` or else in the first suite that has it."""
    prefix, _, short = name.rpartition("/")
    if prefix and suite and find_suite(prefix) != find_suite(suite):
        raise InputError(f"Task '{name}' is not in suite '{suite}'. Change the task or the suite.")
    suite = prefix or suite
    candidates = tasks_of(suite) if suite else all_tasks()
    aliases = {alias: spec.name for spec in candidates for alias in spec.aliases}
    try:
        short = names.resolve(
            short, dict.fromkeys(spec.name for spec in candidates), "task", aliases
        )
    except UnknownName:
        if suite and find_suite(suite) == "gym":
            unlisted = _register_unlisted_gym_task(short)
            if unlisted:
                return unlisted
        raise
    # The first wins, so that `door` is Robosuite's and not Adroit's.
    return next(spec for spec in candidates if spec.name == short)


def _register_unlisted_gym_task(name: str) -> TaskSpec | None:
    """Make a task of a Gymnasium id that the suite gym does not list, if there is such an id."""
    spec = import_module(SUITES_BY_NAME["gym"]).unlisted_task(name)
    if spec:
        register(spec)
    return spec


def make(task: str, level: "str | Path | Level | None" = None, **options: Any) -> gymnasium.Env:
    """Build the environment of `task` at `level`, a name or the path of a YAML file.

    Options: `factor`, `intensity`, `variant`, `renderer`, `assets`, `image_size`, `action_repeat`,
    `frame_stack`, `modalities`, `cameras`, `videos`, `training`, `pixels`, `render_mode` and the
    task's own; see `vigen.tasks.env.PixelEnv`. For CARLA, also `carla`, `carla_root` and
    `reload`; see `vigen.tasks.carla.env.CarlaEnv`.
    """
    gymnasium_id = _gymnasium_id(find_task(task))
    return gymnasium.make(gymnasium_id, disable_env_checker=True, level=level, **options)


def _gymnasium_id(spec: TaskSpec) -> str:
    # Always v0, so that scripts keep working; the protocol id carries the task's version.
    return f"vigen/{spec.suite}-{spec.name}-v0"


def _load_plugins() -> None:
    global _plugins_loaded, _plugins_loading
    if _plugins_loaded:
        return
    _plugins_loaded = True  # first, since a plug-in may look tasks up
    _plugins_loading = True
    for plugin in sorted(metadata.entry_points(group=PLUGIN_GROUP), key=lambda p: p.name):
        try:
            loaded = plugin.load()
            if callable(loaded):
                loaded()
        except Exception as error:  # another package's fault must not stop our own tasks
            log.warning(
                f"vigen: plug-in '{plugin.name}' ({plugin.value}) failed to load: {error}. "
                "Repair or uninstall its package.",
            )
    _plugins_loading = False


def is_loading_plugins() -> bool:
    return _plugins_loading


for _spec in shipped_tasks():
    register(_spec)
