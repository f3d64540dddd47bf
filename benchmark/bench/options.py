"""The flags that choose what a benchmark measures."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from vigen.tasks import registry
from vigen.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from vigen.difficulty_presets.schema import Level


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_selection(parser: argparse.ArgumentParser, levels: list[str] | None) -> None:
    parser.add_argument("--task", nargs="+", metavar="T", help="(default: all)")
    shown = " ".join(levels or ["all"])
    parser.add_argument(
        "--level", nargs="+", default=levels, metavar="L", help=f"(default: {shown})"
    )
    parser.add_argument("--assets", default="builtin", metavar="builtin|paper")


def selected(args: argparse.Namespace) -> Iterator[tuple[TaskSpec, "Level", str]]:
    """Each task, level and variant that the flags ask for."""
    from vigen.difficulty_presets.loader import levels_of, load_level
    from vigen.tasks.identity import describe

    every = [task for suite in registry.suites() for task in registry.tasks_of(suite)]
    for task in [registry.find_task(name) for name in args.task] if args.task else every:
        for level in [load_level(task.suite, name) for name in args.level or levels_of(task.suite)]:
            describe(
                task, level, "gl", args.assets
            )  # fails early if the level or OpenGL cannot run
            for variant in level.variants:
                yield task, level, variant
