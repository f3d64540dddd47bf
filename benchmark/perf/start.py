"""The time to an evaluation's first step, with empty caches and with full ones."""

import argparse
import statistics
import tempfile
import time

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.perf.processes import run_python

_WARM_STARTS = 4
# This program runs `vigen-eval`, and exits when the progress bar first moves: at the first step.
_UNTIL_FIRST_STEP = """
import os, sys, rich.progress
rich.progress.Progress.update = lambda *_, **__: os._exit(0)
from vigen.benchmark.cli import eval_main
sys.exit(eval_main() or "The run ended before its first step.")
"""
_EVALUATION = "--agent reference:robosuite-lift --suite robosuite --level hard --workers 1"


def add_arguments(add: Flags) -> None:
    """This benchmark has no flags."""


def run(args: argparse.Namespace) -> int:
    """Print the wall-clock time of a cold start and a warm one. Run it on an idle machine."""
    print("Wall-clock time to the first step of robosuite/lift at hard")
    with tempfile.TemporaryDirectory() as cache:
        cold = _time_start(cache)
        print(f"cold start {cold:6.1f} s", flush=True)
        warm = statistics.fmean(_time_start(cache) for _ in range(_WARM_STARTS))
    print(f"warm start {warm:6.1f} s, the mean of {_WARM_STARTS}")
    return 0


def _time_start(cache: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        flags = [*_EVALUATION.split(), "--out", out]
        start = time.perf_counter()
        run_python("-c", _UNTIL_FIRST_STEP, *flags, NUMBA_CACHE_DIR=cache, VIGEN_CACHE=cache)
        return time.perf_counter() - start
