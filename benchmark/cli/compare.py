"""`vigen compare`: the difference between two methods."""

import argparse
import json
import sys
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, keywords_for


def add_arguments(add: Flags) -> None:
    add("a A", "a run or table that holds one method, or a method's name in --runs")
    add("b B", "the same, for the other method")
    add("--runs RUN_OR_TABLE...", "where to find methods by name (default: published)")
    add("--level L", "compare at this level only")
    add("--across-protocols", "compare scores from different tests too")
    add("--out DIR", "also write compare.md, .tex, .csv and .json here", type=Path)
    add.shared("--suite", "--json")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.api.tables import compare
    from vigen.results.render.output import write_files

    comparison = compare(args.a, args.b, **keywords_for(compare, args))
    if args.out:
        print("Wrote", *write_files(args.out, comparison.files()), file=sys.stderr)
    print(json.dumps(comparison.to_json(), indent=2) if args.json else comparison.to_text())
    return 0
