"""`vigen verify`: play recorded episodes again, and compare."""

import argparse
import json
import secrets
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from vigen.benchmark.cli.flags import add_several
from vigen.benchmark.cli.scoring_flags import add_code_flags, code_fields
from vigen.errors import InputError

if TYPE_CHECKING:
    from vigen.results.runs.records import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    several = partial(add_several, parser)
    parser.add_argument("records", metavar="RUN", help="a run, or a method on the leaderboard")
    several("--agent", "A", "as for vigen-eval; episodes are matched by hash", required=True)
    add_code_flags(parser)
    parser.add_argument("--episodes", type=int, default=10, metavar="N", help="(default: 10)")
    parser.add_argument("--seed", type=int, metavar="N", help="of the sample (default: a new one)")
    several("--level", "L", "the files of the run's own levels, and levels that it took apart")
    several("--factor", "F", "as the run had it")
    several("--intensity", "X", "as the run had it", type=float)
    parser.add_argument("--workers", type=int, metavar="N", help="(default: as many as fit)")
    parser.add_argument("--device", default="cpu", metavar="D", help="cpu (default), cuda, cuda:N")
    several("--carla", "HOST:PORT", "running CARLA servers")
    parser.add_argument("--leaderboard", type=Path, metavar="FILE", help="(default: the usual one)")
    parser.add_argument("--json", action="store_true", help="print the checks as JSON")


def run(args: argparse.Namespace) -> int:
    from vigen.benchmark.evaluation.verification import verify
    from vigen.benchmark.request import ALL_SUITES, EvaluationRequest

    runs, names = _records(args.records, args.leaderboard)
    request = EvaluationRequest(
        args.agent,
        ALL_SUITES,
        args.level or (),
        factors=args.factor or (),
        intensities=args.intensity or (),
        episodes=args.episodes,
        seed=secrets.randbelow(10**6) if args.seed is None else args.seed,
        workers=args.workers,
        device=args.device,
        carla=args.carla or (),
        **code_fields(args),
    )
    with redirect_stdout(sys.stderr):
        found = verify(runs, request, names)
    as_json = {"format_version": 1, "passed": found.passed} | asdict(found)
    print(json.dumps(as_json, indent=2) if args.json else found.to_text())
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
