"""`vigen verify`: play recorded episodes again, and compare."""

import argparse
import json
import secrets
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.cli.scoring_flags import add_code_flags, request_of
from vigen.errors import InputError

if TYPE_CHECKING:
    from vigen.results.runs.records import Run

_INCONCLUSIVE_STATUS = 3


def add_arguments(add: Flags) -> None:
    add("records RUN", "a run, or a method on the leaderboard")
    add("--agent A...", "as for vigen-eval; episodes are matched by hash", required=True)
    add_code_flags(add)
    add("--episodes N", "(default: 2 for each checkpoint, task and level; at least 10)", type=int)
    add("--seed N", "of the sample (default: a new one)", type=int)
    add("--level L...", "the files of the run's own levels, and levels that it took apart")
    add("--factor F...", "as the run had it")
    add("--intensity X...", "as the run had it", type=float)
    add.shared("--workers", "--device", "--carla", "--leaderboard", "--json")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.evaluation.rechecks import INCONCLUSIVE
    from vigen.benchmark.evaluation.verification import verify
    from vigen.benchmark.request import ALL_SUITES

    runs, names = _records(args.records, args.leaderboard)
    seed = secrets.randbelow(10**6) if args.seed is None else args.seed
    request = request_of(args, suite=ALL_SUITES, seed=seed)
    with redirect_stdout(sys.stderr):
        found = verify(runs, request, names)
    as_json = {"format_version": 1, "passed": found.passed} | asdict(found)
    print(json.dumps(as_json, indent=2) if args.json else found.to_text())
    if found.verdict == INCONCLUSIVE:
        return _INCONCLUSIVE_STATUS
    return int(not found.passed)


def _records(given: str, leaderboard: Path | None) -> "tuple[list[Run], list[str]]":
    """The runs, and the names that a leaderboard's method has in them."""
    from vigen import names
    from vigen.results.leaderboard import board
    from vigen.results.runs.records import read_run
    from vigen.results.scoring.sources import runs_among

    if Path(given).expanduser().exists() and not leaderboard:
        return runs_among([given]), []
    path = leaderboard or (
        board.DEFAULT_PATH if board.DEFAULT_PATH.exists() else board.SHIPPED_PATH
    )
    measured = [entry for entry in board.read_board(path) if entry.records]
    if not measured:
        raise InputError(f"{path} has no measured row to verify.")
    method = names.resolve(given, dict.fromkeys(e.method for e in measured), "run or method")
    rows = [entry for entry in measured if entry.method == method]
    folders = sorted({name for row in rows for name in row.records.split()})
    runs = [read_run(board.records_folder(path) / name) for name in folders]
    return runs, [name for row in rows for name in json.loads(row.agents)]
