"""Flags that several commands share."""

import argparse
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vigen.tasks.render import DEFAULT_RENDERER, RENDERERS


def positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) < 2**63:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


class Flags:
    """Adds a command's arguments, each written as in a line of usage."""

    def __init__(self, parser: Any) -> None:
        self.parser = parser

    def __call__(self, usage: str, text: str = "", **options: Any) -> None:
        """`--json` is a switch, `--out DIR` takes a value, and `--task T...` one value or more."""
        name, _, value = usage.partition(" ")
        if value.endswith("..."):
            options |= {"nargs": "+", "action": "extend"}
        if value:
            options["metavar"] = value.removesuffix("...")
        elif name.startswith("--"):
            options.setdefault("action", "store_true")
        default = " (default: %(default)s)" if options.get("default") else ""
        self.parser.add_argument(name, help=text + default, **options)

    def shared(self, *names: str, **options: Any) -> None:
        """Flags that mean the same in every command."""
        for name in names:
            usage, text, usual = _SHARED[name]
            self(usage, text, **usual | options)

    def group(self, title: str) -> "Flags":
        return Flags(self.parser.add_argument_group(title))


_STYLES, _BUILTIN = {"choices": ["screen", "paper"]}, {"default": "builtin"}
_ROWS: list[tuple[str, str, dict[str, Any]]] = [
    ("sources RUN_OR_TABLE...", "a run, a folder of runs, a CSV or XLSX table, or 'published'", {}),
    ("--json", "print JSON in place of text", {}),
    ("--suite S", "only this suite", {}),
    ("--level L...", "only these levels", {}),
    ("--methods M...", "only these methods, in this order", {}),
    ("--leaderboard FILE", "(default: results/leaderboard.csv, or vigen's own)", {"type": Path}),
    ("--style screen|paper", "paper: sized for print, with the title and notes in a .tex", _STYLES),
    ("--width column|page|INCHES", "in a paper (default: column)", {}),
    ("--device D", "cpu, cuda or cuda:N", {"default": "cpu"}),
    ("--workers N", "processes (default: as many as cores and memory allow)", {"type": int}),
    ("--scheduler ADDRESS", "run on this Dask scheduler's workers", {}),
    (f"--renderer {'|'.join(RENDERERS)}", "what draws the frames", {"default": DEFAULT_RENDERER}),
    ("--assets builtin|paper", "the paper's textures and clips are downloaded", _BUILTIN),
    ("--carla HOST:PORT...", "running CARLA servers, one for each worker", {}),
    ("--carla-root DIR", "CARLA's folder, from which it is started (default: $CARLA_ROOT)", {}),
    ("--against DIR", "a checkout of another release, to compare with", {"type": Path}),
]
_SHARED = {row[0].partition(" ")[0]: row for row in _ROWS}


def keywords_for(function: Callable[..., object], args: argparse.Namespace) -> dict[str, Any]:
    """Return the flag of the same name for each of the function's keyword-only parameters."""
    parameters = inspect.signature(function).parameters.values()
    return {p.name: getattr(args, p.name) for p in parameters if p.kind is p.KEYWORD_ONLY}
