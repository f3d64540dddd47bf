"""The flags that choose what a benchmark measures."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError
from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.difficulty_presets.schema import Level


def add_selection(add: Flags, tasks: Sequence[str] = (), levels: list[str] | None = None) -> None:
    """Add the flags that `selected` reads. `tasks` only names the defaults in the help."""
    add("--task T...", f"(default: {' '.join(tasks) or 'all'})")
    add("--level L", "" if levels else "(default: all)", nargs="+", default=levels)
    add.shared("--suite", "--assets")


def selected(
    args: argparse.Namespace, default_tasks: Sequence[str] = ()
) -> list[tuple[TaskSpec, "Level", str]]:
    """Return each task, level and variant that the flags ask for.

    Unless tasks are named, a level is measured in those suites that have it.
    """
    from vigen.difficulty_presets.loader import levels_of, load_level
    from vigen.tasks.identity import describe

    cases = []
    found = set()
    refusals: dict[str, InputError] = {}
    for task in _tasks(args, default_tasks):
        if task.needs_server:
            raise InputError(f"{task.id} is drawn by its server. Name a MuJoCo suite or task.")
        for name in args.level or levels_of(task.suite):
            try:
                level = load_level(task.suite, name)
            except InputError as refusal:
                if args.task:
                    raise
                refusals.setdefault(name, refusal)
                continue
            describe(task, level, "gl", args.assets)  # fails now if the level or OpenGL cannot run
            found.add(name)
            cases += [(task, level, variant) for variant in level.variants]
    for name in refusals:
        if name not in found:
            raise refusals[name]
    return cases


def _tasks(args: argparse.Namespace, defaults: Sequence[str]) -> list[TaskSpec]:
    """Return the named tasks, or else the suite's among the defaults, or else all the suite's."""
    if args.task:
        return [registry.find_task(name, args.suite) for name in args.task]
    local = [task for task in registry.all_tasks() if not task.needs_server]
    pool = registry.tasks_of(args.suite) if args.suite else local
    return [task for task in pool if task.id in defaults] or pool
