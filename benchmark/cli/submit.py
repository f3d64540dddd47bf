"""`vigen submit`: add runs to a leaderboard."""

import argparse
from pathlib import Path

from vigen.benchmark.cli.flags import Flags, keywords_for, positive


def add_arguments(add: Flags) -> None:
    add("runs RUN...", "a run or a folder of runs; or 'published' alone")
    add("--name NAME", "the method's name on the leaderboard")
    add("--agent A...", "which agents of the runs are this method, where they hold several")
    add(
        "--leaderboard FILE",
        "the leaderboard's CSV file (default: results/leaderboard.csv)",
        type=Path,
    )
    add("--replace", "replace this name's rows of the same protocols")
    for name in ("paper", "code", "weights"):
        add(f"--{name}-url URL", f"a link to the method's {name}")
    add("--trained-on LEVEL", "its training level, such as train, where the checkpoints do not say")
    add(
        "--train-frames N",
        "the frames that each seed trained for, where the checkpoints do not say",
        type=positive,
    )


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.api.submitting import submit

    submission = submit(*args.runs, **keywords_for(submit, args))
    print(submission)
    return 0
