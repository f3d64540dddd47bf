"""`vigen leaderboard`: print, check or publish a leaderboard."""

import argparse
from pathlib import Path

from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError, RunError
from vigen.tasks import registry


def add_arguments(add: Flags) -> None:
    add("--check", "recompute every row; exit with 1 if one differs")
    page = Path("results/leaderboard.html")
    add("--html FILE", f"write one whole page (default: {page})", type=Path, nargs="?", const=page)
    add("--level L", "show this level's rankings, with intervals")
    add("--task T", "show this task's rankings; 'all' is the mean over a suite")
    add.shared("--suite", "--leaderboard")


def run(args: argparse.Namespace) -> int:
    from vigen.results.leaderboard.board import DEFAULT_PATH, SHIPPED_PATH
    from vigen.results.leaderboard.checking import Sources, check_board
    from vigen.results.leaderboard.display import overview_text, rankings_text
    from vigen.results.leaderboard.page import leaderboard_page
    from vigen.results.output import write_files
    from vigen.results.scoring.sources import narrowed

    path = args.leaderboard or (DEFAULT_PATH if DEFAULT_PATH.exists() else SHIPPED_PATH)
    sources = Sources(path, registry)
    entries = narrowed(sources.rows(), registry, suite=args.suite, level=args.level, task=args.task)
    outdated = sources.outdated(entries)
    if args.check:
        count, problems = check_board(path, registry)
        if problems:
            raise RunError("\n  ".join([f"{path} does not match its sources:", *problems]))
        print(f"All {count} rows of {path} match their sources.")
    if args.html:
        if args.html.is_dir() or args.html.suffix.lower() in (".csv", ".xlsx"):
            raise InputError("--html takes the page to write, such as leaderboard.html.")
        print(
            "Wrote",
            *write_files(args.html.parent, {args.html.name: leaderboard_page(entries, outdated)}),
        )
    if not (args.check or args.html):
        print((rankings_text if args.level or args.task else overview_text)(entries, outdated))
    return 0
