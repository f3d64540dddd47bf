"""`vigen report`: turn runs and tables of scores into tables."""

import argparse
import json
import sys
from pathlib import Path

from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError
from vigen.tasks import registry


def add_arguments(add: Flags) -> None:
    add.shared("sources", "--suite", "--level", "--methods", "--json")
    file_names = "report.md, .tex, .csv and .json, and shards' merged episodes.csv"
    add("--out DIR", f"also write {file_names} here", type=Path)
    interval_help = "t holds at few seeds; percentile is the plain bootstrap of other papers"
    add("--interval t|percentile", interval_help, choices=["t", "percentile"], default="t")


def run(args: argparse.Namespace) -> int:
    from vigen.results.records.runs import EPISODES_FILE, episodes_csv
    from vigen.results.render.output import write_files
    from vigen.results.sources.loading import load_evidence, runs_among
    from vigen.results.sources.selection import select
    from vigen.results.views.report import summarize_evidence

    all_scores = load_evidence(args.sources, registry)
    chosen = select(all_scores, registry, args.suite, args.level, args.methods)
    # Only the chosen scores get rows. The others still supply floors and training-scene scores.
    summary = summarize_evidence(all_scores, args.interval, only=chosen.evidence)
    as_json = json.dumps(summary.to_json(), indent=2) if args.json or args.out else ""
    if args.out:
        files = {
            "report.md": summary.to_markdown(),
            "report.tex": summary.to_latex(),
            "report.csv": summary.to_csv(),
            "report.json": as_json + "\n",
        }
        runs = runs_among(args.sources)
        # An evaluation that was split into shards has no one file of its episodes, so write one.
        if any(run.info.shard for run in runs):
            files[EPISODES_FILE] = episodes_csv(runs)
        inputs = {Path(source).resolve() for source in args.sources}
        if clash := [name for name in files if (args.out / name).resolve() in inputs]:
            raise InputError(f"{args.out / clash[0]} is also an input. Choose another --out.")
        print("Wrote", *write_files(args.out, files), file=sys.stderr)
    print(as_json if args.json else summary.to_text())
    return 0
