"""`vigen table`: methods against tasks, for a paper."""

import argparse
import sys
from pathlib import Path

from vigen.benchmark.cli.flags import add_selection, add_several, add_sources
from vigen.errors import InputError
from vigen.tasks import registry

_FORMATS = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_sources(parser)
    add_selection(parser)
    add_several(parser, "--tasks", "T", "the columns (default: those of your own rows)")
    add("--format", choices=_FORMATS.values(), help="(default: by the ending of --out, or text)")
    add("--out", type=Path, metavar="FILE", help="write it here, in place of printing it")
    add("--spread", choices=["std", "interval"], default="std", help="over seeds (default: std)")
    add("--digits", type=int, choices=range(7), metavar="N", help="after the point")
    add("--width", choices=["column", "page"], help="in LaTeX (default: whichever fits)")
    add("--label", help="in LaTeX (default: tab:SUITE-LEVELS)")


def run(args: argparse.Namespace) -> int:
    from vigen.results.floors import Floors
    from vigen.results.output import write_files
    from vigen.results.scoring.selection import select
    from vigen.results.scoring.sources import load_evidence
    from vigen.results.tables.formats import FORMATS, Layout
    from vigen.results.tables.grid import grid_of

    if args.out and args.out.resolve() in {Path(source).resolve() for source in args.sources}:
        raise InputError(f"{args.out} is also an input. Choose another --out.")
    if args.out and not (args.format or args.out.suffix.lower() in _FORMATS):
        raise InputError(
            f"--out takes a file that ends in {', '.join(_FORMATS)}. Or give --format."
        )
    everything = load_evidence(args.sources, registry)
    chosen = select(everything, registry, args.suite, args.level, args.methods, args.tasks)
    grid = grid_of(
        chosen.of_one_suite(), Floors(everything.cells), chosen.levels, chosen.tasks, chosen.methods
    )
    write = FORMATS[args.format or (_FORMATS[args.out.suffix.lower()] if args.out else "text")]
    text = write(grid, Layout(args.spread, args.width, args.digits, args.label))
    if args.out:
        print("Wrote", *write_files(args.out.parent, {args.out.name: text}), file=sys.stderr)
    else:
        print(text, end="")
    return 0
