"""A cold start, a warm one and a step of Door at hard, beside another release's."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from vigen.benchmark.perf import other_release

# Ours over the first release's.
_TARGETS = {"cold start, s": 0.5, "warm start, s": 0.6, "step, ms": 0.85}
_TURNS = 3
# In every release, the progress bar first moves when the agent has taken its first step.
_UNTIL_FIRST_STEP = """
import os, sys, tqdm
tqdm.tqdm.update = lambda *_: os._exit(0)
from vigen.benchmark.cli import eval_main
sys.exit(eval_main() or "The run ended before its first step.")
"""
_EVALUATION = "--agent reference:robosuite-lift --suite robosuite --level hard --workers 1"
_STEPS = """
import hashlib, json, time, numpy, vigen
env, random = vigen.make("robosuite/door", level="hard"), numpy.random.default_rng(0)
frames, seconds = hashlib.sha256(), 0.0
for episode in range(10):
    env.reset(seed=episode)
    for action in random.uniform(-1, 1, (50, *env.action_space.shape)):
        start = time.process_time()
        observation = env.step(action)[0]
        seconds += time.process_time() - start
        frames.update(observation.tobytes())
print(json.dumps([1000 * seconds / 500, frames.hexdigest()]))
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    other_release.add_argument(parser)


def run(args: argparse.Namespace) -> int:
    """Starts are wall-clock times, to the first step at hard: run it on an idle machine."""
    checkouts = other_release.checkouts(args.against)
    times = {name: {what: list[float]() for what in _TARGETS} for name in checkouts}
    frames = set()
    with tempfile.TemporaryDirectory() as scratch:
        for turn in range(_TURNS):
            for name, checkout in checkouts.items():
                cold, warm, step = times[name].values()
                cache = dict.fromkeys(("NUMBA_CACHE_DIR", "VIGEN_CACHE"), str(Path(scratch, name)))
                cold += [] if turn else [_start(checkout, cache)]
                warm += [_start(checkout, cache)]
                ms, digest = other_release.measure(checkout, "-c", _STEPS, **cache)
                step += [ms]
                frames.add(digest)
    print(f"{'':14}" + "".join(f"{name:>14}" for name in checkouts))
    missed = len(frames) > 1
    for what, target in _TARGETS.items():
        ours, *others = medians = [statistics.median(times[name][what]) for name in checkouts]
        ratios = "".join(f"  {ours / other:.2f}x (target {target}x)" for other in others)
        print(f"{what:14}" + "".join(f"{median:14.1f}" for median in medians) + ratios)
        missed |= any(ours > target * other for other in others)
    print("The frames differ." if len(frames) > 1 else "The frames are the same.")
    return int(missed)


def _start(checkout: Path | None, cache: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        flags, start = [*_EVALUATION.split(), "--out", out], time.perf_counter()
        other_release.run_python(checkout, "-c", _UNTIL_FIRST_STEP, *flags, **cache)
        return time.perf_counter() - start
