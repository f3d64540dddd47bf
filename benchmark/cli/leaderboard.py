"""`vigen leaderboard`: print, check or publish a leaderboard.

An entry is a row of the leaderboard. Its sources are the stored runs or the published scores from
which it can be recomputed. A floor is a row of the `zero` or the `random` agent.
"""

import argparse
from pathlib import Path

from vigen.benchmark.cli.flags import Flags
from vigen.errors import InputError, RunError
from vigen.tasks import registry


def add_arguments(add: Flags) -> None:
    add("--check", "recompute every row; exit with 1 if one differs")
    page = Path("results/leaderboard.html")
    add("--html FILE", f"write one whole page (default: {page})", type=Path, nargs="?", const=page)
    add("--manual URL", "the manual's address, for the page to link to")
    add("--level L", "show this level's rankings, with intervals")
    add("--task T", "show this task's rankings; 'all' is the mean over a suite")
    add.shared("--suite", "--leaderboard")


def run(args: argparse.Namespace) -> int:
    from vigen.results.leaderboard.board import usual_path
    from vigen.results.leaderboard.checking import Sources, check_board
    from vigen.results.leaderboard.display import overview_text, rankings_text
    from vigen.results.leaderboard.page import leaderboard_page
    from vigen.results.leaderboard.standings import cited_entries, with_standings
    from vigen.results.render.output import write_files
    from vigen.results.sources.cells import FLOOR
    from vigen.results.sources.loading import narrowed

    if args.manual and not args.html:
        raise InputError("--manual is for the page. Add --html, or drop it.")
    path = args.leaderboard or usual_path()
    sources = Sources(path, registry)
    entries = sources.rows()
    # Keep every floor through the filter below, since one of another level may apply too.
    floors = [entry for entry in entries if entry.kind == FLOOR]
    if args.html and any(entry.source == "published" for entry in entries):
        entries += cited_entries(registry)  # DMC-GB's scores, which are shown but never stored
    entries = narrowed(entries, registry, suite=args.suite, level=args.level, task=args.task)
    entries = floors + [entry for entry in entries if entry.kind != FLOOR]
    if args.check:
        count, problems = check_board(path, registry)
        if problems:
            raise RunError("\n  ".join([f"{path} does not match its sources:", *problems]))
        print(f"All {count} rows of {path} match their sources.")
    if args.html:
        if args.html.is_dir() or args.html.suffix.lower() in (".csv", ".xlsx"):
            raise InputError("--html takes the page to write, such as leaderboard.html.")
        page = leaderboard_page(with_standings(entries, sources), args.manual)
        print("Wrote", *write_files(args.html.parent, {args.html.name: page}))
    if not (args.check or args.html):
        show = rankings_text if args.level or args.task else overview_text
        print(show(with_standings(entries, sources)))
    return 0
