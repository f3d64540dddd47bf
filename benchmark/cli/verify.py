"""`vigen verify`: play recorded episodes again, and compare."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict

from vigen.benchmark.cli.flags import Flags, keywords_for
from vigen.benchmark.cli.scoring_flags import add_code_flags

_INCONCLUSIVE_STATUS = 3


def add_arguments(add: Flags) -> None:
    add("records RUN", "a run, or a method on the leaderboard")
    add("--agent A...", "as for vigen-eval; episodes are matched by hash", required=True)
    add_code_flags(add)
    add(
        "--episodes N",
        "the sample's size (default: 2 for each checkpoint, task and level; at least 10)",
        type=int,
    )
    add("--seed N", "the seed that draws the sample (default: a new one)", type=int)
    add("--level L...", "the files of the run's own levels, and levels that it took apart")
    add("--factor F...", "the factors that the run played alone")
    add("--intensity X...", "the intensities that the run played", type=float)
    add.shared("--workers", "--device", "--carla", "--leaderboard", "--json")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.api.verifying import verify
    from vigen.benchmark.evaluation.rechecks import INCONCLUSIVE

    with redirect_stdout(sys.stderr):
        found = verify(args.records, **keywords_for(verify, args))
    as_json = {"format_version": 1, "passed": found.passed} | asdict(found)
    print(json.dumps(as_json, indent=2) if args.json else found.to_text())
    if found.verdict == INCONCLUSIVE:
        return _INCONCLUSIVE_STATUS
    return 0 if found.passed else 1
