"""`vigen compare`: the difference between two methods."""

import argparse
import json
import sys
from pathlib import Path

from vigen.tasks import registry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    side = "a run or table that holds one method, or a method's name in --runs"
    parser.add_argument("a", metavar="A", help=side)
    parser.add_argument("b", metavar="B", help="the same, for the other method")
    parser.add_argument(
        "--runs",
        nargs="+",
        action="extend",
        metavar="RUN_OR_TABLE",
        help="where to find methods by name (default: published)",
    )
    parser.add_argument("--suite", help="compare on this suite only")
    parser.add_argument("--level", help="compare at this level only")
    parser.add_argument(
        "--across-protocols", action="store_true", help="compare scores from different tests too"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="also write compare.md, .tex, .csv and .json here"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def run(args: argparse.Namespace) -> int:
    from vigen.results.comparison import compare
    from vigen.results.output import write_files
    from vigen.results.scoring.sources import PUBLISHED, load_evidence, method_evidence, narrowed

    pool = load_evidence(args.runs or [PUBLISHED], registry)
    sides = [
        method_evidence(side, pool, registry, names_first=bool(args.runs))
        for side in (args.a, args.b)
    ]
    for side in sides:
        side.cells = narrowed(side.cells, registry, suite=args.suite, level=args.level)
    comparison = compare(sides[0], sides[1], args.across_protocols)
    if args.out:
        print("Wrote", *write_files(args.out, comparison.files()), file=sys.stderr)
    print(json.dumps(comparison.to_json(), indent=2) if args.json else comparison.to_text())
    return 0
