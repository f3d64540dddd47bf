"""Declare a command's flags, among them those that several commands share."""

import argparse
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vigen.tasks.render import DEFAULT_RENDERER, RENDERERS


def positive(text: str) -> int:
    """Parse a flag's value as a whole number above 0."""
    if not text.isdecimal() or not 1 <= int(text) < 2**63:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


class Flags:
    """This class adds a command's arguments to its parser, each written as in a line of usage."""

    def __init__(self, parser: Any) -> None:
        self.parser = parser

    def __call__(self, usage: str, text: str = "", **options: Any) -> None:
        """Add one argument, with `text` as its help. `options` go to argparse's `add_argument`.

        `--json` is a switch, `--out DIR` takes a value, and `--task T...` takes one or more.
        """
        name, _, value = usage.partition(" ")
        if value.endswith("..."):
            options |= {"nargs": "+", "action": "extend"}
        if value:
            options["metavar"] = value.removesuffix("...")
        elif name.startswith("--"):
            options.setdefault("action", "store_true")
        if options.get("default"):
            text += " (default: %(default)s)"
        self.parser.add_argument(name, help=text, **options)

    def shared(self, *names: str, **options: Any) -> None:
        """Add flags that mean the same in every command. `options` replace their usual ones."""
        for name in names:
            flag = _SHARED[name]
            self(flag.usage, flag.text, **(flag.options | options))

    def group(self, title: str) -> "Flags":
        """Return the `Flags` of a new section of the command's help."""
        return Flags(self.parser.add_argument_group(title))


@dataclass(frozen=True)
class _SharedFlag:
    usage: str
    text: str
    options: dict[str, Any] = field(default_factory=dict)


_SHARED_FLAGS = [
    _SharedFlag(
        "sources RUN_OR_TABLE...", "a run, a folder of runs, a CSV or XLSX table, or 'published'"
    ),
    _SharedFlag("--json", "print JSON in place of text"),
    _SharedFlag("--suite S", "only this suite"),
    _SharedFlag("--level L...", "only these levels"),
    _SharedFlag("--methods M...", "only these methods, in this order"),
    _SharedFlag(
        "--leaderboard FILE",
        "the leaderboard's CSV file (default: results/leaderboard.csv, or vigen's own)",
        {"type": Path},
    ),
    _SharedFlag(
        "--style screen|paper",
        "paper: sized for print, with the title and notes in a .tex",
        {"choices": ["screen", "paper"]},
    ),
    _SharedFlag("--width column|page|INCHES", "the figure's width in a paper (default: column)"),
    _SharedFlag("--device D", "cpu, cuda or cuda:N", {"default": "cpu"}),
    _SharedFlag(
        "--workers N", "processes (default: as many as cores and memory allow)", {"type": int}
    ),
    _SharedFlag("--scheduler ADDRESS", "run on this Dask scheduler's workers"),
    _SharedFlag(
        f"--renderer {'|'.join(RENDERERS)}", "what draws the frames", {"default": DEFAULT_RENDERER}
    ),
    _SharedFlag(
        "--assets builtin|paper",
        "the paper's textures and clips are downloaded",
        {"default": "builtin"},
    ),
    _SharedFlag("--carla HOST:PORT...", "running CARLA servers, one for each worker"),
    _SharedFlag(
        "--carla-root DIR", "CARLA's folder, from which it is started (default: $CARLA_ROOT)"
    ),
]
_SHARED = {flag.usage.partition(" ")[0]: flag for flag in _SHARED_FLAGS}


def keywords_for(function: Callable[..., object], args: argparse.Namespace) -> dict[str, Any]:
    """Return the function's keyword-only arguments, each taken from the flag of the same name."""
    parameters = inspect.signature(function).parameters.values()
    return {p.name: getattr(args, p.name) for p in parameters if p.kind is p.KEYWORD_ONLY}
