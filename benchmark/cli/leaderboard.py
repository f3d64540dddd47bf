"""`vigen leaderboard`: print, check or publish a leaderboard."""

import argparse
from pathlib import Path

from vigen.errors import InputError, RunError
from vigen.tasks import registry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--leaderboard",
        type=Path,
        metavar="FILE",
        help="default: results/leaderboard.csv, or else the one that ships with vigen",
    )
    parser.add_argument(
        "--check", action="store_true", help="recompute every row; exit with 1 if one differs"
    )
    parser.add_argument(
        "--html",
        type=Path,
        nargs="?",
        const=Path("results/leaderboard.html"),
        metavar="FILE",
        help="write one self-contained page (default: results/leaderboard.html)",
    )
    parser.add_argument("--suite", help="show this suite only")
    parser.add_argument("--level", help="show this level's rankings, with intervals")
    parser.add_argument("--task", help="show this task's rankings; 'all' is the mean over a suite")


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
