"""Flags that several commands share."""

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from vigen.errors import InputError
from vigen.tasks.render import DEFAULT_RENDERER, RENDERERS

if TYPE_CHECKING:
    from vigen.results.figures.style import FigureStyle


def positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) < 2**63:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_several(parser: Any, flag: str, metavar: str, text: str, **options: Any) -> None:
    """A flag that takes one value or more, and may be repeated."""
    parser.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=text, **options)


def add_renderer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--renderer",
        default=DEFAULT_RENDERER,
        metavar="|".join(RENDERERS),
        help="(default: %(default)s)",
    )


def add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="RUN_OR_TABLE",
        help="a run, a folder of runs, a CSV or XLSX table of scores, or 'published'",
    )


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--suite", metavar="S", help="only this suite")
    add_several(parser, "--level", "L", "only these levels")
    add_several(parser, "--methods", "M", "only these methods, in this order")


def add_style(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--style",
        choices=["screen", "paper"],
        help="paper: sized for print, with the title and notes in a .tex (default: screen)",
    )
    parser.add_argument(
        "--width", metavar="column|page|INCHES", help="in a paper (default: column)"
    )


def look_of(args: argparse.Namespace) -> "FigureStyle":
    from vigen.results.figures.style import INCHES, SCREEN, FigureStyle

    if args.style != "paper":
        if args.width:
            raise InputError("--width is for --style paper. Add that, or drop it.")
        return SCREEN
    width = (args.width or "column").lower().removesuffix("in")
    with suppress(ValueError):
        if 2 <= (inches := INCHES.get(width) or float(width)) <= 20:
            return FigureStyle(inches)
    raise InputError(f"--width is '{args.width}'. Give column, page, or inches from 2 to 20.")
