"""A cold start and a warm one, beside another release's."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.perf import other_release

# Ours over the first release's.
_TARGETS = {"cold start, s": 0.5, "warm start, s": 0.6}
_TURNS = 4  # of a warm start
_CACHES = "NUMBA_CACHE_DIR", "VIGEN_CACHE"
# In every release, the progress bar first moves when the agent has taken its first step.
_UNTIL_FIRST_STEP = """
import os, sys, rich.progress, tqdm
rich.progress.Progress.update = tqdm.tqdm.update = lambda *_, **__: os._exit(0)
from vigen.benchmark.cli import eval_main
sys.exit(eval_main() or "The run ended before its first step.")
"""
_EVALUATION = "--agent reference:robosuite-lift --suite robosuite --level hard --workers 1"


def add_arguments(add: Flags) -> None:
    add.shared("--against")


def run(args: argparse.Namespace) -> int:
    """Starts are wall-clock times, to the first step at hard: run it on an idle machine."""
    checkouts = other_release.checkouts(args.against)
    times = {name: {what: list[float]() for what in _TARGETS} for name in checkouts}
    with tempfile.TemporaryDirectory() as scratch:
        caches = {name: dict.fromkeys(_CACHES, str(Path(scratch, name))) for name in checkouts}
        for what in ["cold start, s", *["warm start, s"] * _TURNS]:
            for name, checkout in checkouts.items():
                times[name][what].append(_start(checkout, caches[name]))
    missed = False
    print(f"{'':14}" + "".join(f"{name:>14}" for name in checkouts))
    for what, target in _TARGETS.items():
        ours, *others = means = [statistics.fmean(times[name][what]) for name in checkouts]
        ratios = "".join(f"  {ours / other:.2f}x (target {target}x)" for other in others)
        print(f"{what:14}" + "".join(f"{mean:14.1f}" for mean in means) + ratios)
        missed |= any(ours > target * other for other in others)
    return int(missed)


def _start(checkout: Path | None, cache: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        flags, start = [*_EVALUATION.split(), "--out", out], time.perf_counter()
        other_release.run_python(checkout, "-c", _UNTIL_FIRST_STEP, *flags, **cache)
        return time.perf_counter() - start
