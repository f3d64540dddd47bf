"""`vigen table`: methods against tasks, for a paper."""

import argparse
import sys
from pathlib import Path

from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError
from vigen.tasks import registry

_FORMATS = {".txt": "text", ".md": "markdown", ".tex": "latex", ".csv": "csv"}


def add_arguments(add: Flags) -> None:
    add.shared("sources", "--suite", "--level", "--methods")
    add("--tasks T...", "the columns (default: those of your own rows)")
    formats = _FORMATS.values()
    add(f"--format {'|'.join(formats)}", "(default: by --out's ending, or text)", choices=formats)
    add("--out FILE", "write it here, in place of printing it", type=Path)
    add("--spread std|interval", "over seeds", choices=["std", "interval"], default="std")
    add("--digits N", "after the point", type=int, choices=range(7))
    add("--width column|page", "in LaTeX (default: whichever fits)", choices=["column", "page"])
    add("--label LABEL", "in LaTeX (default: tab:SUITE-LEVELS)")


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
