"""`vigen table`: methods against tasks, for a paper."""

import argparse
import sys
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, keywords_for
from vigen.errors import InputError
from vigen.results.render import FORMATS


def add_arguments(add: Flags) -> None:
    add.shared("sources", "--suite", "--level", "--methods")
    add("--tasks T...", "the columns (default: those of your own rows)")
    formats = FORMATS.values()
    add(
        f"--format {'|'.join(formats)}",
        "the table's format (default: by --out's ending, or text)",
        choices=formats,
    )
    add("--out FILE", "write it here, in place of printing it", type=Path)
    add(
        "--spread std|interval",
        "the standard deviation over seeds, or the confidence interval",
        choices=["std", "interval"],
        default="std",
    )
    columns = ["tasks", "levels"]
    add(
        "--columns tasks|levels",
        "what the columns are (default: tasks, or one task's levels)",
        choices=columns,
    )
    add("--digits N", "the number of decimals", type=int, choices=range(7))
    add(
        "--width column|page",
        "the LaTeX float's width (default: whichever fits)",
        choices=["column", "page"],
    )
    add("--label LABEL", "the LaTeX float's label (default: tab:SUITE-LEVELS)")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.api.tables import table

    if args.out and args.out.resolve() in {Path(source).resolve() for source in args.sources}:
        raise InputError(f"{args.out} is also an input. Choose another --out.")
    found = table(*args.sources, **keywords_for(table, args))
    if args.out:
        print("Wrote", *found.save(args.out, args.format), file=sys.stderr)
    else:
        print(found.to_format(args.format or "text"), end="")
    return 0
