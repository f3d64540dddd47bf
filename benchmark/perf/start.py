"""A cold start, a warm one and a step of Door at hard, beside another release's."""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from subprocess import Popen

from vigen.benchmark.cli.flags import Flags
from vigen.benchmark.perf import other_release
from vigen.benchmark.perf.other_release import output_of, start_python

# Ours over the first release's.
_TARGETS = {"cold start, s": 0.5, "warm start, s": 0.6, "step, ms": 0.85}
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
_EPISODES, _TURNS_AN_EPISODE = 20, 10
# It takes a turn of five steps for each line that it reads.
_STEPS = """
import hashlib, sys, time, numpy, vigen
env, random = vigen.make("robosuite/door", level="hard"), numpy.random.default_rng(0)
for episode, turn in (map(int, line.split()) for line in sys.stdin):
    if not turn:
        env.reset(seed=episode)
    actions, start = random.uniform(-1, 1, (5, *env.action_space.shape)), time.process_time()
    frames = [env.step(action)[0] for action in actions]
    ms = 1000 * (time.process_time() - start) / len(frames)
    print(ms, hashlib.sha256(numpy.array(frames)).hexdigest(), flush=True)
"""


def add_arguments(add: Flags) -> None:
    add.shared("--against")


def run(args: argparse.Namespace) -> int:
    """Starts are wall-clock times, to the first step at hard: run it on an idle machine."""
    checkouts = other_release.checkouts(args.against)
    times = {name: {what: list[float]() for what in _TARGETS} for name in checkouts}
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        caches = {name: dict.fromkeys(_CACHES, str(Path(scratch, name))) for name in checkouts}
        for what in ["cold start, s", *["warm start, s"] * _TURNS]:
            for name, checkout in checkouts.items():
                times[name][what].append(_start(checkout, caches[name]))
        players = {
            name: running.enter_context(start_python(checkout, "-c", _STEPS, **caches[name]))
            for name, checkout in checkouts.items()
        }
        # In short turns, so that a change in the machine's load reaches both alike.
        frames = {name: list[str]() for name in checkouts}
        for episode, turn in product(range(_EPISODES), range(_TURNS_AN_EPISODE)):
            for name, player in players.items():
                ms, digest = _ask(player, f"{episode} {turn}").split()
                times[name]["step, ms"] += [float(ms)] if episode else []  # the first compiles
                frames[name].append(digest)
    missed = differ = len(set(map(tuple, frames.values()))) > 1
    print(f"{'':14}" + "".join(f"{name:>14}" for name in checkouts))
    for what, target in _TARGETS.items():
        ours, *others = means = [statistics.fmean(times[name][what]) for name in checkouts]
        ratios = "".join(f"  {ours / other:.2f}x (target {target}x)" for other in others)
        print(f"{what:14}" + "".join(f"{mean:14.1f}" for mean in means) + ratios)
        missed |= any(ours > target * other for other in others)
    print("The frames differ." if differ else "The frames are the same.")
    return int(missed)


def _start(checkout: Path | None, cache: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        flags, start = [*_EVALUATION.split(), "--out", out], time.perf_counter()
        other_release.run_python(checkout, "-c", _UNTIL_FIRST_STEP, *flags, **cache)
        return time.perf_counter() - start


def _ask(player: Popen[str], line: str) -> str:
    assert player.stdin and player.stdout
    print(line, file=player.stdin, flush=True)
    return player.stdout.readline() or output_of(player)
