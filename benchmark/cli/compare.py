"""`vigen compare`: the difference between two methods."""

import argparse
import json
import sys
from pathlib import Path

from vigen.benchmark.cli.flags import Flags
from vigen.tasks import registry


def add_arguments(add: Flags) -> None:
    add("a A", "a run or table that holds one method, or a method's name in --runs")
    add("b B", "the same, for the other method")
    add("--runs RUN_OR_TABLE...", "where to find methods by name (default: published)")
    add("--level L", "compare at this level only")
    add("--across-protocols", "compare scores from different tests too")
    add("--out DIR", "also write compare.md, .tex, .csv and .json here", type=Path)
    add.shared("--suite", "--json")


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
