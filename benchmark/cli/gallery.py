"""`vigen gallery`: contact sheets and animations of what agents see.

A sheet is one image of many frames. Its plan lists the tasks and levels that it shows.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError
from vigen.files import write_atomically
from vigen.log import log
from vigen.progress import tracked
from vigen.tasks import registry
from vigen.tasks.render import find_renderer
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.difficulty_presets.schema import Level

    Plan = list[tuple[TaskSpec, list[Level]]]  # the tasks of one sheet, each with its levels

_OVERVIEW_LEVELS = ("train", "easy", "medium", "hard")
_MAX_SCALE = 8


def add_arguments(add: Flags) -> None:
    several = partial(add, default=[])
    several("--suite S...", "a sheet for each (default: one overview, with a task of each suite)")
    several("--task T...", "the tasks to show (default: the tasks of the suite's score)")
    several("--level L...", "names or YAML files (default: all; in the overview, train to hard)")
    several("--factor F...", "show each alone, such as light")
    several("--intensity X...", "show each strength; 1 is the level's own", type=float)
    several("--episode K...", "a row for each; they differ in scene (default: 0)", type=int)
    kinds = "gif", "mp4", "none"
    add("--animation gif|mp4|none", "only MP4 keeps every colour", choices=kinds, default="gif")
    add("--steps N", "how many steps to animate", type=int, default=20)
    add("--scale N", "enlarge each pixel N times", type=int, default=1)
    add("--out DIR", "the folder for the sheets and animations", type=Path, default=Path("gallery"))
    add.shared("--renderer", "--assets")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.gallery import Sheet, film_rows
    from vigen.difficulty_presets.packs import find_pack
    from vigen.tasks.identity import describe

    _check_flags(args)
    renderer = find_renderer(args.renderer)
    assets = find_pack(args.assets)
    plans = _suite_plans(args) if args.suite or args.task else {"overview": _overview_plan(args)}
    for plan in plans.values():
        for task, levels in plan:
            for level in levels:
                describe(task, level, renderer, assets)  # fail before anything is drawn

    args.out.mkdir(parents=True, exist_ok=True)
    episodes = args.episode or [0]
    steps = 0 if args.animation == "none" else args.steps
    for name, plan in plans.items():
        rows = [
            row
            for task, levels in tracked(plan, "tasks")
            for row in film_rows(task, levels, episodes, steps, renderer=renderer, assets=assets)
        ]
        sheet = Sheet(rows, f"{assets} assets, {renderer} renderer", args.scale)
        encoders = {"png": sheet.png, "gif": sheet.gif, "mp4": sheet.mp4}
        for suffix, encode in encoders.items():
            if suffix in ("png", args.animation):
                path = args.out / f"{name}.{suffix}"
                write_atomically(path, encode())
                print(path, flush=True)
    return 0


def _check_flags(args: argparse.Namespace) -> None:
    if args.steps < 1:
        raise InputError("--steps must be at least 1. For sheets alone, give --animation none.")
    if not 1 <= args.scale <= _MAX_SCALE:
        raise InputError(f"--scale must be from 1 to {_MAX_SCALE}, not {args.scale}.")
    if min(args.episode, default=0) < 0:
        raise InputError(f"--episode counts from 0, so it cannot be {min(args.episode)}.")
    if args.out.exists() and not args.out.is_dir():
        raise InputError(f"--out {args.out} is a file. Name a folder.")


def _suite_plans(args: argparse.Namespace) -> "dict[str, Plan]":
    """Plan a sheet for each suite that `--suite` or `--task` names."""
    from vigen.difficulty_presets.loader import levels_of

    if not args.task:
        tasks = [task for suite in args.suite for task in registry.default_tasks(suite)]
    else:
        suites = args.suite or [None]
        tasks = [registry.find_task(name, suite) for suite in suites for name in args.task]
    plans: dict[str, Plan] = {}
    for task in dict.fromkeys(tasks):
        levels = _choose_levels(args, task.suite, list(levels_of(task.suite)))
        plans.setdefault(task.suite, []).append((task, levels))
    return plans


def _overview_plan(args: argparse.Namespace) -> "Plan":
    """Plan one sheet with a task of each suite, less those that lack an asked level or factor."""
    from vigen.difficulty_presets.loader import levels_of

    plan: Plan = []
    problems: dict[str, InputError] = {}
    for suite in registry.local_suites():
        usual = [name for name in _OVERVIEW_LEVELS if name in levels_of(suite)]
        try:
            plan.append((registry.default_tasks(suite)[0], _choose_levels(args, suite, usual)))
        except InputError as error:
            problems[suite] = error
    if not plan:
        raise next(iter(problems.values()))
    for suite, problem in problems.items():
        log.warning(f"vigen: leaving out {suite}. {problem}")
    return plan


def _choose_levels(args: argparse.Namespace, suite: str, usual: list[str]) -> "list[Level]":
    """Return the levels asked for, or else `usual`. Factors alone are shown beside `train`."""
    from vigen.difficulty_presets.factors import select_levels

    if not (args.level or args.factor or args.intensity):
        return select_levels(suite, usual, [], [])
    to_compare = [] if args.level else select_levels(suite, ["train"], [], [])
    return to_compare + select_levels(suite, args.level, args.factor, args.intensity)
